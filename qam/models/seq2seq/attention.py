"""T5's attention within one window, in the way that is fastest for the device and the precision."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.base.hardware import has_fast_fused_attention, prefers_onednn
from qam.models.base.linear import product
from qam.models.seq2seq.dropout import dropout

# [heads, queries, keys], or one [queries, keys] for each head.
Bias = Tensor | Sequence[Tensor]

# oneDNN takes one head at a time, which a head with fewer scores than this does not repay.
_SCORES_FOR_ONEDNN = 20_000


def position_bias(stack: Any, length: int) -> Tensor:
    """The bias of each offset from -(length - 1) to length - 1, as [heads, 2 * length - 1]."""
    attention = stack.block[0].layer[0].SelfAttention
    offsets = torch.arange(1 - length, length, device=attention.q.weight.device)
    buckets = attention._relative_position_bucket(
        offsets,
        bidirectional=not stack.config.is_decoder,
        num_buckets=attention.relative_attention_num_buckets,
        max_distance=attention.relative_attention_max_distance,
    )
    bias: Tensor = attention.relative_attention_bias(buckets).T.contiguous()
    return bias.masked_fill(offsets > 0, -torch.inf) if stack.config.is_decoder else bias


def _goes_by_head(device: torch.device, dtype: torch.dtype, scores: int) -> bool:
    return prefers_onednn(device, dtype) and scores >= _SCORES_FOR_ONEDNN


class _Spread(torch.autograd.Function):
    """From [..., offsets] to [..., queries, keys]. Each row is the one above it, moved a place to the right."""

    @staticmethod
    def forward(ctx: Any, by_offset: Tensor) -> Tensor:
        length = (by_offset.shape[-1] + 1) // 2
        last_row_first = by_offset.unfold(-1, length, 1)
        return last_row_first.flip(-2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        """The sum of each diagonal. The rows are moved back, so that diagonals become columns."""
        length = gradient.shape[-1]
        by_offset = gradient.new_zeros(*gradient.shape[:-1], 2 * length - 1)
        *of_heads, of_rows, _ = by_offset.stride()
        by_offset.as_strided(gradient.shape, (*of_heads, of_rows - 1, 1), length - 1).copy_(gradient)
        return by_offset.sum(-2)


def window_bias(stack: Any, length: int, dtype: torch.dtype) -> Bias:
    of_heads = position_bias(stack, length).to(dtype)
    spread: Callable[[Tensor], Tensor] = _Spread.apply
    return list(map(spread, of_heads)) if _goes_by_head(of_heads.device, dtype, length**2) else spread(of_heads)


def mix(query: Tensor, key: Tensor, value: Tensor, bias: Bias | None, dropout_rate: float) -> Tensor:
    """The values that each query attends to. The first three, and the result, are [heads, tokens, width]."""
    step_by_step = partial(mix_step_by_step, dropout_rate=dropout_rate)
    if _goes_by_head(query.device, query.dtype, query.shape[1] * key.shape[1]):
        biases = [None] * len(query) if bias is None else bias
        return torch.stack(list(map(step_by_step, query, key, value, biases)))
    assert not isinstance(bias, Sequence)
    if not query.requires_grad and not dropout_rate and has_fast_fused_attention(query.device, query.dtype):
        # The fused kernel never stores the scores, but on a CPU it has no gradient for the bias.
        mask = None if bias is None else bias[None]
        return functional.scaled_dot_product_attention(query[None], key[None], value[None], mask, scale=1)[0]
    return step_by_step(query, key, value, bias)


def mix_step_by_step(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout_rate: float = 0) -> Tensor:
    scores = product(query, key.mT)
    if bias is not None:
        scores += bias
    return product(dropout(scores.softmax(-1), dropout_rate), value)
