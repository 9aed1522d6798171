"""What the training loop needs to know about the thing it trains."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from qam.models.base.recipes import Recipe

Example = TypeVar("Example")


class Task(ABC, Generic[Example]):
    model: nn.Module
    recipe: Recipe
    loss_names: tuple[str, ...]

    @abstractmethod
    def __len__(self) -> int:
        """The number of training examples."""

    def arithmetic(self, dtype: torch.dtype) -> str:
        """The name of that in which it trains."""
        return str(dtype).removeprefix("torch.")

    def rate_scales(self) -> dict[str, float]:
        """What the learning rate is multiplied by, for the parameters where that is not 1. Asked before training."""
        return {}

    def order(self, generator: random.Random, per_step: int) -> list[int]:
        """The examples of an epoch. Each `per_step` of them make a batch."""
        order = list(range(len(self)))
        generator.shuffle(order)
        return order

    def cost(self, number: int) -> float:
        """How long an example takes, beside the others. It matters where `order` puts the short ones first."""
        return 1

    @abstractmethod
    def example(self, number: int, generator: random.Random) -> Example: ...

    @abstractmethod
    def length(self, example: Example) -> int:
        """In input tokens."""

    @abstractmethod
    def loss_divisors(self, batch: Sequence[Example]) -> list[int]:
        """What turns each summed loss of a whole batch into its mean."""

    @abstractmethod
    def losses(self, examples: Sequence[Example], dtype: torch.dtype) -> Sequence[Tensor]:
        """Sums, so that a step made of several passes, or of several processes, can take one exact mean."""

    @abstractmethod
    def validate(self, dtype: torch.dtype) -> dict[str, Any] | None:
        """Scores on dev, if there is one. Every process calls it."""

    @abstractmethod
    def merit(self, scores: dict[str, Any]) -> list[float]:
        """What orders checkpoints: an F1 first, then whatever breaks ties."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write what prediction needs."""
