"""The vocabulary that every layer shares."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from qam.errors import suggest

_Value = TypeVar("_Value")


class Stance(StrEnum):
    """A claim's position on the topic."""

    SUPPORT = "Support"
    AGAINST = "Against"


class Quadruplet(NamedTuple):
    """One label. `claim` and `evidence` index sentences from 0. A stance or type that nobody gave is None."""

    claim: int
    evidence: int
    stance: Stance | None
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

    @property
    def key(self) -> tuple[str, str]:
        """Of its document."""
        return self.doc_id, self.topic


class Sentence(NamedTuple):
    """`text` is the document's characters from `start` to `end`. `plain` is the same without markup or line breaks."""

    text: str
    start: int
    end: int
    plain: str


Link = tuple[int, int]


@dataclass(frozen=True)
class Argument:
    """One reading of a document: a person's, the adjudicated one, or a model's.

    `claims` maps a sentence's index to its stance, and `links` maps (claim, evidence) to the evidence's type. A stance
    or a type that nobody gave is None. A claim needs no link. Only a model's reading has scores.
    """

    claims: Mapping[int, Stance | None] = field(default_factory=dict)
    links: Mapping[Link, str | None] = field(default_factory=dict)
    claim_scores: Mapping[int, float] = field(default_factory=dict, repr=False)
    link_scores: Mapping[Link, float] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, quadruplets: Iterable[Quadruplet]) -> "Argument":
        """Where two quadruplets disagree on a stance or a type, the last that gives one stands."""
        claims: dict[int, Stance | None] = {}
        links: dict[Link, str | None] = {}
        for claim, evidence, stance, kind in quadruplets:
            claims[claim] = stance or claims.get(claim)
            links[claim, evidence] = kind or links.get((claim, evidence))
        return cls(claims, links)

    @property
    def quadruplets(self) -> tuple[Quadruplet, ...]:
        """One for each link."""
        return tuple(Quadruplet(*link, self.claims[link[0]], kind) for link, kind in self.links.items())

    def renumbered(self, new_index: Mapping[int, int]) -> "Argument":
        """The part that lies in these sentences, under their new indices."""

        def of_claims(values: Mapping[int, _Value]) -> dict[int, _Value]:
            return {new_index[claim]: value for claim, value in values.items() if claim in new_index}

        def of_links(values: Mapping[Link, _Value]) -> dict[Link, _Value]:
            return {
                (new_index[c], new_index[e]): v for (c, e), v in values.items() if c in new_index and e in new_index
            }

        return Argument(
            of_claims(self.claims), of_links(self.links), of_claims(self.claim_scores), of_links(self.link_scores)
        )


@dataclass(frozen=True)
class Document:
    """A text under a topic, with its sentences as they were split at import. `argument` is None until it is annotated.

    `paragraphs` and `kinds` have an entry for each sentence: the index of its paragraph, and "heading", "list_item" or
    None.
    """

    id: str
    topic: str
    text: str = field(repr=False)
    sentences: tuple[Sentence, ...] = field(repr=False)
    paragraphs: tuple[int, ...] = field(repr=False)
    kinds: tuple[str | None, ...] = field(repr=False)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    argument: Argument | None = None

    @property
    def key(self) -> tuple[str, str]:
        """One text under two topics is two documents."""
        return self.id, self.topic


class ScoredQuadruplet(NamedTuple):
    """A quadruplet that a model found, with a score from 0 to 1. The indices are into the document's sentences.

    A model that was trained without stances, or without types, gives None for them.
    """

    claim: int
    evidence: int
    stance: Stance | None
    type: str | None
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
            "quadruplets": [q._asdict() | {"stance": q.stance and str(q.stance)} for q in self.quadruplets],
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
