"""A corpus's labels one at a time, each with what a person needs in order to check it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain

from qam.corpus.splits import Content
from qam.corpus.windows import join
from qam.schema import Document, Quadruplet, Stance, Window

CLAIM, NO_CLAIM = "Claim", "No"
_CONTEXT_SENTENCES = 2


class Layer(StrEnum):
    TYPE = "type"
    STANCE = "stance"
    CLAIM = "claim"


@dataclass(frozen=True)
class Decision:
    """The label of sentence `number` in a document, or in a passage of one."""

    # Where the label is stored: a campaign's items, or places in a corpus.
    items: tuple[str, ...]
    document: Document
    number: int
    label: str
    # For a type, the claims that the sentence is evidence for.
    claims: tuple[str, ...] = ()
    # Whether an adjudicator has ruled on all its items.
    ruled: bool = False

    @property
    def sentence(self) -> str:
        return self.document.sentences[self.number].plain

    @property
    def subject(self) -> tuple[str, str, str]:
        """The same for every copy of a sentence in its article."""
        return *self.document.key, self.sentence

    @property
    def context(self) -> tuple[str, str]:
        """The text before the sentence, and the text after it."""
        before = self.document.sentences[max(0, self.number - _CONTEXT_SENTENCES) : self.number]
        after = self.document.sentences[self.number + 1 : self.number + 1 + _CONTEXT_SENTENCES]
        return " ".join(s.plain for s in before), " ".join(s.plain for s in after)


def merged(decisions: Iterable[Decision]) -> list[Decision]:
    """One for each label of each sentence, however many windows hold it and however many claims it serves."""
    copies: dict[tuple[str, ...], list[Decision]] = {}
    for decision in decisions:
        copies.setdefault((*decision.subject, decision.label), []).append(decision)
    return [
        replace(
            same[0],
            items=tuple(dict.fromkeys(item for copy in same for item in copy.items)),
            claims=tuple(dict.fromkeys(claim for copy in same for claim in copy.claims)),
            ruled=all(copy.ruled for copy in same),
        )
        for same in copies.values()
    ]


def _labels(
    layer: Layer, length: int, claims: Collection[tuple[int, Stance | None]], links: Iterable[Quadruplet]
) -> list[tuple[int, str, tuple[int, ...]]]:
    """Each label that somebody gave, in reading order: its sentence, the label, and for a type its claim."""
    if layer == Layer.TYPE:
        return sorted((link.evidence, link.type, (link.claim,)) for link in links if link.type)
    if layer == Layer.STANCE:
        return sorted((claim, str(stance), ()) for claim, stance in claims if stance)
    marked = dict(claims)
    return [(number, CLAIM if number in marked else NO_CLAIM, ()) for number in range(length)]


def _in_documents(split: str, documents: Sequence[Document], layer: Layer) -> Iterator[Decision]:
    for position, document in enumerate(documents):
        if (argument := document.argument) is None:
            continue
        length = len(document.sentences)
        for number, label, claims in _labels(layer, length, argument.claims.items(), argument.quadruplets):
            served = tuple(document.sentences[claim].plain for claim in claims)
            yield Decision((f"{split}/{position}/{number}",), document, number, label, served)


def _in_windows(split: str, windows: Sequence[Window], layer: Layer) -> Iterator[Decision]:
    passages, places = join(windows, apart=True)
    # A window leaves a claim unmarked if its evidence lies outside, so only a sentence that none marks is no claim.
    marked = {(window.key, window.sentences[link.claim]) for window in windows for link in window.labels}
    for position, (window, (passage, start)) in enumerate(zip(windows, places, strict=True)):
        stances = {(link.claim, link.stance) for link in window.labels}
        for number, label, claims in _labels(layer, len(window.sentences), stances, window.labels):
            if layer == Layer.CLAIM and label == NO_CLAIM and (window.key, window.sentences[number]) in marked:
                continue
            served = tuple(window.sentences[claim] for claim in claims)
            yield Decision((f"{split}/{position}/{number}",), passages[passage], start + number, label, served)


def decisions_in(splits: Mapping[str, Content], layer: Layer) -> list[Decision]:
    """A place such as dev/12/4 is sentence 4 of window or document 12 in the split dev, both counted from 0."""
    return merged(
        decision
        for split, content in splits.items()
        for decision in chain(
            _in_windows(split, content.windows, layer), _in_documents(split, content.documents, layer)
        )
    )
