"""The layers of an argument, the labels of a scheme, and how a typed name finds one."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from qam.errors import suggest


def fold(name: str) -> str:
    """A typed name without the differences that nobody means: case, spacing, invisible characters."""
    visible = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def names_in(names: str | Iterable[str] | None) -> list[str]:
    """From a list, or from an option such as "source, year"."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or ()) if name.strip()]


def _number(folded: str) -> float | None:
    plain = folded.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return float(plain) if re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+", plain) else None


class Layer(StrEnum):
    """The decisions that make up an argument, in the order in which they are made."""

    CLAIM = "claim"
    STANCE = "stance"
    LINK = "link"
    TYPE = "type"


# The labels of the two layers that ask whether something is there at all.
MARKED: dict[str, str] = {Layer.CLAIM.value: "Claim", Layer.LINK.value: "Evidence"}
UNMARKED = "No"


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
    # In a campaign: each label that was renamed or merged, with its name now.
    former: tuple[tuple[str, str], ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {fold(old): new for old, new in self.former} | {fold(name): name for name in self.names}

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
