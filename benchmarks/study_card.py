"""The figures of docs/study-models.md: sides, intervals, points and copies, on what none of them was fitted to.

python -m benchmarks.study_card DATA [--model RUN] [--only sides|points]
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import click
import numpy as np
from sklearn.metrics import adjusted_rand_score
from statsmodels.stats.proportion import proportion_confint

import qam
from benchmarks.key_points import read_sides, strict_precision
from benchmarks.side_examples import Example, key_point_arguments, phrases, under_other_topics, unseen_arguments
from qam.corpus.entries import parse_stance
from qam.files.text import read_json
from qam.metrics.shares import UNCHECKED, Labels, corrected_shares, trust_in
from qam.models.points.encoder import PointEncoder
from qam.models.points.matching import SURE, find_points, match
from qam.schema import Side
from qam.text.copies import originals

_SIDES = list(Side)
_SAMPLE, _SEEDS = 60, 1000


def _read(extractor: qam.Extractor, examples: Sequence[Example]) -> list[Side | None]:
    return [its.side for its in extractor.extract_many([e.text for e in examples], topic=[e.topic for e in examples])]


def _right(examples: Sequence[Example], found: Sequence[Side | None]) -> str:
    return f"{mean(example.side == side for example, side in zip(examples, found, strict=True)):.1%} of {len(found)}"


def _by_topic(examples: Sequence[Example], found: Sequence[Side | None]) -> Iterator[tuple[Labels, Labels]]:
    """The model's labels and the true ones."""
    for topic in sorted({example.topic for example in examples}):
        pairs = [
            (side or Side.NEITHER, its.side) for its, side in zip(examples, found, strict=True) if its.topic == topic
        ]
        model, truth = np.array([[_SIDES.index(side) for side in pair] for pair in pairs]).T
        yield model, truth


def _intervals(examples: Sequence[Example], found: Sequence[Side | None]) -> str:
    """The hand sample's own interval is Wilson's, narrowed as ours is by the share that was checked."""
    covered, widths, generator = [], [], np.random.default_rng(0)
    for model, truth in _by_topic(examples, found):
        shares, hits = np.bincount(truth, minlength=3) / len(truth), []
        for _ in range(_SEEDS):
            person, drawn = np.full(len(truth), UNCHECKED), generator.permutation(len(truth))[:_SAMPLE]
            person[drawn] = truth[drawn]
            bounds = corrected_shares(model, person, np.ones(len(truth)), 3, trust_in(model, person, 3)).intervals
            assert bounds is not None
            hits.append((bounds[:, 0] - 1e-9 <= shares) & (shares <= bounds[:, 1] + 1e-9))
            low, high = proportion_confint((truth[drawn] == 0).sum(), _SAMPLE, method="wilson")
            widths.append((bounds[0, 1] - bounds[0, 0], (high - low) * np.sqrt(1 - _SAMPLE / len(truth))))
        covered += list(np.mean(hits, 0)[:2])
    ours, own = 100 * np.mean(widths, 0)
    return (
        f"cover {mean(covered):.1%}, at worst {min(covered):.1%}; {ours:.1f} points wide, and by hand alone {own:.1f}"
    )


def sides(data: Path, model: str | None) -> Iterator[str]:
    extractor, generator = qam.Extractor.load(model), random.Random(0)
    for name, examples in (("Unseen topics", unseen_arguments(data)), ("ArgKP dev", key_point_arguments(data, "dev"))):
        found = _read(extractor, examples)
        errors = (
            np.bincount(ours, minlength=3) - np.bincount(true, minlength=3) for ours, true in _by_topic(examples, found)
        )
        sizes = Counter(sorted(example.topic for example in examples)).values()
        worst = max(abs(error[:2]).max() / size for error, size in zip(errors, sizes, strict=True))
        yield f"{name}: right {_right(examples, found)}; the worst share is {100 * worst:.1f} points off"
        yield f"    intervals from {_SAMPLE} checked {_intervals(examples, found)}"
    topics = sorted({example.topic for example in unseen_arguments(data)})
    strays = generator.sample(
        under_other_topics([*unseen_arguments(data), *key_point_arguments(data, "dev")], generator), 400
    )
    yield f"Arguments under another topic get Neither: {_right(strays, _read(extractor, strays))}"
    asked = [
        example._replace(topic=topic) for example in phrases(held_out=True) for topic in generator.sample(topics, 2)
    ]
    for name, is_chatter in (("Chatter gets Neither", True), ("Plain answers get their side", False)):
        examples = [example for example in asked if (example.side == Side.NEITHER) == is_chatter]
        yield f"{name}: {_right(examples, _read(extractor, examples))}"
    rows = read_json(data / "microtexts" / "texts.jsonl")
    texts = [Example(row["text"], row["topic"], Side(its)) for row in rows if (its := parse_stance(row["stance"]))]
    yield f"Texts of several sentences, with concessions: right {_right(texts, _read(extractor, texts))}"


def points(data: Path) -> Iterator[str]:
    encode, rows = PointEncoder(), []
    for side in read_sides(data, "dev"):
        arguments, makes, each = encode(side.arguments), side.matches == 1, np.arange(len(side.arguments))
        given = match(encode(texts := side.arguments + side.points), texts, [False] * len(side.points))
        is_right, chosen = makes[each, given.points], find_points(arguments, side.arguments)
        numbers, has_one = [*each, *chosen], makes.sum(1) == 1
        own = match(arguments[numbers], [side.arguments[n] for n in numbers], [True] * len(chosen))
        rand = adjusted_rand_score(makes.argmax(1)[has_one], own.points[has_one])
        counted = given.chances > SURE
        rows.append(
            [
                strict_precision(given.chances, is_right),
                rand,
                len(chosen),
                counted.mean(),
                is_right[counted].mean(),
                makes.any(1).mean(),
            ]
        )
    yield (
        "Strict mAP {:.3f}; adjusted Rand index {:.3f}, with {:.1f} points a side. Counted for a given point: "
        "{:.1%}, of which right {:.1%}; people matched {:.1%}"
    ).format(*np.mean(rows, 0))
    every = [*read_sides(data, "train"), *read_sides(data, "dev")]
    copies = [its for side in every for its in originals(side.arguments, side.topic, lambda one, other: True)]
    yield f"Arguments taken for copies: {sum(its is not None for its in copies)} of {len(copies)}"


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model")
@click.option("--only", type=click.Choice(["sides", "points"]))
def main(data: Path, model: str | None, only: str | None) -> None:
    for name, lines in (("sides", sides(data, model)), ("points", points(data))):
        for line in lines if only in (None, name) else ():
            click.echo(line)


if __name__ == "__main__":
    main()
