"""Where a workspace's Label Studio keeps its data: outside the workspace, which people copy, commit and send.

The server's database, its `.env` and its log hold tokens, password hashes and a secret key. The workspace holds only
the name of their folder, so it can be moved. Where that folder is missing, as on a colleague's machine, it starts anew.
"""

import filecmp
import json
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from qam.errors import QamError, check_format_version
from qam.files.atomic import cannot_write, exclusive, replacing, write_json
from qam.files.text import read_json

# In version 1 the server's folder was the workspace's `label-studio`, and this file there held the `Access`.
FORMAT_VERSION = 2
ACCESS_FILE = "access.json"
_IN_WORKSPACE = "label-studio"


@dataclass(frozen=True)
class Access:
    """How to reach the workspace's server as its owner."""

    url: str
    email: str
    password: str = field(repr=False)
    token: str = field(repr=False)


def _folder_named(name: str) -> Path:
    return user_data_path("qam") / "servers" / name


def server_folder(workspace: Path) -> Path | None:
    """None if the workspace was never served."""
    path = workspace / _IN_WORKSPACE / ACCESS_FILE
    if not path.exists():
        return None
    stored = read_json(path)
    if isinstance(stored, dict):
        check_format_version(stored.get("format_version"), FORMAT_VERSION, str(path))
        if stored["format_version"] == 1:
            return path.parent
        # The workspace may be someone else's, so the name must not lead to another folder.
        if re.fullmatch("[0-9a-f]{16}", name := str(stored.get("server"))):
            return _folder_named(name)
    raise QamError(f"{path} is damaged. Restore it from a copy, or delete it to start a new server.")


def local_access(workspace: Path) -> Access | None:
    """As the server was last started on this machine."""
    folder = server_folder(workspace)
    if folder is None or not (folder / ACCESS_FILE).exists():
        return None
    stored = read_json(folder / ACCESS_FILE)
    return Access(stored["url"], stored["email"], stored["password"], stored["token"])


def write_access(folder: Path, access: Access) -> None:
    with replacing(folder / ACCESS_FILE) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **vars(access)}, indent=2))


def is_served(folder: Path) -> bool:
    """`serve` holds the folder's lock."""
    with suppress(QamError):
        if folder.exists():
            with exclusive(folder, ""):
                pass
        return False
    return True


def prepare_folder(workspace: Path, busy: str) -> Path:
    """The server's folder, made if need be. What an earlier qam kept in the workspace is moved there."""
    inside = workspace / _IN_WORKSPACE
    try:
        inside.mkdir(parents=True, exist_ok=True)
        with exclusive(inside, busy):
            folder = server_folder(workspace)
            if folder is None or folder == inside:
                folder = _folder_named(secrets.token_hex(8))
                with replacing(folder) as draft:
                    shutil.copytree(inside, draft, ignore=shutil.ignore_patterns(".lock"))
                    draft.chmod(0o700)
                write_json(inside / ACCESS_FILE, {"format_version": FORMAT_VERSION, "server": folder.name})
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _remove_copied(inside, folder)
    except OSError as error:
        raise cannot_write(Path(error.filename or inside), error) from None
    return folder


def _remove_copied(inside: Path, folder: Path) -> None:
    """Only a file with an exact copy goes. So it is safe at each start, and finishes a move that was killed."""
    for path in sorted(inside.rglob("*"), reverse=True):
        copy = folder / path.relative_to(inside)
        if path.is_dir():
            with suppress(OSError):  # It is not empty.
                path.rmdir()
        elif path.name != ".lock" and copy.is_file() and filecmp.cmp(path, copy, shallow=False):
            path.unlink()
