"""A PDF's lines of text with their places, in the order in which the file draws them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import mode
from typing import Any, NamedTuple

from qam.text.blocks import RAISED, ends_sentence
from qam.text.pdf.drawing import PATH, Box, Glyph, drawn_on, glyphs_of, turned
from qam.text.pdf.ligatures import Ligatures
from qam.text.pdf.visibility import look_at

# It stands before each raised letter, which may be a footnote's mark. `tidy` removes it.
RAISED_LETTER = "\N{WORD JOINER}"
# TeX draws "é" as an accent and then a letter.
_ACCENTS = dict(zip("\xb4\xa8\u02c6\u02dc\u02c7\xb8`", "\u0301\u0308\u0302\u0303\u030c\u0327\u0300", strict=True))


@dataclass(eq=False)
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
    # What stands between the tabs, as the file drew it.
    parts: list["Line"] = field(default_factory=list)
    # From the left edge of its column. Set once the columns are known.
    indent: float = 0

    @classmethod
    def of(cls, parts: list["Line"]) -> "Line":
        longest = max(parts, key=lambda part: len(part.text))
        is_bold = longest.bold and all(part.bold for part in parts if any(map(str.isalpha, part.text)))
        text, right = "\t".join(part.text for part in parts), parts[-1].right
        return replace(parts[0], text=text, right=right, y=longest.y, size=longest.size, bold=is_bold, parts=parts)

    @property
    def width(self) -> float:
        return self.right - self.left


class Rule(NamedTuple):
    """A level stroke, such as the one above footnotes."""

    left: float
    right: float
    y: float


class Page(NamedTuple):
    lines: list[Line]
    width: float
    height: float
    rules: list[Rule]
    # Words that a reader does not see.
    hidden: int
    # Whether it has text at an angle to the rest, such as a watermark.
    has_slanted: bool
    has_ocr: bool
    # How much of the page pictures fill.
    picture_share: float


def same_size(line: Line, other: Line) -> bool:
    return abs(line.size - other.size) < 0.06 * line.size


def runs_on(line: Line, following: Line) -> bool:
    """Whether the break is plainly inside a sentence."""
    return following.text[0].islower() and not ends_sentence(line.text) and same_size(line, following)


def columns(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of lines that go down a page."""
    start = 0
    for end, (line, following) in enumerate(pairwise(lines), 1):
        if not is_under(line, following):
            yield lines[start:end]
            start = end
    if lines:
        yield lines[start:]


def is_under(line: Line, following: Line) -> bool:
    return following.page == line.page and following.y > line.y - 0.5 * line.size


def read_page(page: Any, number: int, ligatures: Ligatures) -> Page:
    drawn = drawn_on(page)
    upright = page.get_rotation()
    glyphs = _glyphs(page)
    # PDFium sorts what stands side by side on the page as it is turned, which shuffles lines that lie on their side.
    runs = {bytes(glyph.run.handle): glyph.run.degrees for glyph in glyphs}
    if (usual := mode(runs.values() or [upright])) != upright and usual % 90 == 0:
        page.set_rotation(usual)
        glyphs = _glyphs(page)
    by_angle: dict[int, list[Glyph]] = defaultdict(list)
    sight = look_at(page, drawn, glyphs)
    shown, hidden = _without_hidden(glyphs, sight.seen)
    for glyph in shown:
        by_angle[glyph.run.degrees].append(ligatures.marked(glyph))
    rows = {degrees: list(_rows(found)) for degrees, found in by_angle.items()}
    # A stamp along the edge may have more letters than a short page, and a table on its side more lines.
    degrees = max(rows, key=lambda angle: len(rows[angle]) * (5 if angle == upright else 1), default=0)
    left, bottom, right, top = _turned_box(page.get_bbox(), degrees)
    lines = [_line(row, number, top) for row in rows.get(degrees, [])]
    shapes = [_turned_box(item.box, degrees) for item in drawn if item.kind == PATH]
    _add_drawn_bullets(lines, shapes, top)
    rules = [Rule(x, end, top - high) for x, low, end, high in shapes if high - low < 3 and end - x > 30]
    return Page(lines, right - left, top - bottom, rules, hidden, len(rows) > 1, sight.has_ocr, sight.picture_share)


