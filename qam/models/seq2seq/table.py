"""The quad-tagging table of the paper's section 5.3.

Row i is sentence i as a claim. Column 0 is the topic and holds the claim's stance; column j + 1 is sentence j as
evidence and holds its type. The diagonal is not masked, since a sentence can be its own evidence.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from qam.schema import Quadruplet, Stance, Window

NULL_TAG = 0


class Cell(NamedTuple):
    row: int
    column: int
    tag: int


def tag_count(types: Sequence[str]) -> int:
    return 1 + len(Stance) + len(types)


def training_cells(window: Window, types: Sequence[str], negative_ratio: int, generator: random.Random) -> list[Cell]:
    """Every tagged cell, and `negative_ratio` times as many null cells, drawn without replacement."""
    tagged = {}
    for label in window.labels:
        tagged[label.claim, 0] = 1 + list(Stance).index(label.stance or Stance.SUPPORT)
        tagged[label.claim, label.evidence + 1] = 1 + len(Stance) + types.index(label.type)
    size = len(window.sentences)
    nulls = [(row, column) for row in range(size) for column in range(size + 1) if (row, column) not in tagged]
    # A window without labels still has something to teach.
    drawn = generator.sample(nulls, min(len(nulls), negative_ratio * max(len(tagged), 1)))
    return [Cell(*place, tag) for place, tag in tagged.items()] + [Cell(*place, NULL_TAG) for place in drawn]


def decode_table(logits: Tensor, types: Sequence[str]) -> dict[Quadruplet, float]:
    """Each cell takes the likeliest tag that its column allows. A score is P(stance) times P(type)."""
    first_type = 1 + len(Stance)
    stance_chances, stances = logits[:, 0, :first_type].softmax(-1).max(-1)
    type_chances, kinds = logits[:, 1:, [NULL_TAG, *range(first_type, logits.shape[-1])]].softmax(-1).max(-1)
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

    def forward(self, marked: Tensor) -> Tensor:
        """From the <SS> states [1 + sentences, hidden], topic first, to logits [sentences, 1 + sentences, tags]."""
        claims, evidence = self.as_claim(marked[1:]), self.as_evidence(marked)
        pairs = torch.einsum("im,mrn,jn->ijr", claims, self.pair, evidence)
        logits: Tensor = pairs + self.claim_alone(claims)[:, None] + self.evidence_alone(evidence)[None]
        return logits
