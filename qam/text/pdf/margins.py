"""What stands above and below a PDF's text: running heads and page numbers."""

import re
from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from qam.text.blocks import ends_sentence
from qam.text.pdf.footnotes import may_be_note
from qam.text.pdf.lines import Line, Page

_NUMBER = re.compile(r"\d{1,9}|\b(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})\b", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    rf"\W*(?:(?:page|p\.) ?)?(?!\d{{5}})(?:{_NUMBER.pattern})(?: ?(?:of|/) ?\d+)?[^\w.]*", re.IGNORECASE
)
_WITH_PAGE_NUMBER = re.compile(
    r"^\d{1,4}\t|[\t|·•\u2013\u2014-] ?\d{1,4}(?:/\d+)?(?:$| ?[\t|·•\u2013\u2014])|\b[Pp]age \d+\b"
)
# As "Question 2", "Essay 3: Cars" or "4. Costs" on a page of its own.
_NUMBERED_TITLE = re.compile(r"(?!(?i:page))(?:\w+ (?:\d+|[IVX]+)(?:$|[.:])|\d+\.\s)")
_ROMAN = {"i": 1, "v": 5, "x": 10}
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
        return self.at_top, " ".join(_NUMBER.sub(" ", self.text).split())

    @property
    def offsets(self) -> set[int]:
        """Of its numbers from the page's place in the file. A page number has the same on each page."""
        return {_value(number) - self.lines[0].page for number in _NUMBER.findall(self.text)}


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    values = [_ROMAN.get(letter, 0) for letter in number.lower()]
    return sum(-value if value < following else value for value, following in pairwise([*values, 0]))


def _widest(lines: list[Line]) -> float:
    return max(part.width for line in lines for part in line.parts)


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
    repeats = Counter((row.pattern, round(row.from_edge * 100)) for _, rows in edges for row in rows)
    at_edge = {line for _, rows in edges for row in rows if row.apart for line in row.lines}
    text_top = min((line.y for page in pages for line in page.lines if line not in at_edge), default=0)

    def paged_like(row: _Row) -> list[_Row]:
        """The rows in its place on the two pages before and after, whose number goes on as the pages do."""
        number = row.lines[0].page
        near = [other for _, rows in edges[max(0, 2 * number - 4) : 2 * number + 6] for other in rows]
        return [
            other
            for other in near
            if other.at_top == row.at_top and other.lines[0].page != number
            if abs(other.from_edge - row.from_edge) < 0.01 and other.offsets & row.offsets
        ]

    def is_running(row: _Row, page: Page, is_alone: bool) -> bool:
        line, is_sentence = row.lines[0], ends_sentence(row.text)
        count = sum(repeats[row.pattern, round(row.from_edge * 100) + step] for step in (-1, 0, 1))
        if _PAGE_NUMBER.fullmatch(row.text):
            is_placed = row.from_edge < _MARGIN or count > 1 or 1 in row.offsets
            return is_placed and line.size < 1.3 * size
        is_small, is_large = line.size < 0.95 * size, line.size > 1.05 * size
        if row.from_edge > _MARGIN or (not row.at_top and may_be_note(line, page, size)):
            return False
        paged = paged_like(row)
        if paged and row.at_top and _NUMBERED_TITLE.match(row.text) and (is_large or line.bold):
            return False
        is_set_off = row.apart or is_small or "\t" in row.text or line.width < 0.8 * max(o.width for o in page.lines)
        if is_set_off and any(other.pattern == row.pattern for other in paged):
            return row.apart or not is_large
        if count > 1 and count >= 0.8 * len(pages) and (row.apart or not is_sentence):
            return row.apart or line.size <= size
        if not row.apart or is_large:
            return False
        if count > 1 and (is_small or not (is_sentence or line.bold)):
            return True
        if not is_alone or (row.at_top and line.y > text_top - 0.5 * size):
            return False
        # The head may name the chapter, or the author on one side and the title on the other.
        if paged and not _NUMBERED_TITLE.match(row.text) and (is_small or not is_sentence):
            return True
        if is_sentence or (not is_small and _widest(row.lines) > 0.8 * _widest(page.lines)):
            return False
        if _WITH_PAGE_NUMBER.search(row.text) or (is_small and (row.at_top or row.from_edge < 2 * _RIM)):
            return True
        # A short text may have its head on one page only. On the first, such a line could be the title.
        return row.at_top and not line.bold and (line.page > 0 or "\t" in row.text)

    running = [row for page, rows in edges for row in rows if is_running(row, page, len(rows) == 1)]
    gone = {line for row in running for line in row.lines}
    for page in pages:
        page.lines[:] = [line for line in page.lines if line not in gone]
    return len(running)
