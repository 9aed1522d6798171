"""One line of the benchmark's report."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

from benchmarks.processes import Finished


@dataclass(frozen=True)
class Line:
    """Seconds are paired: entry n of both lists is the same work, measured back to back."""

    title: str
    baseline: str
    baseline_seconds: list[float]
    seconds: list[float]
    # Peak resident memory in GiB: the baseline's, then ours.
    memory: tuple[float, float] | None = None
    note: str = ""

    @classmethod
    def of(
        cls, title: str, baseline: str, theirs: Sequence[Finished], ours: Sequence[Finished], note: str = ""
    ) -> Self:
        memory = max(run.peak_gib for run in theirs), max(run.peak_gib for run in ours)
        return cls(title, baseline, [run.seconds for run in theirs], [run.seconds for run in ours], memory, note)

    def __str__(self) -> str:
        ratios = [theirs / ours for theirs, ours in zip(self.baseline_seconds, self.seconds, strict=True)]
        ratio = median(ratios)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} over {len(ratios)} pairs" if len(ratios) > 1 else "one pair"
        peaks = [f", {peak:.1f} GiB" for peak in self.memory] if self.memory else ["", ""]
        return "\n".join(
            [
                f"{self.title}: {ratio:.2f} times as fast ({spread})",
                f"    baseline {median(self.baseline_seconds):8.2f} s{peaks[0]}  ({self.baseline})",
                f"    qam      {median(self.seconds):8.2f} s{peaks[1]}",
                *([f"    {self.note}"] if self.note else []),
            ]
        )
