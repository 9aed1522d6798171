import os
import re
import subprocess
import sys

import click
import pytest

from qam.cli import main
from tests.helpers import SAMPLE, cli, window, write_json


def commands(group=main, path=()):
    for name, command in group.commands.items():
        yield (*path, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_each_help_has_an_example(path):
    assert f"Example: qam {' '.join(path)}" in cli(*path, "--help").stdout


def test_the_help_lists_every_command_under_a_job():
    listed = re.findall(r"^  ([a-z][\w-]*)  ", cli("--help").stdout, re.MULTILINE)
    assert sorted(listed) == sorted(main.commands)


def test_commands_without_a_model_do_not_import_torch(tmp_path):
    gold = str(SAMPLE / "qam" / "dev.json")
    steps = [
        ["stats", gold],
        ["evaluate", gold, gold],
        ["annotate", "init", gold, "--annotators", "a,b", "--adjudicator", "c"],
        ["annotate", "push", "--sheets", "sheets"],
        ["iaa"],
    ]
    script = (
        "import sys; from qam.cli import main\n"
        "assert not {'numpy', 'pydantic', 'httpx'} & set(sys.modules), 'start-up must stay light'\n"
        f"for step in {steps}: main(step, standalone_mode=False)\n"
        "assert not {'torch', 'label_studio_sdk'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_terminal_that_cannot_show_a_name_gets_an_escape(tmp_path):
    path = write_json(tmp_path / "dev.json", [window(labels=[(0, 1, "1", "伝聞")])])
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u4f1d" in subprocess.check_output([sys.executable, "-m", "qam", "stats", path], env=environment)


def test_text_cannot_drive_the_terminal(tmp_path):
    path = write_json(tmp_path / "dev.json", [window(labels=[(0, 1, "1", "\x1b]0;title\x07")])])
    assert "\x07" not in cli("stats", path).stdout
