"""Precision, recall and F1 of extracted quadruplets, in both units and all six views."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, cast

import numpy as np

from qam.metrics.comparison import f1_interval, f1_of
from qam.metrics.intervals import Floats
from qam.metrics.results import Scores
from qam.schema import Quadruplet, Window
from qam.version import __version__

# Which of (claim, evidence, stance, type) must match.
VIEWS = {
    "quadruplet": (0, 1, 2, 3),
    "claim": (0,),
    "claim_evidence": (0, 1),
    "claim_stance": (0, 2),
    "claim_evidence_type": (0, 1, 3),
    "claim_evidence_stance": (0, 1, 2),
}
UNITS = ("window", "article")

# For each unit and view, rows of (predicted, gold, correct). None where the gold lacks a part of the view.
Counts = Mapping[str, Mapping[str, Floats | None]]
_Labels = dict[str, set[tuple[Hashable, ...]]]


def _by_article(windows: Sequence[Window], labels: Iterable[Iterable[Quadruplet]], unit: str) -> _Labels:
    """The window unit knows a sentence by its place, so overlaps count twice; the article unit by topic and text.

    An article under two topics is two documents, which an interval takes for one since they have one text.
    """
    articles: _Labels = defaultdict(set)
    for number, (window, quadruplets) in enumerate(zip(windows, labels, strict=True)):
        names: list[Hashable] = [
            (window.topic, text) if unit == "article" else (number, n) for n, text in enumerate(window.sentences)
        ]
        articles[window.doc_id].update((names[q.claim], names[q.evidence], q.stance, q.type) for q in quadruplets)
    return articles


def _counts(gold: _Labels, predicted: _Labels, view: str) -> Floats:
    """Predicted, gold and correct, for each article."""
    project = itemgetter(*VIEWS[view])
    rows = []
    for doc_id in sorted(gold):
        wanted, found = set(map(project, gold[doc_id])), set(map(project, predicted[doc_id]))
        rows.append((len(found), len(wanted), len(found & wanted)))
    return np.array(rows, dtype=np.float64)


def sampled(unit: str) -> str:
    """What an interval is over, for scores by this unit."""
    return "document" if unit == "document" else "article"


def view_scores(counts: Floats, seed: int, unit: str) -> Scores:
    totals = counts.sum(axis=0)
    predicted, gold, correct = map(int, totals)
    scores = {
        "predicted": predicted,
        "gold": gold,
        "correct": correct,
        "precision": correct / predicted if predicted else 0.0,
        "recall": correct / gold if gold else 0.0,
        "f1": float(f1_of(totals)),
    }
    return cast(Scores, scores | f1_interval([counts], seed, sampled(unit)).as_keys("f1_interval"))


def article_counts(gold: Sequence[Window], predicted: Sequence[Sequence[Quadruplet]]) -> dict[str, dict[str, Floats]]:
    """For each unit and view, a row of (predicted, gold, correct) per article, in order of id."""
    counts = {}
    for unit in UNITS:
        wanted = _by_article(gold, (window.labels for window in gold), unit)
        found = _by_article(gold, predicted, unit)
        counts[unit] = {view: _counts(wanted, found, view) for view in VIEWS}
    return counts


def signature(seed: int, unit: str = "article") -> str:
    return f"qam:{__version__}|match:exact|repeats:once|jackknife:{sampled(unit)}|seed:{seed}"


def report(counts: Counts, malformed: int, seed: int) -> dict[str, Any]:
    """Has the keys of `Evaluation`."""
    units = {
        unit: {view: None if rows is None else view_scores(rows, seed, unit) for view, rows in views.items()}
        for unit, views in counts.items()
    }
    return {"signature": signature(seed, next(iter(units))), "malformed": malformed, **units}


def score(
    gold: Sequence[Window], predicted: Sequence[Sequence[Quadruplet]], *, malformed: int = 0, seed: int = 0
) -> dict[str, Any]:
    """Score one list of quadruplets per gold window. Intervals are over articles."""
    return report(article_counts(gold, predicted), malformed, seed)
