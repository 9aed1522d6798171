"""QuadTAG written the plain way with transformers: what the benchmarks and the equivalence tests compare with."""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from qam.models.seq2seq.quadtag import Example, QuadTag
from qam.models.seq2seq.table import training_cells
from qam.schema import Window

_IGNORED = -100


def examples_of(model: QuadTag, windows: Sequence[Window], generator: random.Random) -> list[Example]:
    codec = model.codec
    return [
        Example(
            source,
            codec.weighted_target(window.labels),
            training_cells(window, codec.scheme.names, model.recipe.negative_ratio, generator),
        )
        for window, source in zip(windows, codec.sources(windows), strict=True)
    ]


def _padded(rows: Sequence[Sequence[int]], filler: int, at_least: int = 0) -> Tensor:
    width = max(at_least, *map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])


def plain_losses(model: QuadTag, examples: Sequence[Example], pad_to: int = 0) -> tuple[Tensor, Tensor]:
    """The mean generation loss and the mean tagging loss of a padded batch.

    `pad_to` applies to inputs and targets alike, as in the authors' code.
    """
    sources = [example.source.tokens for example in examples]
    output = model.t5(
        input_ids=_padded(sources, model.t5.config.pad_token_id, pad_to),
        attention_mask=_padded([[1] * len(source) for source in sources], 0, pad_to),
        labels=_padded([example.target.tokens for example in examples], _IGNORED, pad_to),
    )
    logits, tags = [], []
    for example, states in zip(examples, output.encoder_last_hidden_state, strict=True):
        table = model.table(states[example.source.markers])
        logits += [table[cell.row, cell.column] for cell in example.cells]
        tags += [cell.tag for cell in example.cells]
    return output.loss, functional.cross_entropy(torch.stack(logits), torch.tensor(tags))


def plain_steps(model: QuadTag, windows: Sequence[Window], seed: int, pad_to: int = 0) -> Iterator[None]:
    """Train without end in fp32, one window a step, with AdamW and all of T5's dropout. Yields after each step."""
    generator = random.Random(seed)
    optimizer = torch.optim.AdamW(model.parameters(), lr=model.recipe.learning_rate)
    model.train()
    while True:
        for example in examples_of(model, generator.sample(windows, len(windows)), generator):
            generation, tagging = plain_losses(model, [example], pad_to)
            (generation + tagging).backward()
            optimizer.step()
            optimizer.zero_grad()
            yield


def plain_generate(model: QuadTag, window: Window) -> list[int]:
    """Greedy tokens from transformers' `generate`, without the start token."""
    (source,) = model.codec.sources([window])
    output = model.t5.generate(
        torch.tensor([source.tokens]), max_new_tokens=model.recipe.max_target_tokens, do_sample=False, num_beams=1
    )
    tokens: list[int] = output[0, 1:].tolist()
    return tokens
