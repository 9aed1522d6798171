"""Score predictions, and show where they fail."""

from pathlib import Path

from qam.files.text import PathLike
from qam.metrics.evaluate import comparison, evaluation
from qam.metrics.results import Comparison, Evaluation
from qam.metrics.trials import read_trial
from qam.reports.error_page import write_error_page
from qam.reports.pages import check_page_name


def evaluate(
    gold: PathLike,
    predictions: PathLike,
    *,
    template: str = "default",
    scheme: PathLike | None = None,
    seed: int = 0,
    html: PathLike | None = None,
    force: bool = False,
) -> Evaluation:
    """What `qam evaluate --json` prints. `template` says how to read generated strings.

    `html` also writes a page of the errors. `force` lets it replace a file that qam did not write.

    >>> import qam
    >>> qam.evaluate("sample/qam/test.json", "sample/qam/test.json")["window"]["quadruplet"]["f1"]
    1.0
    """
    check_page_name(html, force)
    trial = read_trial(gold, [predictions], template, scheme)
    report = evaluation(trial, seed)
    if html is not None:
        write_error_page(Path(html), trial, report, [str(gold), str(predictions)], seed)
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
    force: bool = False,
) -> Comparison:
    """F1 of A minus F1 of B, by paired bootstrap: first in the fullest view that the gold has, then in every view.

    `html` also writes a page of where the two differ. `force` lets it replace a file that qam did not write.

    >>> import qam
    >>> gold = "sample/qam/test.json"
    >>> report = qam.compare(gold, gold, gold)
    >>> report["view"], report["difference"], report["within_noise"]
    ('quadruplet', 0.0, True)
    """
    check_page_name(html, force)
    trial = read_trial(gold, [predictions_a, predictions_b], template, scheme)
    report = comparison(trial, seed)
    if html is not None:
        write_error_page(Path(html), trial, report, [str(gold), str(predictions_a), str(predictions_b)], seed)
    return report
