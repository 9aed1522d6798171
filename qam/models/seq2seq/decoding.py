"""Greedy decoding of many windows at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qam.models.hardware import has_fast_fused_attention
from qam.models.predictor import DEFAULT_BATCH_SIZE
from qam.models.seq2seq.encoding import Codec, Source
from qam.models.seq2seq.grammar import Constraint
from qam.models.seq2seq.t5 import PackedT5, position_bias
from qam.progress import progress
from qam.schema import Quadruplet, Window


class Generation(NamedTuple):
    text: str
    quadruplets: tuple[Quadruplet, ...]
    malformed: int
    finished: bool


class _Decoder:
    """T5's decoder, a token at a time, for a batch that shrinks as its windows finish."""

    def __init__(self, model: PackedT5, sources: Sequence[Source], limit: int) -> None:
        self._model = model
        self._memory = pad_sequence([model.encode([source.tokens]) for source in sources], batch_first=True)
        lengths = torch.tensor([len(source.tokens) for source in sources], device=model.device)
        self._present = torch.arange(self._memory.shape[1], device=model.device) < lengths[:, None]
        self._bias = position_bias(model.t5.decoder, limit)[None, :, None, :limit].to(model.dtype)
        empty = self._memory.new_empty(len(sources), model.heads, 0, model.t5.config.d_kv)
        self._past = [(empty, empty) for _ in model.t5.decoder.block]

    def keep(self, rows: list[int]) -> None:
        longest = int(self._present[rows].sum(1).max())
        self._memory, self._present = self._memory[rows, :longest], self._present[rows, :longest]
        self._past = [(keys[rows], values[rows]) for keys, values in self._past]

    def step(self, tokens: list[int]) -> Tensor:
        """The output states [batch, width] after one more token for each window."""
        model = self._model
        hidden = model.t5.shared(torch.tensor(tokens, device=model.device))
        for depth, block in enumerate(model.t5.decoder.block):
            own, cross, feed_forward = block.layer
            hidden = hidden + self._attend_to_past(model.norm(hidden, own.layer_norm), own.SelfAttention, depth)
            hidden = hidden + self._attend_to_source(model.norm(hidden, cross.layer_norm), cross.EncDecAttention)
            hidden = model.feed_forward(hidden, feed_forward)
        return model.output_states(hidden)

    def _attend_to_past(self, normed: Tensor, attention: torch.nn.Module, depth: int) -> Tensor:
        model = self._model
        query, key, value = (
            model.linear(normed, layer).unflatten(1, (model.heads, 1, -1))
            for layer in (attention.q, attention.k, attention.v)
        )
        past_keys, past_values = self._past[depth]
        keys, values = self._past[depth] = torch.cat([past_keys, key], 2), torch.cat([past_values, value], 2)
        # A copy, since a slice starts anywhere, and CUDA's fused attention needs an address that is a multiple of 16.
        bias = self._bias[..., -keys.shape[2] :].clone(memory_format=torch.contiguous_format)
        mixed = functional.scaled_dot_product_attention(query, keys, values, bias, scale=1)
        return model.linear(mixed.flatten(1), attention.o)

    def _attend_to_source(self, normed: Tensor, attention: torch.nn.Module) -> Tensor:
        """The key and value projections are applied on the query's side: q (M K)' = (q K') M'.

        All layers and heads then read the one encoder output M, rather than each its own keys and values, which
        would be many times as much memory to keep, and to stream at every step.
        """
        model = self._model
        to_keys, to_values = (model.weight(p).unflatten(0, (model.heads, -1)) for p in (attention.k, attention.v))
        queries = model.linear(normed, attention.q).unflatten(1, (model.heads, -1)).transpose(0, 1) @ to_keys
        values = self._read_memory(queries.transpose(0, 1)).transpose(0, 1) @ to_values.mT
        return model.linear(values.transpose(0, 1).flatten(1), attention.o)

    def _read_memory(self, queries: Tensor) -> Tensor:
        """From [batch, heads, width] to the same."""
        memory, present = self._memory, self._present[:, None]
        if has_fast_fused_attention(self._model.device, self._model.dtype):
            # To the kernel, the heads are the queries of a single head.
            queries, memory, present = queries[:, None], memory[:, None], present[:, None]
            return functional.scaled_dot_product_attention(queries, memory, memory, present, scale=1)[:, 0]
        return (queries.contiguous() @ memory.mT).masked_fill(~present, -torch.inf).softmax(-1) @ memory


def _choose(model: PackedT5, states: Tensor, constraints: Sequence[Constraint] | None) -> list[int]:
    if constraints is None:
        return model.linear(states, model.t5.lm_head).argmax(-1).tolist()
    # Only the few dozen allowed tokens are scored, not the whole vocabulary.
    allowed = [constraint.allowed() for constraint in constraints]
    candidates = sorted({token for tokens in allowed for token in tokens})
    logits = functional.linear(states.float(), model.t5.lm_head.weight[candidates]).tolist()
    chosen = []
    for constraint, tokens, row in zip(constraints, allowed, logits, strict=True):
        chosen.append(max(tokens, key=dict(zip(candidates, row, strict=True)).__getitem__))
        constraint.advance(chosen[-1])
    return chosen


def _decode_batch(
    model: PackedT5, codec: Codec, sources: Sequence[Source], limit: int, constrain: bool
) -> Iterator[Generation]:
    decoder = _Decoder(model, sources, limit)
    constraints = [Constraint(codec, source.sentence_count) for source in sources] if constrain else None
    outputs = [[model.t5.config.decoder_start_token_id] for _ in sources]
    active = list(range(len(sources)))
    for _ in range(limit):
        states = decoder.step([outputs[n][-1] for n in active])
        tokens = _choose(model, states, constraints and [constraints[n] for n in active])
        for n, token in zip(active, tokens, strict=True):
            outputs[n].append(token)
        rows = [row for row, token in enumerate(tokens) if token != codec.end]
        if not rows:
            break
        if len(rows) < len(active):
            decoder.keep(rows)
            active = [active[row] for row in rows]
    for n, (source, output) in enumerate(zip(sources, outputs, strict=True)):
        finished = output[-1] == codec.end
        if constraints:
            yield Generation(codec.template.render(constraints[n].quadruplets), constraints[n].quadruplets, 0, finished)
        else:
            text = codec.text(output[1:])
            yield Generation(text, *codec.template.parse(text, source.sentence_count, codec.scheme.names), finished)


@torch.no_grad()
def generate(
    model: PackedT5,
    codec: Codec,
    windows: Sequence[Window],
    *,
    limit: int,
    constrain: bool = True,
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> list[Generation]:
    """One generation of at most `limit` tokens per window, in the windows' order. Batches are grouped by length."""
    sources = codec.sources(windows)
    order = sorted(range(len(sources)), key=lambda n: -len(sources[n].tokens))
    generations: dict[int, Generation] = {}
    with progress("Predicting", len(order)) as advance:
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            decoded = _decode_batch(model, codec, [sources[n] for n in batch], limit, constrain)
            generations.update(zip(batch, decoded, strict=True))
            advance(len(batch))
    return [generations[n] for n in range(len(sources))]
