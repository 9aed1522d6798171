"""Fit scores to the share that is right, and choose the threshold, on predictions for held-out articles."""

from collections.abc import Sequence

import torch
from torch import Tensor

from qam.corpus.splits import Split
from qam.models.extractor.decoding import Calibration
from qam.models.extractor.regression import fit_binary
from qam.schema import Argument, Document

_FEWEST_OF_A_KIND = 20
_THRESHOLDS = torch.arange(0.05, 0.505, 0.01)
_CLAIM_THRESHOLDS = torch.arange(0.1, 0.805, 0.02)
# F1 is averaged over this many neighbouring thresholds, since its very peak is mostly luck.
_SMOOTHING = 5


def _judged(texts: Sequence[Document], found: Sequence[Argument]) -> tuple[Tensor, Tensor]:
    """Every candidate's score, and whether it is right."""
    scores = [score for candidates in found for score in candidates.link_scores.values()]
    right = []
    for text, candidates in zip(texts, found, strict=True):
        gold = set(text.labels)
        for q in candidates.quadruplets:
            # Any stance or type is right where nobody gave one.
            readings = {q._replace(stance=stance, type=kind) for stance in (q.stance, None) for kind in (q.type, None)}
            right.append(not gold.isdisjoint(readings))
    return torch.tensor(scores), torch.tensor(right, dtype=torch.bool)


def calibrate(gold: Split, in_passages: Sequence[Argument]) -> Calibration:
    """The line is fitted on passages, where each pair counts once. The threshold is for F1 as the split is scored.

    With too few right or wrong candidates to learn from, scores stay as they are.
    """
    scores, right = _judged(gold.passages, in_passages)
    if min(right.sum(), (~right).sum()) < _FEWEST_OF_A_KIND:
        return Calibration()
    inputs = torch.stack([scores.logit(1e-6), torch.ones_like(scores)], 1)
    line = Calibration(
        *(round(weight, 4) for weight in fit_binary(inputs, right, 1, torch.tensor([1.0, 0.0])).tolist())
    )
    if line.slope <= 0:
        return Calibration()
    scores, right = _judged(gold.texts, gold.by_text(in_passages))
    wanted = sum(len(text.labels) for text in gold.texts)
    return line._replace(threshold=_best_threshold(line(scores), right, wanted, _THRESHOLDS))


def _best_threshold(scores: Tensor, right: Tensor, wanted: int, thresholds: Tensor) -> float:
    kept = scores >= thresholds[:, None]
    f1 = 2 * (kept & right).sum(1) / (kept.sum(1) + wanted)
    best = int(f1.unfold(0, _SMOOTHING, 1).mean(1).argmax()) + _SMOOTHING // 2
    return round(float(thresholds[best]), 2)


def claim_threshold(passages: Sequence[Document], found: Sequence[Argument], line: Calibration) -> float:
    """The least score that gives the best F1 of claims, each judged by its own score.

    Where nearly every claim has a link, counting those as found would leave the choice to a few chance cases.
    """
    scores: list[float] = []
    right = []
    for passage, candidates in zip(passages, found, strict=True):
        scores += candidates.claim_scores.values()
        right += [number in (passage.argument or Argument()).claims for number in candidates.claim_scores]
    if sum(right) < _FEWEST_OF_A_KIND:
        return line.claim_threshold
    return _best_threshold(torch.tensor(scores), torch.tensor(right), sum(right), _CLAIM_THRESHOLDS)
