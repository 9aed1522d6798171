"""The linker's four questions, each as the inputs of a linear model.

With a few hundred claims to learn from, a linear model on these beat both a neural network and boosted trees. A
question has one penalty, so a column that is scaled up is one whose weight is left nearly free. New columns go last,
where a linker that was fitted without them has no weights.
"""

import torch
from torch import Tensor

from qam.models.extractor.features import CLAIM, ENDING_CUES, EVIDENCE, OFFSETS, PRONOUN_CUES, REACH, Features
from qam.models.extractor.layout import NO_PARAGRAPH

_FREE = 10
# What it adds to the log odds of evidence that it is in its claim's paragraph, or in another, until a corpus with
# paragraphs says otherwise.
_PARAGRAPH_ODDS = (0.2, -2.0)
_OFFSETS = torch.tensor(OFFSETS)
_AFTER, _BEFORE, _SELF = ((condition.float())[:, None] for condition in (_OFFSETS > 0, _OFFSETS < 0, _OFFSETS == 0))
_OTHER = 1 - _SELF


def _at(seen: Features, values: Tensor, *offsets: int) -> Tensor:
    """[sentences, n] becomes [sentences, offsets, n]. Values are centred, so a missing neighbour is an average one."""
    columns = [REACH + offset for offset in offsets]
    return values[seen.neighbours[:, columns]] * seen.present[:, columns, None]


def _around(seen: Features, values: Tensor, weights: Tensor | None = None) -> Tensor:
    """The mean of [sentences, n] over each sentence's neighbours."""
    shares = seen.present * _OTHER.T * (1 if weights is None else weights[seen.neighbours])
    return (values[seen.neighbours] * shares[..., None]).sum(1) / (shares.sum(1, keepdim=True) + 0.3)


def _outwards(values: Tensor, *, maximum: bool = False) -> Tensor:
    """For [claims, offsets, n], the running sum or maximum on the way from the claim to each offset."""
    sides = values[:, :REACH].flip(1), values[:, REACH + 1 :]
    before, after = (side.cummax(1).values if maximum else side.cumsum(1) for side in sides)
    return torch.cat([before.flip(1), torch.zeros_like(values[:, :1]), after], 1)


def _one_step_in(values: Tensor) -> Tensor:
    """For [claims, offsets, n], each offset gets the value of the next one towards the claim."""
    return values.roll(1, 1) * _AFTER + values.roll(-1, 1) * _BEFORE


def evidence_inputs(seen: Features, claims: Tensor) -> Tensor:
    """Given that these sentences are claims, is each neighbour evidence? [claims, offsets, inputs]

    Evidence comes in runs, so much of this describes the way from the claim to the candidate.
    """
    rows = seen.neighbours[claims]
    measures, cues, likeness = seen.measures[rows], seen.cues[rows], seen.likeness[claims]
    to_previous = seen.likeness[:, REACH - 1][rows]
    distance = _OFFSETS.abs()[:, None]
    shape = torch.cat(
        [_SELF, *(side * form for side in (_AFTER, _BEFORE) for form in (1, distance / 3, distance.log1p()))], 1
    )

    next_to_claim = (measures * seen.present[claims, :, None])[:, [REACH - 1, REACH + 1, REACH + 2], EVIDENCE]
    about_claim = [measures[:, REACH], cues[:, REACH], next_to_claim, likeness[:, [REACH - 1, REACH + 1], 0]]
    claim = torch.cat(about_claim, 1)[:, None]
    # Each step outwards crosses one boundary between two sentences.
    later, earlier = (
        _one_step_in(cues) * inner + cues * outer for inner, outer in ((_BEFORE, _AFTER), (_AFTER, _BEFORE))
    )
    across = to_previous * _AFTER + _one_step_in(to_previous) * _BEFORE
    # What lies between the claim and the candidate, neither included.
    about_each = torch.cat([likeness, measures[..., [EVIDENCE]]], 2)
    sums_between = _one_step_in(_outwards(about_each))
    likeliest_claim_between = _one_step_in(_outwards(seen.claim[rows, None].sigmoid(), maximum=True))
    boundaries_crossed = _outwards(torch.cat([later, earlier[..., ENDING_CUES], 0.7 * across], 2))
    inputs = [
        (_FREE / 2 * shape).expand(len(claims), -1, -1),
        *(claim * side for side in (_SELF, _AFTER, _BEFORE)),
        measures * _OTHER,
        *(cues * side for side in (_AFTER, _BEFORE)),
        likeness,
        0.5 * sums_between,
        3 * likeliest_claim_between,
        boundaries_crossed,
        *_layout_inputs(seen, claims),
    ]
    return torch.cat(inputs, 2)


def _layout_inputs(seen: Features, claims: Tensor) -> list[Tensor]:
    """Where the candidate stands, and whether it is in the claim's paragraph or in another."""
    rows, own_paragraph = seen.neighbours[claims], seen.paragraphs[claims, None]
    is_same, is_known = seen.paragraphs[rows] == own_paragraph, own_paragraph != NO_PARAGRAPH
    same_or_other = torch.stack([is_same & is_known, ~is_same & is_known], 2)
    return [_FREE / 2 * values * _OTHER for values in (seen.marks[rows], same_or_other)]


def untaught_evidence_weights(count: int) -> Tensor:
    """For the `count` inputs of `evidence_inputs`, of which the last two are on paragraphs."""
    return torch.cat([torch.zeros(count - len(_PARAGRAPH_ODDS)), torch.tensor(_PARAGRAPH_ODDS) / (_FREE / 2)])


def claim_inputs(seen: Features, evidence: Tensor) -> Tensor:
    """Is it a claim? [sentences, inputs], the reader's verdict first. `evidence` is how much it would have, if so.

    Annotators mark the strongest of several claims that stand together, so the neighbours' verdicts count against it.
    """
    rivals = _around(seen, seen.measures[:, [CLAIM]])
    constant = torch.ones_like(rivals)
    inputs = [_FREE * seen.claim[:, None], 3 * rivals, evidence[:, None], 3 * _FREE * constant, _FREE * seen.marks]
    return torch.cat(inputs, 1)


def stance_inputs(seen: Features) -> Tensor:
    """Is it against the topic? [sentences, inputs], the reader's verdict first. Claims nearby tend to agree."""
    return torch.cat([seen.stance[:, :1], _around(seen, seen.stance[:, :1], seen.claim.sigmoid())], 1)


def type_inputs(seen: Features) -> Tensor:
    """Of which type? [sentences, types, inputs], the reader's verdict first. "He" continues the type before it."""
    count, types = seen.types.shape
    chances = seen.types.exp() - 1 / types
    near = _at(seen, chances, -2, -1, 1).mT
    continued = near[..., 1] * seen.cues[:, PRONOUN_CUES].sum(1, keepdim=True) / 2
    votes = torch.cat([torch.stack([seen.types, _around(seen, chances), continued], 2), near], 2)
    own = torch.cat([torch.ones(count, 1), seen.cues / 6], 1)
    return torch.cat([votes, torch.einsum("tu,sc->stuc", torch.eye(types), own).flatten(2)], 2)
