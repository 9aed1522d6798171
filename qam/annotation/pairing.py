"""Deal pages to pairs of annotators."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from qam.annotation.pages import Page


def rotating_pairs(annotators: Sequence[str], generator: random.Random) -> Iterator[tuple[str, str]]:
    """Without end, the least loaded two; among those, the two who have worked together least."""
    pairs = list(combinations(annotators, 2))
    generator.shuffle(pairs)
    loads: Counter[str] = Counter()
    met: Counter[tuple[str, str]] = Counter()
    while True:
        pair = min(pairs, key=lambda p: (loads[p[0]] + loads[p[1]], met[p]))
        loads.update(pair)
        met[pair] += 1
        yield pair


def next_pairs(annotators: Sequence[str], seed: str, dealt: int, count: int) -> list[tuple[str, str]]:
    """The rotation goes on after the `dealt` pages before, so loads stay even however few are dealt at a time."""
    return list(islice(rotating_pairs(sorted(annotators), random.Random(seed)), dealt, dealt + count))


def by_document(pages: Sequence[Page], generator: random.Random) -> list[Page]:
    """The documents in a random order, each with its pages in theirs."""
    groups: dict[tuple[str, str], list[Page]] = defaultdict(list)
    for page in pages:
        groups[page.key].append(page)
    return [page for group in generator.sample(list(groups.values()), len(groups)) for page in group]
