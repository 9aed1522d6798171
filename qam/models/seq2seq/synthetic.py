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

_MOST_SENTENCES_BETWEEN = 3
_WINDOW_SIZES = range(10, 25)
_LONGEST_PASSAGE = WINDOW_SIZE - _MOST_SENTENCES_BETWEEN
# A stance is first learned where there is little else to read, so many of these windows are small.
_CLAIMS_FOR_STANCE = (1, 1, 2, 2, 3, 3, 4, 6, 8, 12)

_Item = TypeVar("_Item")


class Made(NamedTuple):
    # Claims with their evidence, among sentences that are neither. A stance or a type may be None.
    with_links: Sequence[Window]
    # Claims alone. A label's evidence is the claim itself, and stands in for what nobody knows.
    for_stance: Sequence[Window]


NOTHING_MADE = Made((), ())


class _Article:
    """The pairs of one article, or all those of a topic that name none."""

    def __init__(self) -> None:
        self.evidence: dict[str, set[str]] = defaultdict(set)
        # Files list an article's evidence in the order of its text, if in any.
        self.places: dict[str, int] = {}

    def add(self, claim: str, evidence: str, place: int) -> None:
        self.evidence[claim].add(evidence)
        if claim != evidence:
            self.places[evidence] = place

    def passages(self) -> Iterator[list[str]]:
        """Claims that share a sentence stood together, and stay so unless they are too many for a window."""
        group_of: dict[str, set[str]] = {}
        for claim, evidence in self.evidence.items():
            joined = {claim, *evidence}.union(*(group_of.get(key, ()) for key in (claim, *evidence)))
            if len(joined) > _LONGEST_PASSAGE:
                yield self._in_order([claim])
            else:
                group_of |= dict.fromkeys(joined, joined)
        claims_of: dict[int, list[str]] = defaultdict(list)
        for claim, evidence in self.evidence.items():
            if claim in group_of and evidence <= group_of[claim]:
                claims_of[id(group_of[claim])].append(claim)
        yield from map(self._in_order, claims_of.values())

    def _in_order(self, claims: Sequence[str]) -> list[str]:
        """A claim whose own place is unknown goes before its evidence, as most do."""
        evidence = {key for claim in claims for key in self.evidence[claim] if key != claim}
        passage = sorted(evidence, key=self.places.__getitem__)
        for claim in claims:
            if claim not in evidence:
                passage.insert(next((n for n, key in enumerate(passage) if key in self.evidence[claim]), 0), claim)
        return passage


class _Topic:
    """What the rows say under one topic. Sentences are told apart by `text_key`."""

    def __init__(self) -> None:
        self.wording = ""
        self.texts: dict[str, str] = {}
        self.stances: dict[str, Stance] = {}
        # For each claim, its evidence with the type.
        self.evidence: dict[str, dict[str, str | None]] = defaultdict(dict)
        self.in_an_argument: set[str] = set()
        self.articles: dict[str, _Article] = defaultdict(_Article)

    def add(self, topic: str, text: str, *, argues: bool, stance: Stance | None = None) -> str:
        key, self.wording = text_key(text), self.wording or topic
        self.texts.setdefault(key, text)
        if argues:
            self.in_an_argument.add(key)
        if stance:
            self.stances.setdefault(key, stance)
        return key

    def add_pair(self, pair: Pair, place: int) -> None:
        claim = self.add(pair.topic, pair.claim, argues=True, stance=pair.stance)
        sentence = self.add(pair.topic, pair.sentence, argues=pair.is_evidence)
        if pair.is_evidence:
            self.evidence[claim][sentence] = self.evidence[claim].get(sentence) or pair.type
            self.articles[pair.article].add(claim, sentence, place)

    def with_links(self, generator: random.Random) -> Iterator[Window]:
        """A window keeps to one article: its claims mostly take one side, and a model should learn to use that."""
        others = [key for key in self.texts if key not in self.in_an_argument]

        def gap() -> list[str]:
            return generator.sample(others, min(len(others), generator.randint(0, _MOST_SENTENCES_BETWEEN)))

        for article in self.articles.values():
            passages = list(article.passages())
            generator.shuffle(passages)
            while passages:
                keys, size = [*gap(), *passages.pop(), *gap()], generator.choice(_WINDOW_SIZES)
                while passages and len(keys) + len(passages[-1]) <= size:
                    keys += [*passages.pop(), *gap()]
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
    for place, pair in enumerate(fragments.pairs):
        if pair.topic:
            topics[text_key(pair.topic)].add_pair(pair, place)
    generator = random.Random(f"made {seed}")
    return Made(
        [window for topic in [*topics.values()] * link_passes for window in topic.with_links(generator)],
        [window for topic in [*topics.values()] * stance_passes for window in topic.for_stance(generator)],
    )
