"""Commands that score predictions."""

from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, scheme_option, seed_option, show
from qam.reports.errors.text import comparison_text, evaluation_text
from qam.templates import TEMPLATES

metadata_option = click.option(
    "--metadata", default="", metavar="A,B", help="The metadata that the page shows, and breaks the scores down by."
)
template_option = click.option(
    "--template", type=click.Choice(list(TEMPLATES)), default="default", help="Of generated strings."
)


@click.command()
@click.argument("gold", type=PATH)
@click.argument("predictions", metavar="PRED", type=PATH)
@template_option
@scheme_option
@seed_option
@click.option("--html", type=PATH, help="Also write the errors as a self-contained page.")
@metadata_option
@force_option
@json_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Score predictions, by document, or by window and by article.

    Example: qam evaluate data/qam/test.json predictions.json --html errors.html
    """
    report = qam.evaluate(**options)
    show(report, as_json, evaluation_text(report))


@click.command()
@click.argument("gold", type=PATH)
@click.argument("predictions_a", metavar="PRED_A", type=PATH)
@click.argument("predictions_b", metavar="PRED_B", type=PATH)
@template_option
@scheme_option
@seed_option
@click.option("--html", type=PATH, help="Also write where they differ as a self-contained page.")
@metadata_option
@force_option
@json_option
def compare(as_json: bool, **options: Any) -> None:
    """Say whether two systems differ by more than noise.

    Example: qam compare data/qam/test.json first.json second.json
    """
    report = qam.compare(**options)
    show(report, as_json, comparison_text(report))


COMMANDS = (evaluate, compare)
