"""Matrix products by whichever of torch's two libraries is the faster on this processor.

In fp32, torch multiplies with Intel's MKL, which leaves much of an AMD processor with AVX-512 idle. oneDNN, which it
uses for bf16, does not.
"""

from typing import Any

import torch
from torch import Tensor

from qam.models.base.hardware import prefers_onednn
from qam.models.base.private_torch import onednn_linear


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
