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

from qam.models.base.linear import product
from qam.models.base.private_torch import entries_of_product

_INTEGER_OF = {torch.float32: torch.int32, torch.bfloat16: torch.int16}


class _Firing:
    """Which units fire for which tokens: the pattern of a sparse [tokens, units] matrix, listed token by token."""

    def __init__(self, activations: Tensor) -> None:
        self._token_count, self._unit_count = activations.shape
        # A float is above zero just when its bits are, read as an integer; and integers compare ten times as fast.
        bits = activations.view(_INTEGER_OF[activations.dtype]).numpy()
        self._places = torch.from_numpy(np.flatnonzero(bits > 0))
        self._tokens = self._places // self._unit_count
        self._units = self._places - self._tokens * self._unit_count
        self._token_starts = torch.searchsorted(self._tokens, torch.arange(self._token_count))

    @cached_property
    def _by_unit(self) -> tuple[Tensor, Tensor, Tensor]:
        """The order that lists the entries unit by unit, their tokens in that order, and where each unit starts."""
        # numpy sorts small integers in linear time.
        units = self._units.numpy().astype(np.min_scalar_type(self._unit_count))
        order = torch.from_numpy(units.argsort(kind="stable"))
        counts = self._units.bincount(minlength=self._unit_count)
        return order, self._tokens.take(order), counts.cumsum(0) - counts

    def values_in(self, matrix: Tensor) -> Tensor:
        """Of a dense [tokens, units]."""
        return matrix.take(self._places)

    def values_of_product(self, by_token: Tensor, by_unit: Tensor) -> Tensor:
        """Of `by_token @ by_unit.T`."""
        return entries_of_product(by_token, by_unit, self._tokens, self._units, self._token_starts)

    def times(self, values: Tensor, matrix: Tensor) -> Tensor:
        """The sparse matrix with these values, times [units, width]."""
        return functional.embedding_bag(self._units, matrix, self._token_starts, mode="sum", per_sample_weights=values)

    def transposed_times(self, values: Tensor, matrix: Tensor) -> Tensor:
        """Its transpose, times [tokens, width]."""
        order, tokens, starts = self._by_unit
        return functional.embedding_bag(tokens, matrix, starts, mode="sum", per_sample_weights=values.take(order))


class _IntoUnits(torch.autograd.Function):
    """The entries of `activations`, which is `inputs @ weight.T`, that fire."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, activations: Tensor, firing: _Firing) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.firing = firing
        return firing.values_in(activations)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        inputs, weight = (tensor.detach() for tensor in ctx.saved_tensors)
        return ctx.firing.times(gradient, weight), ctx.firing.transposed_times(gradient, inputs), None, None


class _OutOfUnits(torch.autograd.Function):
    """The sparse matrix with these values, times `weight`."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, firing: _Firing) -> Tensor:
        ctx.save_for_backward(values, weight)
        ctx.firing = firing
        return firing.times(values.detach(), weight.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        values, weight = (tensor.detach() for tensor in ctx.saved_tensors)
        return ctx.firing.values_of_product(gradient, weight), ctx.firing.transposed_times(values, gradient), None


def transposed(weight: Tensor) -> Tensor:
    """A copy. Its gradient is transposed back at once, which takes less time in bf16 than later in fp32."""
    turned = weight.T
    if turned.requires_grad:
        turned.register_hook(lambda gradient: gradient.T.contiguous().T)
    return turned.contiguous()


def relu_feed_forward(
    inputs: Tensor, to_units: Tensor, from_units: Tensor, dropout: Callable[[Tensor], Tensor]
) -> Tensor:
    """`dropout(relu(inputs @ to_units.T)) @ from_units`. Both weights are [units, width]."""
    activations = product(inputs.detach(), to_units.detach().T)
    firing = _Firing(activations)
    values = _IntoUnits.apply(inputs, to_units, activations, firing)  # type: ignore[no-untyped-call]
    outputs: Tensor = _OutOfUnits.apply(dropout(values), from_units, firing)  # type: ignore[no-untyped-call]
    return outputs
