"""T5's forward pass over packed windows, on the weights of a transformers model.

transformers pads a batch to its longest window, looks up a position bias for every pair of tokens, and draws a
float for every dropout decision. Here windows lie end to end in one matrix, so nothing is padded. The tests hold
loss and gradients to those of transformers.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from qam.models.hardware import has_fast_fused_attention
from qam.models.seq2seq.encoding import Target
from qam.models.seq2seq.sparse import relu_feed_forward

# torch's `checkpoint` does not restore the random state of this device, so it would recompute with other dropout.
_NO_RECOMPUTING = "mps"


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0 or values.device.type != "cpu":
        return functional.dropout(values, rate)
    # Sixteen random bits per decision, drawn in bulk: on a CPU, many times faster than torch's sampler.
    size = values.numel()
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(size // 4 + 1).view(np.uint16)[:size]
    kept = torch.from_numpy((bits >= round(rate * 2**16)).view(np.uint8)).view(values.shape)
    return values * kept.to(values.dtype) / (1 - rate)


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


class PackedT5:
    """One pass through a T5. Make a new one whenever the weights have changed.

    Matrices are multiplied in `dtype`; the residual stream, the norms and the weights themselves stay in fp32.
    """

    def __init__(self, t5: Any, dtype: torch.dtype, dropout_rate: float = 0, attention_dropout_rate: float = 0) -> None:
        self.t5 = t5
        self.dtype = dtype
        self.device: torch.device = t5.device
        self.heads: int = t5.config.num_heads
        self._rate = dropout_rate
        self._attention_rate = attention_dropout_rate
        self._weights: dict[torch.nn.Module, Tensor] = {}
        self._transposed: dict[torch.nn.Module, Tensor] = {}

    def weight(self, layer: Any) -> Tensor:
        if layer not in self._weights:
            self._weights[layer] = layer.weight.to(self.dtype)
        return self._weights[layer]

    def linear(self, values: Tensor, layer: Any) -> Tensor:
        return functional.linear(values, self.weight(layer))

    def norm(self, hidden: Tensor, layer: Any) -> Tensor:
        return functional.rms_norm(hidden, hidden.shape[-1:], layer.weight, layer.variance_epsilon).to(self.dtype)

    def feed_forward(self, hidden: Tensor, layer: Any) -> Tensor:
        dense, normed = layer.DenseReluDense, self.norm(hidden, layer.layer_norm)
        drop = partial(dropout, rate=self._rate)
        if self.t5.config.feed_forward_proj == "relu" and self.device.type == "cpu":
            if dense.wo not in self._transposed:
                self._transposed[dense.wo] = dense.wo.weight.T.contiguous()
            activations = functional.linear(normed.detach(), self.weight(dense.wi).detach())
            output = relu_feed_forward(normed, activations, dense.wi.weight, self._transposed[dense.wo], drop)
            return hidden + drop(output)
        if self.t5.config.is_gated_act:
            # transformers spells this GELU out in eight passes over the matrix.
            act = (
                partial(functional.gelu, approximate="tanh") if self.t5.config.dense_act_fn == "gelu_new" else dense.act
            )
            inner = act(self.linear(normed, dense.wi_0)) * self.linear(normed, dense.wi_1)
        else:
            inner = dense.act(self.linear(normed, dense.wi))
        return hidden + drop(self.linear(drop(inner), dense.wo))

    def output_states(self, hidden: Tensor) -> Tensor:
        """The decoder's last states, ready to be multiplied with the output embeddings."""
        states = dropout(self.norm(hidden, self.t5.decoder.final_layer_norm), self._rate)
        return states * states.shape[-1] ** -0.5 if self.t5.config.scale_decoder_outputs else states

    def encode(self, sources: Sequence[Sequence[int]]) -> Tensor:
        """The states of all tokens, window after window: [tokens, width]."""
        stack, lengths = self.t5.encoder, [len(source) for source in sources]
        hidden, biases = self._embed(sources), self._biases(stack, lengths)
        for block in stack.block:
            hidden = self._attend_to_self(hidden, block.layer[0], lengths, biases)
            hidden = self.feed_forward(hidden, block.layer[1])
        return dropout(self.norm(hidden, stack.final_layer_norm), self._rate)

    def generation_loss(self, memory: Tensor, source_lengths: list[int], targets: Sequence[Target]) -> Tensor:
        """Cross-entropy under teacher forcing: the weighted sum over all tokens of the targets."""
        stack, lengths = self.t5.decoder, [len(target.tokens) for target in targets]
        hidden = self._embed([[self.t5.config.decoder_start_token_id, *target.tokens[:-1]] for target in targets])
        biases = self._biases(stack, lengths)
        for block in stack.block:
            own, cross, feed_forward = block.layer
            hidden = self._attend_to_self(hidden, own, lengths, biases)
            normed = self.norm(hidden, cross.layer_norm)
            hidden = hidden + self._attend(cross.EncDecAttention, normed, lengths, memory, source_lengths, None)
            hidden = self.feed_forward(hidden, feed_forward)
        tokens, weights = (torch.tensor(list(chain.from_iterable(part))) for part in zip(*targets, strict=True))
        taught = weights.nonzero()[:, 0]
        logits = self.linear(self.output_states(hidden)[taught], self.t5.lm_head).float()
        losses = functional.cross_entropy(logits, tokens[taught].to(self.device), reduction="none")
        return (losses * weights[taught].to(self.device)).sum()

    def _pack(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return torch.tensor(list(chain.from_iterable(sequences)), device=self.device)

    def _embed(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        # A dense gradient would be a vocabulary's worth of zeros for each lookup.
        sparse = self.device.type == "cpu"
        return dropout(functional.embedding(self._pack(sequences), self.t5.shared.weight, sparse=sparse), self._rate)

    def _biases(self, stack: Any, lengths: list[int]) -> list[Tensor]:
        """[heads, queries, keys] for each window. The bias depends on the offset alone, so rows are shifted copies."""
        return [position_bias(stack, n).unfold(1, n, 1).to(self.dtype).flip(1) for n in lengths]

    def _attend_to_self(self, hidden: Tensor, layer: Any, lengths: list[int], biases: list[Tensor]) -> Tensor:
        normed = self.norm(hidden, layer.layer_norm)
        return hidden + self._attend(layer.SelfAttention, normed, lengths, normed, lengths, biases)

    def _attend(
        self,
        attention: Any,
        states: Tensor,
        lengths: list[int],
        memory: Tensor,
        memory_lengths: list[int],
        biases: list[Tensor] | None,
    ) -> Tensor:
        def by_window(values: Tensor, layer: Any, sizes: list[int]) -> list[Tensor]:
            projected = self.linear(values, layer).unflatten(1, (self.heads, -1))
            return [part.transpose(0, 1).contiguous() for part in projected.split(sizes)]

        queries = by_window(states, attention.q, lengths)
        keys, values = (by_window(memory, layer, memory_lengths) for layer in (attention.k, attention.v))
        # With dropout, each layer would keep three [heads, queries, keys] tensors: gigabytes for T5-base.
        recompute = self._attention_rate and self.device.type != _NO_RECOMPUTING
        mix = partial(checkpoint, self._mix, use_reentrant=False) if recompute else self._mix
        mixed = []
        for n, (query, key, value) in enumerate(zip(queries, keys, values, strict=True)):
            mixed.append(mix(query, key, value, biases[n] if biases else None).transpose(0, 1))
        return dropout(self.linear(torch.cat(mixed).flatten(1), attention.o), self._rate)

    def _mix(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
        if not query.requires_grad and not self._attention_rate and has_fast_fused_attention(self.device, self.dtype):
            # The fused kernel never stores the scores, but on a CPU it has no gradient for the bias.
            mask = None if bias is None else bias[None]
            return functional.scaled_dot_product_attention(query[None], key[None], value[None], mask, scale=1)[0]
        scores = query @ key.mT
        if bias is not None:
            scores += bias
        return dropout(scores.softmax(-1), self._attention_rate) @ value
