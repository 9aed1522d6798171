"""Every system, with how it trains and how a trained one loads."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from qam.corpus.schemes import parse_scheme
from qam.errors import QamError
from qam.files.text import PathLike
from qam.models.extractor import system as extractor
from qam.models.hardware import keep_freed_memory
from qam.models.predictor import Predictor, Trained
from qam.models.sentence import classifier, pipeline
from qam.models.seq2seq import system as window_systems
from qam.models.training import runs
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.models.training.recipes import T5_SYSTEMS, Precision, Recipe
from qam.resources import resource

log = logging.getLogger(__name__)


class System(NamedTuple):
    train: Callable[[Job, TrainingData], runs.Progress]
    load: Callable[[Trained], Predictor]
    takes_extra: bool = False


SYSTEMS = {
    **dict.fromkeys(T5_SYSTEMS, System(window_systems.train, window_systems.load)),
    "pipeline": System(pipeline.train, pipeline.Pipeline),
    "classifier": System(classifier.train, classifier.TypeClassifier, takes_extra=True),
    "extractor": System(extractor.train, extractor.LinkingPredictor, takes_extra=True),
}


def open_run(model: PathLike | None, *, backbone: str | None = None, precision: Precision | None = None) -> Trained:
    """A run's settings; without `model`, those of the extractor that ships with qam."""
    folder = resource("models", "pretrained", "extractor") if model is None else Path(model)
    settings = runs.read_settings(folder)
    if settings["system"] not in SYSTEMS:
        raise QamError(f"{folder} holds the system {settings['system']!r}, which this qam lacks. Upgrade qam.")
    if not (folder / runs.RECORD_FILE).exists():
        log.warning("%s has not finished training; using its best model so far.", folder)
    changes = {key: value for key, value in (("backbone", backbone), ("precision", precision)) if value}
    scheme = parse_scheme(settings["scheme"], folder / runs.SETTINGS_FILE)
    return Trained(folder, settings["system"], Recipe(**settings["recipe"] | changes), scheme)


def load_predictor(run: Trained) -> Predictor:
    keep_freed_memory()
    return SYSTEMS[run.system].load(run)
