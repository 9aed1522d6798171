"""Write files into a folder of the user's, and replace only those that are still as qam wrote them."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from qam.errors import QamError
from qam.files.atomic import write_folder

# The SHA-256 of each file as qam wrote it, which tells it from one that is the user's, or that they have edited.
CHECKSUMS_FILE = ".qam-checksums"


def _checksum(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}".encode()


def write_unless_edited(folder: Path, files: Mapping[str, bytes], force: bool, outdated: Iterable[str] = ()) -> None:
    """The folder may hold a paper, with a `table1.tex` of its own. Files of qam's that are `outdated` go."""
    checksums = folder / CHECKSUMS_FILE
    written = checksums.read_bytes().splitlines() if checksums.is_file() else []
    names = sorted({*files, *outdated})
    present = {name: (folder / name).read_bytes() for name in names if (folder / name).exists()}
    ours = [name for name, content in present.items() if _checksum(name, content) in written]
    theirs = [name for name, content in present.items() if name not in ours and files.get(name, content) != content]
    if theirs and not force:
        raise QamError(
            f"{folder} has files that are not as qam wrote them: {', '.join(theirs)}. Choose another "
            "folder, or replace them with --force."
        )
    listed = b"".join(_checksum(*file) + b"\n" for file in files.items())
    write_folder(folder, {**files, CHECKSUMS_FILE: listed}, force=True, owned=tuple(ours))
