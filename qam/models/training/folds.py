"""Cross-validation over articles."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.corpus.document_files import write_documents
from qam.corpus.splits import read_content
from qam.corpus.window_files import write_split
from qam.errors import QamError
from qam.models.base.predictor import Predictor
from qam.models.training.gold import Gold
from qam.schema import Scheme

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
    rest = rest.without(rest.overlapping(gold.only(held).content))
    if not rest:
        raise QamError("The documents repeat each other, so a fold has none left to learn from. Add others.")
    return rest


def pooled_score(gold: Gold, by_fold: Sequence[tuple[set[str], Sequence[Any]]]) -> Mapping[str, Any]:
    """One score for all folds, each given as its articles and what was predicted for `gold.only` those."""
    next_of: dict[str, Iterator[Any]] = {}
    for articles, predicted in by_fold:
        next_of |= dict.fromkeys(articles, iter(predicted))
    entries = gold.content.windows or gold.content.documents
    return gold.score([next(next_of[entry.key[0]]) for entry in entries])


def store_predictions(path: Path, gold: Gold, predictor: Predictor) -> None:
    if gold.content.windows:
        write_split(path, predictor.label(gold.content.windows))
    else:
        write_documents(path, predictor.annotate(gold.content.documents))


def stored_predictions(path: Path, scheme: Scheme) -> list[Any]:
    content = read_content(path, scheme=scheme)
    return [window.labels for window in content.windows] or [document.argument for document in content.documents]
