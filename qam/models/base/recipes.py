"""Training recipes: TOML files whose values replace the default recipe's."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_serializer, field_validator

from qam.errors import QamError, check_format_version, suggest
from qam.files.settings import parse_settings, settings_keys, shipped_or_own
from qam.files.text import PathLike, read_toml
from qam.labels import fold
from qam.models.base.registry import QUADTAG, SYSTEMS
from qam.resources import resource
from qam.templates import TEMPLATES

FORMAT_VERSION = 1

# These do not change what is learned, so a run may be continued with other values.
FREE_KEYS = ("tokens_per_pass", "checkpoint_seconds")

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
    # Earlier runs lack the keys below, so each default is what those runs did.
    steps: int = Field(default=0, ge=0)
    schedule: Literal["constant", "linear", "cycles"] = "constant"
    cycle_epochs: int = Field(default=1, ge=1)
    dummy: Literal["none", "stance", "type"] = "none"
    order: Literal["C-E-T-S", "C-E-S-T", "C-S-E-T"] = "C-E-T-S"
    reach: int = Field(default=0, ge=0)
    linker_articles: int = Field(default=100, ge=1)
    trained_layers: int = Field(default=0, ge=0)
    adapter_rank: int = Field(default=0, ge=0)
    max_tokens: int = Field(default=128, ge=8, le=512)
    relative_rates: bool = False
    head_rate: float = Field(default=1, gt=0)
    evidence_threshold: float = Field(default=0.5, ge=0, lt=1)
    reworded: float = Field(default=0, ge=0, le=1)
    off_topic: float = Field(default=0, ge=0, le=1)
    int8: bool = False
    real_passes: int = Field(default=1, ge=1)
    link_passes: int = Field(default=1, ge=0)
    stance_passes: int = Field(default=1, ge=0)
    stance_weight: int = Field(default=1, ge=1)
    frozen_layers: int = Field(default=0, ge=0)
    table_input: Literal["marker", "mean"] = "marker"

    @field_validator("backbone")
    @classmethod
    def _at_home(cls, backbone: str) -> str:
        return str(Path(backbone).expanduser()) if backbone.startswith("~/") else backbone

    @field_serializer("backbone")
    def _without_the_users_name(self, backbone: str) -> str:
        """A run needs its backbone's folder again, and may be passed on."""
        path, home = Path(backbone), Path.home()
        return f"~/{path.relative_to(home).as_posix()}" if home.name and path.is_relative_to(home) else backbone

    @field_validator("template", "precision", "schedule", "dummy", "order", "table_input", mode="before")
    @classmethod
    def _in_any_case(cls, value: object, about: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        return fold(value).upper() if about.field_name == "order" else fold(value)


def _values_for(system: str, path: Path) -> dict[str, Any]:
    """A file's general keys, and over them those of the system's own table."""
    values = settings_keys(read_toml(path), path)
    tables = {name: values.pop(name) for name in SYSTEMS if isinstance(values.get(name), dict)}
    return values | settings_keys(tables.get(system, {}), path)


def load_recipe(source: PathLike | Recipe = "default", system: str = QUADTAG.name, **overrides: object) -> Recipe:
    """A shipped recipe or a user's file, with every override that is not None."""
    where = "The recipe" if isinstance(source, Recipe) else f"Recipe {source}"
    if isinstance(source, Recipe):
        values = source.model_dump()
    else:
        shipped = {path.stem: path for path in sorted(resource("models", "recipes").glob("*.toml"))}
        path = shipped_or_own(source, shipped, "recipe")
        values = _values_for(system, shipped["default"]) | _values_for(system, path)
    check_format_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, where)
    if overrides.get("epochs") is not None:
        values["steps"] = 0
    recipe = parse_settings(Recipe, values | {k: v for k, v in overrides.items() if v is not None}, where)
    if recipe.template not in TEMPLATES:
        raise QamError(f"{where}: there is no template {recipe.template!r}. {suggest(recipe.template, TEMPLATES)}")
    return recipe
