"""Read many pairs of texts, in batches of similar length."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from qam.progress import progress

_TOKENIZED_AT_ONCE = 2048

# A pair, or for a model of single texts, one.
Texts = tuple[str, ...]
Tokens = dict[str, list[int]]


class Outputs(NamedTuple):
    """What the model makes of some texts: [texts, classes] logits for each head, and [texts, width] mean states."""

    logits: dict[str, Tensor]
    vectors: Tensor

    def rows(self, numbers: Sequence[int]) -> "Outputs":
        return Outputs(
            {name: values[list(numbers)] for name, values in self.logits.items()}, self.vectors[list(numbers)]
        )


def head_inputs(states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """From [texts, tokens, width] states: what a head reads, and the mean state, which is its second half."""
    mean = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
    return torch.cat([states[:, 0], mean], 1), mean


def batches_by_length(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    order, start = sorted(range(len(lengths)), key=lambda n: -lengths[n]), 0
    while start < len(order):
        longest = lengths[order[start]]
        candidates = order[start : start + max(1, most_tokens // longest)]
        # A short text is cheaper in the next batch than padded in this one.
        batch = [n for n in candidates if lengths[n] >= 0.8 * longest]
        yield batch
        start += len(batch)


class Reader(ABC):
    width: int
    # The number of classes of each head.
    sizes: Mapping[str, int]
    tokens_per_batch = 1024

    @abstractmethod
    def _tokenize(self, texts: Sequence[Texts]) -> list[Tokens]:
        """The longer text of a pair is cut first, until both fit the recipe's `max_tokens`."""

    @abstractmethod
    def _read_batch(self, tokens: Sequence[Tokens], dtype: torch.dtype) -> Outputs: ...

    def tokenize(self, texts: Sequence[Texts]) -> list[Tokens]:
        starts = range(0, len(texts), _TOKENIZED_AT_ONCE)
        return [tokens for start in starts for tokens in self._tokenize(texts[start : start + _TOKENIZED_AT_ONCE])]

    @torch.no_grad()
    def read(self, texts: Sequence[Texts], dtype: torch.dtype, title: str = "Reading") -> Outputs:
        """Each distinct pair is read once. The result is on the CPU."""
        place = {pair: n for n, pair in enumerate(dict.fromkeys(texts))}
        tokens = self.tokenize(list(place))
        logits = {name: torch.empty(len(tokens), size) for name, size in self.sizes.items()}
        vectors = torch.empty(len(tokens), self.width)
        with progress(title, len(tokens)) as advance:
            for batch in batches_by_length([len(its["input_ids"]) for its in tokens], self.tokens_per_batch):
                reading = self._read_batch([tokens[n] for n in batch], dtype)
                vectors[batch] = reading.vectors.cpu()
                for name, values in reading.logits.items():
                    logits[name][batch] = values.cpu()
                advance(len(batch))
        return Outputs(logits, vectors).rows([place[pair] for pair in texts])


class Recalling:
    """For a reader that no longer trains. What the call before has read is not read again."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._texts: list[Texts] = []
        self._last = reader.read([], torch.float32)

    def read(self, texts: Sequence[Texts], dtype: torch.dtype) -> Outputs:
        known = set(self._texts)
        new = [pair for pair in texts if pair not in known]
        before, now = self._last, self._reader.read(new, dtype)
        logits = {name: torch.cat([values, now.logits[name]]) for name, values in before.logits.items()}
        place = {pair: number for number, pair in enumerate([*self._texts, *new])}
        self._last = Outputs(logits, torch.cat([before.vectors, now.vectors])).rows([place[pair] for pair in texts])
        self._texts = list(texts)
        return self._last
