"""Which glyphs of a page a reader sees.

A PDF can hide text in many ways: under a box, in the colour of its ground, clipped, in a layer that is switched off.
So the page is drawn with its text and without, and a glyph shows if that makes a difference where it stands.
"""

import ctypes
import math
from collections.abc import Iterable
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from qam.text.pdf.drawing import PICTURE, TEXT, Box, Drawn, Glyph

_Flags = NDArray[np.bool_]
# A row for each box, in pixels: top, bottom, left and right, as the ends of slices.
_Areas = NDArray[np.intp]
_Image = NDArray[np.uint8]

_PIXELS_PER_POINT = 1.5
_MOST_PIXELS = 16_000_000
# Differences of colour, out of 255: the least that can be seen, and the least that print has from its paper.
_FAINT, _PRINT = 10, 40
# In points.
_SMALLEST_TYPE = 2.5
_MOST_LAYERS = 8
# The share of a page that a scan of it fills.
SCAN = 0.6
# A click opens or moves these icons, so they hide nothing.
_ICONS = (pdfium.FPDF_ANNOT_TEXT, pdfium.FPDF_ANNOT_CARET, pdfium.FPDF_ANNOT_FILEATTACHMENT, pdfium.FPDF_ANNOT_SOUND)


class Sight(NamedTuple):
    """`seen` has a flag for each glyph. What OCR found in a scan is seen in the scan."""

    seen: list[bool]
    has_ocr: bool
    picture_share: float


def look_at(page: Any, drawn: list[Drawn], glyphs: list[Glyph]) -> Sight:
    """This leaves the page unfit to draw."""
    canvas = _Canvas(page)
    pictures = canvas.mask([item.box for item in drawn if item.kind == PICTURE])
    picture_share = np.count_nonzero(pictures) / pictures.size
    if not glyphs:
        return Sight([], False, picture_share)
    areas, words = canvas.areas([glyph.ink for glyph in glyphs]), _word_numbers(glyphs)
    redacted = _prepare_annotations(page)
    texts = [item.handle for item in drawn if item.kind == TEXT]
    _switch(texts, on=False)
    ground = canvas.draw()
    layers = _layers(canvas, glyphs, areas)
    layer_of = np.array([layers[bytes(glyph.run.handle)] for glyph in glyphs])
    halves = np.zeros((len(glyphs), 4), bool)
    for layer in np.unique(layer_of):
        # PDFium gives no glyphs for a run that repeats another in its place. Such a run is drawn with every layer.
        runs = [handle for handle in texts if layers.get(bytes(handle), layer) == layer]
        _switch(runs, on=True)
        halves[layer_of == layer] = _marked_halves(_differs(canvas.draw(), ground), areas[layer_of == layer])
        _switch(runs, on=False)
    # The tail of a "g" may stick out of its box, so a glyph that shows in part goes with its word.
    is_whole = halves.all(axis=1)
    in_sight = (np.bincount(words, is_whole) > np.bincount(words) / 2)[words]
    is_blank = (areas[:, 0] == areas[:, 1]) | (areas[:, 2] == areas[:, 3])
    shows = is_whole | (in_sight & (halves.any(axis=1) | is_blank))
    recognised = _over_print(glyphs, ~shows, _lies_in(pictures, areas), picture_share)
    if recognised.any():
        is_scan = bool(recognised.mean() > 0.5 and picture_share > 0)
        recognised &= _legible(canvas, drawn, ground, _groups(words, areas), words[recognised], is_scan)[words]
    shows = (shows | recognised) & ~_is_tiny(glyphs)
    if redacted:
        shows &= ~_lies_in(canvas.mask(redacted), areas)
    return Sight(shows.tolist(), bool(recognised.any()), picture_share)


