"""What a trained model's name means: an extractor that ships with qam, or a run's folder. It needs no torch."""

from pathlib import Path
from typing import NamedTuple

from qam.resources import resource

# Every run's folder has one.
SETTINGS_FILE = "run.json"


class Shipped(NamedTuple):
    folder: Path
    # As a paper names it.
    words: str


DEFAULT_MODEL = "shipped"
SHIPPED = {
    DEFAULT_MODEL: Shipped(resource("models", "pretrained", "extractor"), "the extractor"),
    "fast": Shipped(resource("models", "pretrained", "fast"), "the small extractor"),
    "multilingual": Shipped(resource("models", "pretrained", "multilingual"), "the multilingual extractor"),
}


def is_run(model: object) -> bool:
    return Path(str(model), SETTINGS_FILE).is_file()


def shipped_as(model: object) -> Shipped | None:
    """The one that a user means by `model`. A run in a folder of the same name goes first."""
    if model is None:
        return SHIPPED[DEFAULT_MODEL]
    return None if is_run(model) else SHIPPED.get(str(model))
