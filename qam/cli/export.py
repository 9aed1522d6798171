"""The command that writes a corpus in another format."""

from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, output_option, show


@click.command()
@click.argument("corpus_or_file", type=PATH)
@output_option("The file to write.")
@click.option("--format", type=click.Choice(["jsonl", "csv"]), help="Default: by the output's suffix.")
@force_option
@json_option
def export(as_json: bool, **options: Any) -> None:
    """Write a corpus or predictions for datasets (jsonl) or pandas (csv).

    Example: qam export data/qam -o quadruplets.csv
    """
    counts = qam.export(**options)
    show(
        counts,
        as_json,
        f"Wrote {options['output']}: {counts['quadruplets']} quadruplets in {counts['windows']} windows.",
    )


COMMANDS = (export,)
