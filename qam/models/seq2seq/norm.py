"""T5's norm. On a CPU, torch takes a dozen passes over the states for its gradient, and this takes three."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.base.private_torch import has_layer_norm_backward, layer_norm_backward


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        mean_square = torch.linalg.vector_norm(states, dim=1, keepdim=True).square_() / len(weight)
        scale: Tensor = mean_square.add_(epsilon).rsqrt_()
        ctx.save_for_backward(states, weight, scale)
        return (states * scale).mul_(weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        """This is a layer norm whose mean is zero, and stays zero when the states change."""
        states, weight, scale = ctx.saved_tensors
        of_states, of_weight = layer_norm_backward(gradient, states, scale, weight)
        taken_off_for_the_mean = scale * (gradient @ weight)[:, None] / len(weight)
        return of_states.add_(taken_off_for_the_mean), of_weight, None


def rms_norm(states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    """Of each row of [tokens, width]."""
    if states.device.type != "cpu" or not has_layer_norm_backward():
        return functional.rms_norm(states, weight.shape, weight, epsilon)
    normed: Tensor = _RmsNorm.apply(states, weight, epsilon)  # type: ignore[no-untyped-call]
    return normed
