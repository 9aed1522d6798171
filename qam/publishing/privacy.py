"""Keep people, their addresses and their machines out of a release."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from qam.corpus.schemes import default_scheme
from qam.files.text import read_text
from qam.labels import fold
from qam.publishing.names import Team
from qam.resources import resource

ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]+\.)+[^\W\d_]{2,}"
HOME = r"file://|\.\.[/\\]|~[\w.-]*[/\\]|[A-Za-z]:[/\\]|\\\\[\w.-]+\\"
_IN_PATH = r"[^\s`\"'<>()|]"
# A folder's name may have spaces, as in "/Users/Ana Diaz/".
_SPACED_FOLDER = r"(?: [\w.-]+){1,3}[/\\]"
_PATH = (
    rf"(?<![\w:/.\\<-])(?:{HOME}|/[\w.-]{{3,}}/)"
    rf"(?:{_IN_PATH}*+(?<![.,;:]){_SPACED_FOLDER})*(?:{_IN_PATH}*[\w/\\])?"
)
_TOKEN = (
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+|\bhf_\w{20,}"  # Label Studio's and Hugging Face's
    r"|(?i:(?:token|api[_-]?key|secret|password)=[^\s&`\"')]+|(?:token|key|bearer)\W{1,4}[0-9a-f]{32,})"
)
_PRIVATE = re.compile(rf"(?P<path>{_PATH})|(?P<address>{ADDRESS})|(?P<token>{_TOKEN})")
_MARKS = {"address": "[e-mail address]", "path": "[path]", "token": "[token]"}
# A whole value may have spaces.
_IS_PATH = re.compile(rf"{HOME}|/[\w.-]{{3,}}/")
# In characters. A shorter sentence may stand in the guidelines by chance.
_SHORTEST_QUOTE = 25
# Guidelines may wrap a quotation, and put ">" before each of its lines.
_BETWEEN_WORDS = r"[\s>]+"


@cache
def _shipped_lines() -> frozenset[str]:
    texts = [read_text(resource("guidelines", name)) for name in ("claims.md", "evidence.md")]
    scheme = default_scheme()
    texts += [scheme.name, scheme.guidelines, *(label.description for label in scheme.labels)]
    return frozenset(line for text in texts for line in text.split("\n"))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _on_one_line(text: str) -> str:
    return re.sub(_BETWEEN_WORDS, " ", _composed(text))


def _ways_to_cite(doc_id: str) -> list[str]:
    """Only those that are no prose: "Tom Berg" and "cars.txt", but not "cars"."""
    path = PureWindowsPath(doc_id)
    names = (name for name in (doc_id, path.name, path.stem) if len(name) > 3 and not name.isdecimal())
    return [name for name in names if re.search(r"[\d_./]", name) or (" " in name and name.istitle())]


class Redactor:
    """Replaces what is private in the texts that a user wrote. `replaced` lists it, by where it stood.

    A name in the `team` does not become a pseudonym, since the words around it may tell who that is. The `ids` and the
    `sentences` are those that the release withholds. Whatever starts with one of `keep` is left alone.
    """

    def __init__(
        self, team: Team, keep: Sequence[str] = (), ids: Iterable[str] = (), sentences: Iterable[str] = ()
    ) -> None:
        self._team, self._keep = team, tuple(map(fold, keep))
        quotes = (sentence.rstrip(".!?") for sentence in sentences if len(sentence) >= _SHORTEST_QUOTE)
        self._withheld = {_on_one_line(name): "[document]" for doc_id in ids for name in _ways_to_cite(doc_id)}
        self._withheld |= dict.fromkeys(map(_on_one_line, quotes), "[quotation]")
        self.replaced: dict[str, dict[str, None]] = {}

    def _replacement(self, found: str, mark: str, where: str) -> str:
        if fold(found).startswith(self._keep):
            return found
        self.replaced.setdefault(where, {})["a token" if mark == _MARKS["token"] else repr(found)] = None
        return mark

    def _without_names(self, line: str, where: str) -> str:
        pieces, done = [], 0
        for start, end in self._team.mentions(line):
            pieces += [line[done:start], self._replacement(line[start:end], "[name]", where)]
            done = end
        return "".join([*pieces, line[done:]])

    def _line(self, written: str, where: str) -> str:
        line, pieces, done = _composed(written), [], 0
        for found in _PRIVATE.finditer(line):
            mark = self._replacement(found[0], _MARKS[str(found.lastgroup)], where)
            pieces += [self._without_names(line[done : found.start()], where), mark]
            done = found.end()
        public = "".join([*pieces, self._without_names(line[done:], where)])
        return written if public == line else public

    def _lines(self, text: str, where: str) -> str:
        """qam's own stay as they are, whatever they say to an annotator called Mark."""
        return "\n".join(line if line in _shipped_lines() else self._line(line, where) for line in text.split("\n"))

    def prose(self, text: str, where: str) -> str:
        """Of the guidelines or the scheme, which often take their examples from the corpus."""
        own = _on_one_line("\n".join(line for line in text.split("\n") if line not in _shipped_lines()))
        if cited := sorted((phrase for phrase in self._withheld if phrase in own), key=len, reverse=True):
            any_of = "|".join(_BETWEEN_WORDS.join(map(re.escape, phrase.split(" "))) for phrase in cited)
            text = re.sub(
                rf"(?<![A-Za-z0-9])(?:{any_of})(?![A-Za-z0-9])",
                lambda found: self._replacement(found[0], self._withheld[_on_one_line(found[0])], where),
                _composed(text),
            )
        return self._lines(text, where)

    def value(self, value: Any, where: str) -> Any:
        """Of metadata, which may be any JSON."""
        if isinstance(value, dict):
            return {self.value(key, where): self.value(member, where) for key, member in value.items()}
        if isinstance(value, list):
            return [self.value(member, where) for member in value]
        if not isinstance(value, str):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        if _IS_PATH.match(value):
            return self._replacement(value, _MARKS["path"], where)
        return self._replacement(value, "[name]", where) if self._team.is_member(value) else self._lines(value, where)
