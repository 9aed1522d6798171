"""T5's forward pass over packed windows, on the weights of a transformers model.

transformers pads a batch to its longest window, looks up a position bias for every pair of tokens, and draws a
float for every dropout decision. Here windows lie end to end in one matrix, so nothing is padded. The tests hold
loss and gradients to those of transformers.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from qam.models.base.linear import product
from qam.models.seq2seq.attention import Bias, mix, mix_step_by_step, window_bias
from qam.models.seq2seq.dropout import dropout
from qam.models.seq2seq.encoding import Target
from qam.models.seq2seq.norm import rms_norm
from qam.models.seq2seq.sparse import relu_feed_forward, transposed

# torch's `checkpoint` does not restore the random state of this device, so it would recompute with other dropout.
_NO_RECOMPUTING = "mps"
# In training, the sparse path transposes a weight and its gradient, which fewer tokens than this do not repay.
_TOKENS_FOR_SPARSE = 128


def look_up(embeddings: Tensor, tokens: Tensor) -> Tensor:
    """On a CPU, the gradient of these rows is added in place. torch would copy the whole vocabulary's, twice."""
    if embeddings.device.type != "cpu" or not (embeddings.requires_grad and torch.is_grad_enabled()):
        return functional.embedding(tokens, embeddings)

    def add_gradient(of_rows: Tensor) -> None:
        if embeddings.grad is None:
            embeddings.grad = torch.zeros_like(embeddings)
        embeddings.grad.index_add_(0, tokens, of_rows)

    rows = functional.embedding(tokens, embeddings.detach()).requires_grad_()
    rows.register_hook(add_gradient)
    return rows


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
        return product(values, self.weight(layer).T)

    def norm(self, hidden: Tensor, layer: Any) -> Tensor:
        return rms_norm(hidden, layer.weight, layer.variance_epsilon).to(self.dtype)

    def feed_forward(self, hidden: Tensor, layer: Any) -> Tensor:
        dense, normed = layer.DenseReluDense, self.norm(hidden, layer.layer_norm)
        drop = partial(dropout, rate=self._rate)
        if self._is_sparse_faster(normed):
            if dense.wo not in self._transposed:
                self._transposed[dense.wo] = transposed(dense.wo.weight.to(self.dtype))
            return hidden + drop(relu_feed_forward(normed, self.weight(dense.wi), self._transposed[dense.wo], drop))
        if self.t5.config.is_gated_act:
            # transformers spells this GELU out in eight passes over the matrix.
            act = (
                partial(functional.gelu, approximate="tanh") if self.t5.config.dense_act_fn == "gelu_new" else dense.act
            )
            inner = act(self.linear(normed, dense.wi_0)) * self.linear(normed, dense.wi_1)
        else:
            inner = dense.act(self.linear(normed, dense.wi))
        return hidden + drop(self.linear(drop(inner), dense.wo))

    def _is_sparse_faster(self, states: Tensor) -> bool:
        if self.t5.config.feed_forward_proj != "relu" or self.device.type != "cpu":
            return False
        return not states.requires_grad or len(states) >= _TOKENS_FOR_SPARSE

    def output_states(self, hidden: Tensor) -> Tensor:
        """The decoder's last states, ready to be multiplied with the output embeddings."""
        states = dropout(self.norm(hidden, self.t5.decoder.final_layer_norm), self._rate)
        return states * states.shape[-1] ** -0.5 if self.t5.config.scale_decoder_outputs else states

    def encode(self, sources: Sequence[Sequence[int]]) -> Tensor:
        """The states of all tokens, window after window: [tokens, width]."""
        stack, lengths = self.t5.encoder, [len(source) for source in sources]
        hidden, biases = self._embed(sources), [window_bias(stack, length, self.dtype) for length in lengths]
        for block in stack.block:
            hidden = self._attend_to_self(hidden, block.layer[0], lengths, biases)
            hidden = self.feed_forward(hidden, block.layer[1])
        return dropout(self.norm(hidden, stack.final_layer_norm), self._rate)

    def generation_loss(self, memory: Tensor, source_lengths: list[int], targets: Sequence[Target]) -> Tensor:
        """Cross-entropy under teacher forcing: the weighted sum over all tokens of the targets."""
        stack, lengths = self.t5.decoder, [len(target.tokens) for target in targets]
        hidden = self._embed([[self.t5.config.decoder_start_token_id, *target.tokens[:-1]] for target in targets])
        biases = [window_bias(stack, length, self.dtype) for length in lengths]
        for block in stack.block:
            own, cross, feed_forward = block.layer
            hidden = self._attend_to_self(hidden, own, lengths, biases)
            hidden = self._attend_to_source(hidden, cross, lengths, memory, source_lengths)
            hidden = self.feed_forward(hidden, feed_forward)
        tokens, weights = (torch.tensor(list(chain.from_iterable(part))) for part in zip(*targets, strict=True))
        taught = weights.nonzero()[:, 0]
        logits = self.linear(self.output_states(hidden)[taught], self.t5.lm_head).float()
        losses = functional.cross_entropy(logits, tokens[taught].to(self.device), reduction="none")
        return (losses * weights[taught].to(self.device)).sum()

    def attend_by_queries(self, normed: Tensor, attention: Any, read: Callable[[Tensor], Tensor]) -> Tensor:
        """Attention to the encoder's output M, with the projections on the query's side: q (M K)' = (q K') M'.

        No keys or values are made of M. `read` takes [tokens, heads, width], and gives the mix of M for each.
        """
        to_keys, to_values = (self.weight(layer).unflatten(0, (self.heads, -1)) for layer in (attention.k, attention.v))
        queries = self.linear(normed, attention.q).unflatten(1, (self.heads, -1)).transpose(0, 1) @ to_keys
        values = read(queries.transpose(0, 1).contiguous()).transpose(0, 1) @ to_values.mT
        return self.linear(values.transpose(0, 1).flatten(1), attention.o)

    def _pack(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return torch.tensor(list(chain.from_iterable(sequences)), device=self.device)

    def _embed(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return dropout(look_up(self.t5.shared.weight, self._pack(sequences)), self._rate)

    def _attend_to_self(self, hidden: Tensor, layer: Any, lengths: list[int], biases: list[Bias]) -> Tensor:
        normed = self.norm(hidden, layer.layer_norm)
        return hidden + self._attend(layer.SelfAttention, normed, lengths, normed, lengths, biases)

    def _attend_to_source(
        self, hidden: Tensor, layer: Any, lengths: list[int], memory: Tensor, memory_lengths: list[int]
    ) -> Tensor:
        def read(queries: Tensor) -> Tensor:
            by_window = zip(queries.split(lengths), memory.split(memory_lengths), strict=True)
            rate = self._attention_rate
            mixed = [mix_step_by_step(own.flatten(0, 1), source, source, None, rate) for own, source in by_window]
            return torch.cat(mixed).view_as(queries)

        attention, normed = layer.EncDecAttention, self.norm(hidden, layer.layer_norm)
        # The two ways take about as many multiplications when a target has as many tokens as a head is wide.
        if sum(lengths) > len(lengths) * self.t5.config.d_kv:
            return hidden + self._attend(attention, normed, lengths, memory, memory_lengths, None)
        return hidden + dropout(self.attend_by_queries(normed, attention, read), self._rate)

    def _attend(
        self,
        attention: Any,
        states: Tensor,
        lengths: list[int],
        memory: Tensor,
        memory_lengths: list[int],
        biases: list[Bias] | None,
    ) -> Tensor:
        def by_window(values: Tensor, layer: Any, sizes: list[int]) -> list[Tensor]:
            projected = self.linear(values, layer).unflatten(1, (self.heads, -1))
            return [part.transpose(0, 1).contiguous() for part in projected.split(sizes)]

        queries = by_window(states, attention.q, lengths)
        keys, values = (by_window(memory, layer, memory_lengths) for layer in (attention.k, attention.v))
        # With dropout, each layer would keep three [heads, queries, keys] tensors: gigabytes for T5-base.
        recompute = self._attention_rate and self.device.type != _NO_RECOMPUTING
        mix_window = partial(checkpoint, mix, use_reentrant=False) if recompute else mix
        mixed = []
        for n, (query, key, value) in enumerate(zip(queries, keys, values, strict=True)):
            bias = biases[n] if biases else None
            mixed.append(mix_window(query, key, value, bias, self._attention_rate).transpose(0, 1))
        return dropout(self.linear(torch.cat(mixed).flatten(1), attention.o), self._rate)
