"""A workspace's own server: its secrets stay behind, and what is set for other projects does not reach it."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from label_studio_sdk import LabelStudio

import qam
from qam.annotation.studio import process
from qam.annotation.studio.server_folder import local_access, server_folder
from tests.annotation.studio_helpers import following, port_of, proxy_to, result, sign_up, tasks_of
from tests.helpers import refused, start, unused_port, wait_for

# It works for some seconds without a word, as migrations do, and then answers any request.
STAND_IN = """#!{python}
import http.server, json, os, sys, time
json.dump({{"pid": os.getpid(), **os.environ}}, open("started.json", "w"))
end = time.time() + {seconds}
while time.time() < end:
    {work}
class Healthy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Healthy).serve_forever()
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(seconds=0, work="pass"):
        (tmp_path / "stand-in").write_text(STAND_IN.format(python=sys.executable, seconds=seconds, work=work))
        (tmp_path / "stand-in").chmod(0o755)
        monkeypatch.setenv("QAM_LABEL_STUDIO", str(tmp_path / "stand-in"))

    install()
    return install


def owner(server):
    return LabelStudio(base_url=server.access.url, api_key=server.access.token)


def done(workspace):
    return qam.campaign_status(workspace)["people"]["ana"]["done"]


@pytest.mark.slow
def test_a_workspace_travels_with_its_answers_and_without_secrets(
    tmp_path, unsent_pair, plain_studio, own_server, monkeypatch
):
    """It begins as earlier releases left it, with the server's data inside."""
    studio = plain_studio
    sign_up(studio.access.url, "traveller@example.org")
    qam.push(unsent_pair, url=studio.access.url, token=studio.access.token)
    first, second, *_ = tasks_of(owner(studio), unsent_pair, "ana")
    owner(studio).annotations.create(first["id"], result=result("Case"))
    own_server(unsent_pair, studio)
    key = (studio.access_file.parent / ".env").read_text().strip().partition("=")[2]
    assert "not running" in refused("annotate", "pull", "-w", unsent_pair)

    seen = []
    with proxy_to(0, instead=lambda request, _: seen.append(request.path) or (404, [], b"")) as other:
        monkeypatch.setenv("LABEL_STUDIO_URL", other)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "for-the-other")
        monkeypatch.setenv("DATABASE_NAME", str(tmp_path / "other.sqlite3"))
        with qam.serve(unsent_pair, port=0, sync=False) as server:
            assert qam.pull(unsent_pair)["ana"]["new"] == 1
            assert qam.push(unsent_pair, url=f"localhost:{port_of(server)}")["ana"]["added"] == 0
            following(qam.links(unsent_pair)["ana"]).post(
                f"api/tasks/{second['id']}/annotations/", json={"result": result("Expert")}
            )
            assert seen == []
            refused("annotate", "pull", "-w", unsent_pair, "--url", other)
            assert seen
    assert done(unsent_pair) == 2
    assert not (tmp_path / "other.sqlite3").exists()
    content = b"".join(path.read_bytes() for path in unsent_pair.rglob("*") if path.is_file())
    for secret in (studio.access.token, studio.access.password, key, "pbkdf2", "traveller@example.org"):
        assert secret.encode() not in content


def test_a_moved_workspace_keeps_its_server_and_a_colleague_gets_a_new_one(tmp_path, stand_in, monkeypatch):
    with qam.serve(tmp_path / "w", port=0) as first:
        assert "already running" in refused("annotate", "serve", "-w", tmp_path / "w", "--port", 0)
    moved = (tmp_path / "w").rename(tmp_path / "moved")
    with qam.serve(moved, port=0) as again:
        assert (again.access_file, again.access.token) == (first.access_file, first.access.token)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "colleague"))
    with qam.serve(shutil.copytree(moved, tmp_path / "copy"), port=0) as new:
        assert new.access_file.is_relative_to(tmp_path / "colleague")
        assert new.access.token != first.access.token


