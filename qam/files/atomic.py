"""Writes that either happen whole or leave what was there."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from qam.errors import QamError


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.part")


def remove_drafts(folder: Path) -> None:
    """Clear what killed writers left behind. Only for a folder whose lock is held."""
    for draft in folder.glob(".*.part"):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to; it takes the place of `path` if the block succeeds."""
    target = path.resolve()
    draft = _draft_of(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        raise QamError(
            f"{path} cannot be written: {error.strerror or error}. What was there is unchanged. "
            "Check the path and the free space, and close any program that has it open."
        ) from None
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
    """Write a set of files as one output.

    Writing the same content again is harmless. Other content needs `force`, which replaces or removes only
    the `owned` names, never anything else that a user keeps in the folder.
    """
    if not folder.exists():
        with replacing(folder) as draft:
            draft.mkdir()
            for name, content in files.items():
                write_bytes(draft / name, content)
        return
    if not folder.is_dir():
        raise QamError(f"{folder} is a file, and the output is a folder. Choose another path.")
    present = {name: (folder / name).read_bytes() for name in owned if (folder / name).exists()}
    if present == files:
        return
    if any(folder.iterdir()):
        refuse_existing(folder, force)
    for name, content in files.items():
        write_bytes(folder / name, content)
    for name in present.keys() - files.keys():
        (folder / name).unlink()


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
