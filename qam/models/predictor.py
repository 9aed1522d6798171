"""The one interface behind which every trained system finds quadruplets."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from qam.corpus.fragments import Pair
from qam.errors import QamError
from qam.models.hardware import best_device, compute_dtype
from qam.models.training.recipes import Recipe
from qam.schema import Quadruplet, Scheme, Window, shifted

# As in QAM: a claim, and fifteen sentences on either side.
WINDOW_SIZE = 31
_STRIDE = 15

# Each quadruplet with a score from 0 to 1.
Found = dict[Quadruplet, float]


@dataclass(frozen=True)
class Trained:
    """A run as prediction sees it."""

    folder: Path
    system: str
    recipe: Recipe
    scheme: Scheme

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(self.recipe.precision, best_device())


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise QamError(f"The threshold is {threshold}. Give a number from 0 to 1.")


class Predictor(ABC):
    # The least score that is kept, unless the user names another.
    threshold: float = 0

    @abstractmethod
    def find(self, windows: Sequence[Window]) -> list[Found]:
        """For each window, without a look at its labels."""

    @abstractmethod
    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """How the encoder sees each pair's evidence: [pairs, width], on the CPU."""

    def find_in_documents(self, documents: Sequence[Window]) -> list[Found]:
        """For texts of any length. A score is the mean over the overlapping windows that hold both sentences."""
        places = [
            (number, start)
            for number, document in enumerate(documents)
            for start in range(0, max(1, len(document.sentences) - WINDOW_SIZE + _STRIDE), _STRIDE)
        ]
        windows = [replace(documents[n], sentences=documents[n].sentences[at : at + WINDOW_SIZE]) for n, at in places]
        totals: list[Found] = [defaultdict(float) for _ in documents]
        for (number, start), found in zip(places, self.find(windows), strict=True):
            for q, score in found.items():
                totals[number][shifted(q, start)] += score
        window_counts = Counter(number for number, _ in places)
        return [_merged(total, window_counts[number]) for number, total in enumerate(totals)]

    def kept(self, found: Found, threshold: float | None = None) -> Found:
        least = self.threshold if threshold is None else threshold
        return {q: score for q, score in sorted(found.items()) if score >= least}


def _merged(totals: Found, window_count: int) -> Found:
    """Where windows disagree, a claim takes its best-scored stance and a pair its best-scored type."""
    best = sorted(totals, key=totals.__getitem__)
    stances = {q.claim: q.stance for q in best}
    merged = {}
    for q in {q[:2]: q for q in best if q.stance == stances[q.claim]}.values():
        first = max(0, (max(q.claim, q.evidence) - WINDOW_SIZE) // _STRIDE + 1)
        last = min(window_count - 1, min(q.claim, q.evidence) // _STRIDE)
        merged[q] = totals[q] / (last - first + 1)
    return merged
