"""Faster linear layers where the weights no longer change. For x86 processors.

torch multiplies with MKL, which rearranges the weights on every call and is slow on AMD processors. oneDNN can
rearrange them once. On an AMD EPYC that makes a step of adapter training 1.4 times as fast.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from qam.models.base.private_torch import has_onednn, onednn_linear, onednn_packed


class _Packed:
    def __init__(self, layer: nn.Linear) -> None:
        self.layer = layer

    @cached_property
    def forward(self) -> Tensor:
        return onednn_packed(self.layer.weight)

    @cached_property
    def backward(self) -> Tensor:
        return onednn_packed(self.layer.weight.T.contiguous())

    def __call__(self, values: Tensor) -> Tensor:
        if values.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
            return nn.functional.linear(values, self.layer.weight, self.layer.bias)
        product: Tensor = _Product.apply(values, self)  # type: ignore[no-untyped-call]
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, packed: _Packed) -> Tensor:
        ctx.packed = packed
        return onednn_linear(values.contiguous(), packed.forward, packed.layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return onednn_linear(gradient.contiguous(), ctx.packed.backward), None


def pack_frozen_layers(model: nn.Module) -> None:
    """Call it once the frozen weights are final: a later change to them would go unnoticed."""
    if not has_onednn():
        return
    for layer in model.modules():
        if type(layer) is nn.Linear and not any(parameter.requires_grad for parameter in layer.parameters()):
            layer.forward = _Packed(layer)  # type: ignore[assignment]
