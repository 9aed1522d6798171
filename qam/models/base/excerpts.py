"""Prediction with the paper's systems, which read an excerpt of a document at a time."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from qam.corpus.splits import Split, WindowSplit
from qam.corpus.windows import STRIDE, WINDOW_SIZE, cut
from qam.models.base.trained import TrainedPredictor
from qam.schema import Argument, Document, Quadruplet, shifted

# Each quadruplet with a score from 0 to 1. Unlike an argument, it may give a claim both stances.
Found = dict[Quadruplet, float]


class ExcerptPredictor(TrainedPredictor):
    @abstractmethod
    def find(self, excerpts: Sequence[Document]) -> list[Found]: ...

    def arguments(self, documents: Sequence[Document]) -> list[Argument]:
        """A score is the mean over the overlapping excerpts that hold both sentences."""
        excerpts, places = cut(documents)
        totals: list[Found] = [defaultdict(float) for _ in documents]
        for (number, start), found in zip(places, self.find(excerpts), strict=True):
            for q, score in found.items():
                totals[number][self.run.parts.of(shifted(q, start))] += score
        counts = Counter(number for number, _ in places)
        return [_merged(total, counts[number]) for number, total in enumerate(totals)]

    def _in_windows(self, split: WindowSplit, threshold: float) -> Split:
        """As in the paper, each is read alone."""
        kept = ([q for q, score in sorted(found.items()) if score >= threshold] for found in self.find(split.texts))
        return split.with_labels(dict.fromkeys(map(self.run.parts.of, labels)) for labels in kept)


def _merged(totals: Found, excerpt_count: int) -> Argument:
    """Where excerpts disagree, a claim takes its best-scored stance and a pair its best-scored type.

    A claim has the score of its best link.
    """
    best_last = sorted(totals, key=totals.__getitem__)
    stances = {q.claim: q.stance for q in best_last}
    best_of_pair = {(q.claim, q.evidence): q for q in best_last if q.stance == stances[q.claim]}
    link_scores, claim_scores = {}, dict.fromkeys(stances, 0.0)
    for pair, q in best_of_pair.items():
        first = max(0, (max(pair) - WINDOW_SIZE) // STRIDE + 1)
        last = min(excerpt_count - 1, min(pair) // STRIDE)
        link_scores[pair] = totals[q] / (last - first + 1)
        claim_scores[q.claim] = max(link_scores[pair], claim_scores[q.claim])
    return replace(Argument.of(best_of_pair.values()), claim_scores=claim_scores, link_scores=link_scores)
