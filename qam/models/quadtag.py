"""QuadTAG: a T5 generator whose encoder also feeds a tagging table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoTokenizer, T5ForConditionalGeneration
from transformers.utils import logging as transformers_logging

from qam.errors import QamError
from qam.models.encoding import Codec, Source, extend_vocabulary
from qam.models.recipes import Recipe
from qam.models.t5 import PackedT5
from qam.models.table import BiaffineTable, Cell, tag_count
from qam.schema import Scheme
from qam.templates import TEMPLATES


@dataclass(frozen=True)
class Example:
    source: Source
    target: list[int]
    cells: list[Cell]


def load_t5(name_or_folder: str) -> tuple[Any, Any]:
    """A T5 in fp32 and its tokenizer. Only safetensors weights are accepted."""
    transformers_logging.disable_progress_bar()
    try:
        kind = AutoConfig.from_pretrained(name_or_folder).model_type
        if kind != "t5":
            raise QamError(f"{name_or_folder} is a {kind} model, and QuadTAG needs a T5. Try google-t5/t5-small.")
        t5 = T5ForConditionalGeneration.from_pretrained(name_or_folder, use_safetensors=True, dtype=torch.float32)
        return t5, AutoTokenizer.from_pretrained(name_or_folder)
    except QamError:
        raise
    except Exception as error:  # The hub, its HTTP client and safetensors share no base class.
        raise QamError(
            f"The model {name_or_folder!r} cannot be loaded: {str(error).strip().partition(chr(10))[0]}\n"
            "Check the name and the network. Or get the model elsewhere (`hf download NAME --local-dir FOLDER`), "
            "and name that folder."
        ) from None


class QuadTag(nn.Module):
    def __init__(self, recipe: Recipe, scheme: Scheme) -> None:
        super().__init__()
        self.recipe = recipe
        self.t5, tokenizer = load_t5(recipe.backbone)
        extend_vocabulary(tokenizer, scheme)
        if len(tokenizer) > self.t5.config.vocab_size:
            self.t5.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        self.codec = Codec(tokenizer, TEMPLATES[recipe.template], scheme)
        self.table = BiaffineTable(self.t5.config.d_model, recipe.table_width, tag_count(scheme.names))

    def forward(self, examples: Sequence[Example], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The generation loss summed over target tokens, and the tagging loss summed over sampled cells.

        They are sums so that a step made of several passes, or of several processes, can take one exact mean.
        """
        packed = PackedT5(self.t5, dtype, self.recipe.dropout, self.recipe.attention_dropout)
        lengths = [len(example.source.tokens) for example in examples]
        memory = packed.encode([example.source.tokens for example in examples])
        generation = packed.generation_loss(memory, lengths, [example.target for example in examples])
        tagging = generation.new_zeros(())
        for example, states in zip(examples, memory.split(lengths), strict=True):
            logits = self.table(states[example.source.markers].float())
            rows, columns, tags = torch.tensor(example.cells, dtype=torch.long, device=logits.device).view(-1, 3).T
            tagging = tagging + functional.cross_entropy(logits[rows, columns], tags, reduction="sum")
        return generation, tagging
