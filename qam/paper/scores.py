"""The seeds of one experiment as a single result."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, stdev
from typing import Any

from qam.metrics.intervals import Floats
from qam.metrics.scoring.f1 import f1_interval, paired_difference
from qam.paper.records import Profile, Record

NOT_RUN = "not run"
MEASURES = ("precision", "recall", "f1")


def percent_range(interval: Sequence[float] | None) -> str:
    return "{:.1f} to {:.1f}".format(*(100 * bound for bound in interval)) if interval else ""


@dataclass(frozen=True)
class Result:
    records: list[Record]
    split: str
    view: str

    @classmethod
    def of(cls, profile: Profile, experiment: str, split: str, view: str) -> "Result | None":
        scored = [r for r in profile.experiments.get(experiment, []) if "window" in (r.values.get(split) or {})]
        return cls(scored, split, view) if scored else None

    def values(self, measure: str) -> list[Any]:
        return [record.values[self.split]["window"][self.view][measure] for record in self.records]

    def cell(self, measure: str) -> str:
        values = [100 * value for value in self.values(measure)]
        return f"{mean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")

    def _counts(self, articles: list[str] | None) -> list[Floats]:
        """Empty unless every seed has counts for just these articles."""
        counts = [r.counts(self.split, self.view) for r in self.records if r.articles(self.split) == articles]
        whole = [rows for rows in counts if rows is not None]
        return whole if len(whole) == len(self.records) else []

    @property
    def interval_keys(self) -> dict[str, Any]:
        """From the counts, so that an older record's interval is made in the same way. Else it is the record's own."""
        if counts := self._counts(self.records[0].articles(self.split)):
            return f1_interval(counts, unit="article").as_keys()
        if len(self.records) > 1:
            return {"interval": None, "interval_reason": "the records have no counts for the same articles"}
        scores = self.records[0].values[self.split]["window"][self.view]
        return {"interval": scores["f1_interval"], "interval_reason": scores.get("interval_reason")}

    @property
    def interval(self) -> list[float] | None:
        bounds: list[float] | None = self.interval_keys["interval"]
        return bounds

    def minus(self, other: "Result") -> dict[str, Any] | None:
        articles = self.records[0].articles(self.split)
        ours, theirs = self._counts(articles), other._counts(articles)
        return dict(paired_difference(ours, theirs, unit="article")) if ours and theirs else None
