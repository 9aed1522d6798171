"""Between labels and the linker's tensors, in both directions."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from qam.corpus.windows import Place
from qam.models.base.predictor import Findings, Found, Trained
from qam.models.extractor.features import OFFSETS, REACH, Features
from qam.models.extractor.linker import Targets, Verdicts
from qam.schema import Argument, Document, Quadruplet, ScoredClaim, Stance, Window, shifted

# Below this, candidates would only fill memory.
LEAST_SCORE = 0.01


class Calibration(NamedTuple):
    """A straight line on the log odds of a score, and the least scores that gave the best F1."""

    slope: float = 1
    shift: float = 0
    threshold: float = 0.15
    # For a claim without evidence.
    claim_threshold: float = 0.5

    def __call__(self, scores: Tensor) -> Tensor:
        return (self.slope * scores.logit(1e-6) + self.shift).sigmoid()

    def kept(self, uncalibrated: Found) -> Found:
        """Those that reach the threshold, with their calibrated scores."""
        scores = self(torch.tensor(list(uncalibrated.values()))).tolist()
        return {q: score for q, score in sorted(zip(uncalibrated, scores, strict=True)) if score >= self.threshold}


def _starts(passages: Sequence[Document]) -> list[int]:
    return [0, *accumulate(len(passage.sentences) for passage in passages)]


def targets_of(passages: Sequence[Document], types: Sequence[str]) -> Targets:
    *starts, count = _starts(passages)
    targets = Targets(
        torch.zeros(count), torch.zeros(count, len(OFFSETS)), torch.full((count,), -1), torch.full((count,), -1)
    )
    for start, passage in zip(starts, passages, strict=True):
        argument = passage.argument or Argument()
        for claim, stance in argument.claims.items():
            targets.claim[start + claim] = 1
            if stance:
                targets.against[start + claim] = stance == Stance.AGAINST
        for (claim, evidence), kind in argument.links.items():
            if kind:
                targets.types[start + evidence] = types.index(kind)
            if evidence - claim in OFFSETS:
                targets.evidence[start + claim, REACH + evidence - claim] = 1
    return targets


def decode(
    verdicts: Verdicts, seen: Features, passages: Sequence[Document], run: Trained, calibration: Calibration
) -> list[Findings]:
    """Each claim and pair with its likeliest stance and type, scored by the chance that all its parts are right."""
    type_chance, type_number = verdicts.types.max(1)
    claim_chance = verdicts.claim
    if run.parts.stance:
        claim_chance = claim_chance * torch.maximum(verdicts.against, 1 - verdicts.against)
    chances = claim_chance[:, None] * verdicts.evidence
    if run.parts.type:
        chances = chances * type_chance[seen.neighbours]
    scores = calibration(chances)
    stances = [Stance.AGAINST if chance > 0.5 else Stance.SUPPORT for chance in verdicts.against.tolist()]
    names = [run.scheme.names[number] for number in type_number.tolist()]
    found = []
    for start, passage in zip(_starts(passages), passages, strict=False):
        rows = slice(start, start + len(passage.sentences))
        kept = (scores[rows] >= LEAST_SCORE) & seen.present[rows]
        pairs = [(claim, claim + OFFSETS[column]) for claim, column in kept.nonzero().tolist()]
        quadruplets = (run.parts.of(Quadruplet(c, e, stances[start + c], names[start + e])) for c, e in pairs)
        claims = {
            number: ScoredClaim(number, stances[start + number] if run.parts.stance else None, chance)
            for number, chance in enumerate(claim_chance[rows].tolist())
        }
        found.append(Findings(dict(zip(quadruplets, scores[rows][kept].tolist(), strict=True)), claims))
    return found


def by_window(found: Sequence[Found], windows: Sequence[Window], places: Sequence[Place]) -> list[Found]:
    """From passages back to the windows that they were joined from."""
    return [
        {
            shifted(q, -start): score
            for q, score in found[passage].items()
            if start <= min(q[:2]) and max(q[:2]) < start + len(window.sentences)
        }
        for window, (passage, start) in zip(windows, places, strict=True)
    ]
