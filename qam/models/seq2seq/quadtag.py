"""QuadTAG: a T5 generator whose encoder also feeds a tagging table. Each half alone is one of the paper's baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from qam.models.backbones import load_t5
from qam.models.seq2seq.encoding import Codec, Source, extend_vocabulary
from qam.models.seq2seq.t5 import PackedT5
from qam.models.seq2seq.table import BiaffineTable, Cell, tag_count
from qam.models.training.recipes import Recipe
from qam.schema import Scheme
from qam.templates import TEMPLATES

LOSSES = {"quadtag": ("generation", "tagging"), "generative": ("generation",), "tagging": ("tagging",)}


@dataclass(frozen=True)
class Example:
    source: Source
    target: list[int]
    cells: list[Cell]


class QuadTag(nn.Module):
    def __init__(self, recipe: Recipe, scheme: Scheme, system: str = "quadtag") -> None:
        super().__init__()
        self.recipe = recipe
        self.loss_names = LOSSES[system]
        self.t5, tokenizer = load_t5(recipe.backbone)
        extend_vocabulary(tokenizer, scheme)
        if len(tokenizer) > self.t5.config.vocab_size:
            self.t5.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        self.codec = Codec(tokenizer, TEMPLATES[recipe.template], scheme)
        self.table = BiaffineTable(self.t5.config.d_model, recipe.table_width, tag_count(scheme.names))
        self.table.requires_grad_("tagging" in self.loss_names)
        if not self.generates:
            self.t5.requires_grad_(False)
            self.t5.encoder.requires_grad_(True)

    @property
    def generates(self) -> bool:
        return "generation" in self.loss_names

    def forward(self, examples: Sequence[Example], dtype: torch.dtype) -> list[Tensor]:
        """The generation loss summed over target tokens, and the tagging loss summed over sampled cells."""
        packed = PackedT5(self.t5, dtype, self.recipe.dropout, self.recipe.attention_dropout)
        lengths = [len(example.source.tokens) for example in examples]
        memory = packed.encode([example.source.tokens for example in examples])
        losses = []
        if self.generates:
            losses.append(packed.generation_loss(memory, lengths, [example.target for example in examples]))
        if "tagging" in self.loss_names:
            losses.append(torch.stack(list(map(self._tagging_loss, examples, memory.split(lengths)))).sum())
        return losses

    def _tagging_loss(self, example: Example, states: Tensor) -> Tensor:
        logits = self.table(states[example.source.markers].float())
        rows, columns, tags = torch.tensor(example.cells, dtype=torch.long, device=logits.device).view(-1, 3).T
        return functional.cross_entropy(logits[rows, columns], tags, reduction="sum")
