"""QuadTAG: a T5 generator whose encoder also feeds a tagging table. Each half alone is one of the paper's baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from qam.labels import Scheme
from qam.models.base.backbones import load_t5
from qam.models.base.recipes import Recipe
from qam.models.base.registry import QUADTAG, System
from qam.models.seq2seq.encoding import Codec, Source, Target, extend_vocabulary
from qam.models.seq2seq.t5 import PackedT5
from qam.models.seq2seq.table import BiaffineTable, Cell, cell_loss, tag_count
from qam.templates import TEMPLATES

GENERATION, TAGGING = "generation", "tagging"


@dataclass(frozen=True)
class Example:
    source: Source
    target: Target
    cells: list[Cell]


def _grow_embeddings(t5: Any, size: int) -> None:
    """transformers would tie the output head to the embeddings, and so lose the head that Flan-T5 has of its own."""
    head = t5.lm_head.weight
    has_own_head = head is not t5.shared.weight
    known = head.detach().clone()
    t5.resize_token_embeddings(size, mean_resizing=False)
    if has_own_head:
        t5.lm_head.weight = nn.Parameter(torch.cat([known, known.mean(0).expand(size - len(known), -1)]))


class QuadTag(nn.Module):
    def __init__(self, recipe: Recipe, scheme: Scheme, system: System = QUADTAG) -> None:
        super().__init__()
        self.recipe = recipe
        self.generates, self.tags = system.generates, system.tags
        self.loss_names = tuple(name for name, used in ((GENERATION, self.generates), (TAGGING, self.tags)) if used)
        self.t5, tokenizer = load_t5(recipe.backbone)
        extend_vocabulary(tokenizer, scheme)
        if len(tokenizer) > self.t5.config.vocab_size:
            _grow_embeddings(self.t5, len(tokenizer))
        self.codec = Codec(tokenizer, TEMPLATES[recipe.template], scheme)
        self.table = BiaffineTable(self.t5.config.d_model, recipe.table_width, tag_count(scheme.names))
        self.table.requires_grad_(self.tags)
        if not self.generates:
            self.t5.requires_grad_(False)
            self.t5.encoder.requires_grad_(True)
        if recipe.frozen_layers:
            self._freeze(recipe.frozen_layers)

    def _freeze(self, count: int) -> None:
        """The input embeddings too, or the gradient would still have to pass down through these layers."""
        layers = self.t5.encoder.block
        # A recipe that was made for a deep backbone may be given a shallow one.
        layers[: min(count, len(layers) // 2)].requires_grad_(False)
        self.t5.shared.requires_grad_(False)

    def forward(self, examples: Sequence[Example], dtype: torch.dtype) -> list[Tensor]:
        """The generation loss summed over target tokens, and the tagging loss summed over sampled cells."""
        packed = PackedT5(self.t5, dtype, self.recipe.dropout, self.recipe.attention_dropout)
        lengths = [len(example.source.tokens) for example in examples]
        memory = packed.encode([example.source.tokens for example in examples])
        losses = []
        if self.generates:
            losses.append(packed.generation_loss(memory, lengths, [example.target for example in examples]))
        if self.tags:
            losses.append(torch.stack(list(map(self._tagging_loss, examples, memory.split(lengths)))).sum())
        return losses

    def tag(self, source: Source, states: Tensor) -> Tensor:
        """The table's logits, from the encoder's states of one window."""
        if self.recipe.table_input == "marker":
            lines = states[source.markers].float()
        else:
            # The last state is that of T5's end token, which belongs to no sentence.
            lines = torch.stack([line.mean(0) for line in states[:-1].float().tensor_split(source.markers[1:])])
        logits: Tensor = self.table(lines)
        return logits

    def _tagging_loss(self, example: Example, states: Tensor) -> Tensor:
        # Where there is a generator, it decides the stance, and its target has the weight.
        stance_weight = 1 if self.generates else self.recipe.stance_weight
        return cell_loss(self.tag(example.source, states), example.cells, stance_weight)
