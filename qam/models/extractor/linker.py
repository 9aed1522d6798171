"""The second stage: it judges each sentence in its context, and joins claims to evidence."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.extractor import questions
from qam.models.extractor.features import OFFSETS, Features
from qam.models.extractor.regression import fit_binary, fit_choice

_PENALTY = 50
_CLAIMS_AT_ONCE = 256
# The first input is the reader's verdict.
_TRUSTING_THE_READER = torch.ones(1)


class Verdicts(NamedTuple):
    """Probabilities."""

    claim: Tensor  # [sentences]
    evidence: Tensor  # [sentences, offsets], given that the sentence is a claim
    against: Tensor  # [sentences]
    types: Tensor  # [sentences, types]


class Targets(NamedTuple):
    """1 or 0, shaped as `Verdicts`, but a type is its number. A sentence without a stance or a type has -1 for it."""

    claim: Tensor
    evidence: Tensor
    against: Tensor
    types: Tensor


class Linker(NamedTuple):
    """How to standardise the features, and the weights of each question. It always runs on the CPU."""

    measure_scale: Tensor
    likeness_scale: Tensor
    cue_means: Tensor
    evidence: Tensor = torch.empty(0)
    claim: Tensor = torch.empty(0)
    stance: Tensor = _TRUSTING_THE_READER
    types: Tensor = _TRUSTING_THE_READER

    @classmethod
    def fit(cls, seen: Features, targets: Targets, start: "Linker | None" = None) -> "Linker":
        """With `start`, the weights leave that linker's only as far as the data demands."""
        start = start or cls._untaught(seen)
        seen = start._standardised(seen)
        claims, with_stance, typed = targets.claim.nonzero()[:, 0], targets.against >= 0, targets.types >= 0
        present = seen.present[claims]
        pairs, is_evidence = questions.evidence_inputs(seen, claims)[present], targets.evidence[claims][present]
        before = start.evidence if len(start.evidence) else questions.untaught_evidence_weights(pairs.shape[1])
        linker = start._replace(evidence=fit_binary(pairs, is_evidence, _PENALTY, _widened(before, pairs)))
        as_claim = questions.claim_inputs(seen, linker._evidence(seen).sum(1))
        as_stance, as_type = questions.stance_inputs(seen)[with_stance], questions.type_inputs(seen)[typed]
        return linker._replace(
            claim=fit_binary(as_claim, targets.claim, _PENALTY, _widened(start.claim, as_claim)),
            stance=fit_binary(as_stance, targets.against[with_stance], 10, _widened(start.stance, as_stance)),
            types=fit_choice(as_type, targets.types[typed], 1, _widened(start.types, as_type)),
        )

    @classmethod
    def _untaught(cls, seen: Features) -> "Linker":
        likeness = seen.likeness[_others(seen)] if _others(seen).any() else seen.likeness[:, 0]
        return cls(_mean_and_deviation(seen.measures), _mean_and_deviation(likeness), seen.cues.mean(0))

    def for_other_types(self) -> "Linker":
        return self._replace(types=_TRUSTING_THE_READER)

    def __call__(self, seen: Features) -> Verdicts:
        seen = self._standardised(seen)
        evidence = self._evidence(seen)
        return Verdicts(
            _weighed(questions.claim_inputs(seen, evidence.sum(1)), self.claim).sigmoid(),
            evidence,
            _weighed(questions.stance_inputs(seen), self.stance).sigmoid(),
            _weighed(questions.type_inputs(seen), self.types).softmax(1),
        )

    def _evidence(self, seen: Features) -> Tensor:
        parts = torch.arange(len(seen.present)).split(_CLAIMS_AT_ONCE)
        odds = torch.cat([_weighed(questions.evidence_inputs(seen, part), self.evidence) for part in parts])
        return odds.sigmoid() * seen.present

    def _standardised(self, seen: Features) -> Features:
        return seen._replace(
            measures=(seen.measures - self.measure_scale[0]) / self.measure_scale[1],
            likeness=(seen.likeness - self.likeness_scale[0]) / self.likeness_scale[1] * _others(seen)[..., None],
            # A rare cue would be blown up by its own deviation, so cues share one scale.
            cues=2 * (seen.cues - self.cue_means),
        )


def _others(seen: Features) -> Tensor:
    return seen.present & (torch.tensor(OFFSETS) != 0)


def _mean_and_deviation(values: Tensor) -> Tensor:
    return torch.stack([values.mean(0), values.std(0, correction=0).clamp(min=1e-3)])


def _widened(weights: Tensor, inputs: Tensor) -> Tensor:
    """With a zero for each further input."""
    return functional.pad(weights, (0, inputs.shape[-1] - len(weights)))


def _weighed(inputs: Tensor, weights: Tensor) -> Tensor:
    return inputs[..., : len(weights)] @ weights
