"""What any question of a campaign is: it makes its pages, and writes its verdicts into the documents."""

import json
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice
from typing import ClassVar

from qam.annotation.corpora import StoredCorpus
from qam.annotation.pages import Page
from qam.annotation.pairing import Pair, Team, by_document, rotating_pairs
from qam.labels import UNMARKED, Label, Layer, Scheme
from qam.schema import Argument, Document, Key

CLAIMS, STANCES, EVIDENCE, TYPES = "claims", "stances", "evidence", "types"
NO = UNMARKED
# How far from a claim its evidence is sought. It covers 99% of the links in QAM dev.
DEFAULT_REACH = 10

# An item's final label, if it has one.
LabelOf = Callable[[str], str | None]
# By the name of each question that is asked: the annotated documents that lack its answer.
Asks = Mapping[str, Collection[Key]]


@dataclass(frozen=True, eq=False)
class Question(ABC):
    # The labels that people mark rows with, and the guidelines.
    marks: Scheme
    # Of the campaign, for dealing pages to pairs.
    seed: int
    # The annotated documents that it is asked about.
    given: Collection[Key]

    # As `items.kind` in the workspace has it.
    name: ClassVar[str]
    prompt: ClassVar[str]
    # An answer may tell whether something is there, and tells of which kind it is.
    whether: ClassVar[Layer | None] = None
    which: ClassVar[Layer]
    # What an unmarked row of a finished page means. None where each item needs a label.
    unmarked: ClassVar[str | None] = NO
    # Otherwise each item is a page of its own.
    has_rows: ClassVar[bool] = True

    @cached_property
    def scheme(self) -> Scheme:
        """Every label that an answer may have."""
        unmarked = (Label(self.unmarked, "Any other sentence."),) if self.unmarked else ()
        return replace(self.marks, labels=(*self.marks.labels, *unmarked))

    def stored_page(self, content: str) -> Page:
        return Page(question=self.name, **json.loads(content))

    @abstractmethod
    def pages_of(self, text: Document) -> Iterable[Page]:
        """Those that ask it of a document."""

    def is_lacking(self, text: Document) -> bool:
        return text.key in self.given

    def unasked(self, corpus: StoredCorpus, pages: Sequence[Page]) -> list[Page]:
        """The pages that the corpus calls for beside the question's `pages`, in reading order."""
        asked = {page.id for page in pages}
        return [
            page
            for text in filter(self.is_lacking, corpus.texts)
            for page in self.pages_of(text)
            if page.id not in asked
        ]

    def without_answer(self, text: Document) -> Document | None:
        """An annotated document as it is asked in a check. None if it does not know the whole answer."""
        return text

    def known_label(self, text: Document, page: Page, item: str) -> str:
        """What an annotated document says on an item."""
        argument, number = text.argument or Argument(), page.number_of(item)
        label = argument.claims.get(number) if page.claim is None else argument.links.get((page.claim, number))
        return str(label or NO)

    def opened_by(self, page: Page, item: str) -> Page | None:
        """The page that is called for once an item of an earlier question is settled with a mark."""
        return None

    def deal(
        self, pages: Sequence[Page], wanted: int, team: Team, dealt: int, generator: random.Random
    ) -> dict[str, Pair]:
        """A pair for each of some random pages, which hold `wanted` items or just more. So many were `dealt` before."""
        shuffled = by_document(pages, generator)
        before = accumulate((len(page.items) for page in shuffled), initial=0)
        chosen = [page.id for page, taken in zip(shuffled, before, strict=False) if taken < wanted]
        # Sorted, so that each pair gets a run of pages, and so reads most of its documents whole.
        return dict(zip(chosen, sorted(self.next_pairs(team, dealt, len(chosen))), strict=True))

    def next_pairs(self, team: Team, dealt: int, count: int) -> list[Pair]:
        """The rotation goes on after the `dealt` pages before, so loads stay even however few are dealt at a time."""
        return list(islice(rotating_pairs(team, random.Random(f"{self.name} {self.seed}")), dealt, dealt + count))

    def needed(self, corpus: StoredCorpus, pages: Sequence[Page]) -> Iterator[str]:
        """The items that must be settled before the corpus is finished."""
        return (item for page in pages for item in page.items)

    @abstractmethod
    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        """The corpus with the verdicts on these pages."""

    def items_about(
        self, corpus: StoredCorpus, pages: Sequence[Page]
    ) -> Iterator[tuple[str, Document, int, int | None]]:
        """Each item with its text, and the indices there of its sentence and of the claim that it may serve."""
        documents = {text.key: text for text in corpus.texts}
        for page in pages:
            for number, item in zip(page.numbers, page.items, strict=True):
                yield item, documents[page.key], number, page.claim
