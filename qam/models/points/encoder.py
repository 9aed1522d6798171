"""The encoder that ships for points: two texts are close if they give the same reason."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from qam.models.base.hardware import choose_device
from qam.models.base.linear import has_fast_int8, layers_in_int8
from qam.models.base.recipes import Recipe, load_recipe
from qam.models.sentence.model import SentenceModel
from qam.resources import resource

FOLDER = resource("models", "points")


class _Setup(NamedTuple):
    recipe: Recipe
    device: torch.device
    replaced_backbone: str | None


def points_recipe(backbone: str | None = None) -> Recipe:
    return load_recipe(FOLDER / "recipe.toml", backbone=backbone)


class PointEncoder:
    """`backbone` is a copy of the pretrained model, for a machine without a network."""

    def __init__(self, backbone: str | None = None, device: str | None = None, folder: Path = FOLDER) -> None:
        setup = _Setup(points_recipe(backbone), choose_device(device), backbone and points_recipe().backbone)
        self._model = SentenceModel.load(folder, setup)
        if has_fast_int8(setup.device):
            layers_in_int8(self._model.encoder)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """[texts, width], each of length 1."""
        vectors = self._model.read([(text,) for text in texts], torch.float32, "Matching points").vectors
        return torch.nn.functional.normalize(vectors).numpy()
