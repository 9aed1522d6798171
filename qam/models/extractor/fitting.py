"""Fit the linker, calibrate it on articles that it was fitted without, and store it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor

from qam.corpus.splits import Split
from qam.models.base import runs
from qam.models.base.trained import Trained
from qam.models.extractor.calibration import calibrate, claim_threshold
from qam.models.extractor.decoding import Calibration, decode, targets_of
from qam.models.extractor.features import Features
from qam.models.extractor.linker import Linker
from qam.models.training.folds import FOLDS, deal_folds
from qam.schema import Argument, Document

LINKER_FILE = "linker.safetensors"
_CALIBRATION = "calibration"


class Fitted(NamedTuple):
    linker: Linker
    calibration: Calibration
    # What cross-validation finds in each passage, uncalibrated. Empty if there is only one article.
    held_out: list[Argument]


def rows_of(passages: Sequence[Document], wanted: Sequence[bool]) -> Tensor:
    """For each sentence, whether its passage is wanted."""
    return torch.tensor(wanted).repeat_interleave(torch.tensor([len(passage.sentences) for passage in passages]))


def _subset(seen: Features, passages: Sequence[Document], wanted: Sequence[bool]) -> tuple[Features, list[Document]]:
    rows = rows_of(passages, wanted)
    part = Features(*(values[rows] for values in seen))
    # A neighbour that is present lies in the same passage, so it has moved as far as the sentence has.
    moved = rows.nonzero() - torch.arange(len(part.neighbours))[:, None]
    neighbours = (part.neighbours - moved).clamp(0, len(moved) - 1)
    return part._replace(neighbours=neighbours), [p for p, is_wanted in zip(passages, wanted, strict=True) if is_wanted]


def _cross_validate(
    seen: Features, passages: Sequence[Document], run: Trained, seed: int, start: Linker | None
) -> list[Argument]:
    found: dict[int, Argument] = {}
    for articles in deal_folds([passage.id for passage in passages], FOLDS, seed):
        held = [passage.id in articles for passage in passages]
        known, fitted_on = _subset(seen, passages, [not is_held for is_held in held])
        linker = Linker.fit(known, targets_of(fitted_on, run.scheme.names), start)
        unknown, tried_on = _subset(seen, passages, held)
        numbers = (number for number, is_held in enumerate(held) if is_held)
        found.update(zip(numbers, decode(linker(unknown), unknown, tried_on, run, Calibration()), strict=True))
    return [found[number] for number in range(len(passages))]


def fit_linker(seen: Features, gold: Split, run: Trained, seed: int, start: Linker | None = None) -> Fitted:
    passages = gold.passages
    linker = Linker.fit(seen, targets_of(passages, run.scheme.names), start)
    if len({passage.id for passage in passages}) < 2:
        return Fitted(linker, Calibration(), [])
    held_out = _cross_validate(seen, passages, run, seed, start)
    line = calibrate(gold, held_out)
    if gold.is_whole:  # Excerpts know no claim without evidence.
        line = line._replace(claim_threshold=claim_threshold(passages, held_out, line))
    return Fitted(linker, line, held_out)


def predictions(uncalibrated: Sequence[Argument], gold: Split, calibration: Calibration) -> Split:
    """From what is found in the passages to what is scored."""
    return gold.with_arguments(list(map(calibration.applied, uncalibrated)))


def save_linker(run: Path, linker: Linker, calibration: Calibration) -> None:
    with runs.saving(run / LINKER_FILE) as staging:
        weights = linker._asdict() | {_CALIBRATION: torch.tensor(calibration, dtype=torch.float64)}
        save_file({name: values.clone() for name, values in weights.items()}, staging / LINKER_FILE)


def load_linker(run: Path) -> tuple[Linker, Calibration]:
    weights = runs.read_tensors(run / LINKER_FILE)
    calibration = Calibration(*weights.pop(_CALIBRATION).tolist())
    return Linker(**weights), calibration
