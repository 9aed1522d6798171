"""Deal named things into train, dev and test, keeping those that belong together on one side."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from qam.corpus.folders import SPLITS

TEST = SPLITS[-1]


def apportion(total: int, ratio: Sequence[float]) -> dict[str, int]:
    """Whole shares as near the ratio as can be, and at least one for every part above zero."""
    exact = [total * part / sum(ratio) for part in ratio]
    shares = [max(math.floor(share), 1) if share else 0 for share in exact]
    while sum(shares) > total:
        shares[shares.index(max(shares))] -= 1
    while sum(shares) < total:
        shares[max(range(len(shares)), key=lambda n: exact[n] - shares[n])] += 1
    return {split: share for split, share in zip(SPLITS, shares, strict=True) if share}


class Groups:
    """Names with sizes, which can be joined. A group goes by one of its names."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = dict(sizes)
        self._parent = {name: name for name in sizes}

    def of(self, name: str) -> str:
        while self._parent[name] != name:
            name = self._parent[name]
        return name

    def join(self, names: Iterable[str], limit: float = math.inf) -> None:
        """Does nothing if the group would be larger than `limit`."""
        # The largest takes in the rest, which keeps the way from a name to its group short.
        first, *others = sorted({self.of(name) for name in names}, key=lambda group: (-self.sizes[group], group))
        if self.sizes[first] + sum(self.sizes[group] for group in others) <= limit:
            for group in others:
                self._parent[group] = first
                self.sizes[first] += self.sizes.pop(group)


def deal(
    sizes: Mapping[str, int], shares: Mapping[str, int], seed: int, barred: Collection[str] = ()
) -> dict[str, str]:
    """The split of each group. In a random order, a group goes to the first split that has room for it.

    The `barred` ones go first, and never to test.
    """
    order = sorted(sizes)
    random.Random(seed).shuffle(order)
    # What is too large for the smallest split goes first, while there is room for it.
    smallest = max(1, min(shares.values()))
    order.sort(key=lambda group: (group not in barred, -sizes[group] if sizes[group] > smallest else 0))
    room, empty, split_of = dict(shares), [split for split, share in shares.items() if share > 0], {}
    for dealt, group in enumerate(order):
        allowed = empty if len(order) - dealt <= len(empty) else list(room)
        if group in barred:
            allowed = [split for split in allowed if split != TEST] or [split for split in room if split != TEST]
        fitting = [split for split in allowed if room[split] >= sizes[group]]
        split_of[group] = split = fitting[0] if fitting else max(allowed, key=room.__getitem__)
        room[split] -= sizes[group]
        empty = [other for other in empty if other != split]
    return split_of


def _totals(split_of: Mapping[str, str], sizes: Mapping[str, int]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for name, split in split_of.items():
        totals[split] += sizes[name]
    return totals


def _deal_annotated_first(
    groups: Groups, annotated: Mapping[str, int], ratio: Sequence[float], seed: int, barred: Collection[str]
) -> dict[str, str]:
    """So that dev and test get their share of what can be scored, however little is annotated yet."""
    shares = apportion(sum(groups.sizes.values()), ratio)
    scorable: dict[str, int] = defaultdict(int)
    for name, size in annotated.items():
        scorable[groups.of(name)] += size
    if len(scorable) < len(shares):
        return deal(groups.sizes, shares, seed, barred)
    split_of = deal(scorable, apportion(sum(scorable.values()), ratio), seed, barred)
    taken = _totals(split_of, groups.sizes)
    rest = {group: size for group, size in groups.sizes.items() if group not in scorable}
    return split_of | deal(rest, {split: share - taken[split] for split, share in shares.items()}, seed, barred)


def deal_together(
    sizes: Mapping[str, int],
    annotated: Mapping[str, int],
    ties: Iterable[Collection[str]],
    ratio: Sequence[float],
    seed: int,
    barred: Collection[str] = (),
) -> dict[str, str]:
    """The split of each name. The names of a tie stay together, unless a split would then lack half of its share.

    In that case groups get a limit, and the ties with the most names are the first to be given up. No group with a
    `barred` name goes to test.
    """
    shares = apportion(sum(sizes.values()), ratio)
    if TEST in shares:
        shares[TEST] = min(shares[TEST], sum(size for name, size in sizes.items() if name not in barred))
    narrowest_first = sorted(ties, key=len)
    for limit in (math.inf, max(shares.values()), min(shares.values()), 0):
        groups = Groups(sizes)
        for tie in narrowest_first:
            groups.join(tie, limit)
        split_of = _deal_annotated_first(groups, annotated, ratio, seed, set(map(groups.of, barred)))
        totals = _totals(split_of, groups.sizes)
        if all(totals[split] >= share / 2 for split, share in shares.items()):
            break
    return {name: split_of[groups.of(name)] for name in sizes}
