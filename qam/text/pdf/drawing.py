"""What a page of a PDF draws, as PDFium tells it: glyphs, pictures and shapes. Lengths are in points."""

import ctypes
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

TEXT, PICTURE, PATH = pdfium.FPDF_PAGEOBJ_TEXT, pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_PATH
UNNAMED = "\N{REPLACEMENT CHARACTER}"

_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|bx", re.IGNORECASE)
_CODES = dict.fromkeys((0xAD, 0x2010), "-")
# TeX's bitmap fonts do not say what their glyphs mean.
_CODES |= {0x10: "\u201c", 0x11: "\u201d", 0x15: "\u2013", 0x16: "\u2014", 0x88: "•"}

# Left, bottom, right and top.
Box = tuple[float, float, float, float]


class Drawn(NamedTuple):
    """`kind` is TEXT, PICTURE, PATH or a shading. `handle` is PDFium's."""

    kind: int
    handle: Any
    box: Box


class Run(NamedTuple):
    """Glyphs that are drawn in one go. `handle` is PDFium's."""

    handle: Any
    font: bytes
    size: float
    bold: bool
    degrees: int


class Glyph(NamedTuple):
    """`left`, `right` and `y` are with the page turned so that the glyph is level. `ink` is on the page as it is."""

    text: str
    left: float
    right: float
    y: float
    ink: Box
    run: Run
    after_space: bool


def drawn_on(page: Any) -> list[Drawn]:
    found = []
    # A form is a group of objects with coordinates of its own.
    matrices = [pypdfium2.PdfMatrix()]
    for item in page.get_objects(max_depth=100):
        if item.type == pdfium.FPDF_PAGEOBJ_FORM:
            matrices[item.level + 1 :] = [item.get_matrix().multiply(matrices[item.level])]
        else:
            box = item.get_bounds()
            found.append(Drawn(item.type, item.raw, matrices[item.level].on_rect(*box) if item.level else box))
    return found


def turned(x: float, y: float, degrees: int) -> tuple[float, float]:
    """The point, with the page turned so that text at that angle is level."""
    if not degrees:
        return x, y
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos + y * sin, y * cos - x * sin


def glyphs_of(text_page: Any) -> Iterator[Glyph]:
    cell = pdfium.FS_RECTF()
    x, y, left, bottom, right, top = (ctypes.c_double() for _ in range(6))
    runs: dict[bytes, Run] = {}
    after_space = False
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        text = _text(text_page, index)
        # Python takes the control codes from 0x1C for spaces, and fonts use them for ligatures.
        if text.isspace() and not "\x1c" <= text <= "\x1f":
            after_space = after_space or text not in "\r\n"
            continue
        handle = pdfium.FPDFText_GetTextObject(text_page, index)
        run = runs.get(bytes(handle)) or runs.setdefault(bytes(handle), _run(text_page, index, handle))
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        pdfium.FPDFText_GetLooseCharBox(text_page, index, cell)
        pdfium.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
        start, baseline = turned(x.value, y.value, run.degrees)
        width = cell.top - cell.bottom if run.degrees % 180 == 90 else cell.right - cell.left
        ink = left.value, bottom.value, right.value, top.value
        yield Glyph(text, start, start + width, baseline, ink, run, after_space)
        after_space = False


def _text(text_page: Any, index: int) -> str:
    code = pdfium.FPDFText_GetUnicode(text_page, index)
    # PDFium has two codes of its own for a hyphen at a line's end.
    if code in (0x02, 0xFFFE) and pdfium.FPDFText_IsHyphen(text_page, index):
        return "-"
    # Where a font names no letter, PDFium gives the glyph's number, which may be that of a tab or a line feed.
    if 0x09 <= code <= 0x0D and pdfium.FPDFText_HasUnicodeMapError(text_page, index):
        return UNNAMED
    return _CODES.get(code) or (chr(code) if 0 < code <= 0x10FFFF else UNNAMED)


def _run(text_page: Any, index: int, handle: Any) -> Run:
    matrix, font = pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, font, len(font), None)
    size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.a, matrix.b)
    # To the nearest ten degrees, since a recognised scan is never quite level.
    degrees = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 10) * 10 % 360
    name = font.value.rpartition(b"+")[2]
    return Run(handle, name, max(round(size, 1), 1), bool(_BOLD_FONT.search(name)), degrees)
