"""Does the fast path learn as well as the plain one? Train one of them, and score each epoch on validation.

    python -m benchmarks.quality DATA plain|fast --epochs 3 --seed 0

Trains on 64 articles of QAM dev and validates on 13. QAM test is read only to leave out the articles that overlap it.
"""

import json
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import torch
from accelerate import PartialState

from benchmarks.plain import examples_of, plain_steps
from qam.cli.process import keep_freed_memory
from qam.corpus.resplit import reduced_split
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import WindowSplit, read_corpus
from qam.metrics.scoring.scores import score
from qam.models.base.recipes import load_recipe
from qam.models.base.runs import Progress
from qam.models.seq2seq.decoding import generate
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.seq2seq.t5 import PackedT5
from qam.models.training.loop import Trainer
from qam.schema import Window


@torch.no_grad()
def validate(model: QuadTag, windows: Sequence[Window]) -> dict[str, object]:
    """Both models are measured by the same code, in fp32 and with constrained decoding."""
    packed = PackedT5(model.t5, torch.float32)
    examples = examples_of(model, windows, random.Random(0))
    loss = sum(
        float(packed.generation_loss(packed.encode([e.source.tokens]), [len(e.source.tokens)], [e.target]))
        for e in examples
    )
    generations = generate(packed, model.codec, windows, limit=model.recipe.max_target_tokens)
    gold = WindowSplit(windows)
    scores = score(gold, gold.with_labels(generation.quadruplets for generation in generations))["window"]
    return {
        "loss": loss / sum(len(example.target.tokens) for example in examples),
        **{view: scores[view] for view in ("claim", "claim_evidence", "quadruplet")},
    }


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("path", type=click.Choice(["plain", "fast"]))
@click.option("--epochs", default=3)
@click.option("--seed", default=0)
def main(data: Path, path: str, epochs: int, seed: int) -> None:
    keep_freed_memory()
    published = read_corpus(data / "qam")
    splits, _ = reduced_split(published["dev"], published["test"])
    torch.manual_seed(seed)
    model = QuadTag(load_recipe(), default_scheme())
    if path == "fast":
        trainer = Trainer(WindowTask(model, splits["train"].entries), seed, PartialState(cpu=True))
        step, steps = partial[object](trainer.step, Progress()), trainer.steps_per_epoch
    else:
        step, steps = partial(next, plain_steps(model, splits["train"].entries, seed)), len(splits["train"].entries)
    for epoch in range(1, epochs + 1):
        for _ in range(steps):
            step()
        print(
            json.dumps({"path": path, "seed": seed, "epoch": epoch, **validate(model, splits["dev"].entries)}),
            flush=True,
        )


if __name__ == "__main__":
    main()
