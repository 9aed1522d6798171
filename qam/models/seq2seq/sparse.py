"""A ReLU feed-forward layer that works only on the units that fire. For the CPU.

In a pretrained T5, about one unit in twenty-five is above zero. Of the layer's six matrix products, forward and
backward, only the first must be dense. The result is the same, since the terms left out are zeros.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class _Firing:
    """Which units fire for which tokens: the pattern of a sparse [tokens, units] matrix, listed token by token."""

    def __init__(self, activations: Tensor) -> None:
        self._token_count, self._unit_count = activations.shape
        # NaN counts as firing, so that a diverged run is noticed.
        self.places = torch.from_numpy(np.flatnonzero(~(activations.float().numpy() <= 0)))
        self.tokens, self.units = self.places // self._unit_count, self.places % self._unit_count
        self._token_starts = torch.searchsorted(self.tokens, torch.arange(self._token_count))

    @cached_property
    def _by_unit(self) -> tuple[Tensor, Tensor]:
        units, order = self.units.sort(stable=True)
        return order, torch.searchsorted(units, torch.arange(self._unit_count))

    def times(self, values: Tensor, matrix: Tensor) -> Tensor:
        """The sparse matrix with these values, times [units, width]."""
        return functional.embedding_bag(self.units, matrix, self._token_starts, mode="sum", per_sample_weights=values)

    def transposed_times(self, values: Tensor, matrix: Tensor) -> Tensor:
        """Its transpose, times [tokens, width]."""
        order, starts = self._by_unit
        return functional.embedding_bag(
            self.tokens[order], matrix, starts, mode="sum", per_sample_weights=values[order]
        )


class _FiringValues(torch.autograd.Function):
    """The entries of `activations`, which is `inputs @ weight.T`, that fire."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, activations: Tensor, firing: _Firing) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.firing = firing
        return activations.take(firing.places).float()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        inputs, weight = (tensor.detach() for tensor in ctx.saved_tensors)
        return ctx.firing.times(gradient, weight), ctx.firing.transposed_times(gradient, inputs.float()), None, None


def relu_feed_forward(
    inputs: Tensor, activations: Tensor, to_units: Tensor, from_units: Tensor, dropout: Callable[[Tensor], Tensor]
) -> Tensor:
    """`dropout(relu(activations)) @ from_units`, where `activations` is `inputs @ to_units.T`, without a gradient.

    Both weights are [units, width], in fp32.
    """
    firing = _Firing(activations)
    values = _FiringValues.apply(inputs, to_units, activations, firing)  # type: ignore[no-untyped-call]
    return firing.times(dropout(values), from_units)
