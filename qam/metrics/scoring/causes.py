"""Why a label is missed or spurious: the first of its parts that the other side lacks."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from qam.metrics.scoring.cases import Labels
from qam.schema import Quadruplet


def unmatched(ours: Labels, theirs: Labels) -> dict[Quadruplet, str]:
    """Each of our labels that they lack, with its cause. With the gold first, the missed; else the spurious."""
    links = {label[:2] for label in theirs.counted}
    links_with_stance = {label[:3] for label in theirs.counted}

    def cause(label: Quadruplet) -> str:
        if label.claim not in theirs.claims:
            return "claim"
        if label[:2] not in links:
            return "link"
        return "type" if label[:3] in links_with_stance else "stance"

    return {label: cause(label) for label in ours.counted - theirs.counted}


class Tally(NamedTuple):
    correct: int
    missed: Counter[str]
    spurious: Counter[str]

    def f1(self, *mended: str) -> float:
        """As it would be if the labels missed for these causes were found, and the spurious ones were gone."""
        correct = self.correct + sum(self.missed[cause] for cause in mended)
        errors = sum(count for cause, count in (self.missed + self.spurious).items() if cause not in mended)
        return 2 * correct / (2 * correct + errors) if correct else 0.0


def tally(gold: Iterable[Labels], predicted: Iterable[Labels]) -> Tally:
    correct, missed, spurious = 0, Counter[str](), Counter[str]()
    for wanted, found in zip(gold, predicted, strict=True):
        correct += len(wanted.counted & found.counted)
        missed.update(unmatched(wanted, found).values())
        spurious.update(unmatched(found, wanted).values())
    return Tally(correct, missed, spurious)
