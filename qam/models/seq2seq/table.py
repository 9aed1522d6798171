"""The quad-tagging table of the paper's section 5.3.

Row i is sentence i as a claim. Column 0 is the topic and holds the claim's stance; column j + 1 is sentence j as
evidence and holds its type. The diagonal is not masked, since a sentence can be its own evidence.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from qam.schema import Quadruplet, Stance, Window

NULL_TAG = 0
# For a claim whose stance, or a link whose type, nobody gave. They index the two columns that `cell_loss` adds.
ANY_STANCE, ANY_TYPE = -2, -1
_FIRST_TYPE = 1 + len(Stance)


class Cell(NamedTuple):
    row: int
    column: int
    tag: int


def tag_count(types: Sequence[str]) -> int:
    return _FIRST_TYPE + len(types)


def stance_cells(window: Window) -> list[Cell]:
    return [Cell(q.claim, 0, 1 + list(Stance).index(q.stance) if q.stance else ANY_STANCE) for q in window.labels]


def training_cells(window: Window, types: Sequence[str], negative_ratio: int, generator: random.Random) -> list[Cell]:
    """Every tagged cell, and `negative_ratio` times as many null cells, drawn without replacement."""
    tagged = {}
    for label, stance in zip(window.labels, stance_cells(window), strict=True):
        tagged[label.claim, 0] = stance.tag
        tagged[label.claim, label.evidence + 1] = _FIRST_TYPE + types.index(label.type) if label.type else ANY_TYPE
    size = len(window.sentences)
    nulls = [(row, column) for row in range(size) for column in range(size + 1) if (row, column) not in tagged]
    # A window without labels still has something to teach.
    drawn = generator.sample(nulls, min(len(nulls), negative_ratio * max(len(tagged), 1)))
    return [Cell(*place, tag) for place, tag in tagged.items()] + [Cell(*place, NULL_TAG) for place in drawn]


def cell_loss(logits: Tensor, cells: Sequence[Cell], stance_weight: int = 1) -> Tensor:
    """Cross-entropy, summed over these cells. Where the stance or the type is unknown, each of them counts as right.

    `stance_weight` is on the choice between the stances alone. On their whole cell, it would make claims likelier.
    """
    rows, columns, tags = torch.tensor(cells, dtype=torch.long, device=logits.device).view(-1, 3).T
    of_tag = logits[rows, columns].log_softmax(1)
    any_stance, any_type = of_tag[:, 1:_FIRST_TYPE].logsumexp(1), of_tag[:, _FIRST_TYPE:].logsumexp(1)
    log_chances = torch.column_stack([of_tag, any_stance, any_type])
    losses = functional.nll_loss(log_chances, tags % log_chances.shape[1], reduction="none")
    has_stance = (tags > NULL_TAG) & (tags < _FIRST_TYPE)
    return losses.sum() + (stance_weight - 1) * torch.where(has_stance, losses + any_stance, 0).sum()


def decode_table(logits: Tensor, types: Sequence[str]) -> dict[Quadruplet, float]:
    """Each cell takes the likeliest tag that its column allows. A score is P(stance) times P(type)."""
    stance_chances, stances = logits[:, 0, :_FIRST_TYPE].softmax(-1).max(-1)
    type_chances, kinds = logits[:, 1:, [NULL_TAG, *range(_FIRST_TYPE, logits.shape[-1])]].softmax(-1).max(-1)
    tagged = ((stances != NULL_TAG)[:, None] & (kinds != NULL_TAG)).nonzero().tolist()
    return {
        Quadruplet(row, column, list(Stance)[stances[row] - 1], types[int(kinds[row, column]) - 1]): float(
            stance_chances[row] * type_chances[row, column]
        )
        for row, column in tagged
    }


class BiaffineTable(nn.Module):
    """Scores cell (i, j) as x_i' U x_j + W_i x_i + x_j' W_j, with x_i = Linear_c(h_i) and x_j = Linear_e(h_j)."""

    def __init__(self, hidden_size: int, width: int, tags: int) -> None:
        super().__init__()
        self.as_claim = nn.Linear(hidden_size, width)
        self.as_evidence = nn.Linear(hidden_size, width)
        self.pair = nn.Parameter(torch.randn(width, tags, width) / width)
        self.claim_alone = nn.Linear(width, tags, bias=False)
        self.evidence_alone = nn.Linear(width, tags, bias=False)

    def forward(self, lines: Tensor) -> Tensor:
        """From states [1 + sentences, hidden], topic first, to logits [sentences, 1 + sentences, tags]."""
        claims, evidence = self.as_claim(lines[1:]), self.as_evidence(lines)
        pairs = torch.einsum("im,mrn,jn->ijr", claims, self.pair, evidence)
        logits: Tensor = pairs + self.claim_alone(claims)[:, None] + self.evidence_alone(evidence)[None]
        return logits
