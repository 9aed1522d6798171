"""Cross-validation over articles."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qam.corpus.splits import Split, pooled
from qam.errors import QamError
from qam.metrics.scoring.scores import score
from qam.models.training.gold import Gold

FOLDS = 5
FOLDS_FOLDER = "folds"


def deal_folds(articles: Iterable[str], count: int, seed: int) -> list[set[str]]:
    """The articles that each fold holds out. There are no more folds than articles."""
    shuffled = sorted(set(articles))
    random.Random(f"folds {seed}").shuffle(shuffled)
    return [set(shuffled[fold::count]) for fold in range(min(count, len(shuffled)))]


def training_part(gold: Gold, held: set[str]) -> Gold:
    """What a fold learns from: neither the articles that it holds out, nor their copies."""
    rest = gold.without(held)
    rest = rest.without(rest.overlapping(gold.only(held).split))
    if not rest:
        raise QamError("The documents repeat each other, so a fold has none left to learn from. Add others.")
    return rest


def pooled_score(by_fold: Sequence[tuple[Split, Split]]) -> Mapping[str, Any]:
    """One score for all folds, each given as its gold and its predictions."""
    gold, predicted = map(pooled, zip(*by_fold, strict=True))
    return score(gold, predicted)
