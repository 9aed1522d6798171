"""Deal pages to pairs of annotators."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from qam.annotation.pages import Page

Pair = tuple[str, ...]
Dealt = tuple[Page, Sequence[str]]


class Team(NamedTuple):
    annotators: Sequence[str]
    # How many of them get each page.
    readers: int


def rotating_pairs(team: Team, generator: random.Random) -> Iterator[Pair]:
    """Without end, the least loaded readers; among those, the ones who have worked together least."""
    pairs = list(combinations(sorted(team.annotators), team.readers))
    generator.shuffle(pairs)
    loads: Counter[str] = Counter()
    met: Counter[Pair] = Counter()
    while True:
        pair = min(pairs, key=lambda p: (sum(map(loads.__getitem__, p)), met[p]))
        loads.update(pair)
        met[pair] += 1
        yield pair


def least_loaded(annotators: Sequence[str], loads: Counter[str], pages: int) -> list[str]:
    """One for each page, so that the loads even out. Sorted, so that each reads most of their documents whole."""
    chosen = []
    for _ in range(pages):
        chosen.append(min(sorted(annotators), key=loads.__getitem__))
        loads[chosen[-1]] += 1
    return sorted(chosen)


def by_document(pages: Sequence[Page], generator: random.Random) -> list[Page]:
    """The documents in a random order, each with its pages in theirs."""
    groups: dict[tuple[str, str], list[Page]] = defaultdict(list)
    for page in pages:
        groups[page.key].append(page)
    return [page for group in generator.sample(list(groups.values()), len(groups)) for page in group]
