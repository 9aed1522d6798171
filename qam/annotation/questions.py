"""What a campaign asks. A question makes its pages, and writes its verdicts into the documents."""

import json
import math
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import ClassVar

from qam.annotation.corpora import StoredCorpus
from qam.annotation.items import EVIDENCE_TYPE, Evidence, Item, evidence_in, items_of
from qam.annotation.pages import PAGE_SIZE, ItemPage, Page, stem
from qam.annotation.pairing import by_document, next_pairs, rotating_pairs
from qam.errors import QamError
from qam.labels import UNMARKED, Label, Layer, Scheme
from qam.schema import Argument, Document, Key, Stance

CLAIMS, EVIDENCE = "claims", "evidence"
NO = UNMARKED

_STANCES = (
    Label(Stance.SUPPORT.value, "A claim that argues for the topic."),
    Label(Stance.AGAINST.value, "A claim that argues against it."),
)

# An item's final label, if it has one.
LabelOf = Callable[[str], str | None]
Pair = tuple[str, str]


@dataclass(frozen=True)
class Question(ABC):
    # The labels that people mark rows with, and the guidelines.
    marks: Scheme
    # Of the campaign, for dealing pages to pairs.
    seed: int

    # As `items.kind` in the workspace has it.
    name: ClassVar[str]
    prompt: ClassVar[str]
    # An answer may tell whether something is there, and tells of which kind it is.
    whether: ClassVar[Layer | None] = None
    which: ClassVar[Layer]
    # What an unmarked row of a finished page means. None where each item is a page of its own, and needs a label.
    unmarked: ClassVar[str | None] = NO

    @cached_property
    def scheme(self) -> Scheme:
        """Every label that an answer may have."""
        unmarked = (Label(self.unmarked, "Any other sentence."),) if self.unmarked else ()
        return Scheme(self.marks.name, (*self.marks.labels, *unmarked), self.marks.guidelines)

    def stored_page(self, content: str) -> Page:
        return Page(question=self.name, **json.loads(content))

    def unasked(self, corpus: StoredCorpus, pages: Sequence[Page]) -> list[Page]:
        """The pages that the corpus calls for beside the question's `pages`, in reading order."""
        return []

    def opened_by(self, page: Page, item: str) -> Page | None:
        """The page that is called for once an item of an earlier question is settled with a mark."""
        return None

    def deal(
        self, pages: Sequence[Page], wanted: int, annotators: Sequence[str], dealt: int, generator: random.Random
    ) -> dict[str, Pair]:
        """A pair for each of some random pages, which hold `wanted` items or just more. So many were `dealt` before."""
        shuffled = by_document(pages, generator)
        before = accumulate((len(page.items) for page in shuffled), initial=0)
        chosen = [page.id for page, taken in zip(shuffled, before, strict=False) if taken < wanted]
        # Sorted, so that each pair gets a run of pages, and so reads most of its documents whole.
        return dict(zip(chosen, sorted(self.next_pairs(annotators, dealt, len(chosen))), strict=True))

    def next_pairs(self, annotators: Sequence[str], dealt: int, count: int) -> list[Pair]:
        return next_pairs(annotators, f"{self.name} {self.seed}", dealt, count)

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


def _marks(pages: Sequence[Page], label_of: LabelOf) -> dict[Key, list[tuple[Page, int, str | None]]]:
    """By document, each sentence that is marked or still open."""
    marks: dict[Key, list[tuple[Page, int, str | None]]] = defaultdict(list)
    for page in pages:
        labels = zip(page.numbers, map(label_of, page.items), strict=True)
        marks[page.key] += [(page, number, label) for number, label in labels if label != NO]
    return marks


