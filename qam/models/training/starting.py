"""Train with the help of a model that is already trained: from it, or taught by it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.errors import QamError
from qam.files.text import PathLike
from qam.metrics.scoring.results import main_views
from qam.models.base.loading import open_run
from qam.models.base.recipes import Recipe
from qam.models.base.registry import System
from qam.models.base.trained import Trained

log = logging.getLogger(__name__)

# What a model has been taught to read and write, and the shape of its weights.
_KEPT_BY_T5 = {"backbone", "template", "table_width"}
_KEPT_BY_ENCODER = {"backbone", "trained_layers", "adapter_rank", "int8"}


def open_start(model: PathLike, system: System, run: Path, backbone: str | None, device: str | None) -> Trained:
    if not (system.uses_t5 or system.adapting_module):
        raise QamError(f"The {system.name} system always starts from its backbone. Leave out --from.")
    start = open_run(model, backbone=backbone, device=device)
    if start.system.module != system.module:
        raise QamError(
            f"{model} holds the {start.system.name} system, from which the {system.name} system cannot start. "
            f"Train {start.system.name} from it, or leave out --from."
        )
    if start.folder.resolve() == run.resolve():
        raise QamError(f"{run} is the model to start from, and stays as it is. Choose another folder with -o.")
    return start


def open_teacher(model: PathLike, system: System, run: Path, device: str | None) -> Trained:
    if not system.takes_teacher:
        raise QamError(f"The {system.name} system learns from labels alone. Leave out --teacher.")
    teacher = open_run(model, device=device)
    if teacher.system != system:
        raise QamError(f"{model} holds the {teacher.system.name} system, which cannot teach the {system.name} system.")
    if teacher.folder.resolve() == run.resolve():
        raise QamError(f"{run} is the teacher, and stays as it is. Choose another folder with -o.")
    return teacher


def recipe_from(start: Trained, recipe: Recipe) -> Recipe:
    kept = _KEPT_BY_T5 if start.system.uses_t5 else _KEPT_BY_ENCODER
    if start.system.tags:
        kept = kept | {"table_input"}
    return recipe.model_copy(update={key: getattr(start.recipe, key) for key in kept})


def warn_of_ignored(arguments: Sequence[str]) -> None:
    if arguments:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in arguments)
        log.warning(
            "Ignoring %s: with --from and no --extra, the encoder is not trained, and the rest chooses its own "
            "settings.",
            flags,
        )


def warn_if_worse(before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Both are scores on the training documents: of the model at the start, and of cross-validation."""
    old, new = main_views(before), main_views(after)
    worse = [
        f"{view.replace('_', ', ')}: {100 * new[view]['f1']:.1f}, from {100 * old[view]['f1']:.1f}"
        for view in old
        if new[view]["f1"] < old[view]["f1"]
    ]
    if worse:
        log.warning(
            "In cross-validation, the new model has a lower F1 than the one that it started from (%s). Annotate more "
            "documents, or keep to that one.",
            "; ".join(worse),
        )