def _glyphs(page: Any) -> list[Glyph]:
    with closing(page.get_textpage()) as text_page:
        return list(glyphs_of(text_page.raw))


def _without_hidden(glyphs: list[Glyph], flags: list[bool]) -> tuple[list[Glyph], int]:
    """The glyphs that are seen, and the number of words that are not."""
    shown, hidden, has_space = [], 0, False
    for glyph, is_seen, follows_seen in zip(glyphs, flags, [True, *flags], strict=False):
        if is_seen:
            shown.append(glyph._replace(after_space=True) if has_space else glyph)
        else:
            hidden += glyph.after_space or follows_seen
        has_space = not is_seen and (has_space or glyph.after_space)
    return shown, hidden


def _turned_box(box: Box, degrees: int) -> Box:
    xs, ys = zip(turned(*box[:2], degrees), turned(*box[2:], degrees), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _rows(glyphs: list[Glyph]) -> Iterator[list[Glyph]]:
    row: list[Glyph] = []
    for glyph in glyphs:
        if row:
            size = max(glyph.run.size, row[-1].run.size)
            if abs(glyph.y - row[-1].y) > 0.7 * size or glyph.left < row[-1].left - 2 * size:
                yield row
                row = []
        row.append(glyph)
    if row:
        yield row


def _size_and_baseline(glyphs: list[Glyph]) -> tuple[float, float]:
    size = Counter(glyph.run.size for glyph in glyphs).most_common(1)[0][0]
    return size, Counter(glyph.y for glyph in glyphs if glyph.run.size == size).most_common(1)[0][0]


def _line(row: list[Glyph], page: int, top: float) -> Line:
    size, baseline = _size_and_baseline(row)
    # Each part is a list of words, and each word of glyphs.
    parts: list[list[list[Glyph]]] = [[[]]]
    in_ligature = False
    for before, glyph in zip([row[0], *row], row, strict=False):
        # The letters of a ligature share one place, and may be given the width of the first.
        gap = 0 if in_ligature and not glyph.after_space else glyph.left - before.right
        in_ligature = glyph is not before and glyph.left == before.left
        is_raised = glyph.y - baseline > 0.2 * size and glyph.run.size < 0.9 * size
        if before.text in _ACCENTS and glyph is not before and gap < -0.2 * size:
            parts[-1][-1][-1] = glyph._replace(text=glyph.text.replace("\u0131", "i") + _ACCENTS[before.text])
            continue
        # A line's number in small type may stand closer than that to a large heading.
        if glyph is not before and gap > (0.45 if before.run.size < 0.6 * size else 0.8) * size:
            parts.append([[]])
        elif glyph is not before and (
            gap > 0.3 * size or (glyph.after_space and not (is_raised and gap < 0.15 * size))
        ):
            parts[-1].append([])
        parts[-1][-1].append(glyph._replace(text=_raised(glyph.text)) if is_raised else glyph)
    return Line.of([_part(words, page, top) for words in parts])


def _raised(text: str) -> str:
    return RAISED_LETTER + text if text.isalpha() else text.translate(RAISED)


def _part(words: list[list[Glyph]], page: int, top: float) -> Line:
    glyphs = [glyph for word in words for glyph in word]
    size, baseline = _size_and_baseline(glyphs)
    text = " ".join("".join(glyph.text for glyph in word) for word in words)
    # PDFium gives a character past U+FFFF in two halves.
    text = unicodedata.normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    is_bold = all(glyph.run.bold for glyph in glyphs if glyph.text.isalpha()) and any(g.run.bold for g in glyphs)
    left, right = glyphs[0].left, glyphs[-1].right
    return Line(text, page, left, right, top - baseline, size, is_bold, words[0][-1].right - left)


def _add_drawn_bullets(lines: list[Line], shapes: list[Box], page_top: float) -> None:
    """Browsers draw a list's bullets as shapes."""
    dots = [
        (left, page_top - (top + bottom) / 2)
        for left, bottom, right, top in shapes
        if 2 < right - left < 8 and abs((right - left) - (top - bottom)) < 1
    ]
    for line in lines:
        if any(0 < line.left - x < 2 * line.size and 0 < line.y - y < 0.6 * line.size for x, y in dots):
            line.text, line.parts[0].text = f"• {line.text}", f"• {line.parts[0].text}"
