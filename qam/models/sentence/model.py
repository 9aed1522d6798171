"""An encoder that reads a pair of texts, with any number of classifying heads."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save_file
from torch import nn

from qam.errors import QamError
from qam.files.atomic import write_json
from qam.files.text import read_json
from qam.models.base import runs
from qam.models.base.backbones import PROBE, backbone_hash, layers_of, load_encoder, revision_of
from qam.models.base.linear import pack_frozen_layers
from qam.models.base.recipes import Recipe
from qam.models.sentence.batches import Outputs, Reader, Texts, Tokens, head_inputs
from qam.models.sentence.deberta import Deberta
from qam.models.sentence.int8_training import adapted_in_int8, trains_in_int8
from qam.models.sentence.stored import ADAPTER_FILE, ADAPTER_SCALE, BACKBONE_FILE, HEADS_FILE, Setup, Stored


class SentenceModel(nn.Module, Reader):
    """With `adapter_rank`, only low-rank adapters train, and only they are saved; else the encoder is saved whole."""

    def __init__(
        self, recipe: Recipe, heads: Mapping[str, int], source: str | None = None, revision: str | None = None
    ) -> None:
        super().__init__()
        self.recipe = recipe
        self.encoder, self.tokenizer = load_encoder(source or recipe.backbone, revision)
        self._backbone: dict[str, Any] = {
            "revision": revision or revision_of(source or recipe.backbone),
            "sha256": backbone_hash(self.encoder.parameters(), self.tokenizer.encode(PROBE, add_special_tokens=False)),
        }
        self.width, self.sizes = self.encoder.config.hidden_size, heads
        self.heads = nn.ModuleDict({name: nn.Linear(2 * self.width, size) for name, size in heads.items()})
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    @classmethod
    def to_train(cls, recipe: Recipe, heads: Mapping[str, int]) -> Self:
        model = cls(recipe, heads)
        trained = layers_of(model.encoder)[-recipe.trained_layers :]
        model.encoder.requires_grad_(not recipe.trained_layers and not recipe.adapter_rank)
        if recipe.adapter_rank:
            from peft import LoraConfig, inject_adapter_in_model

            for layer in trained:
                linear = [name for name, part in layer.named_modules() if isinstance(part, nn.Linear)]
                rank, alpha = recipe.adapter_rank, ADAPTER_SCALE * recipe.adapter_rank
                inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=alpha, target_modules=linear), layer)
        else:
            trained.requires_grad_(True)
        for name, part in model.encoder.named_modules():
            if isinstance(part, nn.Dropout):
                on_attention = name.endswith("self.dropout")
                part.p = recipe.attention_dropout if on_attention else recipe.dropout
        pack_frozen_layers(model.encoder)
        return model.train()

    def save(self, folder: Path) -> None:
        with runs.saving(folder / HEADS_FILE) as staging:
            save_file(self.heads.state_dict(), staging / HEADS_FILE)
            if not self.recipe.adapter_rank:
                self.encoder.save_pretrained(staging)
                self.tokenizer.save_pretrained(staging)
                return
            trained = {name: value for name, value in self.encoder.named_parameters() if value.requires_grad}
            save_file({name: value.detach().half() for name, value in trained.items()}, staging / ADAPTER_FILE)
            write_json(staging / BACKBONE_FILE, self._backbone)

    def go_on_from(self, folder: Path) -> None:
        """Take the adapters and heads of a model that was trained on this backbone, with adapters of this shape."""
        if read_json(folder / BACKBONE_FILE)["sha256"] != self._backbone["sha256"]:
            raise QamError(f"{folder} was not trained on the weights and tokenizer of {self.recipe.backbone}.")
        heads = runs.read_tensors(folder / HEADS_FILE)
        self.heads.load_state_dict({name: heads[name] for name in self.heads.state_dict()})
        self.encoder.load_state_dict(runs.read_tensors(folder / ADAPTER_FILE), strict=False)

    @classmethod
    def load(cls, folder: Path, run: Setup) -> Self:
        """A trained model, for reading only."""
        stored, source = Stored(folder, run), None if run.recipe.adapter_rank else str(folder)
        with stored.loading():
            model = cls(run.recipe, stored.sizes, source, stored.revision).requires_grad_(False)
            stored.check_backbone(model._backbone["sha256"])
            stored.add_adapters(dict(model.encoder.named_parameters()))
            try:
                model.heads.load_state_dict(stored.heads)
            except RuntimeError:
                raise stored.wrong_backbone() from None
        pack_frozen_layers(model.to(run.device).encoder)
        return model.eval()

    def _tokenize(self, texts: Sequence[Texts]) -> list[Tokens]:
        columns = map(list, zip(*texts, strict=True))
        encoded = self.tokenizer(
            *columns, truncation=True, max_length=self.recipe.max_tokens, split_special_tokens=True
        )
        return [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]

    @cached_property
    def in_int8(self) -> Deberta | None:
        """The encoder as it trains, if that is in int8. Ask only once the model is on its device."""
        in_int8 = trains_in_int8(self.recipe, self.encoder)
        return adapted_in_int8(self.encoder, self.recipe.max_tokens) if in_int8 else None

    def forward(self, tokens: Sequence[Tokens], dtype: torch.dtype) -> Outputs:
        device = self.encoder.device
        inputs = self.tokenizer.pad(list(tokens), return_tensors="pt", verbose=False).to(device)
        if self.training and self.in_int8:
            states = self.in_int8(inputs["input_ids"], inputs["attention_mask"].bool())
        else:
            with torch.autocast(device.type, dtype) if dtype == torch.bfloat16 else nullcontext():
                states = self.encoder(**inputs).last_hidden_state.float()
        features, mean = head_inputs(states, inputs["attention_mask"])
        return Outputs({name: head(features) for name, head in self.heads.items()}, mean)

    def _read_batch(self, tokens: Sequence[Tokens], dtype: torch.dtype) -> Outputs:
        was_training = self.training
        reading: Outputs = self.eval()(tokens, dtype)
        self.train(was_training)
        return reading
