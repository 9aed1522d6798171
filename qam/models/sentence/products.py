"""A linear layer whose weights no longer change, in the arithmetic that a run asks for and the machine is fast at."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.base.private_torch import has_int8, has_onednn, int8_linear, int8_packed, onednn_linear, onednn_packed

Linear = Callable[[Tensor], Tensor]
# From a weight, a bias, and whether the inputs come from GELU.
MakeLinear = Callable[[Tensor, Tensor, bool], Linear]

_LARGEST_WEIGHT, _LARGEST_INPUT = 127, 255
# oneDNN is fast only with unsigned inputs, so one of them stands for zero. GELU needs little room below it.
_ZERO, _ZERO_AFTER_GELU = 128, 12


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and has_int8()


def _scales(rows: Tensor, steps_below: int, steps_above: int) -> Tensor:
    below, above = -rows.amin(1, keepdim=True) / steps_below, rows.amax(1, keepdim=True) / steps_above
    return torch.maximum(below, above).clamp_(min=1e-12)


def in_int8(weight: Tensor, bias: Tensor, after_gelu: bool) -> Linear:
    """Each token has a scale of its own. A few have huge values, and one scale for all would round the rest to zero."""
    weight_scales = _scales(weight, _LARGEST_WEIGHT, _LARGEST_WEIGHT)
    packed = int8_packed((weight / weight_scales).round_().to(torch.int8))
    weight_scales, weight_zeros = weight_scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
    zero = _ZERO_AFTER_GELU if after_gelu else _ZERO
    # Conversion drops the fraction, so the half makes it round.
    shift = torch.tensor(zero + 0.5)

    def linear(values: Tensor) -> Tensor:
        scales = _scales(values, zero, _LARGEST_INPUT - zero)
        integers = torch.addcmul(shift, values, 1 / scales).to(torch.uint8)
        product = int8_linear(integers, zero, packed, weight_scales, weight_zeros)
        return torch.addcmul(bias, product, scales, out=product)

    return linear


def in_floats(weight: Tensor, bias: Tensor, after_gelu: bool, dtype: torch.dtype) -> Linear:
    if weight.device.type == "cpu" and dtype == torch.float32 and has_onednn():
        packed = onednn_packed(weight)
        return lambda values: onednn_linear(values, packed, bias)
    weight, bias = weight.to(dtype), bias.to(dtype)
    return lambda values: functional.linear(values.to(dtype), weight, bias).float()
