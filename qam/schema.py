"""The vocabulary that every layer shares."""

import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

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


@dataclass(frozen=True)
class Window:
    """Consecutive sentences of one article, with the quadruplets among them."""

    doc_id: str
    topic: str
    sentences: tuple[str, ...]
    labels: tuple[Quadruplet, ...] = ()


def fold(name: str) -> str:
    """A typed name without the differences that nobody means: case, spacing, invisible characters."""
    visible = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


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
        return self._by_folded_name.get(folded) or self._by_folded_name.get(folded.removesuffix("."))

    def complaint(self, typed: str) -> str:
        return f"{typed!r} is not a label of the scheme. {suggest(typed, self.names)}"
