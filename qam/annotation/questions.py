"""The questions that a campaign can ask."""

import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from qam.annotation.corpora import StoredCorpus, untyped
from qam.annotation.items import EVIDENCE_TYPE, Evidence, Item, items_of, untyped_evidence
from qam.annotation.pages import PAGE_SIZE, ItemPage, Page, stem
from qam.annotation.pairing import Pair, Team, rotating_pairs
from qam.annotation.question import CLAIMS, EVIDENCE, NO, STANCES, TYPES, Asks, LabelOf, Question
from qam.errors import QamError
from qam.labels import Label, Layer, Scheme
from qam.schema import Argument, Document, Key, Stance

_STANCES = (
    Label(Stance.SUPPORT.value, "A claim that argues for the topic."),
    Label(Stance.AGAINST.value, "A claim that argues against it."),
)


def _marks(pages: Sequence[Page], label_of: LabelOf) -> dict[Key, list[tuple[Page, int, str | None]]]:
    """By document, each sentence that is marked or still open."""
    marks: dict[Key, list[tuple[Page, int, str | None]]] = defaultdict(list)
    for page in pages:
        labels = zip(page.numbers, map(label_of, page.items), strict=True)
        marks[page.key] += [(page, number, label) for number, label in labels if label != NO]
    return marks


