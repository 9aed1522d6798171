"""The command that measures agreement."""

from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.annotate import workspace_option
from qam.cli.common import PATH, force_option, json_option, scheme_option, seed_option, show
from qam.reports.agreement.text import agreement_text


@click.command()
@click.argument("sources", metavar="[WORKSPACE | CORPUS... | FILE...]", type=PATH, nargs=-1)
@click.option("--adjudicator", help="Leave this person's labels out.")
@click.option("--item-column", metavar="C", multiple=True, help="A column that names the item. Repeat it for several.")
@click.option("--annotator-column", metavar="C", help="The column that says whose label a row is.")
@click.option("--label-column", metavar="C", help="The one column of labels.")
@click.option("--raters", metavar="A,B", help="The annotators: their columns, or their names.")
@click.option("--tab", metavar="NAME", multiple=True, help="A workbook's tab to read. Repeat it for several.")
@click.option("--control", metavar="NAME", help="The Choices control of a Label Studio export.")
@click.option("--reach", type=int, metavar="N", help="Of corpora: compare links within N sentences (default 10).")
@click.option(
    "--model-rater", metavar="NAME", multiple=True, help="A rater that is a model, to compare with the people."
)
@click.option(
    "--epsilon", type=float, default=0.15, help="A model's allowance: 0.2 beside experts, 0.1 a crowd (default 0.15)."
)
@click.option("--html", type=PATH, help="Also write a self-contained report.")
@force_option
@scheme_option
@seed_option
@workspace_option
@json_option
def iaa(sources: tuple[Path, ...], workspace: Path, as_json: bool, **options: Any) -> None:
    """Measure agreement in a workspace, corpora, tables or exports.

    For a campaign on documents, or a corpus for each annotator, it measures claims, stances, links and types apart.

    A table is long (item, annotator, label), wide (a column for each annotator), or one annotator's own file or tab.
    The output begins with how each was read, and the options overrule that.

    Example: qam iaa ratings.xlsx --html agreement.html
    """
    report = qam.agreement(*(sources or [workspace]), **options)
    show(report, as_json, agreement_text(report))


COMMANDS = (iaa,)
