"""Commands that train and predict."""

from typing import Any

import click

import qam
from qam.cli.common import (
    PATH,
    force_option,
    json_option,
    model_options,
    output_option,
    runs_a_model,
    scheme_option,
    seed_option,
    show,
    show_estimate,
)
from qam.reports.terminal.tables import folds_text, run_text

COUNT = click.IntRange(1)


@click.command()
@click.argument("system")
@click.option("--data", type=PATH, help="A corpus with a train split and perhaps dev, or documents not yet split.")
@click.option("--train", type=PATH, help="A file of documents or windows to train on, instead of --data.")
@click.option("--dev", type=PATH, help="A file to choose the best epoch on.")
@output_option("The run's folder.")
@click.option("--recipe", default="default", help="A name such as paper or fast, or a TOML file.")
@click.option("--backbone", help="The pretrained model's name on Hugging Face, or its folder.")
@click.option("--epochs", type=COUNT, metavar="N")
@click.option("--batch-size", type=COUNT, metavar="N", help="Examples in a step, for each process.")
@click.option("--learning-rate", type=float)
@click.option("--hold-out", type=PATH, help="Also leave out the articles that overlap this file.")
@click.option("--extra", type=PATH, multiple=True, help="A file or folder of single sentences and pairs. Repeatable.")
@click.option("--reuse", type=PATH, multiple=True, help="A run from which to copy the stages that are alike.")
@click.option(
    "--from",
    "start_from",
    type=PATH,
    metavar="RUN",
    help="A run to go on from; for an extractor, also shipped, fast or multilingual.",
)
@click.option(
    "--teacher", type=PATH, metavar="RUN", help="An extractor whose verdicts are learned, in place of labels."
)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate over documents, then train on all.")
@runs_a_model
@scheme_option
@seed_option
@json_option
def train(as_json: bool, **options: Any) -> None:
    """Train a SYSTEM. Run again, it resumes.

    SYSTEM is extractor, quadtag, generative, tagging, pipeline or classifier.

    Example: qam train extractor --from shipped --data corpus -o runs/mine
    """
    record = qam.train(**options)
    if record is not None:
        show(record, as_json, f"{options['output']} holds {run_text(record)}.{folds_text(record)}")


@click.command()
@click.argument("split", type=PATH)
@output_option("The file to write: the same as SPLIT, with predicted labels.")
@model_options
@click.option("--constrain/--no-constrain", default=True, help="Allow only valid output (default), or decode freely.")
@click.option("--batch-size", type=COUNT, metavar="N", default=64, show_default=True)
@click.option("--precision", type=click.Choice(["auto", "fp32", "bf16"]), help="Default: as in the run's recipe.")
@click.option("--strings", is_flag=True, help="Write the generated text instead of labels.")
@force_option
@json_option
def predict(as_json: bool, dry_run: bool, **options: Any) -> None:
    """Extract quadruplets from the documents or windows of SPLIT.

    Example: qam predict data/qam/test.json --model runs/first -o predictions.json
    """
    if dry_run:
        show_estimate(qam.estimate_prediction(options["split"], options["model"]), as_json)
        return
    predicted = qam.predict(**options)
    unit = "documents" if isinstance(predicted[0], qam.Document) else "windows"
    found = sum(len(entry.labels) for entry in predicted)
    unread = sum(isinstance(entry, qam.Document) and entry.argument is None for entry in predicted)
    text = f"Wrote {options['output']}: {found} quadruplets in {len(predicted) - unread} {unit}."
    counts = {unit: len(predicted), "quadruplets": found, **({"unread": unread} if unread else {})}
    show(counts, as_json, text + (f" Not read: {unread}." if unread else ""))


COMMANDS = (train, predict)
