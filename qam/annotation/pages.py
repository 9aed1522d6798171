"""A page is the items that a person sees together. It is what is assigned, and what a transport carries."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from qam.annotation.items import Item
from qam.schema import Document, Key

# So many fit a laptop's screen.
PAGE_SIZE = 12


@dataclass(frozen=True)
class Page:
    """It asks about the document's sentences from `start` up to `stop`, of `length` in all."""

    id: str
    question: str
    doc_id: str
    topic: str
    start: int = 0
    stop: int = 0
    length: int = 0
    # The sentence whose evidence it asks for.
    claim: int | None = None
    # If it asks about only some of those sentences.
    only: Sequence[int] = ()
    # Whether its claim came with the document, so that the campaign cannot withdraw it.
    is_given: bool = False

    def content(self) -> str:
        names = ("id", "doc_id", "topic", "start", "stop", "length", "claim")
        rare = {name: value for name in ("only", "is_given") if (value := getattr(self, name))}
        return json.dumps({name: getattr(self, name) for name in names} | rare)

    @property
    def key(self) -> Key:
        """Of its document."""
        return self.doc_id, self.topic

    @property
    def numbers(self) -> Sequence[int]:
        """The index of each item's sentence."""
        return self.only or range(self.start, self.stop)

    @cached_property
    def items(self) -> tuple[str, ...]:
        """An id ends in the sentence's index. That of a claim does not depend on how pages were cut."""
        prefix = stem(self.key) if self.claim is None else self.id
        return tuple([f"{prefix}-{number}" for number in self.numbers])

    def number_of(self, item: str) -> int:
        return self.numbers[self.items.index(item)]

    @cached_property
    def claim_item(self) -> str | None:
        """The item that must be settled as a claim for this page to count."""
        return None if self.claim is None or self.is_given else f"{stem(self.key)}-{self.claim}"

    def texts(self, item: str, documents: Mapping[Key, Document]) -> tuple[str, list[str]]:
        """The sentence that an item asks about, and the claims for which it would be evidence."""
        plain = documents[self.key].plain
        return plain[self.number_of(item)], [] if self.claim is None else [plain[self.claim]]

    def place(self, item: str) -> dict[str, Any]:
        """What finds the item in its document."""
        return {"page": self.id, "number": self.number_of(item)}


@dataclass(frozen=True, kw_only=True)
class ItemPage(Page):
    """A page of one item, which has the page's id and carries its own texts."""

    item: Item

    def content(self) -> str:
        return json.dumps(vars(self.item))

    @cached_property
    def items(self) -> tuple[str, ...]:
        return (self.id,)

    def texts(self, item: str, documents: Mapping[Key, Document]) -> tuple[str, list[str]]:
        return self.item.evidence, self.item.claims

    def place(self, item: str) -> dict[str, Any]:
        return vars(self.item)


@lru_cache(maxsize=64)
def stem(key: Key, prefix: str = "cl") -> str:
    """The prefix stops spreadsheets from seeing a number."""
    return f"{prefix}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]}"
