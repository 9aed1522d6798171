"""A PDF's lines of text with their places, in the order in which the file draws them."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from qam.files.prose.blocks import RAISED

_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|bx", re.IGNORECASE)
# PDFium has two codes of its own for a hyphen at a line's end.
_CODES = dict.fromkeys((0x02, 0xFFFE, 0xAD, 0x2010), "-")
# TeX's bitmap fonts do not say what their glyphs mean.
_CODES |= {0x1B: "ff", 0x1C: "fi", 0x1D: "fl", 0x1E: "ffi", 0x1F: "ffl"}
_CODES |= {0x10: "\u201c", 0x11: "\u201d", 0x15: "\u2013", 0x16: "\u2014", 0x88: "•"}
# TeX draws "é" as an accent and then a letter.
_ACCENTS = dict(zip("\xb4\xa8\u02c6\u02dc\u02c7\xb8`", "\u0301\u0308\u0302\u0303\u030c\u0327\u0300", strict=True))


@dataclass
class Line:
    """Lengths are in points, and `y` is the baseline, from the top. A tab in `text` is a gap wider than a space."""

    text: str
    page: int
    left: float
    right: float
    y: float
    size: float
    bold: bool
    first_word: float
    # From the left edge of its column. Set once the columns are known.
    indent: float = 0


class Page(NamedTuple):
    lines: list[Line]
    height: float
    # Characters at an angle to the rest, such as a watermark's.
    slanted: int
    has_picture: bool


class _Style(NamedTuple):
    size: float
    bold: bool
    degrees: int


class _Glyph(NamedTuple):
    text: str
    left: float
    right: float
    y: float
    style: _Style
    after_space: bool


def read_lines(page: Any, number: int) -> Page:
    text_page = page.get_textpage()
    glyphs = list(_glyphs(text_page.raw))
    text_page.close()
    degrees = max(Counter(glyph.style.degrees for glyph in glyphs).items(), key=lambda item: item[1], default=(0, 0))[0]
    upright = [glyph for glyph in glyphs if glyph.style.degrees == degrees]
    left, bottom, right, top = page.get_bbox()
    corners = [_turned(x, y, degrees)[1] for x, y in ((left, bottom), (right, top))]
    lines = [_line(row, number, max(corners)) for row in _rows(upright)]
    objects = list(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE], max_depth=2))
    _add_drawn_bullets(lines, [o.get_bounds() for o in objects if o.level == 0], top)
    has_picture = any(o.type == pdfium.FPDF_PAGEOBJ_IMAGE for o in objects)
    return Page(lines, max(corners) - min(corners), len(glyphs) - len(upright), has_picture)


def _turned(x: float, y: float, degrees: int) -> tuple[float, float]:
    """The point, with the page turned so that text at that angle is level."""
    if not degrees:
        return x, y
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos + y * sin, y * cos - x * sin


def _style(text_page: Any, index: int) -> _Style:
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.a, matrix.b)
    # To the nearest ten degrees, since a recognised scan is never quite level.
    degrees = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 10) * 10 % 360
    return _Style(max(round(size, 1), 1), bool(_BOLD_FONT.search(name.value.rpartition(b"+")[2])), degrees)


def _glyphs(text_page: Any) -> Iterator[_Glyph]:
    box, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    styles: dict[bytes, _Style] = {}
    after_space = False
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        text = _CODES.get(code) or chr(code if 0 < code <= 0x10FFFF else 0xFFFD)
        if text.isspace():
            after_space = after_space or text not in "\r\n"
            continue
        run = bytes(pdfium.FPDFText_GetTextObject(text_page, index))
        style = styles.get(run) or styles.setdefault(run, _style(text_page, index))
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        start, baseline = _turned(x.value, y.value, style.degrees)
        width = box.top - box.bottom if style.degrees % 180 == 90 else box.right - box.left
        yield _Glyph(text, start, start + width, baseline, style, after_space)
        after_space = False


def _rows(glyphs: list[_Glyph]) -> Iterator[list[_Glyph]]:
    row: list[_Glyph] = []
    for glyph in glyphs:
        if row:
            size = max(glyph.style.size, row[-1].style.size)
            if abs(glyph.y - row[-1].y) > 0.7 * size or glyph.left < row[-1].left - 2 * size:
                yield row
                row = []
        row.append(glyph)
    if row:
        yield row


def _line(row: list[_Glyph], page: int, top: float) -> Line:
    size = Counter(glyph.style.size for glyph in row).most_common(1)[0][0]
    baseline = Counter(round(glyph.y, 1) for glyph in row if glyph.style.size == size).most_common(1)[0][0]
    pieces: list[str] = []
    word_ends = []
    in_ligature = False
    for before, glyph in zip([row[0], *row], row, strict=False):
        # The letters of a ligature share one place, and may be given the width of the first.
        gap = 0 if in_ligature and not glyph.after_space else glyph.left - before.right
        in_ligature = glyph is not before and glyph.left == before.left
        is_raised = glyph.y - baseline > 0.2 * size and glyph.style.size < 0.9 * size
        if before.text in _ACCENTS and glyph is not before and gap < -0.2 * size:
            pieces[-1] = glyph.text.replace("\u0131", "i") + _ACCENTS[before.text]
            continue
        if pieces and (gap > 0.3 * size or (glyph.after_space and not (is_raised and gap < 0.15 * size))):
            pieces.append("\t" if gap > 0.8 * size else " ")
            word_ends.append(before.right)
        pieces.append(glyph.text.translate(RAISED) if is_raised else glyph.text)
    # PDFium gives a character past U+FFFF in two halves.
    text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    left, right = row[0].left, row[-1].right
    is_bold = all(glyph.style.bold for glyph in row if glyph.text.isalpha()) and any(g.style.bold for g in row)
    first_word = next(iter(word_ends), right) - left
    return Line(unicodedata.normalize("NFC", text), page, left, right, top - baseline, size, is_bold, first_word)


def _add_drawn_bullets(lines: list[Line], shapes: list[tuple[float, float, float, float]], page_top: float) -> None:
    """Browsers draw a list's bullets as shapes."""
    dots = [
        (left, page_top - (top + bottom) / 2)
        for left, bottom, right, top in shapes
        if 2 < right - left < 8 and abs((right - left) - (top - bottom)) < 1
    ]
    for line in lines:
        if any(0 < line.left - x < 2 * line.size and 0 < line.y - y < 0.6 * line.size for x, y in dots):
            line.text = f"• {line.text}"
