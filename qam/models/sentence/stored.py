"""The folder of a trained sentence model: its heads, its adapters, and the backbone that they belong to."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from qam.files.text import read_json
from qam.models.base import runs
from qam.models.base.downloads import UnusableBackbone, loading
from qam.models.base.recipes import Recipe

log = logging.getLogger(__name__)

ADAPTER_FILE = "adapter.safetensors"
# Which weights the adapter belongs to.
BACKBONE_FILE = "backbone.json"
HEADS_FILE = "heads.safetensors"
# An adapter's product is multiplied by this.
ADAPTER_SCALE = 2


class Setup(Protocol):
    """How a stored model is to be loaded. A `Trained` run is one."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def replaced_backbone(self) -> str | None: ...


class Stored:
    def __init__(self, folder: Path, run: Setup) -> None:
        self._folder, self._run = folder, run
        self.heads = runs.read_tensors(folder / HEADS_FILE)
        self.sizes = {name.removesuffix(".bias"): len(b) for name, b in self.heads.items() if name.endswith(".bias")}
        self._trained_on = read_json(folder / BACKBONE_FILE) if (folder / BACKBONE_FILE).exists() else {}
        self.revision: str | None = None if run.replaced_backbone else self._trained_on.get("revision")

    def loading(self) -> AbstractContextManager[None]:
        """Whichever copy fails in this block, the advice is on the backbone that the model was trained on."""
        if not self._run.recipe.adapter_rank:
            return nullcontext()
        return loading(self._run.replaced_backbone or self._run.recipe.backbone, self._trained_on.get("revision"))

    def wrong_backbone(self) -> UnusableBackbone:
        backbone = self._run.recipe.backbone
        return UnusableBackbone(f"{self._folder} was not trained on the weights and tokenizer of {backbone}.")

    def check_backbone(self, its_hash: str) -> None:
        if self._trained_on and self._trained_on.get("sha256") != its_hash:
            raise self.wrong_backbone()
        if self._run.replaced_backbone and not self._trained_on:
            backbone = self._run.recipe.backbone
            log.warning("%s does not record its backbone's weights, so %s cannot be checked.", self._folder, backbone)

    def add_adapters(self, weights: Mapping[str, Tensor]) -> None:
        """Into the encoder's weights, in place, so that they cost no time."""
        adapter = runs.read_tensors(self._folder / ADAPTER_FILE) if self._run.recipe.adapter_rank else {}
        try:
            for name, down in adapter.items():
                layer, is_down, _ = name.partition(".lora_A.")
                if is_down:
                    up = adapter[name.replace("lora_A", "lora_B")]
                    weights[f"{layer}.weight"].addmm_(up.float(), down.float(), alpha=ADAPTER_SCALE)
        except (KeyError, RuntimeError):
            raise self.wrong_backbone() from None
