"""The `qam` command. Each subcommand parses, calls one function of the public API, and prints."""

import errno
import io
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

import qam
from qam.cli import (
    agreement,
    annotate,
    audit,
    corpus,
    export,
    extract,
    importing,
    models,
    publishing,
    results,
    scores,
    study,
)
from qam.cli.common import PATH, json_option, log_to_stderr, printable, runs_a_model, show
from qam.cli.process import collect_garbage_rarely
from qam.errors import QamError

# Each job's commands, in the order of their use.
JOBS = {
    "Start here": ("demo", "extract", "study"),
    "Build a corpus": ("import", "annotate", "iaa", "audit", "stats", "validate", "split"),
    "Train and score a model": ("train", "predict", "evaluate", "compare", "leaderboard"),
    "Publish and exchange": ("release", "restore", "export"),
    "Reproduce the paper": ("data", "build-from-iam", "experiments", "tables", "analyze"),
}


class _Main(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        log_to_stderr()
        collect_garbage_rarely()
        if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode every name.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except QamError as error:
            raise click.ClickException(printable(str(error))) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            from qam.files.atomic import remedy_for

            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}. {remedy_for(error)}") from None


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(qam.__version__, prog_name="qam")
def main() -> None:
    """Build an argument-mining corpus, annotate it, and train quadruplet extractors on it.

    Example: qam demo
    """


@main.command()
@click.option("--quadtag", is_flag=True, help="Walk the paper's path instead: IAM's format, Label Studio, QuadTAG.")
@click.option("--data", type=PATH, help="Walk the paper's path on a folder that `qam data fetch` wrote.")
@click.option("-o", "--output", type=PATH, help="Where to work (default: under ./qam-demo).")
@runs_a_model
@json_option
def demo(as_json: bool, **options: Any) -> None:
    """Try the whole path on a sample: import, annotate, train, score.

    Example: qam demo
    """
    from qam.reports.terminal.demo import demo_text

    result = qam.run_demo(**options)
    beside_python = Path(sys.executable).with_name("qam")
    command = "qam" if shutil.which("qam") or not beside_python.exists() else os.path.relpath(beside_python)
    show(result, as_json, demo_text(result, command))


for _module in (
    importing,
    corpus,
    export,
    annotate,
    agreement,
    audit,
    models,
    scores,
    extract,
    study,
    results,
    publishing,
):
    for _command in _module.COMMANDS:
        main.add_command(_command)
