import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import qam
from qam import network
from qam.corpus.fragments import read_fragments
from qam.corpus.iam import extra_rows, fetch
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import load_split
from qam.files.atomic import write_bytes
from tests.helpers import cli_json, refused
from tests.proxies import set_proxies, socks_proxy_to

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
            self.send_response({"gone": 404, "busy": 429}.get(fault, 200))
            if fault == "busy" and state.retry_after:
                self.send_header("Retry-After", state.retry_after)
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
        state.port = server.server_port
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


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(network, "time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.mark.parametrize(
    ("retry_after", "expected"),
    [("7", [7, 7]), ("1.5", [1.5, 1.5]), (None, [1, 2]), ("soon", [1, 2]), (formatdate(0, usegmt=True), [0, 0])],
)
def test_a_rate_limit_is_waited_out(hub, waits, retry_after, expected):
    hub.faults, hub.retry_after = ["busy"] * 2, retry_after
    assert cli_json(*hub.command)["iam/b"] == "downloaded"
    assert waits == expected


@pytest.mark.parametrize(
    ("retry_after", "message", "count"),
    [("3600", "again in 3600 s", 0), ("Fri, 01 Jan 2100 00:00:00 GMT", "again in", 0), (None, "again later", 6)],
)
def test_a_rate_limit_that_lasts_is_explained(hub, waits, retry_after, message, count):
    hub.faults, hub.retry_after = ["busy"] * 10, retry_after
    assert message in refused(*hub.command)
    assert len(waits) == count


def from_afar(hub):
    """No such host exists, so only a proxy of ours can reach it."""
    return *hub.command[:-1], "http://mirror.invalid"


def test_a_socks_proxy_is_used(hub, monkeypatch):
    with socks_proxy_to(hub.port) as proxy:
        set_proxies(monkeypatch, ALL_PROXY=proxy)
        assert set(cli_json(*from_afar(hub)).values()) == {"downloaded"}


def test_a_proxy_that_cannot_be_used_is_explained_without_its_password(hub, monkeypatch):
    with socks_proxy_to(hub.port, greeting=b"HTTP/1.1 400 Bad Request") as proxy:
        for scheme in ("socks5", "socks"):
            set_proxies(monkeypatch, ALL_PROXY=proxy.replace("socks5://", f"{scheme}://me:secret@"))
            message = refused(*from_afar(hub))
            assert "ALL_PROXY" in message and "secret" not in message
        assert set(cli_json(*hub.command).values()) == {"downloaded"}, "a mirror on this machine needs no proxy"


def test_a_file_that_the_user_changed_is_not_overwritten(hub):
    cli_json(*hub.command)
    (hub.out / "iam" / "a").write_text("edited")
    assert "--force" in refused(*hub.command)
    assert (hub.out / "iam" / "a").read_text() == "edited"
    assert cli_json(*hub.command, "--force")["iam/a"] == "downloaded"


def test_the_pinned_checksums_are_those_of_the_real_files(tmp_path, data):
    outcomes = cli_json("data", "fetch", "-o", tmp_path, "--from", data)
    assert {outcomes[name] for name in ("qam/dev.json", "qam/test.json", "iam/CEPE/dev.txt")} == {"copied"}
    assert {outcomes[name] for name in ("iam/claims/dev.txt", *extra_rows.DRAWN_FILES)} == {"copied"}


@pytest.fixture
def with_train(hub, data):
    """QAM dev stands in for train, which has its format."""
    for name, stand_in in ((extra_rows.TRAIN, "qam/dev.json"), (extra_rows.STANCES, "iam/stance/dev.txt")):
        write_bytes(hub.out / name, (data / stand_in).read_bytes())
    return hub


def test_extra_rows_are_drawn_from_train(with_train):
    outcomes, out = cli_json(*with_train.command), with_train.out
    assert {outcomes[name] for name in extra_rows.DRAWN_FILES} == {"drawn"}
    train = qam.read_split(out / extra_rows.TRAIN)
    labels = {(w.sentences[q.claim], w.sentences[q.evidence]): q for w in train for q in w.labels}
    rows = read_fragments([out / "train-fragments", out / "train-pairs"], scheme_for(out / extra_rows.TRAIN))
    links = {(pair.claim, pair.sentence) for pair in rows.pairs if pair.is_evidence}
    assert links == labels.keys()
    assert all(pair.type in (None, labels[pair.claim, pair.sentence].type) for pair in rows.pairs if pair.is_evidence)
    assert sum(not pair.is_evidence for pair in rows.pairs) == 1998
    claims = {row.text for row in rows.sentences if row.is_claim}
    assert claims > {claim for claim, _ in labels}, "IAM also knows claims without evidence"
    assert not rows.without(load_split(out / extra_rows.TRAIN).texts), "training can tell where each row is from"


def test_extra_rows_that_are_there_stay(with_train):
    write_bytes(with_train.out / extra_rows.PAIRS, b"mine")
    outcomes = cli_json(*with_train.command, "--force")
    assert (outcomes[extra_rows.PAIRS], outcomes[extra_rows.TYPES]) == ("present", "drawn")
    assert (with_train.out / extra_rows.PAIRS).read_bytes() == b"mine"
