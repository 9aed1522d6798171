"""Fit the regressions by which an extractor gives each document a side.

    python -m benchmarks.fit_sides DATA MODEL -o models/sides/MODEL.safetensors

DATA holds key-points/ and other-topics/, which docs/study-models.md describes.
"""

from collections.abc import Sequence
from pathlib import Path

import click
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from benchmarks.side_examples import on_topics, short_sentences
from qam.models.base.loading import open_run
from qam.models.extractor import sides
from qam.models.extractor.reader import reader_input
from qam.models.extractor.system import READER_FOLDER, load_reader
from qam.schema import Side

# Added to the log odds of a side. Cross-validated by topic, nine in ten texts on another topic still get none.
_LENIENCE = 1.0
_FREEDOM = 10


def _regression(inputs: Tensor, classes: Sequence[int], scales: Tensor, freedom: float) -> Tensor:
    """[inputs, classes], or [inputs, 1] for two. The last input is the constant."""
    centre = inputs[:, :-1].mean(0)
    fitted = LogisticRegression(C=freedom, max_iter=1000).fit((inputs[:, :-1] - centre) * scales, classes)
    weights = torch.tensor(fitted.coef_.T).float() * scales[:, None]
    return torch.cat([weights, (torch.tensor(fitted.intercept_).float() - centre @ weights)[None]])


def fit(data: Path, model: str, output: Path) -> None:
    run = open_run(model)
    reader, examples = load_reader(run), on_topics(data)
    inputs = sides.side_inputs(reader.read([reader_input(its.topic, its.text) for its in examples], run.dtype))
    has_side = _regression(inputs, [its.side != Side.NEITHER for its in examples], torch.ones(5), 1)[:, 0]
    has_side[-1] += _LENIENCE

    short = short_sentences(data, sides.MOST_WORDS_OF_AN_ANSWER)
    texts = [reader_input(topic, text) for text, topic, _ in short]
    inputs = sides.answer_inputs(texts, sides.side_inputs(reader.read(texts, run.dtype)) @ has_side, reader, run.dtype)
    vectors, others = inputs[:, : reader.width], inputs[:, reader.width : -1]
    spread = (vectors - vectors.mean(0)).norm(dim=1).mean()
    scales = torch.cat([torch.ones(reader.width) / spread, 0.3 / others.std(0)])
    answers = _regression(inputs, [sides.ANSWERS.index(side) for _, _, side in short], scales, _FREEDOM)
    weights = {"has_side": has_side.contiguous(), "answers": answers.contiguous()}
    save_file(weights, output, {"adapter": sides.adapter_hash(run.folder / READER_FOLDER)})


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True)
def main(data: Path, model: str, output: Path) -> None:
    fit(data, model, output)


if __name__ == "__main__":
    main()
