"""Every operator that qam takes from outside torch's public interface, for speed. Any version may lack any of them.

A caller asks `has_…` first, and otherwise takes the public path. Where that is one line, it is taken here.
"""

import platform
from typing import Any

import torch
from torch import Tensor


def _processor_has(question: str) -> bool:
    return hasattr(torch.cpu, question) and bool(getattr(torch.cpu, question)())


def has_avx512_bf16() -> bool:
    return _processor_has("_is_avx512_bf16_supported")


def has_amx() -> bool:
    return _processor_has("_is_amx_tile_supported")


def _has_on_x86(library: Any, *operators: str) -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and all(hasattr(library, name) for name in operators)


def has_onednn() -> bool:
    return _has_on_x86(torch.ops.mkldnn, "_linear_pointwise", "_reorder_linear_weight")


def onednn_packed(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, None)
    return packed


def onednn_linear(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The weight may be packed."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return product


def has_int8() -> bool:
    """Before AVX2, it is no faster than fp32."""
    has_operators = _has_on_x86(torch.ops.onednn, "qlinear_prepack", "qlinear_pointwise")
    return has_operators and _processor_has("_is_avx2_supported")


def int8_packed(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.onednn.qlinear_prepack(weight, None)
    return packed


def int8_linear(integers: Tensor, zero: int, packed: Tensor, weight_scales: Tensor, weight_zeros: Tensor) -> Tensor:
    product: Tensor = torch.ops.onednn.qlinear_pointwise(
        integers, 1.0, zero, packed, weight_scales, weight_zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return product


def entries_of_product(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor, row_starts: Tensor) -> Tensor:
    """`(left @ right.T)[rows, columns]`. The rows ascend, and `row_starts` says where each begins."""
    # In bf16, the whole product takes less time than torch needs for a part of it.
    if left.dtype == torch.bfloat16 or not hasattr(torch.ops.aten, "_embedding_bag_per_sample_weights_backward"):
        return (left @ right.T).take(rows * len(right) + columns)
    entries: Tensor = torch.ops.aten._embedding_bag_per_sample_weights_backward(
        left, right, columns, row_starts, rows, mode=0
    )
    return entries


def has_layer_norm_backward() -> bool:
    return hasattr(torch.ops.aten, "native_layer_norm_backward")


def layer_norm_backward(gradient: Tensor, states: Tensor, scale: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of the states and the weight, where the mean was zero."""
    of_states, of_weight, _ = torch.ops.aten.native_layer_norm_backward(
        gradient, states, weight.shape, torch.zeros_like(scale), scale, weight, None, [True, True, False]
    )
    return of_states, of_weight