class ClaimQuestion(Question):
    name = CLAIMS
    prompt = "Mark each claim as for or against the topic."
    whether, which = Layer.CLAIM, Layer.STANCE

    def _pages_of(self, document: Document) -> Iterator[Page]:
        """As few as hold the document, and of nearly one size."""
        length = len(document.sentences)
        count = math.ceil(length / PAGE_SIZE)
        edges = [length * n // count for n in range(count)] + [length]
        for n, (start, stop) in enumerate(pairwise(edges), 1):
            yield Page(f"{stem(document.key)}-p{n}", self.name, *document.key, start, stop, length)

    def unasked(self, corpus: StoredCorpus, pages: Sequence[Page]) -> list[Page]:
        asked = {page.id for page in pages}
        unannotated = (text for text in corpus.texts if text.argument is None)
        return [page for text in unannotated for page in self._pages_of(text) if page.id not in asked]

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        """A document stays unannotated while any sentence is open, since a gap would read as "nothing here"."""
        marks, unread = _marks(pages, label_of), {page.key for page in self.unasked(corpus, pages)}

        def with_claims(text: Document) -> Document:
            if text.argument or text.key in unread or not all(label for _, _, label in marks[text.key]):
                return text
            return replace(text, argument=Argument({n: Stance(str(label)) for _, n, label in marks[text.key]}))

        return corpus.rewritten(with_claims)


@dataclass(frozen=True)
class EvidenceQuestion(Question):
    # How far from a claim its evidence is sought.
    reach: int

    name = EVIDENCE
    prompt = "Mark each sentence that is evidence for the claim, with its type."
    whether, which = Layer.LINK, Layer.TYPE

    def opened_by(self, page: Page, item: str) -> Page | None:
        if page.claim is not None:
            return None
        claim = page.number_of(item)
        start, stop = max(0, claim - self.reach), min(page.length, claim + self.reach + 1)
        return Page(f"{stem(page.key, 'ev')}-c{claim}", self.name, *page.key, start, stop, page.length, claim)

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        marks = _marks(pages, label_of)

        def with_links(text: Document) -> Document:
            links = {(page.claim or 0, number): label for page, number, label in marks[text.key]}
            if not text.argument or not links:
                return text
            return replace(text, argument=replace(text.argument, links=links) if all(links.values()) else None)

        return corpus.rewritten(with_links)


class TypeQuestion(Question):
    """For a corpus that has its links. Each evidence sentence is a page of its own."""

    name = EVIDENCE_TYPE
    prompt = "What type of evidence is the marked sentence?"
    which = Layer.TYPE
    unmarked = None

    def _page(self, item: Item) -> Page:
        return ItemPage(item.id, self.name, item.doc_id, item.topic, item=item)

    def _item_ids(self, corpus: StoredCorpus, pages: Sequence[Page]) -> dict[Evidence, str]:
        return corpus.early_items | {Evidence(*page.key, page.texts(page.id, {})[0]): page.id for page in pages}

    def stored_page(self, content: str) -> Page:
        return self._page(Item(**json.loads(content)))

    def unasked(self, corpus: StoredCorpus, pages: Sequence[Page]) -> list[Page]:
        return list(map(self._page, items_of(corpus.texts, self._item_ids(corpus, pages))))

    def deal(
        self, pages: Sequence[Page], wanted: int, annotators: Sequence[str], dealt: int, generator: random.Random
    ) -> dict[str, Pair]:
        numbers = range(wanted) if wanted == len(pages) else sorted(generator.sample(range(len(pages)), wanted))
        pairs = islice(rotating_pairs(annotators, generator), wanted)
        return {pages[number].id: pair for number, pair in zip(numbers, pairs, strict=True)}

    def needed(self, corpus: StoredCorpus, pages: Sequence[Page]) -> Iterator[str]:
        """Not those whose document was replaced by one without that evidence."""
        ids = self._item_ids(corpus, pages)
        return (ids[evidence] for evidence in evidence_in(corpus.texts) if evidence in ids)

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        types = {evidence: label_of(item) for evidence, item in self._item_ids(corpus, pages).items()}

        def with_types(text: Document) -> Document:
            links = {q[:2]: types.get(Evidence(*text.key, text.plain[q.evidence])) for q in text.labels}
            return replace(text, argument=text.argument and Argument(text.argument.claims, links))

        return corpus.rewritten(with_types)

    def items_about(
        self, corpus: StoredCorpus, pages: Sequence[Page]
    ) -> Iterator[tuple[str, Document, int, int | None]]:
        ids = self._item_ids(corpus, pages)
        for passage in (passage for split in corpus.splits.values() for passage in split.passages):
            for claim, evidence, _, _ in sorted(passage.labels, key=lambda q: (q.evidence, q.claim)):
                if item := ids.get(Evidence(*passage.key, passage.plain[evidence])):
                    yield item, passage, evidence, claim


def questions_of(scheme: Scheme, guidelines: Mapping[str, str], reach: int | None, seed: int) -> list[Question]:
    """In the order in which they are asked. A campaign that has no `reach` was given its links."""
    if reach is None:
        return [TypeQuestion(scheme, seed)]
    if scheme.find(NO):
        raise QamError(f"The scheme has the label {NO!r}, which here means that a sentence is no evidence. Rename it.")
    # The scheme's own guidelines, on the types, follow those on evidence.
    on_evidence = f"{guidelines[EVIDENCE]}\n\n{scheme.guidelines}".strip()
    return [
        ClaimQuestion(Scheme("Claims", _STANCES, guidelines[CLAIMS]), seed),
        EvidenceQuestion(replace(scheme, guidelines=on_evidence), seed, reach),
    ]
