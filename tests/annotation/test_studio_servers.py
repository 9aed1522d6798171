"""Label Studio on other people's machines: behind proxies, prefixes and rate limits, and on other Pythons."""

import json
import socket
import sys
from types import SimpleNamespace

import httpx
import pytest

import qam
from qam.annotation.studio import installation
from qam.annotation.studio.address import server_address
from tests.annotation.studio_helpers import port_of, proxy_to, result, tasks_of
from tests.helpers import refused
from tests.proxies import set_proxies, socks_proxy_to

PREFIX = "/user/x/proxy/8080"
# No such host exists, so only a proxy of ours can reach it.
REMOTE = "http://studio.invalid"


def as_json(status, value):
    return status, [("Content-Type", "application/json")], json.dumps(value).encode()


def is_import(request):
    return request.command == "POST" and "/import" in request.path


@pytest.fixture(scope="module")
def personal_token(studio):
    """The SDK exchanges it for another in a request of its own."""
    owner = {"Authorization": f"Token {studio.access.token}"}
    return httpx.post(f"{studio.access.url}/api/token/", headers=owner).raise_for_status().json()["token"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("localhost:8080", "http://localhost:8080"),
        ("127.0.0.2", "http://127.0.0.2"),
        (" http://localhost:8080/api/ \n", "http://localhost:8080"),
        ("https://example.org/studio/projects/3/data?tab=1", "https://example.org/studio"),
        ("label.example.org", "https://label.example.org"),
        ("http://me:secret@example.org/", "http://example.org"),
    ],
)
def test_addresses_as_people_paste_them(typed, expected):
    assert server_address(typed) == expected


@pytest.mark.parametrize("prefix", ["", PREFIX, "/user/api/proxy/80", "/projects/nlp/studio", "/api/label-studio"])
def test_a_prefix_is_kept_and_a_page_is_cut_off(prefix):
    pages = """/ /projects/ /projects/3 /projects/3/data/import /projects/3/settings/labeling /api
        /api/projects/3/export /user/login/?next=/projects/ /user/account/personal-access-token /organization?page=1"""
    root = f"https://example.org{prefix}"
    assert {server_address(root + page) for page in pages.split()} == {root}


def test_a_server_under_a_prefix(unsent_pair, sdk, studio, personal_token):
    with proxy_to(port_of(studio), PREFIX) as url:
        assert qam.push(unsent_pair, url=f"{url}/", token=personal_token)["ana"]["where"].startswith(f"{url}/projects/")
        sdk.annotations.create(tasks_of(sdk, unsent_pair, "ana")[0]["id"], result=result("Case"))
        assert qam.pull(unsent_pair, url=f"{url}/projects/1/data", token=personal_token)["ana"]["new"] == 1


def test_a_server_that_has_moved(unsent_pair, sdk, studio):
    with proxy_to(0, instead=lambda request, _: (301, [("Location", studio.access.url + request.path)], b"")) as url:
        assert qam.push(unsent_pair, url=url)["ana"]["added"] == 8


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_never_goes_through_a_proxy(unsent_pair, studio, personal_token, monkeypatch, host):
    seen = []
    with proxy_to(port_of(studio), instead=lambda request, _: seen.append(request.path)) as proxy:
        set_proxies(monkeypatch, HTTP_PROXY=proxy, ALL_PROXY="socks4://127.0.0.1:1")
        assert qam.push(unsent_pair, url=f"{host}:{port_of(studio)}", token=personal_token)["ana"]["added"] == 8
    assert seen == []


@pytest.mark.parametrize(("variable", "proxy"), [("HTTP_PROXY", proxy_to), ("ALL_PROXY", socks_proxy_to)])
def test_another_machine_is_reached_through_the_proxy(
    unsent_pair, studio, personal_token, monkeypatch, variable, proxy
):
    with proxy(port_of(studio)) as address:
        set_proxies(monkeypatch, **{variable: address})
        assert qam.push(unsent_pair, url=REMOTE, token=personal_token)["ana"]["added"] == 8
        assert qam.pull(unsent_pair, url=REMOTE, token=personal_token)["ana"]["new"] == 0


