"""Undo the line breaks that an editor or a PDF put into a paragraph."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from qam.text.markdown import MARKUP, Line

# No editor wraps at more than this, so longer lines are whole paragraphs.
_WIDEST_WRAP = 160
# Under this width, a line that is the longest of a few need not be full: "Dear Ms. Roe", and then "I agree."
_SURELY_WRAPPED = 35
_LONGEST_WORD = 50
_UNFINISHED = re.compile(r"(?:[,-]|\b(?:the|an?|of|and|or|to|in|by|with|for|from|at|as))\Z")
# Chinese and Japanese, whose lines may break between any two characters.
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BEFORE_HYPHEN = re.compile(r"[\w-]*\w(?=-\Z)")


def paragraphs_of(lines: list[Line]) -> Iterator[list[Line]]:
    """A line break ends a paragraph, unless the next word did not fit or the sentence plainly goes on."""
    width = max(line.width for line in lines)
    is_wrapped = width <= _WIDEST_WRAP and (
        width >= _SURELY_WRAPPED or len(lines) > 4 or _UNSPACED.match(lines[0].text)
    )
    paragraph = lines[:1]
    for line, following in pairwise(lines):
        next_word = following.text[0] if _UNSPACED.match(following.text) else following.text.partition(" ")[0]
        full = is_wrapped and line.width + 1 + len(next_word) > 0.8 * width
        goes_on = next_word[:1].islower() or following.text == "-" or _UNFINISHED.search(line.text[-6:])
        if not (full or goes_on):
            yield paragraph
            paragraph = []
        paragraph.append(following)
    yield paragraph


class Unwrapper:
    """Joins lines of one text. Its other words tell "improve-/ment" from "car-/free"."""

    def __init__(self, text: str) -> None:
        self._text = text

    def joined(self, lines: list[Line]) -> str:
        """As long as the lines are in the text: spaces or `MARKUP` fill the gaps."""
        pieces = []
        for line, following in pairwise(lines):
            gap = following.start - line.start - len(line.text)
            left = _BEFORE_HYPHEN.search(line.text[-_LONGEST_WORD:]) if line.text.endswith("-") else None
            right = _WORD.match(following.text)
            if "-" in (line.text, following.text) or (
                _UNSPACED.match(line.text[-1]) and _UNSPACED.match(following.text)
            ):
                pieces += [line.text, MARKUP * gap]
            # "pre- and post-war" keeps its space.
            elif left and right and right[0] not in ("and", "or"):
                hyphen = "-" if self._is_compound(left[0], right[0]) else MARKUP
                pieces += [line.text[:-1], hyphen, MARKUP * gap]
            else:
                pieces += [line.text, " " * gap]
        return "".join([*pieces, lines[-1].text])

    def _is_compound(self, left: str, right: str) -> bool:
        if not ((left + right).isalpha() and right.islower()):
            return True
        left = left.lower()
        if left + right in self._words:
            return False
        return f"{left}-{right}" in self._words or (left in self._words and right in self._words)

    @cached_property
    def _words(self) -> set[str]:
        """Those that no line break cuts."""
        uncut = re.sub(r"(?<!\w)\w++-[ \t]*+[\r\n][\s>]*+\w+", " ", self._text)
        return set(_WORD.findall(uncut.lower()))
