"""Open a trained sentence model for reading."""

from pathlib import Path

from qam.models.base.trained import Trained
from qam.models.sentence.batches import Reader
from qam.models.sentence.int8_reader import Int8Reader
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.stored import Stored


def open_reader(folder: Path, run: Trained) -> Reader:
    if not run.recipe.int8:
        return SentenceModel.load(folder, run)
    stored = Stored(folder, run)
    with stored.loading():
        return Int8Reader(stored, run)
