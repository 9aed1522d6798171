"""The command that looks for wrong labels."""

from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.annotate import workspace_option
from qam.cli.common import PATH, force_option, json_option, runs_a_model, scheme_option, seed_option, show

# So many fill a few screens.
_SHOWN_UNASKED = 20


@click.command()
@click.argument("source", metavar="[WORKSPACE | CORPUS | FILE]", type=PATH, required=False)
@click.option(
    "--layer",
    type=click.Choice(["type", "stance", "claim"], case_sensitive=False),
    default="type",
    help="Which labels to judge (default type).",
)
@click.option("--top", type=int, metavar="N", help="How many suspects. Default: those in doubt, up to a tenth of all.")
@click.option("--refer", is_flag=True, help="Send the suspects to the workspace's adjudicator, without the suggestion.")
@click.option("--html", type=PATH, help="Also write a self-contained page.")
@force_option
@scheme_option
@seed_option
@click.option("--backbone", metavar="FOLDER", help="A local copy of the pretrained model under the shipped extractor.")
@workspace_option
@runs_a_model
@json_option
def audit(source: Path | None, workspace: Path, as_json: bool, **options: Any) -> None:
    """Rank labels by how strongly a model doubts them.

    Each is judged by a model that was fitted to the labels of the other documents. None is changed.

    Example: qam audit qam-workspace --top 30 --refer
    """
    from qam.reports.audit.text import audit_text

    report = qam.audit(source or workspace, **options)
    shown = None if options["top"] or options["refer"] else _SHOWN_UNASKED
    show(report, as_json, audit_text(report, shown))


COMMANDS = (audit,)
