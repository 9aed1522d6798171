"""The commands that publish a corpus, and that put its text back."""

from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, output_option, show


@click.command()
@click.argument("corpus", type=PATH)
@click.option("-w", "--workspace", type=PATH, help="The campaign, for its procedure, agreement and ratings.")
@output_option("The folder to write.")
@click.option("--metadata", metavar="A,B", help="The metadata columns to publish. Default: none.")
@click.option("--without-text", is_flag=True, help="Offsets and hashes in place of the text, for `qam restore`.")
@click.option("--keep-ids", is_flag=True, help="Publish ids such as file names, in place of numbers.")
@click.option("--keep", metavar="A,B", help="Names, addresses, paths or quotations to publish, by how they start.")
@click.option("--force", is_flag=True, help="Replace an earlier release. What you wrote in its data card stays.")
@json_option
def release(as_json: bool, **options: Any) -> None:
    """Write a corpus for publication.

    The folder has the splits for `datasets` and for qam, a data card, the guidelines, checksums, and each annotator's
    labels under a pseudonym.

    Example: qam release corpus -w qam-workspace -o release --metadata source,year
    """
    summary, output = qam.release(**options), options["output"]
    sizes = summary["splits"]
    by_split = f" ({', '.join(f'{split} {size:,}' for split, size in sizes.items())})" if len(sizes) > 1 else ""
    text = ", without their text" if options["without_text"] else ""
    lines = [f"Wrote {output}: {sum(sizes.values()):,} {summary['unit']}{by_split}{text}."]
    if changed := len(summary["ids"]):
        if options["keep_ids"]:
            lines.append(f"{changed:,} id(s) were local paths, and became the files' names.")
        else:
            lines.append(f"{changed:,} id(s) might name someone, and became numbers. --keep-ids publishes them.")
    if summary["metadata_left_out"]:
        lines.append(f"Metadata left out: {', '.join(summary['metadata_left_out'])}. --metadata A,B adds columns.")
    if summary["gaps"]:
        lines.append(f"Before you publish, search {output / 'README.md'} for TO BE FILLED IN: {summary['gaps']} left.")
    show(summary, as_json, "\n".join(lines))


@click.command()
@click.argument("release", type=PATH)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=PATH)
@output_option("The corpus folder to write.")
@force_option
@json_option
def restore(as_json: bool, **options: Any) -> None:
    """Put the text back into a release that has none.

    SOURCE is your own copy: folders, files or tables as for `qam import`; for windows, QAM's or IAM's files. A text
    that differs or is missing is named, and left out.

    Example: qam restore release essays -o corpus
    """
    summary = qam.restore(**options)
    text = f"Restored {summary['restored']:,} of {summary['total']:,} {summary['unit']} to {options['output']}."
    if summary["restored"] < summary["total"]:
        text += (
            f" Documents that differ: {len(summary['differing']):,}; missing: {len(summary['missing']):,}. "
            "Once you have those, run the command again with --force."
        )
    show(summary, as_json, text)


COMMANDS = (release, restore)
