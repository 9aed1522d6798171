"""The prose of a Word file as Word shows it, with tracked changes accepted. Footnotes and endnotes come last."""

import io
import posixpath
import zipfile
from collections import Counter
from functools import partial

import mammoth
from lxml import etree

from qam.errors import QamError
from qam.files.text import PathLike
from qam.text.blocks import Prose
from qam.text.html_blocks import NUMBER, Element, paragraphs, parse_html, prose_from, remove_note_marks
from qam.text.word.numbers import Numbers
from qam.text.word.shown import rewrite_as_shown
from qam.text.word.styles import Styles, W

# The parser needs some 40 times as much memory. A book has 5 MiB.
MOST_XML_BYTES = 30 << 20

_STYLES = f"""
p[style-name='Title'] => h1:fresh
p[style-name='Subtitle'] => h2:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ul > li:fresh
p[style-name^='toc '] => !
p[style-name^='Contents '] => !
r.{NUMBER} => {NUMBER}
"""
# "Strict Open XML" is the same under another name.
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"

Parts = dict[str, bytes]


def read_word(raw: bytes, path: PathLike) -> Prose:
    try:
        parts = _text_parts(raw, path)
        left_out = _rewrite(parts)
        converted = mammoth.convert_to_html(
            _packed(parts), style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda image: []
        )
    except QamError:
        raise
    except Exception:  # A damaged archive fails in zipfile, zlib, lxml or mammoth, each in many ways.
        raise QamError(f"{path} is damaged, or is no Word file. Open it in Word, and save it again as .docx.") from None
    left_out["kinds of symbol in Word files"] = sum("w:sym" in message.message for message in converted.messages)
    root = parse_html(converted.value, path)
    remove_note_marks(root)
    for note in root.xpath("//li[starts-with(@id, 'footnote-') or starts-with(@id, 'endnote-')]"):
        note.tag = "div"
    return prose_from(paragraphs(root), left_out)


def _text_parts(raw: bytes, path: PathLike) -> Parts:
    """The archive without its pictures and attachments, which are never unpacked."""
    parts = {}
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
        if sum(member.file_size for member in members) > MOST_XML_BYTES:
            raise QamError(
                f"{path}, unpacked, holds more than {MOST_XML_BYTES >> 20} MiB of text, which is qam's limit. Split it."
            )
        for member in members:
            with archive.open(member) as part:
                parts[member.filename] = part.read(member.file_size).replace(_STRICT, W.strip("{}").encode())
    return parts


def _rewrite(parts: Parts) -> Counter[str]:
    """Returns what was left out."""
    main = _linked(parts, "", "officeDocument") or "word/document.xml"
    named = {
        kind: _linked(parts, main, kind) or f"word/{kind}.xml"
        for kind in ("styles", "numbering", "footnotes", "endnotes")
    }
    styles, left_out = None, Counter[str]()
    for name in (main, named["footnotes"], named["endnotes"]):
        if (root := _parsed(parts, name)) is not None:
            styles = styles or Styles(_parsed(parts, named["styles"]), root)
            numbers = Numbers(_parsed(parts, named["numbering"]), styles)
            left_out += rewrite_as_shown(root, styles, numbers, partial(_linked_part, parts, name))
            parts[name] = etree.tostring(root, encoding="utf-8")
    return left_out


def _linked(parts: Parts, source: str, key: str) -> str | None:
    """The name of the part to which `source` has a link of that id or type."""
    folder, name = posixpath.split(source)
    links = _parsed(parts, posixpath.join(folder, "_rels", f"{name}.rels"))
    for link in () if links is None else links:
        if key in (link.get("Id"), link.get("Type", "").rpartition("/")[2]):
            return posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
    return None


def _linked_part(parts: Parts, source: str, key: str) -> Element | None:
    return _parsed(parts, _linked(parts, source, key) or "")


def _parsed(parts: Parts, name: str) -> Element | None:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(parts[name], parser) if name in parts else None


def _packed(parts: Parts) -> io.BytesIO:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed
