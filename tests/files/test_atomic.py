import errno

import pytest

from qam import QamError
from qam.files.atomic import replacing, write_folder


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
