"""Find the points that the arguments of one side make, and match each argument to one. It works on their vectors.

The constants were chosen on topics of ArgKP's train that the encoder had not learned from.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

Vectors = NDArray[Any]

MOST_POINTS = 10
# An argument counts for its best point from this chance on.
SURE = 0.5
# So much of what all arguments of a side share is taken out of each.
_CENTRING = 0.5
# So much of the likeness of an argument and a point is that of their words.
_WORDING, _WORDING_WIDTH = 0.2, 1024
# A point moves towards the arguments that clearly make it, as if it had so many more that leave it where it is.
_INERTIA, _MOVES = 5, 2
_CLEAR, _RIVALRY = 0.25, 0.4
# The log odds of a match, from the likeness of the best point and that of the next.
_OF_BEST, _OF_NEXT, _CONSTANT = 17.3, -7.7, -3.3
# The same for a point in a comment's words. Such points overlap, so a close second tells nothing against the best.
_OF_BEST_COMMENT, _CONSTANT_OF_COMMENT = 11.5, -2.5
# Comments resemble each other more than they do a point that someone wrote for them.
_LIKENESS_OF_COMMENTS = 0.1
# Ward's method takes time and memory by the square.
_MOST_CLUSTERED = 2000
_HEIGHT = 0.21
_ARGUMENTS_FOR_A_POINT = 4
# A point should be quick to read.
_FREE_WORDS, _COST_OF_A_WORD = 18, 0.004


class Matches(NamedTuple):
    """For each argument, its best point, and the chance that it makes that point."""

    points: NDArray[np.int64]
    chances: Vectors


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))


def _best_two(likeness: Vectors) -> tuple[Vectors, Vectors]:
    ordered = np.sort(likeness, axis=1)
    return ordered[:, -1], ordered[:, -2].clip(0) if likeness.shape[1] > 1 else np.zeros(len(likeness))


def _with_wording(vectors: Vectors, texts: Sequence[str]) -> Vectors:
    """Add to each vector the parts of words that set its text apart from the others, folded into a few columns."""
    parts = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 5), sublinear_tf=True, dtype=np.float32)
    weights = parts.fit_transform([*texts, "no text is empty"])[:-1]
    generator, count = np.random.default_rng(0), weights.shape[1]
    signs, columns = (
        generator.choice(np.array([-1, 1], np.float32), count),
        generator.integers(_WORDING_WIDTH, size=count),
    )
    folding = csr_array((signs, (np.arange(count), columns)), (count, _WORDING_WIDTH))
    return np.hstack([math.sqrt(1 - _WORDING) * vectors, math.sqrt(_WORDING) * (weights @ folding).toarray()])


def match(vectors: Vectors, texts: Sequence[str], are_comments: Sequence[bool], *, settle: bool = True) -> Matches:
    """The arguments come first, and then the points. `are_comments` tells of each point if an argument has its words.

    Without `settle`, the points stay as they are worded.
    """
    arguments, points = np.split(_with_wording(vectors, texts), [-len(are_comments)])
    centre = _CENTRING * arguments.mean(0)
    arguments, worded = _unit(arguments - centre), _unit(points - centre)
    likeness = arguments @ worded.T
    for _ in range(_MOVES * settle):
        best, following = _best_two(likeness)
        members = (
            np.eye(len(points), dtype=np.float32)[likeness.argmax(1)] * (best - _RIVALRY * following > _CLEAR)[:, None]
        )
        likeness = arguments @ _unit(worded + members.T @ arguments / (members.sum(0)[:, None] + _INERTIA)).T
    likeness = likeness - _LIKENESS_OF_COMMENTS * np.array(are_comments)
    best, following = _best_two(likeness)
    chosen, odds = likeness.argmax(1), _OF_BEST * best + _OF_NEXT * following + _CONSTANT
    odds = np.where(np.array(are_comments)[chosen], _OF_BEST_COMMENT * best + _CONSTANT_OF_COMMENT, odds)
    return Matches(chosen, expit(odds))


def find_points(arguments: Vectors, texts: Sequence[str]) -> list[int]:
    """The arguments that best stand for a group of the others, that of the largest group first."""
    if len(arguments) < 2:
        return list(range(len(arguments)))
    drawn = np.sort(np.random.default_rng(0).permutation(len(arguments))[:_MOST_CLUSTERED])
    vectors = _unit(arguments[drawn] - _CENTRING * arguments.mean(0))
    tree = ward(vectors)
    apart = 1 + int((tree[:, 2] > _HEIGHT * math.sqrt(len(vectors))).sum())
    # Many arguments have room for more points than stand clearly apart, and among a few, each stands apart.
    most = min(MOST_POINTS, math.ceil(len(arguments) / _ARGUMENTS_FOR_A_POINT))
    groups = fcluster(tree, min(max(apart, round(math.log2(len(arguments))) - 3), most), "maxclust")
    costs = _COST_OF_A_WORD * np.array([max(0, len(texts[number].split()) - _FREE_WORDS) for number in drawn])
    members = sorted((np.flatnonzero(groups == group) for group in np.unique(groups)), key=len, reverse=True)
    return [
        int(drawn[its[(vectors[its] @ _unit(vectors[its].mean(0, keepdims=True))[0] - costs[its]).argmax()]])
        for its in members
    ]
