"""Greedy decoding of many windows at once."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qam.models.base.hardware import has_fast_fused_attention
from qam.models.base.predictor import DEFAULT_BATCH_SIZE
from qam.models.seq2seq.attention import mix_step_by_step, position_bias
from qam.models.seq2seq.encoding import Codec, Source
from qam.models.seq2seq.grammar import Constraint
from qam.models.seq2seq.t5 import PackedT5
from qam.progress import progress
from qam.schema import Quadruplet, Window

# On a CPU the encoder's output is read in groups of windows. They need little padding, and stay in the cache.
_WINDOWS_IN_CACHE = 8


class Generation(NamedTuple):
    text: str
    quadruplets: tuple[Quadruplet, ...]
    malformed: int
    finished: bool


class _Memory:
    """The encoder's output for some windows, padded to the longest."""

    def __init__(self, states: list[Tensor]) -> None:
        self._lengths = [len(its) for its in states]
        self._padded = pad_sequence(states, batch_first=True)
        places = torch.arange(self._padded.shape[1], device=self._padded.device)
        self._present = places < torch.tensor(self._lengths, device=places.device)[:, None, None]

    def __len__(self) -> int:
        return len(self._lengths)

    def only(self, kept: Sequence[bool]) -> "_Memory":
        if all(kept):
            return self
        unpadded = [states[:length] for states, length in zip(self._padded, self._lengths, strict=True)]
        return _Memory(list(compress(unpadded, kept)))

    def read(self, queries: Tensor) -> Tensor:
        """From [windows, heads, width] to the same."""
        memory, present = self._padded, self._present
        if has_fast_fused_attention(memory.device, memory.dtype):
            # To the kernel, the heads are the queries of a single head.
            queries, memory, present = queries[:, None], memory[:, None], present[:, None]
            return functional.scaled_dot_product_attention(queries, memory, memory, present, scale=1)[:, 0]
        return (queries @ memory.mT).where(present, -torch.inf).softmax(-1) @ memory


class _Decoder:
    """T5's decoder, a token at a time, for a batch that shrinks as its windows finish."""

    def __init__(self, model: PackedT5, sources: Sequence[Source], limit: int) -> None:
        self._model = model
        size = _WINDOWS_IN_CACHE if model.device.type == "cpu" else len(sources)
        groups = [sources[start : start + size] for start in range(0, len(sources), size)]
        self._memories = [_Memory([model.encode([source.tokens]) for source in group]) for group in groups]
        self._bias = position_bias(model.t5.decoder, limit)[None, :, None, :limit].to(model.dtype)
        empty = self._bias.new_empty(len(sources), model.heads, 0, model.t5.config.d_kv)
        self._past = [(empty, empty) for _ in model.t5.decoder.block]

    def keep(self, kept: list[bool]) -> None:
        """Drop the other windows."""
        flags = iter(kept)
        by_group = [(memory, list(islice(flags, len(memory)))) for memory in self._memories]
        self._memories = [memory.only(its_kept) for memory, its_kept in by_group if any(its_kept)]
        rows = list(compress(range(len(kept)), kept))
        self._past = [(keys[rows], values[rows]) for keys, values in self._past]

    def step(self, tokens: list[int]) -> Tensor:
        """The output states [batch, width] after one more token for each window."""
        model = self._model
        hidden = model.t5.shared(torch.tensor(tokens, device=model.device))
        for depth, block in enumerate(model.t5.decoder.block):
            own, cross, feed_forward = block.layer
            hidden = hidden + self._attend_to_past(model.norm(hidden, own.layer_norm), own.SelfAttention, depth)
            normed = model.norm(hidden, cross.layer_norm)
            hidden = hidden + model.attend_by_queries(normed, cross.EncDecAttention, self._read_memory)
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
        if has_fast_fused_attention(model.device, model.dtype):
            mixed = functional.scaled_dot_product_attention(query, keys, values, bias, scale=1)
        else:
            mixed = mix_step_by_step(query, keys, values, bias)
        return model.linear(mixed.flatten(1), attention.o)

    def _read_memory(self, queries: Tensor) -> Tensor:
        """All layers and heads read the one encoder output. Keys and values of their own would be many times as much
        memory to keep, and to stream at every step.
        """
        by_group = queries.split([len(memory) for memory in self._memories])
        return torch.cat(list(map(_Memory.read, self._memories, by_group)))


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
        unfinished = [token != codec.end for token in tokens]
        if not any(unfinished):
            break
        if not all(unfinished):
            decoder.keep(unfinished)
            active = list(compress(active, unfinished))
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
