"""The reader of a run that allows int8: adapters on DeBERTa-v3, loaded and run without transformers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qam.errors import QamError
from qam.files.text import read_json
from qam.models.base.backbones import PROBE, backbone_hash
from qam.models.base.downloads import WEIGHTS_FILE, backbone_file, fetch_weights, loading
from qam.models.base.linear import in_floats, in_int8, uses_int8
from qam.models.base.recipes import Recipe
from qam.models.base.trained import Trained
from qam.models.sentence.batches import Outputs, Reader, Texts, Tokens, head_inputs
from qam.models.sentence.deberta import Deberta, is_deberta_v3
from qam.models.sentence.stored import Stored


def _config(backbone: str, revision: str | None) -> dict[str, Any]:
    with loading(backbone, revision):
        config: dict[str, Any] = read_json(backbone_file(backbone, "config.json", revision))
    return config


def check_int8(recipe: Recipe) -> None:
    """Before training, so that nobody learns it afterwards."""
    if not recipe.int8:
        return
    if not recipe.adapter_rank or not is_deberta_v3(_config(recipe.backbone, None)):
        raise QamError(
            f"int8 is for adapters on a DeBERTa-v3, and this is {recipe.backbone} with an adapter_rank of "
            f"{recipe.adapter_rank}. Set int8 = false in a copy of the recipe."
        )
    _backbone(recipe.backbone, None)


def _backbone(backbone: str, revision: str | None) -> tuple[dict[str, Tensor], Tokenizer]:
    """The encoder's weights, without the head that it was published with, and its tokenizer."""
    with loading(backbone, revision):
        fetch_weights(backbone, revision)
        tokenizer = Tokenizer.from_file(str(backbone_file(backbone, "tokenizer.json", revision)))
        published = load_file(backbone_file(backbone, WEIGHTS_FILE, revision))
    weights = {name.removeprefix("deberta."): weight for name, weight in published.items()}
    return {
        name: weight.float()
        for name, weight in weights.items()
        if name.startswith(("embeddings.", "encoder.")) and not name.startswith("embeddings.position_")
    }, tokenizer


class Int8Reader(Reader):
    """The arithmetic of its linear layers is settled as it loads, by the run."""

    # A layer's products then stay in the processor's cache.
    tokens_per_batch = 512

    def __init__(self, stored: Stored, run: Trained) -> None:
        recipe = run.recipe
        config = _config(recipe.backbone, stored.revision)
        if not is_deberta_v3(config):
            raise stored.wrong_backbone()
        weights, self._tokenizer = _backbone(recipe.backbone, stored.revision)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(recipe.max_tokens)
        self._tokenizer.encode_special_tokens = True
        probe = self._tokenizer.encode(PROBE, add_special_tokens=False).ids
        stored.check_backbone(backbone_hash(weights.values(), probe))
        stored.add_adapters(weights)

        self.width, self.sizes, self._device = config["hidden_size"], stored.sizes, run.device
        self._heads = {name: weight.to(run.device) for name, weight in stored.heads.items()}
        linear = in_int8 if uses_int8(recipe, run.device) else partial(in_floats, dtype=run.dtype)
        on_device = {name: weight.to(run.device) for name, weight in weights.items()}
        self._encoder = Deberta(on_device, config, recipe.max_tokens, linear, adapters={})

    def _tokenize(self, texts: Sequence[Texts]) -> list[Tokens]:
        return [{"input_ids": encoded.ids} for encoded in self._tokenizer.encode_batch_fast(list(texts))]

    def _read_batch(self, tokens: Sequence[Tokens], dtype: torch.dtype) -> Outputs:
        rows = [torch.tensor(its["input_ids"]) for its in tokens]
        padded = pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)
        present = padded >= 0
        features, mean = head_inputs(self._encoder(padded.clamp(min=0), present, dtype), present)
        logits = {
            name: functional.linear(features, self._heads[f"{name}.weight"], self._heads[f"{name}.bias"])
            for name in self.sizes
        }
        return Outputs(logits, mean)
