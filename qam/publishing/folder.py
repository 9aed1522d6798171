"""The files of a release: their names, their checksums, and writing them without loss to what is there."""

import hashlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.annotation.workspace import DATABASE_FILE
from qam.corpus.folders import CORPUS_FILES, RATINGS_FILE, RELEASE_FILE, SPLITS, UNSPLIT
from qam.corpus.origins import manifest_of
from qam.corpus.schemes import SCHEME_FILE
from qam.errors import QamError, check_format_version
from qam.files.atomic import write_folder
from qam.files.text import read_bytes, read_json, read_text
from qam.publishing.card_edits import revise

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CARD_FILE = "README.md"
NEW_CARD_FILE = "README.new.md"
CHECKSUMS_FILE = "SHA256SUMS"

# Releases have had their tables as JSON Lines too.
_IN_SUBFOLDERS = re.compile(
    r"guidelines/(claims|evidence|evidence-types)(\.v[0-9]+)?\.md"
    rf"|data/({'|'.join((*SPLITS, UNSPLIT))})\.(parquet|jsonl)"
)


def offsets_file(split: str) -> str:
    return f"{split}.offsets.jsonl"


def table_file(split: str) -> str:
    return f"data/{split}.parquet"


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


def _names_in(folder: Path) -> list[str]:
    paths = (path for pattern in ("*", "data/*", "guidelines/*") for path in folder.glob(pattern))
    return sorted(path.relative_to(folder).as_posix() for path in paths if not path.name.startswith("."))


def _owned(folder: Path, last: Mapping[str, Any]) -> list[str]:
    """Whatever an earlier release may have left, but for its card. Old text must not stay in one without text."""
    names = [*CORPUS_FILES, RELEASE_FILE, SCHEME_FILE, RATINGS_FILE, CHECKSUMS_FILE]
    names += [*map(offsets_file, (*SPLITS, UNSPLIT)), *filter(_IN_SUBFOLDERS.fullmatch, _names_in(folder))]
    return names + [NEW_CARD_FILE] * _is_unedited(folder / NEW_CARD_FILE, last)


def _is_unedited(card: Path, last: Mapping[str, Any]) -> bool:
    """git on Windows may add carriage returns."""
    return card.is_file() and checksum(read_bytes(card).replace(b"\r\n", b"\n")) == last.get("card_sha256")


def _cards(folder: Path, card: bytes, last: Mapping[str, Any], force: bool) -> tuple[dict[str, bytes], str]:
    """The files to write, and what the author must be told of them. What someone wrote in a card is never lost."""
    path, beside = folder / CARD_FILE, folder / NEW_CARD_FILE
    present = read_bytes(path) if path.exists() else b""
    if not force and present and checksum(card) == last.get("card_sha256"):
        return {CARD_FILE: present} | ({NEW_CARD_FILE: card} if _is_unedited(beside, last) else {}), ""
    if not present.strip() or _is_unedited(path, last):
        return {CARD_FILE: card}, ""
    revision = revise(read_text(path), card.decode(), str(last.get("card_paragraphs", "")).split(), path)
    cards = {CARD_FILE: revision.text.encode()}
    if not revision.is_current or _is_unedited(beside, last):
        if beside.exists() and not _is_unedited(beside, last):
            raise QamError(f"{beside} was edited, and would be replaced. Move its text to {CARD_FILE}, and delete it.")
        return cards | {NEW_CARD_FILE: card}, (
            f"qam cannot tell its own text in {path} from yours, so only the front matter is new. The present figures "
            f"are in {NEW_CARD_FILE}: copy your text into that, and rename it to {CARD_FILE}."
        )
    if revision.rivals:
        openings = ", ".join(repr(paragraph.split("\n")[0][:50]) for paragraph in revision.rivals)
        return cards, (
            f"You had rewritten or removed text in {path} that has changed since. Yours is kept, and may be out of "
            f"date. Compare it with the new paragraphs beside it, which begin: {openings}."
        )
    return cards, ""


def write_release(folder: Path, files: Mapping[str, bytes], card: bytes, *, force: bool) -> None:
    last = manifest_of(folder) if (folder / RELEASE_FILE).is_file() else None
    cards, warning = _cards(folder, card, last or {}, force)
    files = {**files, **cards}
    write_folder(folder, files, force=force, owned=() if last is None else tuple(_owned(folder, last)))
    if warning:
        log.warning("%s", warning)
    if others := [name for name in _names_in(folder) if name not in (*files, "data", "guidelines")]:
        log.warning("%s also holds %s. Check that before you publish the folder.", folder, ", ".join(others[:10]))