def _stretches(text: Document) -> Iterator[tuple[int, int, int]]:
    """The number, start and stop of as few pages as hold the document, all of nearly one size."""
    length = len(text.sentences)
    count = math.ceil(length / PAGE_SIZE)
    edges = [length * n // count for n in range(count)] + [length]
    return ((n, *edge) for n, edge in enumerate(pairwise(edges), 1))


def _has_stances(text: Document) -> bool:
    return bool(text.argument and all(text.argument.claims.values()))


def _has_types(text: Document) -> bool:
    return all(label.type for label in text.labels)


class ClaimQuestion(Question):
    name = CLAIMS
    prompt = "Mark each claim as for or against the topic."
    whether, which = Layer.CLAIM, Layer.STANCE

    def is_lacking(self, text: Document) -> bool:
        return text.argument is None

    def pages_of(self, text: Document) -> Iterator[Page]:
        for n, start, stop in _stretches(text):
            yield Page(f"{stem(text.key)}-p{n}", self.name, *text.key, start, stop, len(text.sentences))

    def without_answer(self, text: Document) -> Document | None:
        return text if _has_stances(text) else None

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        """A document stays unannotated while any sentence is open, since a gap would read as "nothing here"."""
        marks, unread = _marks(pages, label_of), {page.key for page in self.unasked(corpus, pages)}

        def with_claims(text: Document) -> Document:
            if text.argument or text.key in unread or not all(label for _, _, label in marks[text.key]):
                return text
            return replace(text, argument=Argument({n: Stance(str(label)) for _, n, label in marks[text.key]}))

        return corpus.rewritten(with_claims)


class StanceQuestion(Question):
    """For claims that came without one."""

    name = STANCES
    prompt = "Say of each claim whether it is for or against the topic."
    which = Layer.STANCE
    unmarked = None

    def pages_of(self, text: Document) -> Iterator[Page]:
        claims = (text.argument or Argument()).claims
        for n, start, stop in _stretches(text):
            if only := [number for number in range(start, stop) if number in claims and not claims[number]]:
                yield Page(f"{stem(text.key)}-s{n}", self.name, *text.key, start, stop, len(text.sentences), None, only)

    def without_answer(self, text: Document) -> Document | None:
        claims = dict.fromkeys((text.argument or Argument()).claims)
        return replace(text, argument=Argument(claims)) if _has_stances(text) else None

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        marks = _marks(pages, label_of)

        def with_stances(text: Document) -> Document:
            stances = {number: Stance(label) for _, number, label in marks[text.key] if label}
            return replace(
                text, argument=text.argument and replace(text.argument, claims={**text.argument.claims, **stances})
            )

        return corpus.rewritten(with_stances)


@dataclass(frozen=True, eq=False)
class EvidenceQuestion(Question):
    # How far from a claim its evidence is sought.
    reach: int

    name = EVIDENCE
    prompt = "Mark each sentence that is evidence for the claim, with its type."
    whether, which = Layer.LINK, Layer.TYPE

    def _page(self, key: Key, length: int, claim: int, *, is_given: bool) -> Page:
        start, stop = max(0, claim - self.reach), min(length, claim + self.reach + 1)
        return Page(f"{stem(key, 'ev')}-c{claim}", self.name, *key, start, stop, length, claim, is_given=is_given)

    def pages_of(self, text: Document) -> Iterator[Page]:
        for claim in sorted((text.argument or Argument()).claims):
            yield self._page(text.key, len(text.sentences), claim, is_given=True)

    def opened_by(self, page: Page, item: str) -> Page | None:
        return (
            self._page(page.key, page.length, page.number_of(item), is_given=False) if page.question == CLAIMS else None
        )

    def without_answer(self, text: Document) -> Document | None:
        return text if text.labels and _has_types(text) else None

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        marks, unread = _marks(pages, label_of), {page.key for page in self.unasked(corpus, pages)}

        def with_links(text: Document) -> Document:
            links = {(page.claim or 0, number): label for page, number, label in marks[text.key]}
            if text.key in unread or not all(links.values()):
                return replace(text, argument=None)
            return replace(text, argument=replace(text.argument, links=links)) if text.argument and links else text

        return corpus.rewritten(with_links)


class LinkTypeQuestion(Question):
    """For links that came without a type, where the campaign's other questions have pages of sentences."""

    name = TYPES
    prompt = "Give each piece of evidence for the claim its type."
    which = Layer.TYPE
    unmarked = None

    def pages_of(self, text: Document) -> Iterator[Page]:
        lacking = {q[:2] for q in text.labels if not q.type}
        for claim in sorted({claim for claim, _ in lacking}):
            for n, start, stop in _stretches(text):
                if only := [number for number in range(start, stop) if (claim, number) in lacking]:
                    name = f"{stem(text.key, 'ty')}-c{claim}-p{n}"
                    yield Page(name, self.name, *text.key, start, stop, len(text.sentences), claim, only, is_given=True)

    def without_answer(self, text: Document) -> Document | None:
        return untyped(text) if _has_types(text) else None

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        marks = _marks(pages, label_of)

        def with_types(text: Document) -> Document:
            types = {(page.claim or 0, number): label for page, number, label in marks[text.key]}
            return replace(
                text, argument=text.argument and replace(text.argument, links={**text.argument.links, **types})
            )

        return corpus.rewritten(with_types)


class TypeQuestion(Question):
    """For a corpus that has its links. Each evidence sentence is a page of its own."""

    name = EVIDENCE_TYPE
    prompt = "What type of evidence is the marked sentence?"
    which = Layer.TYPE
    unmarked = None
    has_rows = False

    def _page(self, item: Item) -> Page:
        return ItemPage(item.id, self.name, item.doc_id, item.topic, item=item)

    def _item_ids(self, corpus: StoredCorpus, pages: Sequence[Page]) -> dict[Evidence, str]:
        return corpus.early_items | {Evidence(*page.key, page.texts(page.id, {})[0]): page.id for page in pages}

    def stored_page(self, content: str) -> Page:
        return self._page(Item(**json.loads(content)))

    def unasked(self, corpus: StoredCorpus, pages: Sequence[Page]) -> list[Page]:
        return list(map(self._page, items_of(corpus.texts, self._item_ids(corpus, pages))))

    def pages_of(self, text: Document) -> Iterator[Page]:
        return map(self._page, items_of([text], {}))

    def without_answer(self, text: Document) -> Document | None:
        return untyped(text) if _has_types(text) else None

    def known_label(self, text: Document, page: Page, item: str) -> str:
        return next(str(q.type) for q in text.labels if text.plain[q.evidence] == page.texts(item, {})[0])

    def deal(
        self, pages: Sequence[Page], wanted: int, team: Team, dealt: int, generator: random.Random
    ) -> dict[str, Pair]:
        numbers = range(wanted) if wanted == len(pages) else sorted(generator.sample(range(len(pages)), wanted))
        pairs = islice(rotating_pairs(team, generator), wanted)
        return {pages[number].id: pair for number, pair in zip(numbers, pairs, strict=True)}

    def needed(self, corpus: StoredCorpus, pages: Sequence[Page]) -> Iterator[str]:
        """Not those whose document was replaced by one without that evidence."""
        ids = self._item_ids(corpus, pages)
        return (ids[evidence] for evidence in untyped_evidence(corpus.texts) if evidence in ids)

    def write(self, corpus: StoredCorpus, pages: Sequence[Page], label_of: LabelOf) -> StoredCorpus:
        types = {evidence: label_of(item) for evidence, item in self._item_ids(corpus, pages).items()}

        def with_types(text: Document) -> Document:
            links = {q[:2]: q.type or types.get(Evidence(*text.key, text.plain[q.evidence])) for q in text.labels}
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


def questions_of(scheme: Scheme, guidelines: Mapping[str, str], asks: Asks, reach: int, seed: int) -> list[Question]:
    """In the order in which they are asked."""
    if EVIDENCE in asks and scheme.find(NO):
        raise QamError(f"The scheme has the label {NO!r}, which here means that a sentence is no evidence. Rename it.")
    stances = Scheme("Claims", _STANCES, guidelines.get(CLAIMS, ""))
    # The scheme's own guidelines, on the types, follow those on evidence.
    on_evidence = replace(scheme, guidelines=f"{guidelines.get(EVIDENCE, '')}\n\n{scheme.guidelines}".strip())
    questions = (
        ClaimQuestion(stances, seed, ()),
        StanceQuestion(stances, seed, asks.get(STANCES, ())),
        EvidenceQuestion(on_evidence, seed, asks.get(EVIDENCE, ()), reach),
        LinkTypeQuestion(scheme, seed, asks.get(TYPES, ())),
        TypeQuestion(scheme, seed, ()),
    )
    return [question for question in questions if question.name in asks]
