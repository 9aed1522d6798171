"""Undo the line breaks that an editor or a PDF put into a paragraph."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from qam.text.hyphens import Joiner
from qam.text.markdown import MARKUP, Line

# No editor wraps at more than this, so longer lines are whole paragraphs.
_WIDEST_WRAP = 160
# Under this width, a line that is the longest of a few need not be full: "Dear Ms. Roe", and then "I agree."
_SURELY_WRAPPED = 35
_UNFINISHED = re.compile(r"(?:[,-]|\b(?:the|an?|of|and|or|to|in|by|with|for|from|at|as))\Z")
# Chinese and Japanese, whose lines may break between any two characters.
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]")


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
    """Joins lines of one text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def joined(self, lines: list[Line]) -> str:
        """As long as the lines are in the text: spaces or `MARKUP` fill the gaps."""
        pieces = []
        for line, following in pairwise(lines):
            gap = following.start - line.start - len(line.text)
            if "-" in (line.text, following.text) or (
                _UNSPACED.match(line.text[-1]) and _UNSPACED.match(following.text)
            ):
                pieces += [line.text, MARKUP * gap]
            elif line.text.endswith("-") and (hyphen := self._joiner.hyphen_between(line.text, following.text)) in (
                "",
                "-",
            ):
                pieces += [line.text[:-1], hyphen or MARKUP, MARKUP * gap]
            else:
                pieces += [line.text, " " * gap]
        return "".join([*pieces, lines[-1].text])

    @cached_property
    def _joiner(self) -> Joiner:
        return Joiner([[line.lstrip("> \t") for line in self._text.splitlines()]])
