"""Choose a file's reader. Each is imported only once it is needed."""

import re
from pathlib import Path

from qam.errors import QamError
from qam.files.text import PathLike, decode, read_bytes
from qam.text.blocks import Prose

MARKDOWN_SUFFIXES = (".md", ".markdown")
_WEB_SUFFIXES = (".html", ".htm", ".xhtml")
_WORD_SUFFIXES = (".docx", ".docm")
_UNREAD_SUFFIXES = (".doc", ".rtf", ".odt", ".pages")
_TEXT_SUFFIXES = ("", ".txt", ".text", *MARKDOWN_SUFFIXES)
# Those that are read, and those that are refused with advice of their own.
SUFFIXES = (*_TEXT_SUFFIXES, *_WEB_SUFFIXES, *_WORD_SUFFIXES, ".pdf", *_UNREAD_SUFFIXES, ".ann")

# Of text and HTML. Most of a PDF or a Word file may be pictures, so they have limits of their own.
MOST_TEXT_BYTES = 50 << 20

_PAGE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)[\s>]", re.IGNORECASE)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_prose(path: Path) -> Prose:
    if path.suffix.lower() not in (*_WORD_SUFFIXES, ".pdf") and path.is_file():
        _check_text_size(path.stat().st_size, path)
    return prose_of(read_bytes(path), path)


def prose_of(raw: bytes, name: PathLike) -> Prose:
    """The content counts before the name: a download may have the wrong suffix, and a pipe has none."""
    suffix = Path(name).suffix.lower()
    if suffix == ".ann":
        raise QamError(f"{name} holds brat's annotations. Name the .txt file of the same name, or their folder.")
    if not raw:
        raise QamError(f"{name} is empty. Check that it was saved or copied whole.")
    if raw.startswith(_OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in raw:
        raise QamError(f"{name} is locked with a password. Save a copy without one.")
    if raw.startswith(_OLD_OFFICE):
        raise QamError(f"{name} is in Office's old format (.doc). Save it as .docx.")
    is_zip, is_page = raw.startswith(b"PK\x03\x04"), _PAGE_START.match(raw)
    if raw.startswith(b"%PDF-") or (suffix == ".pdf" and not is_zip):
        from qam.text.pdf.reading import read_pdf

        prose = read_pdf(raw, name)
    elif suffix in _UNREAD_SUFFIXES and not (is_page or (is_zip and suffix == ".doc")):
        raise QamError(f"{name} is in a format that qam does not read ({suffix}). Save it as .docx.")
    elif suffix in _WORD_SUFFIXES or is_zip:
        from qam.text.word.reading import read_word

        prose = read_word(raw, name)
    elif suffix in _WEB_SUFFIXES or is_page:
        from qam.text.web.reading import read_page

        _check_text_size(len(raw), name)
        prose = read_page(raw, name)
    else:
        return Prose(decode(raw, name, stray_nuls=True))
    if not prose.text:
        raise QamError(f"{name} has no prose. If it shows some when you open it, copy that into a .txt file.")
    return prose


def _check_text_size(size: int, name: PathLike) -> None:
    if size > MOST_TEXT_BYTES:
        raise QamError(f"{name} holds more than {MOST_TEXT_BYTES >> 20} MiB, which is qam's limit. Split it.")
