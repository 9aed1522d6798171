"""What `qam evaluate --json` and `qam compare --json` print. Scores are fractions from 0 to 1."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict


class Scores(TypedDict):
    """Where the interval is None, `interval_reason` says why."""

    predicted: int
    gold: int
    correct: int
    precision: float
    recall: float
    f1: float
    f1_interval: list[float] | None
    interval_reason: NotRequired[str]


class Evaluation(TypedDict):
    """Windows have `window` and `article`, and documents have `document`. Each has every view.

    A view is None if no document of the gold has all its parts.
    """

    signature: str
    malformed: int
    window: NotRequired[dict[str, Scores | None]]
    article: NotRequired[dict[str, Scores | None]]
    document: NotRequired[dict[str, Scores | None]]


class Difference(TypedDict):
    """Where the interval is None, so is `p_value`, and no difference is told from noise."""

    f1_a: float
    f1_b: float
    difference: float
    interval: list[float] | None
    interval_reason: NotRequired[str]
    p_value: float | None
    within_noise: bool


class Comparison(Difference):
    """The figures at the top are those of `view`, by `unit`."""

    signature: str
    unit: str
    view: str
    window: NotRequired[dict[str, Difference | None]]
    article: NotRequired[dict[str, Difference | None]]
    document: NotRequired[dict[str, Difference | None]]


def main_views(scores: Mapping[str, Any]) -> dict[str, Any]:
    """Of an evaluation, the views that are scored, by the unit that the paper or the documents have."""
    return {view: its for view, its in (scores.get("window") or scores["document"]).items() if its}
