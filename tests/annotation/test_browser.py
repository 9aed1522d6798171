"""People at work, in a real browser and through a proxy. Set QAM_SCREENSHOTS to a folder to keep pictures."""

import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import qam
from qam.annotation.studio.server import local_access
from tests.annotation.studio_helpers import PASSWORD, project_of, submit_form
from tests.helpers import start, unused_port, window, write_json

pytestmark = pytest.mark.slow

LARGEST_BODY = 20_000


@contextmanager
def proxy_to(port):
    """Like an nginx left at its defaults, it rewrites Host and limits the size of a request."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if len(body) > LARGEST_BODY:
                self.send_error(413)
                return
            upstream = HTTPConnection("127.0.0.1", port)
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())
            upstream.close()

        do_GET = do_POST = do_PATCH = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def picture(page, name):
    if folder := os.environ.get("QAM_SCREENSHOTS"):
        page.wait_for_timeout(700)
        page.screenshot(path=Path(folder) / f"{name}.png")


def test_without_a_public_url_a_proxy_breaks_sign_in(studio):
    with proxy_to(int(studio.access.url.rpartition(":")[2])) as url, httpx.Client(follow_redirects=True) as visitor:
        reply = submit_form(visitor, f"{url}/user/login/", email=studio.access.email, password=studio.access.password)
    assert (reply.status_code, "CSRF" in reply.text) == (403, True)


def test_people_join_through_a_proxy_and_their_keys_reach_the_corpus(tmp_path, own_server, browser, corpus):
    sentences = (
        "Free buses bring shoppers back to town centres.",
        "A survey found that trips of <2 miles & <b>more</b> doubled.",
        "Nobody has to find change any longer.",
        "The council will vote in the spring.",
    )
    labels = [(0, 1, "1", None), (0, 2, "1", None), (1, 1, "1", None)]
    small = write_json(tmp_path / "dev.json", [window("1", sentences, labels, "Should city buses be free?")])
    workspace, port = tmp_path / "w", unused_port()
    ana, ben, eva = (f"{name}@remote.example" for name in ("ana", "ben", "eva"))
    qam.init_campaign(small, workspace, annotators=[ana, ben], adjudicator=eva)
    own_server(workspace)

    def open_work(email):
        page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        page.set_default_timeout(60_000)
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        with httpx.Client(follow_redirects=True, timeout=60) as visitor:
            submit_form(visitor, invitation, email=email, password=PASSWORD, how_find_us="Other").raise_for_status()
        page.goto(f"{url}/user/login/")
        page.fill("#email", email)
        page.fill("#password", PASSWORD)
        page.click("button[type=submit]")
        page.wait_for_url(lambda address: "login" not in address)
        page.goto(f"{url}/projects/{project_of(workspace, email)}/data")
        page.get_by_text("Label All Tasks").click()
        return page

    def press(page, sentence, key, name=None):
        expect(page.locator("mark")).to_have_text(sentence)
        page.keyboard.press(key)
        expect(page.locator("input[type=radio]:checked")).to_have_count(1)
        if name:
            picture(page, name)
        with page.expect_response(lambda reply: reply.request.method == "POST" and "/annotations" in reply.url):
            page.keyboard.press("Control+Enter")

    with (
        proxy_to(port) as url,
        start(
            "annotate", "serve", "-w", workspace, "--port", port, "--public-url", url, stdout=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            printed = "".join(server.stdout.readline() for _ in range(4))
            invitation = re.search(rf"{url}/user/signup/\?token=\S+", printed)[0]
            access = local_access(workspace)
            assert access.token not in printed and access.password not in printed
            with httpx.Client(follow_redirects=True, timeout=60) as stranger:
                reply = submit_form(stranger, f"{url}/user/signup/", email="x@remote.example", password=PASSWORD)
            assert reply.status_code == 403

            qam.push(workspace)
            page = open_work(ana)
            expect(page.get_by_text("Should city buses be free?").last).to_be_visible()
            expect(page.get_by_text("is itself the claim").last).to_be_visible()
            page.get_by_role("button", name=re.compile("instructions", re.IGNORECASE)).click()
            expect(page.get_by_text("The short version")).to_be_visible()
            expect(page.locator(".qam-manual ol").first).to_have_css("list-style-type", "decimal")
            picture(page, "guidelines")
            page.keyboard.press("Escape")
            expect(page.get_by_text("The short version")).to_be_hidden()
            page.fill("textarea[name=note]", "No survey is named.")
            page.locator("mark").click()
            press(page, sentences[1], "1", "annotator")
            press(page, sentences[2], "4")
            page = open_work(ben)
            press(page, sentences[1], "2")
            press(page, sentences[2], "4")

            qam.pull(workspace)
            qam.push(workspace)
            page = open_work(eva)
            expect(page.get_by_text("Case | Expert").last).to_be_visible()
            expect(page.get_by_text("No survey is named.").last).to_be_visible()
            press(page, sentences[1], "3", "adjudicator")
            qam.pull(workspace)
            qam.finalize(workspace, tmp_path / "typed")
            (typed,) = qam.read_split(tmp_path / "typed" / "dev.json")
            assert [label.type for label in typed.labels] == ["Research", "Explanation", "Research"]

            qam.grow_campaign(workspace, corpus)
            assert qam.push(workspace, url=url, token=access.token)[ana]["added"] == 50, "in batches that fit the proxy"
        finally:
            server.terminate()
    assert server.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{access.url}/health")
