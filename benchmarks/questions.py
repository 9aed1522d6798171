"""A finished campaign of two questions, at QAM's size and at ten times that."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import qam
from benchmarks.processes import run_module
from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.history import Answer
from qam.annotation.questions import NO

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


def measure(scratch: Path) -> list[str]:
    lines = [f"a finished campaign of two questions, documents of {SENTENCES} sentences, whole process"]
    for size in _SIZES:
        folder = scratch / f"questions-{size}"
        workspace = Path(run_module("benchmarks.questions", folder, size).printed)
        for command in (("annotate", "status"), ("iaa",), ("annotate", "finalize", "-o", folder / "final")):
            run = run_module("qam", *command, "-w", workspace, "--json")
            name = " ".join(map(str, command[:2]))
            lines.append(f"    {size:6,} documents  {name:18} {run.seconds:6.1f} s  {run.peak_gib:.2f} GiB")
    return ["\n".join(lines)]


if __name__ == "__main__":  # In a process of its own, whose memory the measured ones do not inherit.
    print(json.dumps(str(finished_campaign(Path(sys.argv[1]), int(sys.argv[2])))))
