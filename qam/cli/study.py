"""The command that reports what many documents argue."""

from pathlib import Path
from typing import Any

import click

import qam
from qam.cli.common import PATH, force_option, json_option, runs_a_model, seed_option, show
from qam.errors import QamError
from qam.reports.study.text import study_text


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--by", metavar="COLUMN", help="Also give the shares of each group in this column.")
@click.option("--points", type=PATH, metavar="TABLE", help="Your own points, with the columns of points.csv.")
@click.option("--count-copies", is_flag=True, help="Count a form letter each time that it was sent.")
@click.option("--html", type=PATH, help="Also write a page, with figures for a paper.")
@click.option(
    "--sample", type=click.IntRange(1), metavar="N", help="Instead, write N random documents of each topic to check."
)
@click.option(
    "--format", type=click.Choice(["xlsx", "csv"], case_sensitive=False), help="Of that sheet (default xlsx)."
)
@seed_option
@click.option("--backbone", metavar="FOLDER", help="A local copy of the pretrained model that matches points.")
@runs_a_model
@force_option
@json_option
def study(folder: Path, sample: int | None, format: str | None, seed: int, as_json: bool, **options: Any) -> None:
    """Report how many are for and against, and their main points.

    DIR is the folder of `qam extract -o`. The shares are a model's, until you fill in the sheet of --sample. Then they
    are corrected by it, and get intervals.

    Example: qam study found --by region --html study.html
    """
    if sample is None:
        if format:
            raise QamError("--format is that of the sheet to check. Add --sample N.")
        report = qam.study(folder, **options)
        show(report, as_json, study_text(report, folder))
        return
    if any(options[name] for name in ("by", "points", "count_copies", "html")):
        raise QamError("--sample only writes the sheet. Once that is filled in, give the other options without it.")
    drawn = qam.draw_sample(folder, sample, seed=seed, format=format or "xlsx", force=options["force"])
    todo = "Give each its side, from the top: Support, Against or Neither."
    show(drawn, as_json, f"Wrote {drawn['documents']} documents to {drawn['sheet']}. {todo} Then: qam study {folder}")


COMMANDS = (study,)