class _Canvas:
    """The part of a page that a viewer shows, in pixels."""

    def __init__(self, page: Any) -> None:
        self.page = page
        self._left, bottom, right, self._top = page.get_bbox()
        width, height = max(right - self._left, 1), max(self._top - bottom, 1)
        scale = min(_PIXELS_PER_POINT, math.sqrt(_MOST_PIXELS / (width * height)), _MOST_PIXELS / max(width, height))
        self.shape = math.ceil(height * scale), math.ceil(width * scale)

    def draw(self, *, annotations: bool = True) -> _Image:
        image = np.full((*self.shape, 4), 255, np.uint8)
        height, width = self.shape
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGRx, image.ctypes.data, width * 4)
        unturned = -pdfium.FPDFPage_GetRotation(self.page) % 4
        flags = pdfium.FPDF_ANNOT if annotations else 0
        pdfium.FPDF_RenderPageBitmap(bitmap, self.page, 0, 0, width, height, unturned, flags)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return image

    def areas(self, boxes: list[Box]) -> _Areas:
        left, bottom, right, top = np.nan_to_num(np.array(boxes)).T
        _, page_bottom, page_right, _ = self.page.get_bbox()
        height, width = self.shape
        down, across = height / max(self._top - page_bottom, 1), width / max(page_right - self._left, 1)
        rows = np.floor((self._top - top) * down), np.ceil((self._top - bottom) * down)
        columns = np.floor((left - self._left) * across), np.ceil((right - self._left) * across)
        return np.vstack([np.clip(rows, 0, height), np.clip(columns, 0, width)]).T.astype(np.intp)

    def mask(self, boxes: list[Box]) -> _Flags:
        mask = np.zeros(self.shape, bool)
        for top, bottom, left, right in self.areas(boxes) if boxes else ():
            mask[top:bottom, left:right] = True
        return mask


def _switch(handles: Iterable[Any], *, on: bool) -> None:
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, on)


def _prepare_annotations(page: Any) -> list[Box]:
    """Take icons off the page. Returns what is marked for redaction, which a viewer only outlines."""
    redacted: list[Box] = []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind in _ICONS:
            pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        elif kind == pdfium.FPDF_ANNOT_REDACT:
            redacted += _marked_boxes(annotation)
        pdfium.FPDFPage_CloseAnnot(annotation)
    return redacted


