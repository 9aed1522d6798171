"""An encoder that reads a pair of texts, with any number of classifying heads."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, Self

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from qam.errors import QamError
from qam.files.atomic import write_json
from qam.files.text import read_json
from qam.models.backbones import backbone_hash, layers_of, load_encoder, revision_of
from qam.models.predictor import Trained
from qam.models.sentence.frozen import pack_frozen_layers
from qam.models.training import runs
from qam.models.training.recipes import Recipe
from qam.progress import progress

log = logging.getLogger(__name__)

ADAPTER_FILE = "adapter.safetensors"
# Which weights the adapter belongs to.
BACKBONE_FILE = "backbone.json"
HEADS_FILE = "heads.safetensors"
_TOKENS_PER_BATCH = 1024
_TOKENIZED_AT_ONCE = 2048

Texts = tuple[str, str]
Tokens = dict[str, list[int]]


class Reading(NamedTuple):
    """What the model makes of some texts: [texts, classes] logits for each head, and [texts, width] mean states."""

    logits: dict[str, Tensor]
    vectors: Tensor


class SentenceModel(nn.Module):
    """With `adapter_rank`, only low-rank adapters train, and only they are saved; else the encoder is saved whole."""

    def __init__(
        self, recipe: Recipe, heads: Mapping[str, int], source: str | None = None, revision: str | None = None
    ) -> None:
        super().__init__()
        self.recipe = recipe
        self.encoder, self.tokenizer = load_encoder(source or recipe.backbone, revision)
        self._backbone = {
            "revision": revision or revision_of(source or recipe.backbone),
            "sha256": backbone_hash(self.encoder, self.tokenizer),
        }
        self.heads = nn.ModuleDict({name: nn.Linear(2 * self.width, size) for name, size in heads.items()})
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    @property
    def width(self) -> int:
        return int(self.encoder.config.hidden_size)

    @classmethod
    def to_train(cls, recipe: Recipe, heads: Mapping[str, int]) -> Self:
        model = cls(recipe, heads)
        trained = layers_of(model.encoder)[-recipe.trained_layers :]
        model.encoder.requires_grad_(not recipe.trained_layers and not recipe.adapter_rank)
        if recipe.adapter_rank:
            from peft import LoraConfig, inject_adapter_in_model

            for layer in trained:
                linear = [name for name, part in layer.named_modules() if isinstance(part, nn.Linear)]
                rank = recipe.adapter_rank
                inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear), layer)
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
    def load(cls, folder: Path, run: Trained) -> Self:
        """A trained model, for reading only. Adapters are added into the weights, so they cost no time."""
        recipe, heads = run.recipe, runs.read_tensors(folder / HEADS_FILE)
        sizes = {name.removesuffix(".bias"): len(bias) for name, bias in heads.items() if name.endswith(".bias")}
        trained_on = read_json(folder / BACKBONE_FILE) if (folder / BACKBONE_FILE).exists() else {}
        revision = None if run.other_backbone else trained_on.get("revision")
        model = cls(recipe, sizes, None if recipe.adapter_rank else str(folder), revision).requires_grad_(False)
        wrong_backbone = QamError(
            f"{folder} was not trained on the weights and tokenizer of {recipe.backbone}. Name a copy of the backbone "
            f"in its {runs.SETTINGS_FILE}, at the revision in {BACKBONE_FILE}, with --backbone."
        )
        if trained_on and trained_on.get("sha256") != model._backbone["sha256"]:
            raise wrong_backbone
        if run.other_backbone and not trained_on:
            log.warning("%s does not record its backbone's weights, so %s cannot be checked.", folder, recipe.backbone)
        adapter = runs.read_tensors(folder / ADAPTER_FILE) if recipe.adapter_rank else {}
        try:
            model.heads.load_state_dict(heads)
            for name, down in adapter.items():
                layer, is_down, _ = name.partition(".lora_A.")
                if is_down:
                    up = adapter[name.replace("lora_A", "lora_B")]
                    model.encoder.get_submodule(layer).weight.addmm_(up.float(), down.float(), alpha=2)
        except (AttributeError, RuntimeError):
            raise wrong_backbone from None
        pack_frozen_layers(model.to(run.device).encoder)
        return model.eval()

    def tokenize(self, texts: Sequence[Texts]) -> list[Tokens]:
        """The longer text of a pair is cut first, until both fit the recipe's `max_tokens`."""
        tokens: list[Tokens] = []
        for start in range(0, len(texts), _TOKENIZED_AT_ONCE):
            first, second = map(list, zip(*texts[start : start + _TOKENIZED_AT_ONCE], strict=True))
            encoded = self.tokenizer(
                first, second, truncation=True, max_length=self.recipe.max_tokens, split_special_tokens=True
            )
            tokens += (dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True))
        return tokens

    def forward(self, tokens: Sequence[Tokens], dtype: torch.dtype) -> Reading:
        device = self.encoder.device
        inputs = self.tokenizer.pad(list(tokens), return_tensors="pt", verbose=False).to(device)
        with torch.autocast(device.type, dtype) if dtype == torch.bfloat16 else nullcontext():
            states = self.encoder(**inputs).last_hidden_state.float()
        present = inputs["attention_mask"][..., None]
        mean = (states * present).sum(1) / present.sum(1)
        features = torch.cat([states[:, 0], mean], 1)
        return Reading({name: head(features) for name, head in self.heads.items()}, mean)

    @torch.no_grad()
    def read(self, texts: Sequence[Texts], dtype: torch.dtype, title: str = "Reading") -> Reading:
        """Each distinct pair is read once, in batches of similar length. The result is on the CPU."""
        place = {pair: n for n, pair in enumerate(dict.fromkeys(texts))}
        tokens = self.tokenize(list(place))
        order = sorted(range(len(tokens)), key=lambda n: -len(tokens[n]["input_ids"]))
        logits = {name: torch.empty(len(order), len(head.get_parameter("bias"))) for name, head in self.heads.items()}
        vectors = torch.empty(len(order), self.width)
        was_training, start = self.training, 0
        self.eval()
        with progress(title, len(order)) as advance:
            while start < len(order):
                longest = len(tokens[order[start]]["input_ids"])
                batch = order[start : start + max(1, _TOKENS_PER_BATCH // longest)]
                # A short text is cheaper in the next batch than padded in this one.
                batch = [n for n in batch if len(tokens[n]["input_ids"]) >= 0.8 * longest]
                reading = self([tokens[n] for n in batch], dtype)
                vectors[batch] = reading.vectors.cpu()
                for name, values in reading.logits.items():
                    logits[name][batch] = values.cpu()
                start += len(batch)
                advance(len(batch))
        self.train(was_training)
        rows = [place[pair] for pair in texts]
        return Reading({name: values[rows] for name, values in logits.items()}, vectors[rows])
