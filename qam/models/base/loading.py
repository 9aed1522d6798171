"""Open a training run for prediction."""

import logging
from importlib import import_module
from pathlib import Path

from qam.corpus.schemes import parse_scheme
from qam.errors import QamError
from qam.files.text import PathLike
from qam.models.base import runs
from qam.models.base.hardware import choose_device
from qam.models.base.languages import read_languages
from qam.models.base.names import SETTINGS_FILE, SHIPPED, shipped_as
from qam.models.base.reading import Parts
from qam.models.base.recipes import Precision, Recipe
from qam.models.base.registry import SYSTEMS
from qam.models.base.trained import Trained, TrainedPredictor

log = logging.getLogger(__name__)


def _folder_of(model: PathLike | None) -> Path:
    if shipped := shipped_as(model):
        return shipped.folder
    if str(model) in SHIPPED:
        log.info("Using the run in the folder %s, and not the extractor of that name that ships with qam.", model)
    return Path(str(model))


def open_run(
    model: PathLike | None,
    *,
    backbone: str | None = None,
    precision: Precision | None = None,
    device: str | None = None,
) -> Trained:
    """A run's settings; `model` is its folder, or the name of an extractor that ships with qam."""
    folder = _folder_of(model)
    settings = runs.read_settings(folder)
    if settings["system"] not in SYSTEMS:
        raise QamError(f"{folder} holds the system {settings['system']!r}, which this qam lacks. Upgrade qam.")
    if not (folder / runs.RECORD_FILE).exists():
        log.warning("%s has not finished training; using its best model so far.", folder)
    system, recipe = SYSTEMS[settings["system"]], Recipe(**settings["recipe"])
    if backbone and (system.uses_t5 or not recipe.adapter_rank):
        log.warning("--backbone is ignored: it is for a run with an adapter, and %s holds its whole model.", folder)
        backbone = None
    changes = {key: value for key, value in (("backbone", backbone), ("precision", precision)) if value}
    return Trained(
        folder,
        system,
        Recipe.model_validate(recipe.model_dump() | changes),
        parse_scheme(settings["scheme"], folder / SETTINGS_FILE),
        Parts(**settings.get("parts", {})),
        choose_device(device),
        replaced_backbone=recipe.backbone if backbone not in (None, recipe.backbone) else None,
        languages=read_languages(folder),
    )


def load_predictor(run: Trained) -> TrainedPredictor:
    predictor: TrainedPredictor = import_module(run.system.module).load(run)
    return predictor
