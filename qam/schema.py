"""The vocabulary that every layer shares."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from qam.errors import suggest


class Stance(StrEnum):
    """A claim's position on the topic."""

    SUPPORT = "Support"
    AGAINST = "Against"


class Quadruplet(NamedTuple):
    """One label. `claim` and `evidence` index a window's sentences from 0; `type` is None until annotated."""

    claim: int
    evidence: int
    stance: Stance
    type: str | None


def shifted(label: Quadruplet, by: int) -> Quadruplet:
    """The same label in a text that starts `by` sentences earlier."""
    return label._replace(claim=label.claim + by, evidence=label.evidence + by)


@dataclass(frozen=True)
class Window:
    """Consecutive sentences of one article, with the quadruplets among them."""

    doc_id: str
    topic: str
    sentences: tuple[str, ...]
    labels: tuple[Quadruplet, ...] = ()


class Sentence(NamedTuple):
    """`text` is the document's characters from `start` to `end`. `plain` is the same without markup or line breaks."""

    text: str
    start: int
    end: int
    plain: str


class ScoredQuadruplet(NamedTuple):
    """A quadruplet that a model found, with a score from 0 to 1. The indices are into the document's sentences."""

    claim: int
    evidence: int
    stance: Stance
    type: str
    score: float


@dataclass(frozen=True)
class Extraction:
    """A document, its sentences, and the quadruplets found in it, in order of claim and evidence."""

    topic: str
    text: str = field(repr=False)
    sentences: tuple[Sentence, ...]
    quadruplets: tuple[ScoredQuadruplet, ...]

    def by_claim(self) -> dict[int, list[ScoredQuadruplet]]:
        return {claim: list(found) for claim, found in groupby(self.quadruplets, key=lambda q: q.claim)}

    def to_json(self) -> dict[str, Any]:
        """What `qam extract --json` prints."""
        return {
            "topic": self.topic,
            "sentences": [{"text": s.text, "start": s.start, "end": s.end} for s in self.sentences],
            "quadruplets": [q._asdict() | {"stance": str(q.stance)} for q in self.quadruplets],
        }


def fold(name: str) -> str:
    """A typed name without the differences that nobody means: case, spacing, invisible characters."""
    visible = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def _number(folded: str) -> float | None:
    plain = folded.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return float(plain) if re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+", plain) else None


@dataclass(frozen=True)
class Label:
    """One evidence type of a scheme."""

    name: str
    description: str = ""
    hotkey: str = ""


@dataclass(frozen=True)
class Scheme:
    """A taxonomy of evidence types, with the annotators' manual in Markdown."""

    name: str
    labels: tuple[Label, ...]
    guidelines: str = ""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {fold(name): name for name in self.names}

    def find(self, typed: str) -> str | None:
        """The scheme's spelling of a label, or None if it has no such label."""
        folded = fold(typed)
        name = self._by_folded_name.get(folded) or self._by_folded_name.get(folded.removesuffix("."))
        if name or (number := _number(folded)) is None:
            return name
        # A spreadsheet saves "+1" and "01" as 1.
        equal = [name for key, name in self._by_folded_name.items() if _number(key) == number]
        return equal[0] if len(equal) == 1 else None

    def complaint(self, typed: str) -> str:
        # A number that looks like another is no slip for it, so all labels are listed.
        resembling = typed if _number(fold(typed)) is None else ""
        return f"{typed!r} is not a label of the scheme. {suggest(resembling, self.names)}"
