import errno
import itertools
import os
import subprocess
import sys

import pytest

import qam
from qam import QamError
from qam.files.atomic import replacing, write_folder, write_json
from tests.helpers import SAMPLE


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(QamError, match="No space left"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_force_replaces_only_the_files_that_qam_owns(tmp_path):
    owned = ("a", "b")
    write_folder(tmp_path / "out", {"a": b"1", "b": b"1"}, force=False, owned=owned)
    (tmp_path / "out" / "notes").write_text("mine")
    with pytest.raises(QamError, match="already exists"):
        write_folder(tmp_path / "out", {"a": b"2"}, force=False, owned=owned)
    write_folder(tmp_path / "out", {"a": b"2"}, force=True, owned=owned)
    assert {file.name: file.read_text() for file in (tmp_path / "out").iterdir()} == {"a": "2", "notes": "mine"}


def test_a_write_clears_only_the_drafts_of_writers_that_have_ended(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    abandoned = [f".old.json.{ended.pid}.part", f".run.{ended.pid}.staging.part", ".old.on-0000000f.1.part"]
    kept = [f".busy.{os.getppid()}.part", f".busy.on-0000000f.{ended.pid}.part", ".download.part"]
    for name in abandoned + kept:
        (tmp_path / name).mkdir() if "staging" in name else (tmp_path / name).write_text("half")
    os.utime(tmp_path / abandoned[-1], (1e9, 1e9))
    write_json(tmp_path / "new.json", [])
    assert {path.name for path in tmp_path.iterdir()} == {*kept, "new.json"}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


OLD = {"train": b"old", "test": b"old", "dev": b"old"}
NEW = {"train": b"new", "test": b"new", "more/scheme": b"new"}
CUT_OFF = f"""
import errno, os, sys
from pathlib import Path
from qam.files.atomic import write_folder

left, rename = int(sys.argv[2]), os.replace
def replace(*paths):
    global left
    left -= 1
    if left == -1:
        os._exit(9) if sys.argv[3] == "kill" else os.stat("")
    rename(*paths)
os.replace = replace
write_folder(Path(sys.argv[1]), {NEW}, force=True, owned={tuple(OLD)})
"""


@pytest.mark.parametrize("how", ["kill", "error"])
@pytest.mark.parametrize("before", [{}, OLD | {"notes": b"mine"}], ids=["empty", "full"])
def test_a_folder_is_written_whole_or_not_at_all(tmp_path, before, how):
    for renames in itertools.count():
        folder = tmp_path / str(renames)
        write_folder(folder, before, force=False, owned=())
        done = subprocess.run([sys.executable, "-c", CUT_OFF, folder, str(renames), how], capture_output=True)
        if done.returncode == 0:
            break
        assert not {b"old", b"new"} <= {path.read_bytes() for path in folder.iterdir() if path.is_file()}
        if how == "kill":
            with pytest.raises(QamError):  # Whatever opens the folder next mends it.
                qam.corpus_stats(folder)
        assert contents(folder) == before
    assert renames > len(NEW)
    assert contents(folder) == NEW | {name: content for name, content in before.items() if name == "notes"}


def test_a_full_disk_leaves_every_split_as_it_was(tmp_path):
    resource = pytest.importorskip("resource")
    qam.split_corpus(SAMPLE / "qam", tmp_path / "split", ratio=(1, 1, 8))
    before = contents(tmp_path / "split")
    largest = max(map(len, before.values()))
    done = subprocess.run(
        [sys.executable, "-m", "qam", "split", SAMPLE / "qam", "-o", tmp_path / "split", "--ratio=2:1:7", "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest // 2, largest // 2)),
        capture_output=True,
        text=True,
    )
    assert "What was there is unchanged" in done.stderr
    assert contents(tmp_path / "split") == before


def test_a_private_file_stays_private(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).write_text("old")
        (tmp_path / name).chmod(0o640)
    with replacing(tmp_path / "a") as draft:
        draft.write_text("new")
        assert draft.stat().st_mode & 0o077 == 0
    write_folder(tmp_path, {"b": b"new"}, force=True, owned=("b",))
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("new", 0o640)] * 2
