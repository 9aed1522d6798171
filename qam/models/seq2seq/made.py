"""Make training windows from single sentences and pairs, which have lost their context."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from qam.corpus.fragments import Fragments, Pair
from qam.corpus.overlap import text_key
from qam.corpus.windows import WINDOW_SIZE
from qam.schema import Quadruplet, Stance, Window

_CLAIMS_WITH_EVIDENCE = (1, 2, 3)
_MOST_SENTENCES_BETWEEN = 4
# A stance is first learned where there is little else to read, so many of these windows are small.
_CLAIMS_FOR_STANCE = (2, 2, 3, 4, 4, 6, 8, 12, 18, 28)

_Item = TypeVar("_Item")


class Made(NamedTuple):
    # Claims with their evidence, among sentences that are neither. A stance or a type may be None.
    with_links: Sequence[Window]
    # Claims alone. A label's evidence is the claim itself, and stands in for what nobody knows.
    for_stance: Sequence[Window]


NOTHING_MADE = Made((), ())


class _Topic:
    """What the rows say under one topic. Sentences are told apart by `text_key`."""

    def __init__(self) -> None:
        self.wording = ""
        self.texts: dict[str, str] = {}
        self.stances: dict[str, Stance] = {}
        # For each claim, its evidence with the type.
        self.evidence: dict[str, dict[str, str | None]] = defaultdict(dict)
        self.in_an_argument: set[str] = set()

    def add(self, topic: str, text: str, *, argues: bool, stance: Stance | None = None) -> str:
        key, self.wording = text_key(text), self.wording or topic
        self.texts.setdefault(key, text)
        if argues:
            self.in_an_argument.add(key)
        if stance:
            self.stances.setdefault(key, stance)
        return key

    def add_pair(self, pair: Pair) -> None:
        claim = self.add(pair.topic, pair.claim, argues=True, stance=pair.stance)
        sentence = self.add(pair.topic, pair.sentence, argues=pair.is_evidence)
        if pair.is_evidence:
            self.evidence[claim][sentence] = self.evidence[claim].get(sentence) or pair.type

    def with_links(self, generator: random.Random) -> Iterator[Window]:
        others = [key for key in self.texts if key not in self.in_an_argument]
        for claims in _dealt(list(self.evidence), _CLAIMS_WITH_EVIDENCE, generator):
            gaps = [generator.randint(0, _MOST_SENTENCES_BETWEEN) for _ in range(len(claims) + 1)]
            fillers = iter(generator.sample(others, min(len(others), sum(gaps))))
            keys = list(islice(fillers, gaps[0]))
            for claim, gap in zip(claims, gaps[1:], strict=True):
                keys += [claim, *self.evidence[claim], *islice(fillers, gap)]
                # The next claim would overfill the window, so it starts another.
                if len(keys) > WINDOW_SIZE - _MOST_SENTENCES_BETWEEN:
                    yield self._linked(keys)
                    keys = []
            if not self.evidence.keys().isdisjoint(keys):
                yield self._linked(keys)

    def _linked(self, keys: Sequence[str]) -> Window:
        """Every known link between these sentences is a label, whichever claim brought them here."""
        places = {key: place for place, key in enumerate(list(dict.fromkeys(keys))[:WINDOW_SIZE])}
        labels = (
            Quadruplet(places[claim], places[evidence], self.stances.get(claim), kind)
            for claim in places
            for evidence, kind in self.evidence.get(claim, {}).items()
            if evidence in places
        )
        return Window("", self.wording, tuple(self.texts[key] for key in places), tuple(labels))

    def for_stance(self, generator: random.Random) -> Iterator[Window]:
        for claims in _dealt(list(self.stances), _CLAIMS_FOR_STANCE, generator):
            labels = (Quadruplet(place, place, self.stances[claim], None) for place, claim in enumerate(claims))
            yield Window("", self.wording, tuple(self.texts[claim] for claim in claims), tuple(labels))


def _dealt(items: list[_Item], sizes: Sequence[int], generator: random.Random) -> Iterator[list[_Item]]:
    """Shuffled, in hands of any of these sizes."""
    rest = iter(generator.sample(items, len(items)))
    while hand := list(islice(rest, generator.choice(sizes))):
        yield hand


def made_windows(fragments: Fragments, seed: int, link_passes: int = 1, stance_passes: int = 1) -> Made:
    """In each pass, a claim is dealt into a new window: with its evidence, if it has any; for its stance, if known."""
    topics: dict[str, _Topic] = defaultdict(_Topic)
    for row in fragments.sentences:
        stance = row.stance if row.is_claim else None
        topics[text_key(row.topic)].add(row.topic, row.text, argues=row.is_claim, stance=stance)
    for pair in fragments.pairs:
        if pair.topic:
            topics[text_key(pair.topic)].add_pair(pair)
    generator = random.Random(f"made {seed}")
    return Made(
        [window for topic in [*topics.values()] * link_passes for window in topic.with_links(generator)],
        [window for topic in [*topics.values()] * stance_passes for window in topic.for_stance(generator)],
    )
