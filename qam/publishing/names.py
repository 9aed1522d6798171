"""Find the team's names in prose, however they are spelled, and tell "Ask Will" from "Will it work?"."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_WORD = re.compile(r"[^\W\d_]+|\d+")
_WITHIN_A_NAME = re.compile(r"[ ._'\u2019-]?")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
# Unicode does not take these for a letter with an accent.
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae"})
# "Annotator A" is not named by the first word.
_ROLES = ("adjudicator", "admin", "annotator", "coder", "expert", "judge", "prof", "rater", "student")
# The dictionary has counted "rose" 27,000 times and "mark" 50,000, but "tom" and "john" 7,000.
_ORDINARY = 10_000
_ENDS_A_SENTENCE = re.compile(r"(?:[.!?:|]|^)[\W\d_]*$")
# What follows the verb in "Mark each claim" or "Will it work?", and hardly ever a name.
_NOT_AFTER_A_NAME = re.compile(
    r"[*_]* (?:(?:a|all|an|any|as|both|each|every|he|it|not?|only|she|that|the[my]?|th[eo]se|this|we|what|you)\b"
    r"|claim|evidence|sentence|\d)",
    re.IGNORECASE,
)
_QUESTION = re.compile(r" [^.!,]*\?")


@cache
def _dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker(language="en")


def _is_ordinary(word: str) -> bool:
    return _dictionary()[word.lower()] >= _ORDINARY


def _spellings(word: str) -> set[str]:
    """Müller, Mueller and Muller have one in common. Joe and Jo do not."""
    word = word.casefold()
    forms = (unicodedata.normalize("NFKD", word.translate(table)) for table in (_UMLAUTS, _STROKES))
    plain = {"".join(c for c in form if not unicodedata.combining(c)) for form in forms}
    return plain | {re.sub(r"(?<=[aou])e(?=.)", "", form) for form in plain if len(form) > 5}


def _reads_as_a_word(word: re.Match[str]) -> bool:
    """Of an ordinary word that is also someone's name. A capital marks the name, but not where every word gets one."""
    line, start = word.string, word.start()
    if not word[0].istitle():
        return True
    if not (line.startswith("#") or _ENDS_A_SENTENCE.search(line[max(0, start - 20) : start])):
        return bool(re.match(r" \d", line[word.end() : word.end() + 2]))
    return len(word[0]) < 3 or any(after.match(line, word.end()) for after in (_NOT_AFTER_A_NAME, _QUESTION))


class Team:
    """`labels` are the scheme's words, which stay even if someone is called Case."""

    def __init__(self, people: Iterable[str], labels: Iterable[str] = ()) -> None:
        self._words: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()
        # Names in one word, which may be two: jsmith, berndmueller.
        self._handles: set[str] = set()
        # Chinese and other scripts without capitals may have no spaces either.
        self._caseless: set[str] = set()
        for name in people:
            self._add(re.split("[@+]", unicodedata.normalize("NFC", name))[0])
        spared = (*_ROLES, *(word.casefold() for label in labels for word in _WORD.findall(label)))
        self._words = {word for word in self._words if len(word) > 1 and word.isalpha() and word not in spared}

    def _add(self, name: str) -> None:
        self._caseless |= {
            part for part in name.split() if len(part) > 1 and part[0].isalpha() and part == part.swapcase()
        }
        words = [_spellings(word) for word in _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]
        self._words.update(*words)
        self._pairs |= {(a, b) for first, second in pairwise(words) for a in first for b in second}
        if len(words) == 1:
            self._handles |= words[0]
            self._words |= {word[1:] for word in words[0] if len(word) > 4 and word not in _dictionary()}
        elif words:
            joined = (form for a in words[0] for b in words[-1] for form in (a + b, b + a, a[0] + b, a + b[0]))
            self._words |= {form for form in joined if form not in _dictionary()}

    def is_member(self, value: str) -> bool:
        """Whether a cell that holds nothing else names someone, as "will" then does."""
        return not self._words.isdisjoint(_spellings(value.strip()))

    def _is_name(self, word: re.Match[str], spellings: set[str]) -> bool:
        if not self._words.isdisjoint(spellings):
            # Two small letters are more likely markup, as in <li>.
            return not _reads_as_a_word(word) if _is_ordinary(word[0]) else len(word[0]) > 2 or not word[0].islower()
        if len(word[0]) < 4 or not word[0].istitle():
            return False
        is_genitive = any(form.removesuffix("s") in self._words for form in spellings)
        is_part = any(
            handle.startswith(form) or handle.endswith(form) for handle in self._handles for form in spellings
        )
        return (is_genitive or is_part) and not _is_ordinary(word[0])

    def _is_pair(self, first: re.Match[str], second: re.Match[str]) -> bool:
        if self._pairs.isdisjoint((a, b) for a in _spellings(first[0]) for b in _spellings(second[0])):
            return False
        gap = first.string[first.end() : second.start()]
        is_prose = gap == " " and all(word[0].islower() and _is_ordinary(word[0]) for word in (first, second))
        return bool(_WITHIN_A_NAME.fullmatch(gap)) and not is_prose

    def _spans(self, line: str) -> Iterator[tuple[int, int]]:
        words = list(_WORD.finditer(line))
        yield from (word.span() for word in words if self._is_name(word, _spellings(word[0])))
        yield from ((first.start(), second.end()) for first, second in pairwise(words) if self._is_pair(first, second))
        yield from (found.span() for name in self._caseless for found in re.finditer(re.escape(name), line))

    def mentions(self, line: str) -> list[tuple[int, int]]:
        """Where each name starts and ends, with all its words. Each accent in `line` is joined to its letter."""
        mentions: list[tuple[int, int]] = []
        for start, end in sorted(self._spans(line)) if self._words or self._pairs else ():
            if mentions and _WITHIN_A_NAME.fullmatch(line[mentions[-1][1] : start]):
                start, earlier_end = mentions.pop()
                end = max(end, earlier_end)
            mentions.append((start, end))
        return mentions
