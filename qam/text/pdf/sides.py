"""What stands beside a PDF's text: line numbers, running heads, notes and the numbers of paragraphs."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from statistics import mode

from qam.text.pdf.lines import Line, Page, runs_on

PARAGRAPH_NUMBER = re.compile(r"[\[(§¶]? ?\d{1,4}(?:\.\d{1,3})*[.)\]]?")
# The share of a page's width that a line of prose takes at least.
_PROSE = 0.2


def remove_line_numbers(pages: list[Page]) -> int:
    """They count evenly, and unlike those of paragraphs they stand inside sentences. Returns how many went."""
    numbers, in_sentence = [], set()
    for page in pages:
        ends = dict.fromkeys(part for line in page.lines for part in (line.parts[0], line.parts[-1]))
        found = [part for part in ends if _is_figure(part)]
        prose = _prose(page)
        wrapped = {line for above, line in pairwise(prose) if runs_on(above, line) and _is_full(above, line)}
        numbers += found
        in_sentence |= {part for part in found if _nearest(part, prose) in wrapped}
    gone: set[Line] = set()
    for stack in _stacks(numbers):
        counting = _counting(stack)
        if len(in_sentence.intersection(counting)) > max(1, len(counting) / 5):
            gone.update(counting)
    _remove(pages, gone)
    return len(gone)


def remove_side_heads(pages: list[Page]) -> int:
    """A head has one place on many pages. A speaker's name or a paragraph's number has many. Returns how many went."""
    alike = defaultdict(list)
    for page in pages:
        for part in _outside(page):
            if part.text.isdecimal() or not PARAGRAPH_NUMBER.fullmatch(part.text):
                alike[re.sub(r"\d+|\b[ivx]+\b", "0", _plain(part))].append(part)
    gone: set[Line] = set()
    for parts in alike.values():
        # It may change sides from page to page.
        fixed = [part for stack in _stacks(parts) if _has_one_place(stack) for part in stack]
        if len(fixed) > 1 and _has_one_place(fixed):
            gone.update(fixed)
    _remove(pages, gone)
    return len(gone)


def place_paragraph_numbers(pages: list[Page]) -> None:
    """One that stands in the right margin, or is drawn after its line, goes before the line."""
    beside: dict[Line, Line] = {}
    for page in pages:
        prose = _prose(page)
        leading = {line.parts[0] for line in page.lines if len(line.parts) > 1}
        for part in _outside(page):
            if _is_figure(part) and part not in leading and (nearest := _nearest(part, prose)):
                beside[part] = nearest
    numbers = {beside[part]: part for stack in _stacks(list(beside)) for part in _counting(stack, step=1)}
    for page in pages:
        for n, line in enumerate(page.lines):
            if number := next((numbers[part] for part in line.parts if part in numbers), None):
                page.lines[n] = Line.of([replace(number, left=line.left), *line.parts])
    _remove(pages, set(numbers.values()))


def take_side_notes(pages: list[Page], size: float) -> list[list[Line]]:
    """Remove small print from the margins. Returns the lines of each note."""
    notes: list[list[Line]] = []
    for page in pages:
        small = [part for part in _outside(page) if part.size < 0.95 * size and re.search(r"[^\W\d]{2}", part.text)]
        for n, part in enumerate(small):
            if not (n and 0 < part.y - small[n - 1].y < 1.6 * part.size):
                notes.append([])
            notes[-1].append(part)
        _remove([page], set(small))
    return notes


def _plain(part: Line) -> str:
    """Small figures beside a line may have been taken for raised ones."""
    return unicodedata.normalize("NFKC", part.text)


def _is_figure(part: Line) -> bool:
    return len(part.text) < 6 and _plain(part).isdecimal()


def _counting(stack: list[Line], step: int = 0) -> list[Line]:
    """The figures that go up by one step, if most do. Without `step`, it is their usual one."""
    steps = [int(_plain(following)) - int(_plain(part)) for part, following in pairwise(stack)]
    step = step or mode(steps or [0])
    found = [part for n, part in enumerate(stack) if step in steps[max(n - 1, 0) : n + 1]]
    return found if step > 0 and len(found) > 0.6 * len(stack) else []


def _prose(page: Page) -> list[Line]:
    return [part for line in page.lines for part in line.parts if part.width > _PROSE * page.width]


def _outside(page: Page) -> list[Line]:
    prose = _prose(page)
    left = min((part.left for part in prose), default=-math.inf)
    right = max((part.right for part in prose), default=math.inf)
    return [part for line in page.lines for part in line.parts if part.right < left or part.left > right]


def _is_full(line: Line, following: Line) -> bool:
    """Whether it was too long to go on, unlike an item of a list."""
    return line.width > 0.8 * following.width and not line.text.endswith((";", "; and", "; or"))


def _gap(part: Line, other: Line) -> float:
    return max(other.left - part.right, part.left - other.right)


def _nearest(part: Line, prose: list[Line]) -> Line | None:
    level = (other for other in prose if abs(other.y - part.y) < 0.6 * other.size)
    return min(level, key=lambda other: _gap(part, other), default=None)


def _stacks(parts: list[Line]) -> Iterable[list[Line]]:
    """Those that stand above each other, on whichever page, in the order of reading."""
    stacks: list[list[Line]] = []
    for part in sorted(parts, key=lambda part: part.left):
        if not stacks or part.left - stacks[-1][-1].left > part.size:
            stacks.append([])
        stacks[-1].append(part)
    return [sorted(stack, key=lambda part: (part.page, part.y)) for stack in stacks]


def _has_one_place(parts: list[Line]) -> bool:
    heights = [part.y for part in parts]
    return len({part.page for part in parts}) == len(parts) and max(heights) - min(heights) < parts[0].size


def _remove(pages: list[Page], parts: set[Line]) -> None:
    for page in pages:
        kept: list[Line] = []
        for line in page.lines:
            rest = [part for part in line.parts if part not in parts]
            if rest == line.parts:
                kept.append(line)
            elif rest and kept and abs(kept[-1].y - line.y) < 1 and 0 <= rest[0].left - kept[-1].right < 2 * line.size:
                # The file drew it in the middle of the line.
                kept[-1] = Line.of([*kept[-1].parts, *rest])
            elif rest:
                kept.append(Line.of(rest))
        page.lines[:] = kept
