import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from qam.corpus import fetch
from tests.helpers import cli_json, refused

CONTENT = {"/a": b"first file\n" * 100, "/b": b"second file\n" * 100}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A server on loopback. `faults` says what goes wrong in the next requests for /b."""
    state = SimpleNamespace(faults=[], requests=[], out=tmp_path / "data")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = CONTENT[self.path]
            fault = state.faults.pop(0) if self.path == "/b" and state.faults else None
            self.send_response(404 if fault == "gone" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"broken": body[:50], "altered": body.upper()}.get(fault, body))

        def log_message(self, *_):
            pass

    files = [fetch.Pinned(f"iam{path}", path[1:], fetch.blob_id(body)) for path, body in CONTENT.items()]
    monkeypatch.setattr(fetch, "FILES", files)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        state.command = ("data", "fetch", "-o", state.out, "--mirror", f"http://127.0.0.1:{server.server_port}")
        yield state
        server.shutdown()


def test_a_second_run_downloads_nothing(hub):
    assert set(cli_json(*hub.command).values()) == {"downloaded"}
    assert set(cli_json(*hub.command).values()) == {"present"}
    assert hub.requests == ["/a", "/b"]
    assert (hub.out / "iam" / "b").read_bytes() == CONTENT["/b"]


def test_one_broken_connection_is_retried(hub):
    hub.faults = ["broken"]
    assert cli_json(*hub.command)["iam/b"] == "downloaded"


@pytest.mark.parametrize(
    ("faults", "message"),
    [(["altered"], "wrong checksum"), (["broken"] * 3, "run the command again"), (["gone"], "404")],
)
def test_a_bad_download_is_not_kept_and_the_next_run_finishes(hub, faults, message):
    hub.faults = list(faults)
    assert message in refused(*hub.command)
    assert [path.name for path in (hub.out / "iam").iterdir()] == ["a"]
    assert cli_json(*hub.command) == {"iam/a": "present", "iam/b": "downloaded"}


def test_a_file_that_the_user_changed_is_not_overwritten(hub):
    cli_json(*hub.command)
    (hub.out / "iam" / "a").write_text("edited")
    assert "--force" in refused(*hub.command)
    assert (hub.out / "iam" / "a").read_text() == "edited"
    assert cli_json(*hub.command, "--force")["iam/a"] == "downloaded"


def test_the_pinned_checksums_are_those_of_the_real_files(tmp_path, data):
    outcomes = cli_json("data", "fetch", "-o", tmp_path, "--from", data)
    assert {outcomes[name] for name in ("qam/dev.json", "qam/test.json", "iam/CEPE/dev.txt")} == {"copied"}
