"""Describe all that a program can rely on: names, arguments, fields, commands, flags and JSON keys.

To record a new release: python -m tests.release.surface tests/release/surfaces/<commit>.json
"""

import dataclasses
import enum
import hashlib
import inspect
import json
import shutil
import sys
import tempfile
from pathlib import Path

import click

import qam
from qam.cli import main
from tests.helpers import ROOT, SAMPLE, cli_json, fill, read_csv

FROZEN = ROOT / "tests" / "frozen"
TOPIC = "Should we ban cars?"


def parameters(function):
    """Each as [name, kind, default]. A required one has the default null."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def describe_class(public):
    described = {}
    if issubclass(public, enum.Enum):
        described["members"] = {member.name: member.value for member in public}
    elif issubclass(public, tuple):
        described["tuple_fields"] = list(public._fields)
    elif dataclasses.is_dataclass(public):
        described["parameters"] = parameters(public)
    members = {name: getattr(public, name) for name in vars(public) if not name.startswith("_")}
    described["methods"] = {name: parameters(member) for name, member in members.items() if inspect.isroutine(member)}
    described["properties"] = [name for name, member in members.items() if isinstance(member, property)]
    return described


def python_names():
    described = {}
    for name in qam.__all__:
        public = getattr(qam, name)
        if inspect.isclass(public):
            described[name] = describe_class(public)
        else:
            described[name] = {"parameters": parameters(public)} if callable(public) else {}
    return described


def describe_parameter(parameter):
    return {
        "required": parameter.required,
        "takes": "nothing" if getattr(parameter, "is_flag", False) else "many" if parameter.nargs < 0 else "one",
        "repeatable": parameter.multiple,
        "choices": list(getattr(parameter.type, "choices", ())),
    }


def commands(command=main, path="qam"):
    options = [p for p in command.params if isinstance(p, click.Option)]
    described = {
        path: {
            "arguments": [describe_parameter(p) for p in command.params if isinstance(p, click.Argument)],
            "flags": {flag: describe_parameter(p) for p in options for flag in (*p.opts, *p.secondary_opts)},
        }
    }
    for name, subcommand in getattr(command, "commands", {}).items():
        described |= commands(subcommand, f"{path} {name}")
    return described


def key_paths(value, path=""):
    """`{"a": [{"b": 1}]}` has the paths `a` and `a[].b`."""
    if isinstance(value, list):
        return {found for entry in value for found in key_paths(entry, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {f"{path}.{key}".removeprefix("."): inner for key, inner in value.items()}
    return set(paths).union(*(key_paths(inner, inner_path) for inner_path, inner in paths.items()))


def corpus_outputs(folder):
    gold = SAMPLE / "qam" / "test.json"
    yield "build-from-iam", cli_json("build-from-iam", SAMPLE / "iam", "-o", folder / "corpus")
    yield "split", cli_json("split", SAMPLE / "qam", "-o", folder / "split")
    yield "stats", cli_json("stats", SAMPLE / "qam")
    yield "validate", cli_json("validate", SAMPLE / "qam")
    yield "export", cli_json("export", gold, "-o", folder / "export.csv")
    yield "evaluate", cli_json("evaluate", gold, gold)
    yield "compare", cli_json("compare", gold, gold, gold)
    yield "experiments", cli_json("experiments", "--data", SAMPLE, "--results", folder / "results", "--dry-run")
    yield "tables", cli_json("tables", "-o", folder / "tables")


def campaign_outputs(folder):
    """A campaign with a pilot, a dispute, a note and a slip, so that no list of the reports is empty."""
    workspace, sheets = ("-w", folder / "workspace"), ("--sheets", folder / "sheets")
    team = ("--annotators", "ana,ben", "--adjudicator", "eva", "--pilot", 6)
    yield "annotate init", cli_json("annotate", "init", SAMPLE / "qam" / "test.json", *team, *workspace)
    yield "annotate grow", cli_json("annotate", "grow", *workspace)
    yield "annotate push", cli_json("annotate", "push", *sheets, "--format", "csv", *workspace)
    first, second, *_ = (row["id"] for row in read_csv(folder / "sheets" / "ana.csv"))
    fill(folder / "sheets" / "ana.csv", lambda row: "Case" if row["id"][-1] < "8" else "Expert", note="unsure")
    fill(folder / "sheets" / "ben.csv", lambda row: "Case" if row["id"][-1] < "5" else "Expert")
    fill(folder / "sheets" / "ben.csv", lambda row: "Rumour" if row["id"] == first else None)
    yield "annotate pull", cli_json("annotate", "pull", *sheets, *workspace)
    fill(folder / "sheets" / "ben.csv", lambda row: "Rumour" if row["id"] == second else None)
    cli_json("annotate", "pull", *sheets, *workspace)
    yield "annotate status", cli_json("annotate", "status", *workspace)
    yield "annotate history", cli_json("annotate", "history", first, *workspace)
    yield "annotate refer", cli_json("annotate", "refer", "--noted", *workspace)
    yield "iaa", cli_json("iaa", *workspace)
    yield "annotate reassign", cli_json("annotate", "reassign", "--from", "ben", "--to", "fay", *workspace)
    yield "annotate finalize", cli_json("annotate", "finalize", "--partial", "-o", folder / "typed", *workspace)
    (folder / "ratings.csv").write_text("item,ana,ben\n1,Case,Case\n2,Case,Expert\n3,Expert,Expert\n")
    yield "iaa FILE", cli_json("iaa", folder / "ratings.csv")


def model_outputs(folder):
    v1 = shutil.copytree(FROZEN / "v1", folder / "v1")
    split, extractor = v1 / "corpus" / "train.json", ("--model", v1 / "extractor")
    training = ("--train", split, "--dev", split, "--backbone", v1 / "quadtag", "--epochs", 1)
    yield "train", cli_json("train", "quadtag", *training, "-o", folder / "run")
    yield "predict", cli_json("predict", split, "--model", v1 / "quadtag", "-o", folder / "found.json")
    essay, reading = SAMPLE / "essay.txt", ("--topic", TOPIC, "--threshold", 0, *extractor)
    yield "extract", cli_json("extract", essay, *reading)
    yield "extract FILE FILE", cli_json("extract", essay, shutil.copy(essay, folder), *reading)
    yield "extract -o", cli_json("extract", essay, "-o", folder / "study", *reading)
    yield "analyze tsne", cli_json("analyze", "tsne", SAMPLE / "qam", "-o", folder / "types.png", *extractor)


def json_keys(outputs, folder):
    return {command: sorted(key_paths(printed)) for command, printed in outputs(folder)}


def checksums(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(FROZEN).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


OUTPUTS = (corpus_outputs, campaign_outputs, model_outputs)

if __name__ == "__main__":
    keys = {}
    for outputs in OUTPUTS:
        with tempfile.TemporaryDirectory() as scratch:
            keys[outputs.__name__] = json_keys(outputs, Path(scratch))
    frozen = {name: digest for folder in FROZEN.glob("v*") for name, digest in checksums(folder).items()}
    surface = {"python": python_names(), "commands": commands(), "json": keys, "frozen": frozen}
    Path(sys.argv[1]).write_text(json.dumps(surface, indent=1) + "\n")
