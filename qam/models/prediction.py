"""Apply a trained run to a split file."""

import logging
from dataclasses import replace
from pathlib import Path

from qam.corpus.schemes import parse_scheme
from qam.corpus.splits import read_split, write_split
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_json
from qam.files.text import PathLike
from qam.models import runs
from qam.models.decoding import DEFAULT_BATCH_SIZE, generate
from qam.models.encoding import Codec
from qam.models.hardware import best_device, compute_dtype, keep_freed_memory
from qam.models.quadtag import load_t5
from qam.models.recipes import Precision, Recipe
from qam.models.t5 import PackedT5
from qam.schema import Window
from qam.templates import TEMPLATES

log = logging.getLogger(__name__)


def predict(
    split: PathLike,
    output: PathLike,
    *,
    model: PathLike,
    constrain: bool = True,
    batch_size: int = DEFAULT_BATCH_SIZE,
    precision: Precision | None = None,
    strings: bool = False,
    force: bool = False,
) -> list[Window]:
    """Write the split with predicted labels, and return its windows. The split's own labels are ignored.

    With `strings`, the file holds the generated text instead, in which `evaluate` can count malformed output.
    `precision` defaults to that of the run's recipe.
    """
    run, output = Path(model), Path(output)
    if output.resolve() == Path(split).resolve():
        raise QamError(f"{output} is the input, and predictions would replace its labels. Choose another output.")
    if batch_size < 1:
        raise QamError("The batch size must be at least 1.")
    refuse_existing(output, force)
    windows = read_split(split, labelled=False)
    settings = runs.read_settings(run)
    if not (run / runs.WEIGHTS_FILE).exists():
        raise QamError(f"{run} has no model yet. Repeat its `qam train` command to resume.")
    if not (run / runs.RECORD_FILE).exists():
        log.warning("%s has not finished training; using its best model so far.", run)

    keep_freed_memory()
    recipe, device = Recipe(**settings["recipe"]), best_device()
    t5, tokenizer = load_t5(str(run))
    generations = generate(
        PackedT5(t5.to(device), compute_dtype(precision or recipe.precision, device)),
        Codec(tokenizer, TEMPLATES[recipe.template], parse_scheme(settings["scheme"], run / runs.SETTINGS_FILE)),
        windows,
        limit=recipe.max_target_tokens,
        constrain=constrain,
        batch_size=batch_size,
    )
    if unfinished := sum(not generation.finished for generation in generations):
        log.warning("%d outputs were stopped at the recipe's limit of %d tokens.", unfinished, recipe.max_target_tokens)
    if malformed := sum(generation.malformed for generation in generations):
        log.warning("%d malformed parts of the output yield no quadruplet.", malformed)
    predicted = [replace(window, labels=g.quadruplets) for window, g in zip(windows, generations, strict=True)]
    if strings:
        write_json(output, [generation.text for generation in generations])
    else:
        write_split(output, predicted, force=force)
    return predicted
