import errno
import os
import subprocess
import sys

import pytest

from qam import QamError
from qam.files.atomic import replacing, write_folder, write_json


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
