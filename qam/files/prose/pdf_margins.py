"""What stands around a PDF's text: running heads, page numbers and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from qam.files.prose.blocks import RAISED, ends_sentence
from qam.files.prose.pdf_lines import Line, Page

_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|p\.) ?)?(?:\d{1,4}|x{0,3}(?:ix|iv|vi{0,3}|i{1,3})|x{1,3})(?: ?(?:of|/) ?\d+)?[^\w.]*", re.IGNORECASE
)
_WITH_PAGE_NUMBER = re.compile(r"^\d{1,4}\t|[\t|·•\u2013\u2014-] ?\d{1,4}(?:/\d+)?$|\b[Pp]age \d+(?: of \d+)?$")
_MARK = re.compile("(?<=\\S)(?:[⁰¹²³⁴⁵⁶⁷⁸⁹]+|[*\u2217†‡])")
_NOTE_START = re.compile("([⁰¹²³⁴⁵⁶⁷⁸⁹]+|\\d{1,3}|[*\u2217†‡])[.)]?\\s*(?=\\S)")
_MOST_ROWS = 3
# Shares of the page's height.
_MARGIN, _RIM = 0.2, 0.05


class _Row(NamedTuple):
    """The lines on one baseline near the top or the foot of a page. `apart` is whether a gap follows, inwards."""

    lines: list[Line]
    text: str
    from_edge: float
    at_top: bool
    apart: bool

    @property
    def pattern(self) -> tuple[bool, str]:
        return self.at_top, re.sub(r"[\d\s]+", " ", self.text)


def _edge_rows(page: Page, at_top: bool, leading: float) -> list[_Row]:
    ordered = sorted(page.lines, key=lambda line: round(line.y / 2), reverse=not at_top)
    levels = [list(lines) for _, lines in groupby(ordered, key=lambda line: round(line.y / 2))]
    rows: list[_Row] = []
    for lines, inner in list(pairwise([*levels, []]))[:_MOST_ROWS]:
        from_edge = (lines[0].y if at_top else page.height - lines[0].y) / page.height
        gap = abs(inner[0].y - lines[0].y) if inner else page.height
        apart = gap > 1.3 * leading or (from_edge < _RIM and gap > 2 * lines[0].size)
        rows.append(_Row(lines, "\t".join(line.text for line in lines), from_edge, at_top, apart))
        if apart:
            return [row._replace(apart=True) for row in rows]
    return rows[:1]


def remove_running_heads(pages: list[Page], size: float, leading: float) -> int:
    """Those at the foot too, and page numbers. `size` and `leading` are the body text's. Returns how many went."""
    edges = [(page, _edge_rows(page, at_top, leading)) for page in pages for at_top in (True, False)]
    repeats = Counter((row.pattern, round(row.from_edge, 2)) for _, rows in edges for row in rows)
    at_edge = {id(line) for _, rows in edges for row in rows if row.apart for line in row.lines}
    text_top = min((line.y for page in pages for line in page.lines if id(line) not in at_edge), default=0)

    def is_running(row: _Row, page: Page, is_alone: bool) -> bool:
        line = row.lines[0]
        count, is_sentence = repeats[row.pattern, round(row.from_edge, 2)], ends_sentence(row.text)
        if _PAGE_NUMBER.fullmatch(row.text):
            is_placed = row.from_edge < _MARGIN or count > 1 or row.text == str(line.page + 1)
            return is_placed and line.size < 1.3 * size
        if row.from_edge > _MARGIN:
            return False
        if not row.at_top and line.size < size and _note_mark(line, _marks(page)):
            return False
        if count > 1 and count >= 0.8 * len(pages) and (row.apart or not is_sentence):
            return row.apart or line.size <= size
        if not row.apart or line.size > 1.05 * size:
            return False
        is_small = line.size < 0.95 * size
        if count > 1 and (is_small or not (is_sentence or line.bold)):
            return True
        if is_sentence or not is_alone or (row.at_top and line.y > text_top - 0.5 * size):
            return False
        if _WITH_PAGE_NUMBER.search(row.text) or (is_small and (row.at_top or row.from_edge < 2 * _RIM)):
            return True
        # A short text may have its head on one page only. On the first, such a line could be the title.
        return row.at_top and not line.bold and (line.page > 0 or "\t" in row.text)

    running = [row for page, rows in edges for row in rows if is_running(row, page, len(rows) == 1)]
    gone = {id(line) for row in running for line in row.lines}
    for page in pages:
        page.lines[:] = [line for line in page.lines if id(line) not in gone]
    return len(running)


def _marks(page: Page) -> set[str]:
    return {mark for line in page.lines for mark in _MARK.findall(line.text)}


def _note_mark(line: Line, marks: set[str]) -> re.Match[str] | None:
    start = _NOTE_START.match(line.text)
    return start if start and start[1].translate(RAISED) in marks else None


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


def take_footnotes(pages: list[Page], size: float) -> list[list[Line]]:
    """Remove the notes from the pages, and their marks from the text. Returns the lines of each note."""
    notes: list[list[Line]] = []
    for page in pages:
        marks = _marks(page)
        answered: set[str] = set()
        body: list[Line] = []
        for column in columns(page.lines):
            foot = len(column)
            while foot and column[foot - 1].size < 0.95 * size:
                foot -= 1
            body += column[:foot]
            # A note that did not fit goes on at the foot of the next column.
            in_note = bool(notes and foot) and not ends_sentence(notes[-1][-1].text)
            in_note = in_note and foot < len(column) and column[foot].text[0].islower()
            for line in column[foot:]:
                if start := _note_mark(line, marks - answered):
                    answered.add(start[1].translate(RAISED))
                    line.text, in_note = line.text[start.end() :], True
                    notes.append([])
                (notes[-1] if in_note else body).append(line)
        for line in body if answered else ():
            line.text = _without_marks(line.text, answered)
        page.lines[:] = body
    return notes


def _without_marks(text: str, marks: set[str]) -> str:
    # The 2 of "km²" is a mark only if no other is.
    return _MARK.sub(lambda m: "" if m[0] in marks and not re.search(r"\b[kc]?m$", text[: m.start()]) else m[0], text)
