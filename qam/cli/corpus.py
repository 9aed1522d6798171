"""Commands that fetch, build and check corpora."""

from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, output_option, printable, scheme_option, seed_option, show
from qam.reports.terminal.corpus import build_text, split_text, stats_text
from qam.reports.terminal.tables import table


@click.group()
def data() -> None:
    """Get the public data.

    Example: qam data fetch -o data
    """


@data.command()
@output_option("The folder for iam/ and qam/.")
@click.option("--from", "source", type=PATH, help="Copy from this folder instead of downloading.")
@click.option("--mirror", metavar="URL", help="A server with the same paths as raw.githubusercontent.com.")
@force_option
@json_option
def fetch(as_json: bool, **options: Any) -> None:
    """Download IAM and QAM at pinned commits, and verify their checksums.

    It also writes the extra rows that the experiments and the shipped models learn from.

    Example: qam data fetch -o data
    """
    outcomes = qam.fetch_data(**options)
    show(outcomes, as_json, table(("file", "outcome"), outcomes.items()))


@click.command("build-from-iam")
@click.argument("iam", metavar="IAM_DIR", type=PATH)
@output_option("The corpus folder to write.")
@click.option("--types-from", type=PATH, help="A corpus to take evidence types from, such as data/qam.")
@force_option
@json_option
def build_from_iam(as_json: bool, **options: Any) -> None:
    """Filter IAM into a corpus of windows.

    Example: qam build-from-iam data/iam -o corpus
    """
    manifest = qam.build_from_iam(**options)
    show(
        manifest,
        as_json,
        f"{build_text(manifest)}\n\nWrote {options['output']}. Its manifest.json says what was dropped.",
    )


def _ratio(_context: click.Context, _parameter: click.Parameter, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(":")]
    except ValueError:
        raise click.BadParameter("write three numbers for train, dev and test, such as 8:1:1.") from None


@click.command()
@click.argument("corpus", type=PATH)
@output_option("The corpus folder to write.")
@click.option("--ratio", default="8:1:1", show_default=True, callback=_ratio, help="Train, dev and test.")
@click.option("--by", type=click.Choice(["document", "topic"]), default="document", show_default=True)
@seed_option
@force_option
@json_option
def split(as_json: bool, **options: Any) -> None:
    """Split a corpus anew, keeping each document or topic whole, and shared text on one side.

    Example: qam split corpus -o resplit --by topic
    """
    manifest = qam.split_corpus(**options)
    show(manifest, as_json, split_text(manifest))


@click.command()
@click.argument("corpus_or_file", type=PATH)
@json_option
def stats(corpus_or_file: Path, as_json: bool) -> None:
    """Count topics, documents, claims and evidence.

    Example: qam stats data/qam
    """
    counts = qam.corpus_stats(corpus_or_file)
    show(counts, as_json, stats_text(counts))


@click.command()
@click.argument("corpus_or_file", type=PATH)
@scheme_option
@json_option
def validate(as_json: bool, **options: Any) -> None:
    """Find broken labels, and text shared between splits.

    Example: qam validate corpus
    """
    found = qam.validate_corpus(**options)
    for kind, messages in (("Warning", found["warnings"]), ("Error", found["errors"])):
        for message in messages:
            click.echo(printable(f"{kind}: {message}"), err=True)
    show(found, as_json, f"{len(found['errors'])} error(s), {len(found['warnings'])} warning(s).")
    if found["errors"]:
        raise SystemExit(1)


COMMANDS = (data, build_from_iam, split, stats, validate)
