import json
import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx

import qam
from qam.workflows.demo.scripted import choice_result

PASSWORD = "correct-horse-battery-7"


def project_of(workspace, person):
    return qam.campaign_status(workspace)["people"][person]["project_id"]


def export(sdk, project):
    return json.loads(
        b"".join(sdk.projects.exports.download_sync(project, export_type="JSON", download_all_tasks=True))
    )


def tasks_of(sdk, workspace, person):
    return sorted(export(sdk, project_of(workspace, person)), key=lambda task: task["id"])


def note_result(note):
    return [{"from_name": "note", "to_name": "context", "type": "textarea", "value": {"text": [note]}}] if note else []


def result(label, note=None):
    """What the page sends for a label and a note."""
    return choice_result(label) + note_result(note)


def draft(api, task, answer, on=None):
    place = f"/tasks/{task['id']}" + (f"/annotations/{on.id}" if on else "")
    return api.post(f"{place}/drafts", json={"result": answer}).raise_for_status().json()["id"]


@contextmanager
def proxy_to(port, prefix="", instead=lambda request, body: None, listen_on=0):
    """Like an nginx, it rewrites Host and takes `prefix` off the path. It serves as an HTTP_PROXY too.

    `instead` sees each request, and may return the status, headers and body of a reply in the server's place.
    """

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = instead(self, body) or self.ask_the_server(body)
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def ask_the_server(self, body):
            path = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
            if not path.startswith(prefix):
                return 404, [], b""
            upstream = HTTPConnection("127.0.0.1", port)
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            upstream.request(self.command, path.removeprefix(prefix), body, headers)
            with closing(upstream), upstream.getresponse() as response:
                return response.status, response.getheaders(), response.read()

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", listen_on), Forward) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


def port_of(studio):
    return urlsplit(studio.access.url).port


def submit_form(browser, url, **fields):
    """Post one of Label Studio's account forms, with the headers that a browser sends."""
    page = browser.get(url)
    csrf = re.search(r'name="csrfmiddlewaretoken" value="([^"]+)"', page.text)[1]
    origin = f"{page.url.scheme}://{page.url.netloc.decode()}"
    return browser.post(page.url, data={"csrfmiddlewaretoken": csrf, **fields}, headers={"Origin": origin})


def sign_up(url, email):
    """Make a real account, and return its personal access token."""
    with httpx.Client(follow_redirects=True, timeout=60) as browser:
        submit_form(browser, f"{url}/user/signup/", email=email, password=PASSWORD, how_find_us="Other")
        return browser.post(f"{url}/api/token/").raise_for_status().json()["token"]


def following(link):
    """A client that has followed a person's link."""
    client = httpx.Client(base_url=link.partition("qam/enter")[0], follow_redirects=True, timeout=60)
    client.get(link).raise_for_status()
    return client
