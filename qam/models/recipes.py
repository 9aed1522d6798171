"""Training recipes: TOML files whose values replace the default recipe's."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from qam.errors import QamError, check_format_version, suggest
from qam.files.settings import parse_settings, settings_keys
from qam.files.text import PathLike, read_toml
from qam.resources import resource
from qam.templates import TEMPLATES

FORMAT_VERSION = 1

Precision = Literal["auto", "fp32", "bf16"]


class Recipe(BaseModel):
    """docs/training.md explains each key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    format_version: int = FORMAT_VERSION
    backbone: str
    template: str
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    warmup_steps: int = Field(ge=0)
    weight_decay: float = Field(ge=0)
    max_gradient_norm: float = Field(gt=0)
    batch_size: int = Field(ge=1)
    tokens_per_pass: int = Field(ge=1)
    negative_ratio: int = Field(ge=0)
    table_width: int = Field(ge=1)
    dropout: float = Field(ge=0, lt=1)
    attention_dropout: float = Field(ge=0, lt=1)
    precision: Precision
    max_target_tokens: int = Field(ge=1)
    evaluate_every: int = Field(ge=1)
    checkpoint_seconds: float = Field(ge=0)


def load_recipe(name_or_file: PathLike = "default", **overrides: object) -> Recipe:
    """A shipped recipe or a user's file, with every override that is not None."""
    shipped = {path.stem: path for path in sorted(resource("models").glob("*.toml"))}
    path = shipped.get(str(name_or_file), Path(name_or_file))
    if not path.suffix and not path.is_file():
        raise QamError(f"There is no recipe or file {str(name_or_file)!r}. {suggest(str(name_or_file), shipped)}")
    values = read_toml(shipped["default"]) | settings_keys(read_toml(path))
    where = f"Recipe {name_or_file}"
    check_format_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, where)
    recipe = parse_settings(Recipe, values | {k: v for k, v in overrides.items() if v is not None}, where)
    if recipe.template not in TEMPLATES:
        raise QamError(f"{where}: there is no template {recipe.template!r}. {suggest(recipe.template, TEMPLATES)}")
    return recipe
