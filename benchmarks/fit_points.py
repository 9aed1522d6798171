"""Train the encoder that matches arguments to points, on ArgKP's train.

    python -m benchmarks.fit_points DATA -o FOLDER

Copy the folder's adapter.safetensors, heads.safetensors and backbone.json to models/points.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import torch
from accelerate import PartialState
from torch import Tensor
from torch.nn import functional

from benchmarks.key_points import UNDECIDED, OneSide, read_sides
from qam.models.base.runs import Progress
from qam.models.points.encoder import points_recipe
from qam.models.sentence.batches import Tokens
from qam.models.sentence.model import SentenceModel
from qam.models.training.loop import Trainer
from qam.models.training.task import Task

_ARGUMENTS = 24
_SHARPNESS = 20
# An argument that makes none of the points should be less like each than this.
_LIKENESS_OF_NONE = 0.4
_NEVER = -1e4


class _Step(NamedTuple):
    """The arguments' tokens come first, and then the points'."""

    tokens: list[Tokens]
    matches: Tensor


def _picking(likeness: Tensor, is_right: Tensor, is_out: Tensor) -> Tensor:
    """The loss of each row that has a right column, when it picks among those that are not out."""
    chances = (_SHARPNESS * likeness).masked_fill(is_out, _NEVER).log_softmax(1)
    return (-(chances * is_right).sum(1) / is_right.sum(1).clamp(min=1))[is_right.any(1)]


class PointsTask(Task[_Step]):
    model: SentenceModel
    loss_names = ("point", "argument")

    def __init__(self, sides: Sequence[OneSide]) -> None:
        self.recipe, self._sides = points_recipe(), sides
        self.model = SentenceModel.to_train(self.recipe, {})

    def __len__(self) -> int:
        return len(self._sides)

    def example(self, number: int, generator: random.Random) -> _Step:
        side = self._sides[number]
        drawn = generator.sample(range(len(side.arguments)), _ARGUMENTS)
        texts = [*(side.arguments[n] for n in drawn), *side.points]
        return _Step(self.model.tokenize([(text,) for text in texts]), torch.tensor(side.matches[drawn]))

    def length(self, example: _Step) -> int:
        return sum(len(its["input_ids"]) for its in example.tokens)

    def loss_divisors(self, batch: Sequence[_Step]) -> list[int]:
        return [len(batch)] * len(self.loss_names)

    def losses(self, examples: Sequence[_Step], dtype: torch.dtype) -> list[Tensor]:
        """An argument picks its point or none, and the others that make it. A point picks its arguments."""
        ((tokens, matches),) = examples
        arguments, points = functional.normalize(self.model(tokens, dtype).vectors).split(_ARGUMENTS)
        matches = matches.to(arguments.device)
        makes, is_undecided, likeness = matches == 1, matches == UNDECIDED, arguments @ points.T
        options = _SHARPNESS * functional.pad(
            likeness.masked_fill(is_undecided, _NEVER), (0, 1), value=_LIKENESS_OF_NONE
        )
        is_right = torch.cat([makes, ~makes.any(1, keepdim=True)], 1)
        of_points = (options.logsumexp(1) - options.masked_fill(~is_right, _NEVER).logsumexp(1)).mean()
        itself = torch.eye(_ARGUMENTS, dtype=torch.bool, device=matches.device)
        of_peers = _picking(arguments @ arguments.T, (makes.float() @ makes.float().T > 0) & ~itself, itself)
        return [of_points, of_peers.sum() / _ARGUMENTS + _picking(likeness.T, makes.T, is_undecided.T).mean()]

    def validate(self, dtype: torch.dtype) -> dict[str, Any] | None:
        return None

    def merit(self, scores: dict[str, Any]) -> list[float]:
        return []

    def export(self, folder: Path) -> None:
        self.model.save(folder)


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("-o", "--output", type=Path, required=True)
def main(data: Path, output: Path) -> None:
    torch.manual_seed(0)
    Trainer(PointsTask(read_sides(data, "train")), 0, PartialState()).fit(output, Progress())


if __name__ == "__main__":
    main()