def _marked_boxes(annotation: Any) -> list[Box]:
    """One for each line of marked text, or else the annotation's own."""
    boxes: list[Any] = []
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    while pdfium.FPDFAnnot_GetAttachmentPoints(annotation, len(boxes), quad):
        boxes.append(_around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
    pdfium.FPDFAnnot_GetRect(annotation, box)
    return boxes or [_around((box.left, box.right), (box.bottom, box.top))]


def _around(xs: tuple[float, ...], ys: tuple[float, ...]) -> Box:
    return min(xs), min(ys), max(xs), max(ys)


def _word_numbers(glyphs: list[Glyph]) -> NDArray[np.intp]:
    starts = [
        glyph.after_space or max(abs(glyph.left - before.right), abs(glyph.y - before.y)) > before.run.size
        for before, glyph in pairwise(glyphs)
    ]
    return np.cumsum([0, *starts], dtype=np.intp)


def _groups(numbers: NDArray[np.intp], areas: _Areas) -> _Areas:
    """The area around those of each number, from 0 up."""
    around = np.tile([_MOST_PIXELS, 0, _MOST_PIXELS, 0], (numbers.max() + 1, 1))
    for side, outermost in enumerate((np.minimum, np.maximum) * 2):
        outermost.at(around[:, side], numbers, areas[:, side])
    return around


def _layers(canvas: _Canvas, glyphs: list[Glyph], areas: _Areas) -> dict[bytes, int]:
    """Runs that overlap are drawn apart, or a hidden one would pass for the other's ink."""
    runs: dict[bytes, int] = {}
    numbers = np.array([runs.setdefault(bytes(glyph.run.handle), len(runs)) for glyph in glyphs])
    # Each pixel has a bit for each layer that takes it.
    taken = np.zeros(canvas.shape, np.uint8)
    layers = {}
    for run, (top, bottom, left, right) in zip(runs, _groups(numbers, areas).tolist(), strict=True):
        # Neighbours may touch.
        used = int(np.bitwise_or.reduce(taken[top + 2 : bottom - 2, left + 2 : right - 2], axis=None))
        layers[run] = next((layer for layer in range(_MOST_LAYERS) if not used >> layer & 1), 0)
        taken[top:bottom, left:right] |= 1 << layers[run]
    return layers


def _differs(image: _Image, other: _Image) -> _Flags:
    by_colour = np.maximum(image, other)
    by_colour -= np.minimum(image, other)
    return np.asarray((by_colour > _FAINT).view(np.uint32)[..., 0] != 0)


def _marked_halves(marks: _Flags, areas: _Areas) -> _Flags:
    """Whether there is a mark in the upper, lower, left and right half of each area."""
    marked = np.zeros((len(areas), 4), bool)
    places, width = np.flatnonzero(marks), marks.shape[1]
    top, bottom, left, right = areas.T
    # PDFium moves a glyph to the nearest row of pixels, which may take a dash out of its area.
    slack = (top < bottom) & (bottom - top < 3)
    top, bottom = top - slack, bottom + slack
    down, across = np.maximum((bottom - top - 3) // 2, 0), np.maximum((right - left - 2) // 2, 0)
    # One entry for each row of pixels in each area.
    owner = np.repeat(np.arange(len(areas)), bottom - top)
    row = np.arange(len(owner)) - (np.cumsum(bottom - top) - bottom)[owner]
    start, left_end, right_start, end = (
        np.searchsorted(places, row * width + column[owner]) for column in (left, right - across, left + across, right)
    )
    is_upper, is_lower = row < (bottom - down)[owner], row >= (top + down)[owner]
    rows = is_upper & (start < end), is_lower & (start < end), start < left_end, right_start < end
    for half, has_mark in enumerate(rows):
        marked[owner[has_mark], half] = True
    return marked


def _lies_in(mask: _Flags, areas: _Areas) -> _Flags:
    """By the middle of each area."""
    top, bottom, left, right = areas.T
    return np.asarray(mask[(top + bottom - 1) // 2, (left + right - 1) // 2] & (top < bottom) & (left < right))


def _is_tiny(glyphs: list[Glyph]) -> _Flags:
    """A bitmap font may state any size, so its largest glyph counts too."""
    largest: dict[float, float] = {}
    for glyph in (glyph for glyph in glyphs if glyph.run.size < _SMALLEST_TYPE):
        left, bottom, right, top = glyph.ink
        largest[glyph.run.size] = max(largest.get(glyph.run.size, 0), right - left, top - bottom)
    return np.array([largest.get(glyph.run.size, math.inf) < _SMALLEST_TYPE for glyph in glyphs])


def _is_unpainted(handle: Any) -> bool:
    red, green, blue, opacity = (ctypes.c_uint() for _ in range(4))
    is_clear = pdfium.FPDFPageObj_GetFillColor(handle, red, green, blue, opacity) and not opacity.value
    mode = pdfium.FPDFTextObj_GetTextRenderMode(handle)
    return is_clear or mode in (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)


def _over_print(glyphs: list[Glyph], unseen: _Flags, on_picture: _Flags, picture_share: float) -> _Flags:
    """The unseen glyphs that may spell out a picture of words: OCR puts them beneath it, or over it without paint."""
    unpainted = unseen.copy()
    unpainted[unseen] = [_is_unpainted(glyph.run.handle) for glyph in compress(glyphs, unseen)]
    if picture_share > SCAN and (unseen & on_picture).mean() > 0.5:
        return unpainted | (unseen & on_picture)
    # Some programs draw all letters as shapes, and lay unpainted text over them.
    return unpainted if unpainted.mean() > 0.5 else unpainted & on_picture


def _legible(
    canvas: _Canvas, drawn: list[Drawn], ground: _Image, areas: _Areas, words: NDArray[np.intp], is_scan: bool
) -> _Flags:
    """For the area of each word, whether the picture lets one read it. Only `words` are looked at."""
    _switch((item.handle for item in drawn if item.kind != PICTURE), on=False)
    overlaid = _differs(canvas.draw(annotations=False), ground)
    has_print, is_dark, is_overlaid = np.zeros((3, len(areas)), bool)
    for word in np.unique(words):
        core = _core(areas[word])
        if ground[core].size:
            grey = ground[core][..., :3].mean(axis=2)
            has_print[word], is_dark[word] = np.ptp(grey) > _PRINT, grey.mean() < 128
            is_overlaid[word] = overlaid[core].any()
    # OCR may place a word a little off, so blank paper is no proof. A box over the scan is, and so is a blot in it.
    is_blotted = is_overlaid | (is_dark & (has_print[words].mean() > 0.5))
    return np.asarray(has_print | (is_scan & ~is_blotted))


def _core(area: _Areas) -> tuple[slice, slice]:
    """A word without its rim, which the box that covers it may miss."""
    top, bottom, left, right = area.tolist()
    rim = min(bottom - top, right - left) // 4
    return slice(top + rim, bottom - rim), slice(left + rim, right - rim)
