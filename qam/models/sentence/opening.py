"""Open a trained sentence model for reading."""

from pathlib import Path

from qam.models.predictor import Trained
from qam.models.sentence.batches import Reader
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.quick import QuickReader


def open_reader(folder: Path, run: Trained) -> Reader:
    return QuickReader(folder, run) if run.recipe.int8 else SentenceModel.load(folder, run)
