"""The prose of a Word file, with tracked changes accepted. Footnotes and endnotes come last."""

import io
import re
import zipfile
from collections import Counter

import mammoth

from qam.errors import QamError
from qam.files.prose.blocks import Prose
from qam.files.prose.markup import paragraphs, parse_html, remove_note_marks
from qam.files.text import PathLike

# The parser needs some 40 times as much memory. A book has 5 MiB.
MOST_XML_BYTES = 30 << 20

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Subtitle'] => h2:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ul > li:fresh
p[style-name^='toc '] => !
p[style-name^='Contents '] => !
"""
# mammoth drops the words inside these, such as those of a cross-reference.
_WRAPPER = re.compile(rb"</?w:(?:fldSimple|dir|bdo)\b(?:[^>\"]|\"[^\"]*+\")*+>")
_UNREAD = {"oMath": "Word files' equations", "altChunk": "Word files' embedded documents"}


def read_word(raw: bytes, path: PathLike) -> Prose:
    try:
        converted = mammoth.convert_to_html(
            _text_parts(raw, path), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
        )
    except QamError:
        raise
    except Exception:  # A damaged archive fails in zipfile, zlib, expat or mammoth, each in many ways.
        raise QamError(f"{path} is damaged, or is no Word file. Open it in Word, and save it again as .docx.") from None
    root = parse_html(converted.value, path)
    remove_note_marks(root)
    for note in root.xpath("//li[starts-with(@id, 'footnote-') or starts-with(@id, 'endnote-')]"):
        note.tag = "div"
    warnings = " ".join(message.message for message in converted.messages)
    left_out = Counter({what: 1 for element, what in _UNREAD.items() if element in warnings})
    return Prose.of([placed.block for placed in paragraphs(root)], left_out)


def _text_parts(raw: bytes, path: PathLike) -> io.BytesIO:
    """The archive without its pictures and attachments, which are never unpacked."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as archive, zipfile.ZipFile(packed, "w") as parts:
        members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
        if sum(member.file_size for member in members) > MOST_XML_BYTES:
            raise QamError(
                f"{path}, unpacked, holds more than {MOST_XML_BYTES >> 20} MiB of text, which is qam's limit. Split it."
            )
        for member in members:
            with archive.open(member) as part:
                parts.writestr(member.filename, _WRAPPER.sub(b"", part.read(member.file_size)))
    return packed
