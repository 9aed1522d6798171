"""Speed and memory, each beside its baseline in the same run. Keep the machine otherwise idle."""

import tempfile
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import click

from benchmarks import (
    agreement,
    audit,
    campaign,
    extraction,
    importing,
    questions,
    reading,
    rounds,
    runtimes,
    scale,
    second_reader,
    sentences,
    studio_pages,
    study,
)
from benchmarks.models import BACKBONES, ModelBenchmarks

NAMES = (
    *("step", "epoch", "predict", "base", "extract", "posts", "lengths", "runtimes", "study", "copies", "audit"),
    *(
        "campaign",
        "pages",
        "rounds",
        "second-reader",
        "questions",
        "scale",
        "ratings",
        "import",
        "reading",
        "sentences",
    ),
)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--only", type=click.Choice(NAMES), multiple=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--backbone", multiple=True, default=BACKBONES, show_default=True, help="A T5 to train and predict with.")
@click.option("--model", type=Path, multiple=True, help="A T5 run to predict with, in place of training each backbone.")
@click.option("--against", default="f21d791", show_default=True, help="The commit to hold a campaign's commands to.")
def main(
    data: Path, only: tuple[str, ...], repeats: int, backbone: tuple[str, ...], model: tuple[Path, ...], against: str
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        models = ModelBenchmarks(data, Path(scratch), repeats)
        click.echo(f"Processor: {models.machine['processor']}")
        benchmarks: dict[str, Callable[[], Iterable[object]]] = {
            "campaign": lambda: campaign.measure(Path(scratch), repeats),
            "extract": lambda: extraction.against_t5_base(data, Path(scratch), repeats),
            "posts": lambda: extraction.short_posts(data, Path(scratch), repeats),
            "lengths": lambda: extraction.by_length(data, Path(scratch)),
            "runtimes": lambda: runtimes.measure(data),
            "study": lambda: study.whole_study(data, Path(scratch)),
            "copies": lambda: study.copies(data),
            "scale": lambda: scale.measure(data, Path(scratch)),
            "audit": lambda: audit.measure(data, Path(scratch)),
            "pages": lambda: studio_pages.measure(Path(scratch), repeats),
            "rounds": lambda: rounds.measure(Path(scratch)),
            "second-reader": lambda: second_reader.measure(data, Path(scratch)),
            "questions": lambda: questions.measure(Path(scratch), against),
            "ratings": lambda: agreement.measure(Path(scratch)),
            "import": lambda: importing.measure(data, Path(scratch)),
            "reading": lambda: reading.measure(Path(scratch)),
            "sentences": lambda: sentences.measure(data),
            "step": models.step,
            "epoch": lambda: chain.from_iterable(map(models.epoch, backbone)),
            "predict": lambda: chain.from_iterable(map(models.predict, model or map(models.trained, backbone))),
            "base": models.base_memory,
        }
        for name in only or NAMES:
            for line in benchmarks[name]():
                click.echo(f"\n{line}")


main()
