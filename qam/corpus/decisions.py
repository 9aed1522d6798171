"""A corpus's labels one at a time, each with what a person needs in order to check it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from qam.corpus.splits import Corpus, Split
from qam.labels import MARKED, UNMARKED, Layer
from qam.schema import Argument, Document

AUDITED = (Layer.TYPE, Layer.STANCE, Layer.CLAIM)
_CONTEXT_SENTENCES = 2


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


def _labels(layer: Layer, text: Document, argument: Argument) -> list[tuple[int, str, tuple[int, ...]]]:
    """Each label that somebody gave, in reading order: its sentence, the label, and for a type its claim."""
    if layer == Layer.TYPE:
        return sorted((link.evidence, link.type, (link.claim,)) for link in argument.quadruplets if link.type)
    if layer == Layer.STANCE:
        return sorted((claim, str(stance), ()) for claim, stance in argument.claims.items() if stance)
    return [
        (number, MARKED[layer] if number in argument.claims else UNMARKED, ()) for number in range(len(text.sentences))
    ]


def _in_split(name: str, split: Split, layer: Layer) -> Iterator[Decision]:
    # An excerpt leaves a claim unmarked if its evidence lies outside, so only a sentence that none marks is no claim.
    marked = {(text.key, text.plain[link.claim]) for text in split.texts for link in text.labels}
    for position, (text, (passage, start)) in enumerate(zip(split.texts, split.places, strict=True)):
        for number, label, claims in _labels(layer, text, text.argument) if text.argument else ():
            if (
                split.is_whole
                or (layer, label) != (Layer.CLAIM, UNMARKED)
                or (text.key, text.plain[number]) not in marked
            ):
                served = tuple(text.plain[claim] for claim in claims)
                yield Decision((f"{name}/{position}/{number}",), split.passages[passage], start + number, label, served)


def decisions_in(corpus: Corpus, layer: Layer) -> list[Decision]:
    """A place such as dev/12/4 is sentence 4 of entry 12 in the split dev, both counted from 0."""
    return merged(decision for name, split in corpus.items() for decision in _in_split(name, split, layer))
