"""Score predictions, and show where they fail."""

from qam.files.text import PathLike
from qam.metrics.evaluate import comparison, evaluation
from qam.metrics.results import Comparison, Evaluation
from qam.metrics.trials import read_trial


def evaluate(
    gold: PathLike, predictions: PathLike, *, template: str = "default", scheme: PathLike | None = None, seed: int = 0
) -> Evaluation:
    """What `qam evaluate --json` prints. `template` says how to read generated strings.

    >>> import qam
    >>> qam.evaluate("sample/qam/test.json", "sample/qam/test.json")["window"]["quadruplet"]["f1"]
    1.0
    """
    return evaluation(read_trial(gold, [predictions], template, scheme), seed)


def compare(
    gold: PathLike,
    predictions_a: PathLike,
    predictions_b: PathLike,
    *,
    template: str = "default",
    scheme: PathLike | None = None,
    seed: int = 0,
) -> Comparison:
    """F1 of A minus F1 of B, by paired bootstrap: first in the fullest view that the gold has, then in every view.

    >>> import qam
    >>> gold = "sample/qam/test.json"
    >>> report = qam.compare(gold, gold, gold)
    >>> report["view"], report["difference"], report["within_noise"]
    ('quadruplet', 0.0, True)
    """
    return comparison(read_trial(gold, [predictions_a, predictions_b], template, scheme), seed)
