"""The files of a release: their names, their checksums, and writing them without loss to what is there."""

import hashlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.annotation.workspace import DATABASE_FILE
from qam.corpus.origins import manifest_of
from qam.corpus.schemes import SCHEME_FILE
from qam.corpus.splits import CORPUS_FILES, RATINGS_FILE, RELEASE_FILE, SPLITS, UNSPLIT
from qam.errors import QamError, check_format_version
from qam.files.atomic import write_folder
from qam.files.text import read_bytes, read_json, read_text

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CARD_FILE = "README.md"
NEW_CARD_FILE = "README.new.md"
CHECKSUMS_FILE = "SHA256SUMS"

_GUIDELINES_FILE = re.compile(r"(claims|evidence|evidence-types)(\.v[0-9]+)?\.md")


def offsets_file(split: str) -> str:
    return f"{split}.offsets.jsonl"


def table_file(split: str) -> str:
    return f"data/{split}.jsonl"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checksums_bytes(files: Mapping[str, bytes]) -> bytes:
    """As `sha256sum` writes them."""
    return "".join(f"{checksum(files[name])}  {name}\n" for name in sorted(files)).encode()


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / RELEASE_FILE).is_file():
        raise QamError(f"{folder} is not a release: it has no {RELEASE_FILE}. Name a folder that `qam release` wrote.")
    manifest = read_json(folder / RELEASE_FILE)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    check_format_version(version, FORMAT_VERSION, f"The release {folder}")
    return dict(manifest)


def verify(folder: Path, names: list[str]) -> None:
    """A release has no carriage return of its own in these files, and git on Windows may add them."""
    listed = read_text(folder / CHECKSUMS_FILE).split("\n")
    for name in names:
        content = read_bytes(folder / name).replace(b"\r\n", b"\n")
        if f"{checksum(content)}  {name}" not in listed:
            raise QamError(
                f"{folder / name} does not match its line in {CHECKSUMS_FILE}: it was changed or cut off. "
                "Get the release anew."
            )


def check_output(folder: Path, corpus: Path) -> None:
    """Not even --force may turn a corpus or a workspace into a release."""
    if folder.resolve() == (corpus if corpus.is_dir() else corpus.parent).resolve():
        raise QamError(f"{folder} holds the corpus itself. Write the release to another folder.")
    if folder.is_dir() and not (folder / RELEASE_FILE).exists():
        for name in (*CORPUS_FILES, DATABASE_FILE):
            if (folder / name).exists():
                raise QamError(f"{folder} holds {name}, and is not a release. Write the release to another folder.")


def _owned(folder: Path) -> list[str]:
    """Whatever an earlier release may have left, but for its card. Old text must not stay in one without text."""
    names = [*CORPUS_FILES, RELEASE_FILE, SCHEME_FILE, RATINGS_FILE, CHECKSUMS_FILE]
    names += (name(split) for split in (*SPLITS, UNSPLIT) for name in (offsets_file, table_file))
    guidelines = (path.name for path in folder.glob("guidelines/*"))
    return names + [f"guidelines/{name}" for name in guidelines if _GUIDELINES_FILE.fullmatch(name)]


def write_release(folder: Path, files: Mapping[str, bytes], card: bytes, *, force: bool) -> None:
    """A card that someone wrote in is never replaced. If the facts have changed, the new one is put beside it."""
    files, is_release = dict(files), (folder / RELEASE_FILE).is_file()
    last_written = manifest_of(folder).get("card_sha256") if is_release else None
    present = read_bytes(folder / CARD_FILE) if (folder / CARD_FILE).exists() else card
    if present == card or checksum(present) == last_written:
        files[CARD_FILE] = card
    elif checksum(card) != last_written:
        files[NEW_CARD_FILE] = card
    write_folder(folder, files, force=force, owned=(*files, *(_owned(folder) if is_release else ())))
    if NEW_CARD_FILE in files:
        log.warning(
            "%s was edited, so it stays, and its facts may be out of date. The new card is %s: copy your text into "
            "it, and rename it.",
            *(folder / CARD_FILE, NEW_CARD_FILE),
        )
    expected = {CARD_FILE, *(name.split("/")[0] for name in files)}
    if others := sorted(p.name for p in folder.iterdir() if p.name not in expected and not p.name.startswith(".")):
        log.warning("%s also holds %s. Check that before you publish the folder.", folder, ", ".join(others[:10]))
