"""The command that makes a corpus of a user's own texts."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import qam
from qam.cli.common import PATH, json_option, output_option, show

if TYPE_CHECKING:
    from qam.importing.command import ImportSummary

_DUPLICATES_SHOWN = 10


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _summary_text(summary: "ImportSummary", output: Path) -> str:
    duplicates = summary["duplicates"]
    replaced = f" ({summary['replaced']:,} replaced)" if summary["replaced"] else ""
    lines = [
        f"Imported {_counted(summary['documents'], 'document')}{replaced} with "
        f"{_counted(summary['sentences'], 'sentence')}: {_counted(len(duplicates), 'duplicate')}, "
        f"{_counted(len(summary['failures']), 'failure')}, {summary['skipped']:,} already there.",
        *(f"  {found['id']} has the same text as {found['same_as']}" for found in duplicates[:_DUPLICATES_SHOWN]),
    ]
    if len(duplicates) > _DUPLICATES_SHOWN:
        lines.append(f"  and {len(duplicates) - _DUPLICATES_SHOWN:,} more")
    for topic, count in list(summary["other_topics"].items())[:_DUPLICATES_SHOWN]:
        lines.append(
            f'  The corpus had {count:,} of them already under the topic "{topic}", and now has them twice. If the new '
            f"topic corrects that one, run the command again with: --replace-topic {shlex.quote(topic)}"
        )
    if summary["moved"]:
        lines.append(f"Corrected the topic of {_counted(summary['moved'], 'document')}.")
    if summary["left_out"]:
        lines += ["Not carried over:", *(f"{count:7,}  {what}" for what, count in summary["left_out"].items())]
    return "\n".join([*lines, f"{output} has {_counted(summary['total'], 'document')}."])


@click.command("import")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@output_option("The corpus folder to write, or to add to.")
@click.option("--topic", help="The question under debate.")
@click.option("--topic-column", metavar="C", help="The table's column of topics, instead of --topic.")
@click.option("--id-column", metavar="C", help="Default: id, or else the row's number.")
@click.option("--text-column", metavar="C", help="Default: text.")
@click.option("--metadata", type=PATH, metavar="TABLE", help="Gives files their topic and metadata, by id.")
@click.option("--sentences", type=click.Choice(["auto", "lines"]), default="auto", help="lines: a line is a sentence.")
@click.option("--replace", is_flag=True, help="Read a changed document anew, unless it is annotated.")
@click.option("--replace-topic", metavar="OLD", help="Correct a topic: these documents leave OLD, with their labels.")
@click.option("--id-prefix", metavar="TEXT", default="", help="Goes before each id, where two sources share ids.")
@click.option("--claim-labels", metavar="A,B", help="brat's labels of claims. Default: Claim,MajorClaim.")
@click.option("--link-labels", metavar="C", help="brat's labels of links from evidence to a claim. Default: Support.")
@click.option("--empty-is-annotated", is_flag=True, help="An empty .ann file means that the text has no claims.")
@click.option("--stances-on-topic", is_flag=True, help="brat's stances are on the topic, even beside a major claim.")
@json_option
def import_(as_json: bool, **options: Any) -> None:
    """Make a corpus of your own texts, or add to one.

    It reads folders and files of text, Markdown, HTML, Word, PDF and brat, and tables with a document in each row.

    Example: qam import essays -o corpus --topic "Should we ban cars in city centres?"
    """
    summary = qam.import_documents(**options)
    show(summary, as_json, _summary_text(summary, options["output"]))


COMMANDS = (import_,)