def test_a_rate_limit_is_waited_out_and_doubles_nothing(unsent_pair, sdk, studio, personal_token):
    requests = []

    def refuse_every_other(request, body):
        requests.append(request.path)
        return (429, [("Retry-After", "0")], b"<html>Slow down</html>") if len(requests) % 2 else None

    with proxy_to(port_of(studio), instead=refuse_every_other) as url:
        qam.push(unsent_pair, url=url, token=personal_token)
        assert qam.pull(unsent_pair, url=url, token=personal_token)["ana"]["new"] == 0
    assert requests.count("/api/token/refresh/") == 4
    assert len(tasks_of(sdk, unsent_pair, "ana")) == 8


@pytest.mark.parametrize("command", ["push", "pull"])
def test_a_paid_edition_is_refused_before_anything_is_sent(unsent_pair, monkeypatch, command):
    seen = []

    def enterprise(request, body):
        seen.append((request.command, request.path, request.headers["Authorization"]))
        return as_json(200, {"edition": "Enterprise"})

    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "any")
    with proxy_to(0, instead=enterprise) as url:
        assert "only the Community edition" in refused("annotate", command, "-w", unsent_pair, "--url", url)
    assert seen == [("GET", "/api/version/", None)]


def test_an_import_queue_that_was_not_announced_stops_the_push(unsent_pair, sdk, studio):
    queue = []

    def enqueue(request, body):
        if is_import(request):
            queue.append(body)
            return as_json(201, {"import": len(queue)})
        return (404, [], b"") if "version" in request.path else None

    with proxy_to(port_of(studio), instead=enqueue) as url:
        assert "waits in the queue" in refused("annotate", "push", "-w", unsent_pair, "--url", url)
    assert len(queue) == 1


def test_a_listing_that_lags_doubles_no_task(unsent_pair, sdk, studio):
    accepted = []

    def store_later(request, body):
        if not is_import(request):
            return None
        accepted.extend((task["data"]["person"], task["data"]["item"]) for task in json.loads(body))
        return as_json(201, {"task_count": 8})

    with proxy_to(port_of(studio), instead=store_later) as url:
        qam.push(unsent_pair, url=url)
    assert len(accepted) == len(set(accepted)) == 16


def test_a_busy_port_is_refused_even_where_binding_it_succeeds(tmp_path, monkeypatch):
    monkeypatch.setenv("QAM_LABEL_STUDIO", sys.executable)
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(socket.socket, "bind", lambda *_: None)
        message = refused("annotate", "serve", "-w", tmp_path, "--port", other.getsockname()[1])
    assert "another program listens" in message


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def new_python(tmp_path, monkeypatch):
    """qam runs on Python 3.14, with an empty PATH and cache. Returns where Label Studio would be installed."""
    monkeypatch.setattr(installation, "sys", SimpleNamespace(version_info=(3, 14, 0), executable="python3.14"))
    monkeypatch.setattr(installation, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.delenv("QAM_LABEL_STUDIO", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "cache" / f"label-studio-{installation.VERSION}"


def test_an_unsupported_python_is_refused_before_the_download(tmp_path, new_python):
    assert "needs Python 3.10 to 3.13. This is Python 3.14" in refused("annotate", "serve", "-w", tmp_path, "--port", 0)
    assert not new_python.exists()


def test_an_environment_on_an_unsupported_python_is_made_anew_with_another(tmp_path, new_python, monkeypatch):
    program(new_python / "bin" / "python", "echo 3.14")
    (new_python / "installed").touch()
    program(tmp_path / "bin" / "python3.13", "exit 127")
    program(tmp_path / "bin" / "python3.12", f'exec "{sys.executable}" "$@"')
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "No matching distribution" in refused("annotate", "serve", "-w", tmp_path, "--port", 0)
    assert (new_python / "pyvenv.cfg").exists()
    assert not (new_python / "installed").exists()
