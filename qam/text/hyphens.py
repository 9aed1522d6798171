"""Join lines, and tell a hyphen that the typesetter added from one that the author wrote."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from qam.text.blocks import tidy

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_BROKEN = re.compile(r"(?<![^\W_])([^\W_]+)-$")
_LETTERS = re.compile(r"[^\W_]*")
# A line may break after these with no space: a closed-up dash, or a slash.
_CLOSED_UP = re.compile("\\S[-/\u2013\u2014]$")
# How often the dictionary has counted a word that everyone uses.
_EVERYDAY = 2000


@cache
def dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker(language="en")


class Joiner:
    """The text's own spelling decides. Where it has the word nowhere else, a dictionary does."""

    def __init__(self, paragraphs: list[list[str]]) -> None:
        self._words: set[str] = set()
        breaks = []
        for lines in ([tidy(line) for line in paragraph] for paragraph in paragraphs):
            breaks += [halves for pair in pairwise(lines) if (halves := _halves(*pair))]
            unbroken = re.sub(r"(?<![^\W_])[^\W_]+-\n[^\W_]+", " ", "\n".join(lines).lower())
            for parts in (word.split("-") for word in _WORD.findall(unbroken)):
                self._words.update(parts, map("-".join, pairwise(parts)))
        # Word processors and browsers mostly break a line only at a hyphen that is there already.
        self._hyphenates = any(self._is_word(start + end) and not self._are_words(start, end) for start, end in breaks)

    def join(self, lines: list[str]) -> str:
        tidied = [tidy(line) for line in lines]
        pieces = []
        for line, following in pairwise(tidied):
            if (hyphen := self.hyphen_between(line, following)) is not None:
                pieces.append(line[:-1] + hyphen)
            else:
                is_closed_up = _CLOSED_UP.search(line[-2:]) or re.match("\u2014\\S", following)
                pieces.append(line if is_closed_up else f"{line} ")
        return "".join([*pieces, *tidied[-1:]])

    def hyphen_between(self, line: str, following: str) -> str | None:
        """What the hyphen at the line's end becomes, or None if no word is broken there."""
        if not (halves := _halves(line, following)):
            return None
        if following.startswith(("and ", "or ")) and not self._is_word("".join(halves)):  # "pre- and post-war"
            return "- "
        return "-" if self._is_written(*halves) else ""

    def _is_word(self, word: str) -> bool:
        return word.lower() in self._words or word.lower() in dictionary()

    def _are_words(self, start: str, end: str) -> bool:
        """The dictionary has many scraps of two or three letters, such as "ing", but only as rare words."""
        return all(
            half in self._words or dictionary()[half] > (0 if len(half) > 3 else _EVERYDAY)
            for half in (start.lower(), end.lower())
        )

    def _is_written(self, start: str, end: str) -> bool:
        whole = (start + end).lower()
        if f"{start}-{end}".lower() in self._words:
            return True
        if whole in self._words:
            return False
        if not whole.isalpha() or len(start) == 1 or start[-1].isupper() != end[0].isupper():
            return True
        if self._is_word(whole):
            return not self._hyphenates and self._are_words(start, end) and len(end) > 3 and len(start) > 3
        # "London-based" ends in an everyday word, and a name such as "Whitcombe" seldom does.
        if self._hyphenates and start[0].isupper() and dictionary()[end.lower()] < _EVERYDAY:
            return end.lower() in self._words
        return self._are_words(start, end) or (not self._hyphenates and self._is_word(end) and len(end) > 3)


def _halves(line: str, following: str) -> tuple[str, str] | None:
    start, end = line.endswith("-") and _BROKEN.search(line[-60:]), _LETTERS.match(following)
    return (start[1], end[0]) if start and end and end[0] else None
