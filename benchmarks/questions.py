"""A finished campaign of two questions, at QAM's size and at ten times that."""

import io
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import run_module
from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.history import Answer
from qam.annotation.question import NO

SENTENCES, CLAIMS_EACH = 60, 5
ANNOTATORS = ("ana", "ben", "cho", "dev")
_SIZES = (800, 8_000)
_SLIPS = 0.03


def invented_documents(count: int) -> Iterator[qam.Document]:
    for number in range(count):
        texts = [
            f"Sentence {n} of document {number} is {'about as long as one in QAM, ' * 4}no more."
            for n in range(SENTENCES)
        ]
        starts = [sum(len(text) + 1 for text in texts[:n]) for n in range(SENTENCES)]
        sentences = tuple(qam.Sentence(t, at, at + len(t), t) for t, at in zip(texts, starts, strict=True))
        paragraphs = tuple(n // 5 for n in range(SENTENCES))
        yield qam.Document(
            str(number), "Should we ban cars?", " ".join(texts), sentences, paragraphs, (None,) * SENTENCES
        )


def true_label(claim: int | None, number: int) -> str:
    if claim is None:
        return "Support" if number % (SENTENCES // CLAIMS_EACH) == 5 else NO
    return "Case" if 0 < number - claim < 3 else NO


def _answer_everything(campaign: Campaign, person: str, generator: random.Random) -> None:
    answers, ruling = [], person == campaign.adjudicator
    for page in campaign.open_pages(person):
        for item in campaign.asked_on(page, person):
            slips = not ruling and generator.random() < _SLIPS
            label = (
                generator.choice(campaign.question(item).scheme.names)
                if slips
                else true_label(page.claim, page.number_of(item))
            )
            answers.append(Answer(item, person, "benchmark", label, shown=campaign.shown(item) if ruling else ""))
    campaign.store(answers)


def finished_campaign(folder: Path, documents: int) -> Path:
    qam.write_documents(folder / "documents.jsonl", invented_documents(documents))
    qam.init_campaign(folder, folder / "workspace", annotators=ANNOTATORS, adjudicator="eva")
    generator = random.Random(0)
    with open_campaign(folder / "workspace", writing=True) as campaign:
        for person in 2 * (*ANNOTATORS, "eva"):
            _answer_everything(campaign, person, generator)
    return folder / "workspace"


def _source_at(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[1], check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _as_format_3(workspace: Path) -> Path:
    """A copy that an earlier qam opens. This campaign uses nothing that format 4 added."""
    copy = Path(shutil.copytree(workspace, workspace.with_name("format-3")))
    with closing(sqlite3.connect(copy / "workspace.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    return copy


def measure(scratch: Path, against: str) -> Iterator[Line]:
    """It needs the history of qam's repository."""
    scratch = scratch.resolve()
    earlier = _source_at(against, scratch / "earlier")
    for size in _SIZES:
        folder = scratch / f"questions-{size}"
        workspace = Path(run_module("benchmarks.questions", folder, size).printed)
        workspaces = {earlier: _as_format_3(workspace), None: workspace}
        for command in ("annotate status", "iaa", "annotate finalize"):
            output = ("-o", folder / "final", "--force") if command == "annotate finalize" else ()
            arguments = (*command.split(), *output, "--json", "-w")
            theirs, ours = (run_module("qam", *arguments, its, folder=source) for source, its in workspaces.items())
            yield Line.of(
                f"{command}, {size:,} finished documents, whole process", f"qam at {against}", [theirs], [ours]
            )
    pushes = {}
    for kind in ("csv", "xlsx"):
        workspace = scratch / f"open-{kind}"
        qam.init_campaign(scratch / f"questions-{_SIZES[0]}", workspace, annotators=ANNOTATORS, adjudicator="eva")
        options = "-w", workspace, "--sheets", scratch / f"sheets-{kind}", "--format", kind, "--json"
        pushes[kind] = [run_module("qam", "annotate", "push", *options)]
    yield Line.of(
        f"annotate push to workbooks, {_SIZES[0]:,} documents", "the same to CSV", pushes["csv"], pushes["xlsx"]
    )


if __name__ == "__main__":  # In a process of its own, whose memory the measured ones do not inherit.
    print(json.dumps(str(finished_campaign(Path(sys.argv[1]), int(sys.argv[2])))))
