"""Between labels and the linker's tensors, in both directions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from qam.models.base.trained import Trained, above
from qam.models.extractor.features import OFFSETS, REACH, Features
from qam.models.extractor.linker import Targets, Verdicts
from qam.schema import Argument, Document, Stance

# Below this, candidates would only fill memory.
LEAST_SCORE = 0.01
# For evidence of a claim that is given. The best F1 is had at about half of that F1.
_EVIDENCE_CHANCE = 0.3


class Calibration(NamedTuple):
    """A straight line on the log odds of a score, and the least scores that gave the best F1."""

    slope: float = 1
    shift: float = 0
    threshold: float = 0.15
    # For a claim without evidence.
    claim_threshold: float = 0.5

    def __call__(self, scores: Tensor) -> Tensor:
        return (self.slope * scores.logit(1e-6) + self.shift).sigmoid()

    def applied(self, uncalibrated: Argument) -> Argument:
        """What reaches the thresholds, with calibrated scores."""
        scores = self(torch.tensor(list(uncalibrated.link_scores.values()))).tolist()
        calibrated = replace(uncalibrated, link_scores=dict(zip(uncalibrated.link_scores, scores, strict=True)))
        return above(calibrated, self.threshold, self.claim_threshold)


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
) -> list[Argument]:
    """Each claim and pair with its likeliest stance and type, scored by the chance that all its parts are right."""
    type_chance, type_number = verdicts.types.max(1)
    claim_chance = verdicts.claim
    if run.parts.stance:
        claim_chance = claim_chance * torch.maximum(verdicts.against, 1 - verdicts.against)
    chances = claim_chance[:, None] * verdicts.evidence
    if run.parts.type:
        chances = chances * type_chance[seen.neighbours]
    scores = calibration(chances)
    sides = [Stance.AGAINST if chance > 0.5 else Stance.SUPPORT for chance in verdicts.against.tolist()]
    stances = [stance if run.parts.stance else None for stance in sides]
    names = [run.scheme.names[number] if run.parts.type else None for number in type_number.tolist()]
    found = []
    for start, passage in zip(_starts(passages), passages, strict=False):
        rows = slice(start, start + len(passage.sentences))
        kept = (scores[rows] >= LEAST_SCORE) & seen.present[rows]
        links = [(claim, claim + OFFSETS[column]) for claim, column in kept.nonzero().tolist()]
        found.append(
            Argument(
                dict(enumerate(stances[rows])),
                {(claim, evidence): names[start + evidence] for claim, evidence in links},
                dict(enumerate(claim_chance[rows].tolist())),
                dict(zip(links, scores[rows][kept].tolist(), strict=True)),
            )
        )
    return found


def complete(verdicts: Verdicts, seen: Features, given: Sequence[Document], run: Trained) -> list[Argument]:
    """Each document's own claims and links, with stances and types, and with the likely evidence of each claim."""
    stances = [Stance.AGAINST if chance > 0.5 else Stance.SUPPORT for chance in verdicts.against.tolist()]
    names = [run.scheme.names[number] for number in verdicts.types.argmax(1).tolist()]
    is_evidence = (verdicts.evidence >= _EVIDENCE_CHANCE) & seen.present
    completed = []
    for start, document in zip(_starts(given), given, strict=False):
        told = document.argument or Argument()
        found = [
            (c, c + OFFSETS[column]) for c in told.claims for (column,) in is_evidence[start + c].nonzero().tolist()
        ]
        links = {link: names[start + link[1]] for link in (*told.links, *found)}
        completed.append(Argument({claim: stances[start + claim] for claim in told.claims}, links))
    return completed
