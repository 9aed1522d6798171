"""F1 of a classifier, for each class and averaged."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from qam.metrics.bootstrap import percentile_interval, resampled_totals
from qam.metrics.extraction import f1_of, view_scores
from qam.schema import Window


def classification_scores(
    gold: Sequence[str], predicted: Sequence[str], classes: Sequence[str], articles: Sequence[Hashable], seed: int = 0
) -> dict[str, Any]:
    """Intervals are a 95% bootstrap over `articles`. The macro average skips classes on neither side."""
    rows = {article: row for row, article in enumerate(dict.fromkeys(articles))}
    counts = np.zeros((len(rows), len(classes), 3))
    for wanted, found, article in zip(gold, predicted, articles, strict=True):
        counts[rows[article], classes.index(found), 0] += 1
        counts[rows[article], classes.index(wanted), 1:] += (1, wanted == found)
    resampled = np.concatenate(list(resampled_totals(counts.reshape(len(rows), -1), seed)))
    totals = np.concatenate([counts.sum(axis=0)[None], resampled.reshape(-1, len(classes), 3)])
    f1 = f1_of(totals)
    averages = {
        "micro": f1_of(totals.sum(axis=1)),
        "macro": np.average(f1, axis=1, weights=totals.sum(axis=2) > 0),
        "weighted": np.average(f1, axis=1, weights=totals[..., 1]),
    }
    return {
        "types": {name: view_scores(counts[:, n], seed) for n, name in enumerate(classes)},
        **{name: {"f1": float(f[0]), "f1_interval": percentile_interval(f[1:])} for name, f in averages.items()},
    }


def type_scores(gold: Sequence[Window], predicted: Sequence[Window], classes: Sequence[str]) -> dict[str, Any]:
    """Scores for the same labels with other types. Each evidence sentence of a document counts once."""
    wanted, found = (
        {(w.doc_id, w.topic, w.sentences[q.evidence]): str(q.type) for w in windows for q in w.labels}
        for windows in (gold, predicted)
    )
    articles = [doc_id for doc_id, _, _ in wanted]
    return classification_scores(list(wanted.values()), [found[key] for key in wanted], classes, articles)
