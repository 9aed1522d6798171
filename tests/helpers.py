import csv
import json
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner

import qam
from qam.annotation.campaign import open_campaign
from qam.cli import main
from qam.publishing.campaigns import figures_of

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "sample"
PEOPLE = ["ana", "ben", "cho", "dev"]


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(result.stdout, parse_constant=refuse)


def refused(*arguments):
    """The message of a command that must fail cleanly."""
    result = cli(*arguments)
    assert result.exit_code != 0
    assert result.stdout == ""
    return result.stderr


def start(*arguments, **options):
    """qam in a process of its own."""
    return subprocess.Popen([sys.executable, "-m", "qam", *map(str, arguments)], **options)


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def window(doc_id="1_1", sentences=("A claim.", "Its evidence."), labels=((0, 1, "1", "Case"),), topic="A topic"):
    return {"doc_id": doc_id, "topic": topic, "sents": list(sentences), "labels": [list(label) for label in labels]}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def fill(path, label_of, **other):
    """Answer a CSV sheet. `label_of` is a label, or a function of the row that may return None to pass."""
    rows = read_csv(path)
    for row in rows:
        label = label_of(row) if callable(label_of) else label_of
        if label is not None:
            row.update(label=label, **other)
    write_csv(path, rows)


def extraction_of(document, quadruplets=(), claims=(), topic_read_as=""):
    """As if a model had found these. A claim that is not listed has the score of its link."""
    claims = {q.claim: (q.stance, q.score) for q in quadruplets} | {c.sentence: (c.stance, c.score) for c in claims}
    argument = qam.Argument(
        {claim: stance for claim, (stance, _) in sorted(claims.items())},
        {q[:2]: q.type for q in quadruplets},
        {claim: score for claim, (_, score) in claims.items()},
        {q[:2]: q.score for q in quadruplets},
    )
    return qam.Extraction.of(replace(document, argument=argument), topic_read_as=topic_read_as)


def campaign_methods(workspace):
    with open_campaign(workspace) as campaign:
        return figures_of(campaign)[1]
