"""Writes that either happen whole or leave what was there."""

import errno
import json
import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from qam.errors import QamError

# A draft names its writer: the machine, since a folder may be shared, and the process.
_MACHINE = f"{zlib.crc32(socket.gethostname().encode(errors='replace')):08x}"
_DRAFT = re.compile(r"\..+?(?:\.on-(?P<machine>[0-9a-f]{8}))?\.(?P<process>[0-9]{1,9})(?:\.staging)?\.part")
# In a draft while it is changing places with a folder's files: the names of the new ones.
_JOURNAL = "journal.json"
_ABANDONED_AFTER_SECONDS = 24 * 60 * 60
# When each folder last changed, if that was by a write of ours. It saves listing a folder anew for each of its files.
_left_tidy: dict[Path, int] = {}


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.on-{_MACHINE}.{os.getpid()}.part")


def remove_abandoned_drafts(folder: Path) -> None:
    """Undo and clear the drafts of writers that no longer run. One from another machine is given a day."""
    for draft in folder.glob(".*.part"):
        if writer := _DRAFT.fullmatch(draft.name):
            import psutil

            with suppress(OSError):
                if writer["machine"] in (None, _MACHINE):
                    is_abandoned = not psutil.pid_exists(int(writer["process"]))
                else:
                    is_abandoned = time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS
                if is_abandoned:
                    _remove(draft)


def remove_drafts(folder: Path) -> None:
    """Clear what killed writers left behind. Only for a folder whose lock is held."""
    for draft in folder.glob(".*.part"):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        if (path / _JOURNAL).exists():
            _swap_back(path)
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def remedy_for(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "Free some space, and run the command again."
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return "Check the permissions of the file and its folder, and close any program that has it open."
    return "Check the path."


def cannot_write(path: Path, error: OSError) -> QamError:
    cause = error.strerror or error
    return QamError(f"{path} cannot be written: {cause}. What was there is unchanged. {remedy_for(error)}")


def _seal(draft: Path, target: Path) -> None:
    """Flush a file to the disk, and let those read it who can read the one that it will replace."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    if target.is_file():
        with suppress(OSError, AttributeError):  # Not every system or disk has groups and modes.
            shutil.copymode(target, draft)
            os.chown(draft, -1, target.stat().st_gid)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to; it takes the place of `path` if the block succeeds."""
    target = path.resolve()
    draft = _draft_of(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if _left_tidy.get(target.parent) != target.parent.stat().st_mtime_ns:
            remove_abandoned_drafts(target.parent)
        if target.is_file():
            draft.touch(0o600)  # What it replaces may be private.
        yield draft
        if draft.is_file():
            _seal(draft, target)
        draft.replace(target)
        _left_tidy[target.parent] = target.parent.stat().st_mtime_ns
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        _remove(draft)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def json_bytes(value: object, indent: int | None = 2) -> bytes:
    return (json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()


def write_json(path: Path, value: object) -> None:
    write_bytes(path, json_bytes(value))


def refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise QamError(f"{path} already exists. Choose another path, or replace it with --force.")


def write_folder(folder: Path, files: Mapping[str, bytes], *, force: bool, owned: tuple[str, ...]) -> None:
    """Write a set of files as one output: all of them, or none.

    Writing the same content again is harmless. Other content needs `force`, which replaces or removes only
    the `owned` names, never anything else that a user keeps in the folder.
    """
    if not folder.exists():
        with replacing(folder) as draft:
            _stage(draft, files, folder)
        return
    if not folder.is_dir():
        raise QamError(f"{folder} is a file, and the output is a folder. Choose another path.")
    remove_abandoned_drafts(folder)
    present = {name: (folder / name).read_bytes() for name in (*owned, *files) if (folder / name).exists()}
    if present == files:
        return
    if any(path.is_file() for path in folder.rglob("*")):
        refuse_existing(folder, force)
    # The folder itself stays: it may be someone's working directory, or a git repository.
    draft = _draft_of(folder / "files")
    try:
        draft.mkdir(0o700)
        _stage(draft / "new", files, folder)
        write_json(draft / _JOURNAL, list(files))
        # All the old ones go first, so that the two sets never stand side by side.
        _move(present, folder, draft / "old")
        _move(files, draft / "new", folder)
        (draft / _JOURNAL).unlink()
    except OSError as error:
        raise cannot_write(folder, error) from None
    finally:
        _remove(draft)


def _stage(draft: Path, files: Mapping[str, bytes], folder: Path) -> None:
    draft.mkdir()
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
        _seal(draft / name, folder / name)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _swap_back(draft: Path) -> None:
    """Give a folder the files that it had before `write_folder` was cut off. It can itself be cut off and repeated."""
    folder, new, old = draft.parent, draft / "new", draft / "old"
    names: list[str] = json.loads((draft / _JOURNAL).read_bytes())
    moved_in = [name for name in names if not (new / name).exists() and (folder / name).exists()]
    # The journal may have come with someone else's folder, and must not reach outside it.
    _move((name for name in moved_in if (folder / name).resolve().is_relative_to(folder.resolve())), folder, new)
    _move([str(path.relative_to(old)) for path in old.rglob("*") if not path.is_dir()], old, folder)
    (draft / _JOURNAL).unlink()


@contextmanager
def exclusive(folder: Path, busy: str) -> Iterator[None]:
    """Hold a folder against other qam processes, or fail at once with the message `busy`."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise QamError(busy) from None
    try:
        yield
    finally:
        lock.release()