def test_a_workspace_cannot_name_another_folder_as_its_server(tmp_path, stand_in):
    (tmp_path / "label-studio").mkdir()
    (tmp_path / "label-studio" / "access.json").write_text(json.dumps({"format_version": 2, "server": "../.."}))
    assert "is damaged" in refused("annotate", "serve", "-w", tmp_path, "--port", 0)


def test_a_move_of_the_data_that_is_cut_off_loses_nothing(tmp_path, stand_in, monkeypatch):
    workspace = shutil.copytree(Path(__file__).parent.parent / "frozen" / "server-v1", tmp_path / "w")
    (workspace / "label-studio" / "media").mkdir()
    (workspace / "label-studio" / "media" / "upload").write_text("kept")
    before = local_access(workspace)
    with monkeypatch.context() as patch:
        patch.setattr("filecmp.cmp", lambda *_, **__: sys.exit(9))
        with pytest.raises(SystemExit), qam.serve(workspace, port=0):
            pass
    with qam.serve(workspace, port=0) as server:
        assert (server.access.password, server.access.token) == (before.password, before.token)
        assert (server.access_file.parent / "media" / "upload").read_text() == "kept"
    assert {path.name for path in workspace.rglob("*")} - {".lock"} == {"label-studio", "access.json"}


@pytest.mark.parametrize("frozen", ["server-v1", "server-v2"])
def test_no_token_goes_to_whatever_has_the_port_of_a_stopped_server(unsent_pair, stand_in, monkeypatch, frozen):
    shutil.copytree(Path(__file__).parent.parent / "frozen" / frozen, unsent_pair, dirs_exist_ok=True)
    seen = []
    with qam.serve(unsent_pair, port=(port := unused_port())):
        pass
    with proxy_to(0, instead=lambda request, _: seen.append(request.path), listen_on=port) as url:
        assert "No token" in refused("annotate", "push", "-w", unsent_pair, "--url", url)
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "for-the-other")
        assert "is not running" in refused("annotate", "push", "-w", unsent_pair)
    assert seen == []


def test_the_variables_of_another_project_do_not_move_a_campaign(pair, studio, monkeypatch):
    seen = []
    with proxy_to(port_of(studio), instead=lambda request, _: seen.append(request.path)) as other:
        monkeypatch.setenv("LABEL_STUDIO_URL", other)
        assert f"was pushed to {studio.access.url}" in refused("annotate", "push", "-w", pair)
        monkeypatch.setenv("LABEL_STUDIO_URL", "https://studio.invalid")
        assert "goes with LABEL_STUDIO_URL" in refused("annotate", "push", "-w", pair, "--url", other)
        assert seen == []
        monkeypatch.setenv("LABEL_STUDIO_URL", other)
        qam.pull(pair, url=other)
        assert qam.pull(pair)["ana"]["new"] == 0


def test_the_server_inherits_no_setting(tmp_path, stand_in, monkeypatch):
    names = "DATABASE_NAME DJANGO_DB POSTGRE_HOST LABEL_STUDIO_DATABASE HEARTEX_PORT HOST SECRET_KEY PYTHONPATH"
    for name in names.split():
        monkeypatch.setenv(name, "of another project")
    with qam.serve(tmp_path / "w", port=0) as server:
        inherited = json.loads(server.log_file.with_name("started.json").read_text())
    assert "of another project" not in inherited.values()
    assert inherited["PATH"] == os.environ["PATH"]


def test_serve_waits_while_there_is_progress(tmp_path, stand_in, monkeypatch):
    monkeypatch.setattr(process, "_QUIET_SECONDS", 1)
    stand_in(3, "sum(range(10**5)), time.sleep(0.01)")
    with qam.serve(tmp_path / "w", port=0) as server:
        assert server.process.poll() is None
    stand_in(600, "time.sleep(600)")
    assert "did not start" in refused("annotate", "serve", "-w", tmp_path / "w", "--port", 0)


def test_the_server_ends_with_a_killed_serve(tmp_path, stand_in):
    with start("annotate", "serve", "-w", tmp_path, "--port", 0, stdout=-1) as serving:
        serving.stdout.readline()
        server = psutil.Process(json.loads((server_folder(tmp_path) / "started.json").read_text())["pid"])
        serving.kill()
    wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE, 60)
