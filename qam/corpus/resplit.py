"""Split a corpus anew, keeping each article (or topic) on one side."""

import math
import random
from collections.abc import Sequence
from typing import Any, Literal

from qam.corpus.overlap import without_overlap
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import SPLITS, Corpus, read_corpus, write_corpus
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Window, fold

SplitUnit = Literal["document", "topic"]


def _groups(windows: Sequence[Window], by: SplitUnit) -> list[str]:
    """Each window's group. Topics that share an article are joined, or that article would be on two sides."""
    if by == "document":
        return [window.doc_id for window in windows]
    parent: dict[str, str] = {}

    def root(topic: str) -> str:
        while parent.setdefault(topic, topic) != topic:
            topic = parent[topic]
        return topic

    topics = [fold(window.topic).rstrip("? ") for window in windows]
    first_topic: dict[str, str] = {}
    for window, topic in zip(windows, topics, strict=True):
        parent[root(topic)] = root(first_topic.setdefault(window.doc_id, topic))
    return [root(topic) for topic in topics]


def _apportion(total: int, ratio: Sequence[float]) -> list[int]:
    """Whole shares as near the ratio as can be, and at least one for every part above zero."""
    exact = [total * part / sum(ratio) for part in ratio]
    shares = [max(math.floor(share), 1) if share else 0 for share in exact]
    while sum(shares) > total:
        shares[shares.index(max(shares))] -= 1
    while sum(shares) < total:
        shares[max(range(len(shares)), key=lambda n: exact[n] - shares[n])] += 1
    return shares


def split_windows(windows: Sequence[Window], ratio: Sequence[float], by: SplitUnit, seed: int) -> Corpus:
    if len(ratio) != len(SPLITS) or not all(0 <= part < math.inf for part in ratio) or not any(ratio):
        raise QamError("The ratio needs three numbers, none negative and not all zero, such as 8:1:1.")
    groups = _groups(windows, by)
    order = sorted(set(groups))
    wanted = sum(part > 0 for part in ratio)
    if len(order) < wanted:
        raise QamError(f"{len(order)} {by}(s) cannot fill {wanted} splits. Add data, or put a 0 in the ratio.")
    random.Random(seed).shuffle(order)
    places = [split for split, share in zip(SPLITS, _apportion(len(order), ratio), strict=True) for _ in range(share)]
    split_of = dict(zip(order, places, strict=True))
    corpus: Corpus = {split: [] for split in SPLITS if split in places}
    for window, group in zip(windows, groups, strict=True):
        corpus[split_of[group]].append(window)
    return corpus


def reduced_split(windows: list[Window], test: list[Window]) -> tuple[Corpus, list[str]]:
    """Train and dev for those who have only QAM dev: 64 and 13 of the articles that do not overlap test.

    Also returns the ids of the articles that were left out.
    """
    clean, left_out = without_overlap(windows, test)
    return split_windows(clean, (64, 13, 0), "document", seed=0), left_out


def split_corpus(
    corpus: PathLike,
    output: PathLike,
    *,
    ratio: Sequence[float] = (8, 1, 1),
    by: SplitUnit = "document",
    seed: int = 0,
    force: bool = False,
) -> dict[str, Any]:
    """Pool a corpus's splits and deal its articles or topics into train, dev and test. Returns the manifest."""
    windows = [window for split in read_corpus(corpus).values() for window in split]
    splits = split_windows(windows, ratio, by, seed)
    origin = {
        "made_by": "split",
        "ratio": list(ratio),
        "by": by,
        "seed": seed,
        "splits": {split: {"windows": len(members)} for split, members in splits.items()},
    }
    return write_corpus(output, splits, scheme_for(corpus), origin, force=force)
