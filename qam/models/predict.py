"""Apply a trained run to a split file."""

from dataclasses import replace
from pathlib import Path

from qam.corpus.splits import read_split, write_split
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_json
from qam.files.text import PathLike
from qam.models.predictor import check_threshold
from qam.models.registry import load_predictor, open_run
from qam.models.sentence.classifier import TypeClassifier
from qam.models.seq2seq.decoding import DEFAULT_BATCH_SIZE
from qam.models.seq2seq.system import WindowPredictor
from qam.models.training.recipes import GENERATING_SYSTEMS, Precision
from qam.schema import Window


def predict(
    split: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    constrain: bool = True,
    batch_size: int = DEFAULT_BATCH_SIZE,
    precision: Precision | None = None,
    strings: bool = False,
    force: bool = False,
    threshold: float | None = None,
    backbone: str | None = None,
) -> list[Window]:
    """Write the split with predicted labels, and return its windows. Without `model`, the shipped extractor does it.

    The split's own labels are ignored, except by a classifier, which gives each of them a type.
    `constrain`, `batch_size` and `strings` are for the systems that generate. With `strings`, the file holds the
    generated text, in which `evaluate` can count malformed output. `precision` defaults to that of the run's recipe.
    `backbone` is a copy of the pretrained model under an adapter.
    """
    output = Path(output)
    if output.resolve() == Path(split).resolve():
        raise QamError(f"{output} is the input, and predictions would replace its labels. Choose another output.")
    if batch_size < 1:
        raise QamError("The batch size must be at least 1.")
    check_threshold(threshold)
    refuse_existing(output, force)
    run = open_run(model, backbone=backbone, precision=precision)
    generates = run.system in GENERATING_SYSTEMS
    if strings and not generates:
        raise QamError(f"The {run.system} system generates no text. Leave out --strings.")
    if threshold is not None and (generates or run.system == "classifier"):
        raise QamError(f"The {run.system} system gives no scores for a window. Leave out --threshold.")
    windows = read_split(split, labelled=run.system == "classifier", scheme=run.scheme)

    predictor = load_predictor(run)
    if isinstance(predictor, TypeClassifier):
        predicted = predictor.typed(windows)
    elif generates and isinstance(predictor, WindowPredictor):
        generations = predictor.generate(windows, constrain=constrain, batch_size=batch_size)
        predicted = [replace(window, labels=g.quadruplets) for window, g in zip(windows, generations, strict=True)]
    else:
        found = (tuple(predictor.kept(scores, threshold)) for scores in predictor.find(windows))
        predicted = [replace(window, labels=labels) for window, labels in zip(windows, found, strict=True)]
    if strings:
        write_json(output, [generation.text for generation in generations])
    else:
        write_split(output, predicted, force=force)
    return predicted
