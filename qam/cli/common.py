"""What the commands share: options, and how results and messages are shown."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from qam.errors import QamError

PATH = click.Path(path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force_option = click.option("--force", is_flag=True, help="Replace an output that exists.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed (default 0)."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Only count a language model's requests and tokens.")
scheme_option = click.option("--scheme", type=PATH, help="A file with your own labels.")

# A sentence from the web must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def output_option(meaning: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("-o", "--output", type=PATH, required=True, help=meaning)


def runs_a_model(command: Callable[..., None]) -> Callable[..., None]:
    """Add --device, and prepare the process before the command starts."""

    @wraps(command)
    def prepared(**options: Any) -> None:
        from qam.cli.process import prepare_for_models

        prepare_for_models()
        command(**options)

    devices = click.Choice(["cpu", "cuda", "mps"], case_sensitive=False)
    return click.option("--device", type=devices, help="Default: cuda if it works here, or else cpu.")(prepared)


def language_model_settings(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--llm-parallel", type=click.IntRange(1, 256), metavar="N", help="Requests at once (default 4)."),
        click.option("--examples", type=PATH, metavar="CORPUS", help="Annotated texts, for a language model's prompt."),
        click.option("--llm-url", metavar="URL", help="A language model's server (default: OPENAI_BASE_URL)."),
    ):
        command = option(command)
    return command


def language_model_options(name: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the settings of a language model. The command gets them as a part of the model, under its `name`."""

    def add(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_settings(llm_url: str | None, llm_parallel: int | None, **options: Any) -> None:
            from qam.models.llm.settings import language_model

            shown = {key: options.pop(key, None) for key in ("examples", "guidelines")}
            given = {key: value for key, value in {"url": llm_url, "parallel": llm_parallel, **shown}.items() if value}
            if model := language_model(options[name]):
                options[name] = replace(model, **given)
            elif given:
                raise QamError("--llm-url, --llm-parallel, --examples and --guidelines are for a model llm:NAME.")
            command(**options)

        return language_model_settings(with_settings)

    return add


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    command = dry_run_option(runs_a_model(command))
    for option in (
        click.option(
            "--guidelines", type=PATH, metavar="FOLDER", help="Your claims.md or evidence.md, for that prompt."
        ),
        language_model_options("model"),
        click.option("--backbone", metavar="FOLDER", help="A local copy of the pretrained model under an extractor."),
        click.option("--claim-threshold", type=float, help="The least score to keep a claim that has no evidence."),
        click.option(
            "--threshold", type=float, help="The least score of a quadruplet. Higher gives fewer, surer ones."
        ),
        click.option("--model", help="A run, fast, multilingual or llm:NAME. Default: qam's own extractor."),
    ):
        command = option(command)
    return command


def show_estimate(estimate: dict[str, int], as_json: bool) -> None:
    text = "It would send {requests:,} request(s), with about {tokens:,} tokens. {cached:,} more are answered already."
    show(estimate, as_json, f"{text.format(**estimate)} Nothing was sent.")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def show(result: Any, as_json: bool, text: str) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False) if as_json else printable(text))


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage()), err=True)


def log_to_stderr() -> None:
    logger = logging.getLogger("qam")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
