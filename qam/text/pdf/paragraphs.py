"""Group a PDF's lines into paragraphs, by their type, spacing, indents and length."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, median_low

from qam.text.blocks import HEADING, LIST_ITEM, ends_sentence
from qam.text.pdf.lines import Line, columns, is_under, runs_on, same_size
from qam.text.pdf.sides import PARAGRAPH_NUMBER

# Word's bullets are private characters of the fonts Symbol and Wingdings.
_BULLET = re.compile("[•◦▪●○■‣\ue000-\uf8ff]\\s*(?=\\S)|o\t")
# A wrapped line may begin with one of these by chance.
_ITEM_NUMBER = re.compile(
    "(?:\\[\\d{1,4}\\]\\s+(?=[A-Z])|\\(?\\d{1,3}[.)](?:\\s+|(?=[A-Z]))|\\(?[a-z]\\)\\s+|[-*·\u2013]\\s+)(?=\\S)"
)
_HANGING_NUMBER = re.compile(f"{PARAGRAPH_NUMBER.pattern}\t")
_LONGEST_HEADING = 200
# How many paragraphs a figure, a table or a note may put in the middle of a sentence.
_MOST_BETWEEN = 12


@dataclass
class Paragraph:
    lines: list[Line]
    kind: str | None = None
    # As "12.". It stands before the text, and is no part of a sentence.
    number: str = ""


def body_size(lines: list[Line]) -> float:
    characters: Counter[float] = Counter()
    for line in lines:
        characters[line.size] += len(line.text)
    return characters.most_common(1)[0][0]


class Layout:
    """The spacing and the margins of a text, learned from the lines that break inside a sentence."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._wrapped = [n for n, pair in enumerate(pairwise(lines)) if runs_on(*pair)]
        steps = defaultdict(list)
        for line, following in ((lines[n], lines[n + 1]) for n in self._wrapped):
            if is_under(line, following):
                steps[line.size].append(following.y - line.y)
        self._leadings = {size: median_low(found) for size, found in steps.items()}
        self._widest = max(line.right for line in lines)
        self.size = body_size(lines)
        for column in columns(lines):
            edge = min((line.left for line in column if line.size == self.size), default=column[0].left)
            for line in column:
                line.indent = line.left - edge

    def leading(self, size: float) -> float:
        """From one baseline to the next, inside a paragraph."""
        return self._leadings.get(size) or size * self._leadings.get(self.size, 1.25 * self.size) / self.size

    def paragraphs(self) -> list[Paragraph]:
        found: list[Paragraph] = []
        for n, line in enumerate(self._lines):
            if found and not self._opens(n, found[-1]):
                found[-1].lines.append(line)
            elif interrupted := _interrupted(found, line):
                found[interrupted].lines.append(line)
                # What came between now stands before it, until all are put in order below.
                found.append(found.pop(interrupted))
            else:
                found.append(Paragraph([line], LIST_ITEM if _marker(line) else None))
        position = {line: n for n, line in enumerate(self._lines)}
        found.sort(key=lambda paragraph: position[paragraph.lines[0]])
        _find_numbered_headings(found)
        return [self._labelled(paragraph) for paragraph in found]

    def _opens(self, n: int, paragraph: Paragraph) -> bool:
        """Whether line `n` opens a paragraph."""
        above, line = self._lines[n - 1], self._lines[n]
        em, is_ended = line.size, ends_sentence(above.text)
        if not same_size(above, line) or _BULLET.match(line.text):
            return True
        step = (line.y - above.y) / self.leading(em) if is_under(above, line) else 1
        shift = line.left - above.left if is_under(above, line) else line.indent - above.indent
        is_next_item = paragraph.kind == LIST_ITEM and abs(line.indent - paragraph.lines[0].indent) < em
        if _HANGING_NUMBER.match(line.text) and is_ended:
            return True
        if _ITEM_NUMBER.match(line.text) and (is_next_item or above.text.endswith(":")):
            return True
        if runs_on(above, line) and not _ITEM_NUMBER.match(line.text):
            return False
        if em > 1.1 * self.size or (above.bold and line.bold):
            return step > 1.3 or not is_under(above, line)
        if step > 1.12 or self._is_short(n - 1) or above.bold != line.bold:
            return True
        if is_ended and self._is_indented_start(n):
            return True
        if len(paragraph.lines) == 1:
            return is_ended and shift > em / 2 and paragraph.kind is None and not _HANGING_NUMBER.match(above.text)
        return is_ended and abs(shift) > em / 2

    def _is_indented_start(self, n: int) -> bool:
        line, below = self._lines[n], self._lines[min(n + 1, len(self._lines) - 1)]
        return runs_on(line, below) and line.size / 2 < line.indent - below.indent < 4 * line.size

    def _is_short(self, n: int) -> bool:
        """Whether the line stops before it had to."""
        line, following = self._lines[n], self._lines[n + 1]
        at = bisect(self._wrapped, n)
        near = sorted(self._wrapped[max(0, at - 60) : at + 60], key=lambda other: abs(other - n))
        alike = [o for o in map(self._lines.__getitem__, near) if same_size(line, o) and o.left < line.right]
        alike = [other for other in alike if abs(other.left - line.left) < 4 * line.size]
        aligned = [other for other in alike[:12] if abs(other.left - line.left) < line.size / 2]
        ends = sorted(other.right for other in (aligned or alike)[:7]) or [self._widest]
        is_justified = len(ends) > 2 and sum(abs(end - median(ends)) < 0.4 * line.size for end in ends) > 0.8 * len(
            ends
        )
        margin = ends[len(ends) * 3 // 4]
        if not ends_sentence(line.text):
            return line.right + following.first_word < margin - 0.15 * (margin - line.left)
        return line.right + (0.7 * line.size if is_justified else following.first_word + line.size / 2) < margin

    def _labelled(self, paragraph: Paragraph) -> Paragraph:
        """With its kind, without its bullet, and with its number apart."""
        first, last = paragraph.lines[0], paragraph.lines[-1]
        is_bold = all(line.bold for line in paragraph.lines) and not last.text.endswith(".")
        is_brief = sum(len(line.text) for line in paragraph.lines) < _LONGEST_HEADING
        if is_brief and (first.size > 1.1 * self.size or is_bold) and not _BULLET.match(first.text):
            paragraph.kind, marker = HEADING, _HANGING_NUMBER.match(first.text)
        else:
            # The figures of a table's first column stay in their row.
            marker = _marker(first) or (_HANGING_NUMBER.match(first.text) if len(first.parts) == 2 else None)
        if marker:
            first.text = first.text[marker.end() :]
            paragraph.number = marker[0] if any(map(str.isalnum, marker[0])) and not _BULLET.match(marker[0]) else ""
        return paragraph


def _find_numbered_headings(found: list[Paragraph]) -> None:
    """In plain type, "2. Method" looks like a list's item. But it has no other item beside it, and no full stop."""
    kinds = [None, *(paragraph.kind for paragraph in found), None]
    for paragraph, before, after in zip(found, kinds, kinds[2:], strict=False):
        text = paragraph.lines[0].text
        is_lone_item = paragraph.kind == LIST_ITEM and LIST_ITEM not in (before, after) and len(paragraph.lines) == 1
        if is_lone_item and text[0].isdigit() and not ends_sentence(text):
            paragraph.kind = HEADING


def _marker(line: Line) -> re.Match[str] | None:
    return _BULLET.match(line.text) or _ITEM_NUMBER.match(line.text)


def _interrupted(found: list[Paragraph], line: Line) -> int | None:
    """The index, from the end, of a paragraph that broke off at the foot of a column, if this line takes it up."""
    only_small_print = True
    for index in range(-2, -min(_MOST_BETWEEN, len(found)) - 1, -1) if not _marker(line) else ():
        last = found[index].lines[-1]
        only_small_print = only_small_print and found[index + 1].lines[0].size < 0.94 * line.size
        is_elsewhere = line.page == last.page + 1 or (line.page == last.page and line.left > last.right)
        # The sentence may go on with a name or a number.
        is_open = only_small_print and same_size(last, line) and not (ends_sentence(last.text) or line.bold)
        if (
            is_elsewhere
            and (runs_on(last, line) or (is_open and len(found[index].lines) > 1))
            and last.width > 0.8 * line.width
        ):
            return index if len(last.text) > 25 and not last.bold else None
    return None
