"""Score predictions, and show where they fail."""

from collections.abc import Sequence
from pathlib import Path

from qam.files.text import PathLike
from qam.metrics.scoring.files import read_matching
from qam.metrics.scoring.results import Comparison, Evaluation
from qam.metrics.scoring.scores import comparison, evaluation
from qam.reports.base.pages import check_page_name
from qam.reports.errors.page import write_error_page


def evaluate(
    gold: PathLike,
    predictions: PathLike,
    *,
    template: str = "default",
    scheme: PathLike | None = None,
    seed: int = 0,
    html: PathLike | None = None,
    metadata: str | Sequence[str] = (),
    force: bool = False,
) -> Evaluation:
    """What `qam evaluate --json` prints. `template` says how to read generated strings.

    `html` also writes a page of the errors, with the `metadata` columns that are named, and no others. `force` lets it
    replace a file that qam did not write.

    >>> import qam
    >>> qam.evaluate("sample/qam/test.json", "sample/qam/test.json")["window"]["quadruplet"]["f1"]
    1.0
    """
    check_page_name(html, force)
    matching = read_matching(gold, [predictions], template, scheme)
    report = evaluation(matching, seed)
    if html is not None:
        write_error_page(Path(html), matching, report, [str(gold), str(predictions)], metadata, seed)
    return report


def compare(
    gold: PathLike,
    predictions_a: PathLike,
    predictions_b: PathLike,
    *,
    template: str = "default",
    scheme: PathLike | None = None,
    seed: int = 0,
    html: PathLike | None = None,
    metadata: str | Sequence[str] = (),
    force: bool = False,
) -> Comparison:
    """F1 of A minus F1 of B, by paired bootstrap: first in the fullest view that the gold has, then in every view.

    `html` also writes a page of where the two differ, with `metadata` and `force` as in `evaluate`.

    >>> import qam
    >>> gold = "sample/qam/test.json"
    >>> report = qam.compare(gold, gold, gold)
    >>> report["view"], report["difference"], report["within_noise"]
    ('quadruplet', 0.0, True)
    """
    check_page_name(html, force)
    matching = read_matching(gold, [predictions_a, predictions_b], template, scheme)
    report = comparison(matching, seed)
    if html is not None:
        write_error_page(
            Path(html), matching, report, [str(gold), str(predictions_a), str(predictions_b)], metadata, seed
        )
    return report
