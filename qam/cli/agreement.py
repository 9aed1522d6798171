"""The command that measures agreement."""

from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.annotate import workspace_option
from qam.cli.common import PATH, json_option, scheme_option, seed_option, show
from qam.reports.agreement_text import agreement_text


@click.command()
@click.argument("sources", metavar="[WORKSPACE | FILE...]", type=PATH, nargs=-1)
@click.option("--adjudicator", help="Leave this person's labels out.")
@click.option("--html", type=PATH, help="Also write a self-contained report.")
@scheme_option
@seed_option
@workspace_option
@json_option
def iaa(sources: tuple[Path, ...], workspace: Path, as_json: bool, **options: Any) -> None:
    """Measure agreement in a workspace, tables or Label Studio exports.

    A table is long (item, annotator, label) or wide (item, then a column for each annotator).

    Example: qam iaa ratings.xlsx --html agreement.html
    """
    report = qam.agreement(*(sources or [workspace]), **options)
    show(report, as_json, agreement_text(report))


COMMANDS = (iaa,)
