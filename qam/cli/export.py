"""The command that writes a corpus in another format."""

from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, output_option, show


@click.command()
@click.argument("corpus_or_file", type=PATH)
@output_option("The file or folder to write.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "xlsx", "brat", "xaif", "documents", "windows"], case_sensitive=False),
    help="Default: jsonl, csv or xlsx, by the output's suffix.",
)
@force_option
@json_option
def export(as_json: bool, **options: Any) -> None:
    """Write a corpus or predictions in another format.

    \b
    jsonl, csv, xlsx    one file, for datasets, pandas and Excel
    brat, xaif          a folder, with files for each document
    documents, windows  a corpus, or one file if the output ends in .json or .jsonl

    Example: qam export data/qam -o quadruplets.csv
    """
    counts = qam.export(**options)
    unit = "windows" if "windows" in counts else "documents"
    claims = f"{counts['claims']} claims and " if "claims" in counts else ""
    written = f"{claims}{counts['quadruplets']} quadruplets in {counts[unit]} {unit}"
    show(counts, as_json, f"Wrote {options['output']}: {written}.")


COMMANDS = (export,)
