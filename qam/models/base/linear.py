"""Linear layers in the arithmetic that this processor is fastest at: for training, for frozen weights, and in int8.

In fp32, torch multiplies with Intel's MKL, which rearranges the weights on every call, and leaves much of an AMD
processor idle. oneDNN, which it uses for bf16, does neither.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from qam.models.base.hardware import prefers_onednn
from qam.models.base.private_torch import has_int8, has_onednn, int8_linear, int8_packed, onednn_linear, onednn_packed
from qam.models.base.recipes import Recipe

Linear = Callable[[Tensor], Tensor]
# From a weight, a bias, and whether the inputs come from GELU.
MakeLinear = Callable[[Tensor, Tensor, bool], Linear]

_LARGEST_WEIGHT, _LARGEST_INPUT = 127, 255
# oneDNN is fast only with unsigned inputs, so one of them stands for zero. GELU needs little room below it.
_ZERO, _ZERO_AFTER_GELU = 128, 12
# Floats of this size are one apart. So adding it rounds, and leaves the integer in the lowest byte, which is five times
# as quick to take as a float is to convert.
_WHOLE_NUMBERS = 1.5 * 2**23


def _by_onednn(left: Tensor, right: Tensor) -> Tensor:
    if not right.T.is_contiguous():
        # oneDNN reads a matrix by rows or by columns, but one with gaps takes it a hundred times as long.
        right = right.contiguous()
    return onednn_linear(left, right.T)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _by_onednn(left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        left, right = (tensor.detach() for tensor in ctx.saved_tensors)
        of_left = _by_onednn(gradient, right.T) if ctx.needs_input_grad[0] else None
        return of_left, _gradient_of_right(left, right, gradient) if ctx.needs_input_grad[1] else None


def _gradient_of_right(left: Tensor, right: Tensor, gradient: Tensor) -> Tensor:
    """`left.T @ gradient`, or the transpose of `gradient.T @ left`: whichever moves fewer numbers about.

    The first factor has to be copied into its transposed order. So has the result, unless it is laid out as `right` is.
    """
    moved_directly = left.numel() + (0 if right.is_contiguous() else right.numel())
    moved_transposed = gradient.numel() + (right.numel() if right.is_contiguous() else 0)
    return _by_onednn(left.T, gradient) if moved_directly < moved_transposed else _by_onednn(gradient.T, left).T


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. oneDNN takes neither a stack of matrices nor an empty one."""
    if left.dim() == 2 and len(left) and prefers_onednn(left.device, left.dtype):
        result: Tensor = _Product.apply(left, right)  # type: ignore[no-untyped-call]
        return result
    return left @ right


def uses_int8(recipe: Recipe, device: torch.device) -> bool:
    return recipe.int8 and recipe.precision == "auto" and has_fast_int8(device)


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and has_int8()


@cache
def _largest_weight() -> int:
    """Without VNNI, two products at a time are summed in 16 bits, which only weights of 7 bits cannot overflow.

    A product tells, since oneDNN may be kept from instructions that the processor has.
    """
    size = 64
    packed = int8_packed(torch.full((size, size), _LARGEST_WEIGHT, dtype=torch.int8))
    inputs = torch.full((size, size), _LARGEST_INPUT, dtype=torch.uint8)
    product = int8_linear(inputs, 0, packed, torch.ones(size), torch.zeros(size, dtype=torch.long))
    return _LARGEST_WEIGHT if (product == size * _LARGEST_WEIGHT * _LARGEST_INPUT).all() else _LARGEST_WEIGHT // 2


def _scales(rows: Tensor, steps_below: int, steps_above: int) -> Tensor:
    below, above = -rows.amin(1, keepdim=True) / steps_below, rows.amax(1, keepdim=True) / steps_above
    return torch.maximum(below, above).clamp_(min=1e-12)


def in_int8(weight: Tensor, bias: Tensor, after_gelu: bool) -> Linear:
    """Each token has a scale of its own. A few have huge values, and one scale for all would round the rest to zero."""
    weight_scales = _scales(weight, _largest_weight(), _largest_weight())
    packed = int8_packed((weight / weight_scales).round_().to(torch.int8))
    weight_scales, weight_zeros = weight_scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
    zero = _ZERO_AFTER_GELU if after_gelu else _ZERO
    # A whole row, since torch's vector code allows only one operand that is the same along it.
    shift = torch.full(weight.shape[1:], _WHOLE_NUMBERS + zero)

    def linear(values: Tensor) -> Tensor:
        scales = _scales(values, zero, _LARGEST_INPUT - zero)
        integers = torch.addcmul(shift, values, 1 / scales).view(torch.int32).to(torch.uint8)
        product = int8_linear(integers, zero, packed, weight_scales, weight_zeros)
        return torch.addcmul(bias, product, scales, out=product)

    return linear


def in_floats(weight: Tensor, bias: Tensor | None, after_gelu: bool, dtype: torch.dtype) -> Linear:
    if weight.device.type == "cpu" and dtype == torch.float32 and has_onednn():
        packed = onednn_packed(weight)
        return lambda values: onednn_linear(values, packed, bias)
    weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
    return lambda values: functional.linear(values.to(dtype), weight, bias).float()


class Frozen:
    """A linear layer to train around. It rearranges its weights for each direction when that is first used."""

    def __init__(self, weight: Tensor, bias: Tensor, after_gelu: bool, make: MakeLinear) -> None:
        self._weight, self._bias, self._after_gelu, self._make = weight, bias, after_gelu, make

    @cached_property
    def forward(self) -> Linear:
        return self._make(self._weight, self._bias, self._after_gelu)

    @cached_property
    def backward(self) -> Linear:
        return self._make(self._weight.T.contiguous(), self._weight.new_zeros(self._weight.shape[1]), False)

    def __call__(self, values: Tensor) -> Tensor:
        result: Tensor = _FrozenProduct.apply(values, self)  # type: ignore[no-untyped-call]
        return result


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, layer: Frozen) -> Tensor:
        ctx.layer = layer
        return layer.forward(values.contiguous())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.layer.backward(gradient.contiguous()), None


def pack_frozen_layers(model: nn.Module) -> None:
    """Call it once the frozen weights are final: a later change to them would go unnoticed."""
    if not has_onednn():
        return

    def forward_of(layer: nn.Linear) -> Linear:
        packed = Frozen(layer.weight, layer.bias, False, partial(in_floats, dtype=torch.float32))

        def forward(values: Tensor) -> Tensor:
            if values.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
                return functional.linear(values, layer.weight, layer.bias)
            return packed(values)

        return forward

    for layer in model.modules():
        if type(layer) is nn.Linear and not any(parameter.requires_grad for parameter in layer.parameters()):
            layer.forward = forward_of(layer)  # type: ignore[assignment]


def layers_in_int8(model: nn.Module) -> None:
    """For reading with an encoder of BERT's kind, in which only the layer after GELU narrows."""

    def forward_of(layer: nn.Linear) -> Linear:
        linear = in_int8(layer.weight, layer.bias, layer.in_features > layer.out_features)
        return lambda values: linear(values.reshape(-1, layer.in_features)).view(*values.shape[:-1], -1)

    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.forward = forward_of(layer)  # type: ignore[assignment]
