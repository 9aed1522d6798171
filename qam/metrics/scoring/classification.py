"""F1 of a classifier, for each class and averaged."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from qam.corpus.splits import Split
from qam.metrics.intervals import Figures, Floats, intervals, jackknife
from qam.metrics.scoring.f1 import f1_of
from qam.metrics.scoring.scores import signature, view_scores

AVERAGES = ("micro", "macro", "weighted")


@np.errstate(divide="ignore", invalid="ignore")
def average_figures(totals: Floats) -> Figures:
    """The `AVERAGES`, from `totals` of [row, class, (predicted, gold, correct)]."""
    f1, labels, items = f1_of(totals), totals[..., :2].sum(2), totals[..., 1].sum(1)
    used = labels > 0
    accuracy, macro = f1_of(totals.sum(1)), f1.sum(1) / used.sum(1)
    weighted = (f1 * totals[..., 1]).sum(1) / items
    # The rarest classes decide how precise the macro average is. An item has two labels.
    macro_items = used.sum(1) ** 2 / np.where(used, 2 / labels, 0).sum(1)
    values, cases = np.column_stack([accuracy, macro, weighted]), np.column_stack([items, macro_items, items])
    return Figures(values, np.zeros_like(values), cases, cases)


def classification_scores(
    gold: Sequence[str], predicted: Sequence[str], classes: Sequence[str], articles: Sequence[Hashable], seed: int = 0
) -> dict[str, Any]:
    """Intervals are over `articles`. The macro average skips classes on neither side."""
    rows = {article: row for row, article in enumerate(dict.fromkeys(articles))}
    counts = np.zeros((len(rows), len(classes), 3))
    for wanted, found, article in zip(gold, predicted, articles, strict=True):
        counts[rows[article], classes.index(found), 0] += 1
        counts[rows[article], classes.index(wanted), 1:] += (1, wanted == found)
    spread = jackknife(
        counts.reshape(len(rows), -1), lambda sums: average_figures(sums.reshape(len(sums), -1, 3)), seed
    )
    averages = zip(AVERAGES, spread.figures.value, intervals(spread, "article"), strict=True)
    return {
        "signature": signature(seed),
        "types": {name: view_scores(counts[:, n], seed, "article") for n, name in enumerate(classes)},
        **{name: {"f1": float(f1), **interval.as_keys("f1_interval")} for name, f1, interval in averages},
    }


def type_scores(gold: Split, predicted: Split, classes: Sequence[str]) -> dict[str, Any]:
    """Scores for the same labels with other types. Each evidence sentence of a document counts once."""
    wanted, found = (
        {(*text.key, text.plain[q.evidence]): str(q.type) for text in split.texts for q in text.labels}
        for split in (gold, predicted)
    )
    articles = [doc_id for doc_id, _, _ in wanted]
    return classification_scores(list(wanted.values()), [found[key] for key in wanted], classes, articles)
