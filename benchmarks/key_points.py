"""ArgKP as it lies in DATA/key-points, and the measures of its shared task."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qam.corpus.entries import parse_stance
from qam.schema import Stance

UNDECIDED = -1


class OneSide(NamedTuple):
    """`matches` is [arguments, points]: 1 if the argument makes the point, 0 if not, or `UNDECIDED`."""

    topic: str
    stance: Stance
    arguments: list[str]
    points: list[str]
    matches: NDArray[np.int64]


def read_sides(data: Path, split: str) -> list[OneSide]:
    arguments, points, labels = (
        pd.read_csv(data / "key-points" / f"{name}_{split}.csv", dtype=str)
        for name in ("arguments", "key_points", "labels")
    )
    label_of = defaultdict(lambda: UNDECIDED, {(a, point): int(label) for a, point, label in labels.to_numpy()})
    sides = []
    for (topic, stance), own in arguments.groupby(["topic", "stance"]):
        its = points[(points["topic"] == topic) & (points["stance"] == stance)]
        matches = np.array([[label_of[a, point] for point in its["key_point_id"]] for a in own["arg_id"]])
        sides.append(
            OneSide(
                str(topic), Stance(str(parse_stance(stance))), list(own["argument"]), list(its["key_point"]), matches
            )
        )
    return sides


def strict_precision(scores: NDArray[np.float64], is_right: NDArray[np.bool_]) -> float:
    """Of the better-scored half of the arguments: their average precision, times the share of them that is right."""
    kept = is_right[np.argsort(-scores, kind="stable")][: len(scores) // 2]
    return float((kept.cumsum() / np.arange(1, len(kept) + 1) * kept).mean())
