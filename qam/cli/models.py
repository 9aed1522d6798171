"""Commands that train, predict and score."""

from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, output_option, scheme_option, seed_option, show
from qam.reports.terminal import evaluation_text
from qam.reports.wording import f1_with_interval
from qam.templates import TEMPLATES

COUNT = click.IntRange(1)


@click.command()
@click.argument("system")
@click.option("--data", type=PATH, help="A corpus with train.json, and perhaps dev.json.")
@click.option("--train", type=PATH, help="A split file to train on, instead of --data.")
@click.option("--dev", type=PATH, help="A split file to choose the best epoch on.")
@output_option("The run's folder.")
@click.option("--recipe", default="default", help="default, paper, or a TOML file.")
@click.option("--backbone", help="A T5's name on Hugging Face, or its folder.")
@click.option("--epochs", type=COUNT, metavar="N")
@click.option("--batch-size", type=COUNT, metavar="N", help="Windows in a step, for each process.")
@click.option("--learning-rate", type=float)
@click.option("--hold-out", type=PATH, help="Leave out the articles that overlap this split file.")
@scheme_option
@seed_option
@json_option
def train(as_json: bool, **options: Any) -> None:
    """Train SYSTEM (quadtag). Run again, it resumes.

    Example: qam train quadtag --data data/qam --hold-out data/qam/test.json -o runs/first
    """
    record = qam.train(**options)
    if record is not None:
        dev = record["dev"] and f", dev F1 {f1_with_interval(record['dev']['window']['quadruplet'])}"
        show(record, as_json, f"{options['output']} holds the model of epoch {record['kept_epoch']}{dev or ''}.")


@click.command()
@click.argument("split", type=PATH)
@output_option("The split file to write, with predicted labels.")
@click.option("--model", type=PATH, required=True, help="The folder of a training run.")
@click.option("--constrain/--no-constrain", default=True, help="Allow only valid output (default), or decode freely.")
@click.option("--batch-size", type=COUNT, metavar="N", default=64, show_default=True)
@click.option("--precision", type=click.Choice(["auto", "fp32", "bf16"]), help="Default: as in the run's recipe.")
@click.option("--strings", is_flag=True, help="Write the generated text instead of labels.")
@force_option
@json_option
def predict(as_json: bool, **options: Any) -> None:
    """Extract quadruplets from the windows of SPLIT.

    Example: qam predict data/qam/test.json --model runs/first -o predictions.json
    """
    windows = qam.predict(**options)
    counts = {"windows": len(windows), "quadruplets": sum(len(window.labels) for window in windows)}
    show(counts, as_json, f"Wrote {options['output']}: {counts['quadruplets']} quadruplets in {len(windows)} windows.")


@click.command()
@click.argument("gold", type=PATH)
@click.argument("predictions", metavar="PRED", type=PATH)
@click.option("--template", type=click.Choice(list(TEMPLATES)), default="default", help="Of generated strings.")
@scheme_option
@seed_option
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Score predictions, by window and by article.

    Example: qam evaluate data/qam/test.json predictions.json
    """
    report = qam.evaluate(**options)
    show(report, as_json, evaluation_text(report))


COMMANDS = (train, predict, evaluate)
