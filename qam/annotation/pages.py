"""A page is the items that a person sees together. It is what is assigned, and what a transport carries."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from qam.annotation.items import EVIDENCE_TYPE, Item
from qam.annotation.questions import CLAIMS, EVIDENCE
from qam.schema import Document

# So many fit a laptop's screen.
PAGE_SIZE = 12


@dataclass(frozen=True)
class Page:
    id: str
    question: str
    doc_id: str
    topic: str
    # It asks about the document's sentences from `start` up to `stop`, of `length` in all.
    start: int = 0
    stop: int = 0
    length: int = 0
    # The sentence whose evidence it asks for.
    claim: int | None = None
    # In a typing campaign, its one item, whose id is the page's.
    item: Item | None = None

    @classmethod
    def of_item(cls, item: Item) -> "Page":
        return cls(item.id, EVIDENCE_TYPE, item.doc_id, item.topic, item=item)

    @classmethod
    def stored(cls, question: str, content: str) -> "Page":
        values = json.loads(content)
        return cls.of_item(Item(**values)) if question == EVIDENCE_TYPE else cls(question=question, **values)

    def content(self) -> str:
        names = ("id", "doc_id", "topic", "start", "stop", "length", "claim")
        return json.dumps(vars(self.item) if self.item else {name: getattr(self, name) for name in names})

    @property
    def key(self) -> tuple[str, str]:
        """Of its document."""
        return self.doc_id, self.topic

    @property
    def numbers(self) -> range:
        """The index of each item's sentence."""
        return range(self.start, self.stop)

    @cached_property
    def items(self) -> tuple[str, ...]:
        """An id ends in the sentence's index. That of a claim does not depend on how pages were cut."""
        stem = _stem(self.key) if self.question == CLAIMS else self.id
        return (self.id,) if self.item else tuple(f"{stem}-{number}" for number in self.numbers)

    def number_of(self, item: str) -> int:
        return self.numbers[self.items.index(item)]

    @cached_property
    def claim_item(self) -> str | None:
        """The item that must be settled as a claim for this page to count."""
        return None if self.claim is None else f"{_stem(self.key)}-{self.claim}"


def _stem(key: tuple[str, str], prefix: str = "cl") -> str:
    """The prefix stops spreadsheets from seeing a number."""
    return f"{prefix}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]}"


def claim_pages(document: Document) -> list[Page]:
    """As few as hold the document, and of nearly one size."""
    length = len(document.sentences)
    count = math.ceil(length / PAGE_SIZE)
    edges = [length * n // count for n in range(count)] + [length]
    return [
        Page(f"{_stem(document.key)}-p{n}", CLAIMS, document.id, document.topic, start, stop, length)
        for n, (start, stop) in enumerate(pairwise(edges), 1)
    ]


def evidence_page(found_on: Page, claim: int, reach: int) -> Page:
    start, stop = max(0, claim - reach), min(found_on.length, claim + reach + 1)
    name = f"{_stem(found_on.key, 'ev')}-c{claim}"
    return Page(name, EVIDENCE, found_on.doc_id, found_on.topic, start, stop, found_on.length, claim)
