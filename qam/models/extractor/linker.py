"""The second stage: it judges each sentence in its context, and joins claims to evidence."""

from typing import NamedTuple

import torch
from torch import Tensor

from qam.models.extractor import questions
from qam.models.extractor.features import OFFSETS, Features
from qam.models.extractor.regression import fit_binary, fit_choice

_PENALTY = 50
_CLAIMS_AT_ONCE = 256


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
    stance: Tensor = torch.empty(0)
    types: Tensor = torch.empty(0)

    @classmethod
    def fit(cls, seen: Features, targets: Targets) -> "Linker":
        likeness = seen.likeness[_others(seen)] if _others(seen).any() else seen.likeness[:, 0]
        linker = cls(_mean_and_deviation(seen.measures), _mean_and_deviation(likeness), seen.cues.mean(0))
        seen = linker._standardised(seen)
        claims, with_stance, typed = targets.claim.nonzero()[:, 0], targets.against >= 0, targets.types >= 0
        present = seen.present[claims]
        pairs = questions.evidence_inputs(seen, claims)[present]
        linker = linker._replace(evidence=fit_binary(pairs, targets.evidence[claims][present], _PENALTY))
        as_claim = questions.claim_inputs(seen, linker._evidence(seen).sum(1))
        as_stance, as_type = questions.stance_inputs(seen)[with_stance], questions.type_inputs(seen)[typed]
        return linker._replace(
            claim=fit_binary(as_claim, targets.claim, _PENALTY),
            stance=fit_binary(as_stance, targets.against[with_stance], 10, _trusting_the_reader(as_stance)),
            types=fit_choice(as_type, targets.types[typed], 1, _trusting_the_reader(as_type)),
        )

    def __call__(self, seen: Features) -> Verdicts:
        seen = self._standardised(seen)
        evidence = self._evidence(seen)
        return Verdicts(
            (questions.claim_inputs(seen, evidence.sum(1)) @ self.claim).sigmoid(),
            evidence,
            (questions.stance_inputs(seen) @ self.stance).sigmoid(),
            (questions.type_inputs(seen) @ self.types).softmax(1),
        )

    def _evidence(self, seen: Features) -> Tensor:
        parts = torch.arange(len(seen.present)).split(_CLAIMS_AT_ONCE)
        return (
            torch.cat([questions.evidence_inputs(seen, part) @ self.evidence for part in parts]).sigmoid()
            * seen.present
        )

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


def _trusting_the_reader(inputs: Tensor) -> Tensor:
    return torch.eye(1, inputs.shape[-1])[0]
