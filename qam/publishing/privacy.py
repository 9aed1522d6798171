"""Keep people, their addresses and their machines out of a release."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from qam.corpus.file_names import distinct
from qam.corpus.schemes import default_scheme
from qam.files.text import read_text
from qam.resources import resource
from qam.schema import fold

ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]+\.)+[^\W\d_]{2,}"
_HOME = r"file://|\.\.[/\\]|~[\w.-]*[/\\]|[A-Za-z]:[/\\]|\\\\[\w.-]+\\"
_IN_PATH = r"[^\s`\"'<>()|]"
# A folder's name may have spaces, as in "/Users/Ana Diaz/".
_SPACED_FOLDER = r"(?: [\w.-]+){1,3}[/\\]"
_PATH = (
    rf"(?<![\w:/.\\<-])(?:{_HOME}|/[\w.-]{{3,}}/)"
    rf"(?:{_IN_PATH}*+(?<![.,;:]){_SPACED_FOLDER})*(?:{_IN_PATH}*[\w/\\])?"
)
_TOKEN = (
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+|\bhf_\w{20,}"  # Label Studio's and Hugging Face's
    r"|(?i:(?:token|api[_-]?key|secret|password)=[^\s&`\"')]+|(?:token|key|bearer)\W{1,4}[0-9a-f]{32,})"
)
_MARKS = {"address": "[e-mail address]", "path": "[path]", "token": "[token]", "person": "[name]"}
# A whole value may have spaces. In an id, a path may follow the prefix that `qam import` was given.
_IS_PATH = re.compile(rf"{_HOME}|/[\w.-]{{3,}}/")
_PATH_AS_ID = re.compile(rf"{_HOME}|/|[^:]*//|.*\b(?:home|Users)[/\\].+[/\\]")
# People called "a" or "b" are not named by that word.
_LEAST_LETTERS = 3
# Nor is "Annotator A" by the first.
_ROLES = ("adjudicator", "admin", "annotator", "coder", "expert", "judge", "prof", "rater", "student")


@cache
def _shipped_lines() -> frozenset[str]:
    texts = [read_text(resource("guidelines", name)) for name in ("claims.md", "evidence.md")]
    scheme = default_scheme()
    texts += [scheme.name, scheme.guidelines, *(label.description for label in scheme.labels)]
    return frozenset(line for text in texts for line in text.split("\n"))


def _spellings(name: str) -> list[str]:
    """Ana Diaz or ana.diaz@uni.edu is also Ana, and Diaz."""
    own_part = name.split("@")[0]
    words = re.findall(r"[^\W\d_]+", own_part) if re.search(r"[ .]", own_part) else []
    spellings = {*map(fold, (name, own_part, *words)), *(word.lower() for word in (name, own_part, *words))}
    return [spelling for spelling in spellings if len(spelling) >= _LEAST_LETTERS and spelling not in _ROLES]


class Redactor:
    """Replaces what is private in the texts that a user wrote. `replaced` lists it, by where it stood.

    The name of one of the `people` does not become their pseudonym, since the words around it may tell who that is.
    Whatever starts with one of `keep` is left alone.
    """

    def __init__(self, people: Iterable[str], keep: Sequence[str] = ()) -> None:
        spellings = {spelling for name in people for spelling in _spellings(name)}
        self._keep = tuple(map(fold, keep))
        names = "|".join(map(re.escape, sorted(spellings, key=lambda name: (-len(name), name)))) or "(?!)"
        self._pattern = re.compile(
            rf"(?P<path>{_PATH})|(?P<address>{ADDRESS})|(?P<token>{_TOKEN})"
            rf"|(?P<person>(?<![^\W\d_])(?i:(?:{names})(?: (?:{names}))*)(?![^\W\d_]))"
        )
        self.replaced: dict[str, dict[str, None]] = {}

    def _is_kept(self, found: str) -> bool:
        return fold(found).startswith(self._keep)

    def _note(self, where: str, found: str) -> None:
        self.replaced.setdefault(where, {})[found] = None

    def text(self, text: str, where: str) -> str:
        """qam's own lines stay as they are, though they say "Mark each claim" to an annotator called Mark."""

        def replacement(match: re.Match[str]) -> str:
            if self._is_kept(match[0]):
                return match[0]
            self._note(where, "a token" if match.lastgroup == "token" else repr(match[0]))
            return _MARKS[str(match.lastgroup)]

        lines = text.split("\n")
        return "\n".join(line if line in _shipped_lines() else self._pattern.sub(replacement, line) for line in lines)

    def value(self, value: Any, where: str) -> Any:
        """Of metadata, which may be any JSON."""
        if isinstance(value, dict):
            return {self.text(key, where): self.value(member, where) for key, member in value.items()}
        if isinstance(value, list):
            return [self.value(member, where) for member in value]
        if not isinstance(value, str):
            return None if isinstance(value, float) and not math.isfinite(value) else value
        if _IS_PATH.match(value) and not self._is_kept(value):
            self._note(where, repr(value))
            return _MARKS["path"]
        return self.text(value, where)

    def _public_id(self, name: str) -> str:
        if self._is_kept(name):
            return name
        is_path = _PATH_AS_ID.match(name) and not name.startswith(("http://", "https://"))
        name = re.split(r"[/\\]", name)[-1] if is_path else name
        is_private = any(not self._is_kept(found[0]) for found in self._pattern.finditer(name))
        return "document" if is_private or not name.strip() else name

    def ids(self, ids: Iterable[str]) -> dict[str, str]:
        """Each id's public form. A path becomes its file's name, and an id that names someone becomes "document"."""
        public = {name: self._public_id(name) for name in ids}
        # Those that are fine come first, so that the others get the numbers that tell them apart.
        changed = [name for name in public if public[name] != name]
        unchanged = [name for name in public if public[name] == name]
        numbered = distinct([*unchanged, *(public[name] for name in changed)])[len(unchanged) :]
        for name in changed:
            self._note("the ids", repr(name))
        return public | dict(zip(changed, numbered, strict=True))
