"""The manual's reference of commands, made from their help. `make reference` writes it to docs/commands.md."""

import inspect
import re
from collections.abc import Iterator

import click

from qam.cli import JOBS, main

_INTRODUCTION = """\
# Commands

`qam COMMAND --help` prints the same. `make reference` writes this page from the code.

Results go to stdout, and progress and warnings to stderr. With `--json`, stdout is one JSON document. The
[glossary](glossary.md) explains the words."""


def _entry(command: click.Command, path: str) -> Iterator[str]:
    context = click.Context(command)
    yield f"### {path}"
    yield "`" + " ".join([path, *command.collect_usage_pieces(context)]) + "`"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            yield f"```text{paragraph[1:]}\n```"
        else:
            yield re.sub(r"^Example: (.*)", r"Example: `\1`", " ".join(paragraph.split()))
    options = (parameter for parameter in command.params if isinstance(parameter, click.Option))
    records = [record for option in options if (record := option.get_help_record(context))]
    if rows := [[cell.replace("|", "\\|") for cell in record] for record in records]:
        yield "\n".join(["| Option | Meaning |", "|---|---|", *(f"| `{flag}` | {text} |" for flag, text in rows)])
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _entry(subcommand, f"{path} {name}")


def reference() -> str:
    contents = [f"| {job} | {', '.join(f'[{n}](#qam-{n})' for n in names)} |" for job, names in JOBS.items()]
    blocks = [_INTRODUCTION, "\n".join(["| To | Use |", "|---|---|", *contents])]
    for job, names in JOBS.items():
        blocks += [f"## {job}", *(block for name in names for block in _entry(main.commands[name], f"qam {name}"))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
