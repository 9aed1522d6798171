"""Check hand-written settings against a pydantic model, with messages that name the key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from qam.errors import QamError, suggest
from qam.files.tables import column_key
from qam.files.text import PathLike

Model = TypeVar("Model", bound=BaseModel)


def shipped_or_own(name_or_file: PathLike, shipped: Mapping[str, Path], kind: str) -> Path:
    """The shipped file of that name, or else the user's own."""
    path = shipped.get(str(name_or_file), Path(name_or_file))
    if not path.suffix and not path.is_file():
        raise QamError(f"There is no {kind} or file {str(name_or_file)!r}. {suggest(str(name_or_file), shipped)}")
    return path


def settings_keys(values: dict[str, Any], where: object) -> dict[str, Any]:
    """`Learning-Rate` is `learning_rate`."""
    settings = {column_key(key): value for key, value in values.items()}
    if len(settings) < len(values):
        twice = next(key for key in values if list(map(column_key, values)).count(column_key(key)) > 1)
        raise QamError(f"{where}: the key {twice!r} is there twice, in two spellings. Keep one.")
    return settings


def parse_settings(model: type[Model], values: Any, where: str) -> Model:
    if not isinstance(values, dict):
        raise QamError(f"{where}: expected keys with values ({', '.join(model.model_fields)}).")
    settings = settings_keys(values, where)
    for key in settings:
        if key not in model.model_fields:
            raise QamError(f"{where}: unknown key {key!r}. {suggest(key, model.model_fields)}")
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise QamError(f"{where}: {first['loc'][0]}: {first['msg']}.") from None
