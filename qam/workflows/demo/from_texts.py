"""A user's own path: from a folder of raw texts, through a campaign in sheets, to an adapted extractor."""

import csv
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.annotation.finishing import finalize
from qam.annotation.question import NO
from qam.corpus.resplit import split_corpus
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import read_documents
from qam.files.text import read_verbatim
from qam.importing.command import import_documents
from qam.reports.extraction.page import write_extraction_page
from qam.reports.terminal.tables import extraction_text
from qam.resources import resource
from qam.schema import Argument, Document, Stance
from qam.workflows.agreement.command import agreement
from qam.workflows.campaign.planning import init_campaign
from qam.workflows.demo.scripted import with_slip
from qam.workflows.demo.team import ADJUDICATOR, ANNOTATORS, annotate
from qam.workflows.scoring import evaluate

log = logging.getLogger(__name__)

_SLIP_RATE = 0.03
_ESSAY_TOPIC = "Should we ban cars in city centres?"


def reference_readings(folder: Path) -> list[Document]:
    """The imported texts with the labels that the same articles have in the sample's QAM files."""

    def sentences(document: Document) -> tuple[str, ...]:
        return tuple(sentence.plain for sentence in document.sentences)

    arguments = {sentences(article): article.argument for article in read_documents(resource("sample", "qam"))}
    return [replace(text, argument=arguments[sentences(text)]) for text in read_documents(folder / "corpus")]


def _fill_in(sheet: Path, person: str, reference: Mapping[str, Argument]) -> None:
    """Give each open row the reference's label, or now and then another."""
    rows = list(csv.DictReader(sheet.read_text("utf-8").splitlines(keepends=True)))
    for row in rows:
        if row["id"] and not row["label"]:
            argument, number = reference[row["document"]], int(row["number"])
            if "claim_number" in row:
                label, labels = argument.links.get((int(row["claim_number"]), number)), default_scheme().names
            else:
                label, labels = argument.claims.get(number), tuple(Stance)
            slip_rate = 0 if person == ADJUDICATOR else _SLIP_RATE
            row["label"] = with_slip(label or NO, [*labels, NO], slip_rate, f"{person} {row['id']}")
    if rows:
        with sheet.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])


def walk(folder: Path, device: str | None) -> dict[str, Any]:
    workspace, sheets, run = folder / "workspace", folder / "sheets", folder / "run"
    training, test = (folder / "split" / f"{name}.documents.jsonl" for name in ("train", "test"))

    log.info("1/3 Importing the sample's texts. Scripts then mark their claims and evidence, in sheets.")
    import_documents(resource("sample", "texts"), folder / "corpus", metadata=resource("sample", "topics.csv"))
    init_campaign(folder / "corpus", workspace, annotators=ANNOTATORS, adjudicator=ADJUDICATOR)
    reference = {document.id: document.argument or Argument() for document in reference_readings(folder)}

    def answer(person: str) -> None:
        for sheet in sheets.glob(f"{person}.*.csv"):
            _fill_in(sheet, person, reference)

    annotate(workspace, answer, {"sheets": sheets, "format": "csv"}, {"sheets": sheets})
    measured = agreement(workspace, html=folder / "agreement.html", force=True)
    annotation = finalize(workspace, folder / "gold")
    split_corpus(folder / "gold", folder / "split", ratio=(3, 0, 1), by="topic", force=True)

    log.info("2/3 Adapting the small extractor to three quarters of the texts.")
    from qam.models.extract import Extractor
    from qam.models.predict import predict
    from qam.models.train import train

    train("extractor", run, train=training, start_from=resource("models", "pretrained", "fast"), device=device)

    log.info("3/3 Scoring it on the rest, and reading an essay with it.")
    predict(test, folder / "predicted.jsonl", model=run, force=True, device=device)
    essay = Extractor.load(run, device=device).extract(
        read_verbatim(resource("sample", "essay.txt")), topic=_ESSAY_TOPIC
    )
    write_extraction_page(folder / "essay.html", {"essay.txt": essay}, force=True)
    return {
        "folder": str(folder),
        "test_file": str(test),
        "articles": {"train": len(read_documents(training)), "test": len(read_documents(test))},
        "annotation": annotation,
        "agreement": measured,
        "test": evaluate(test, folder / "predicted.jsonl", html=folder / "errors.html", force=True),
        "essay": extraction_text(essay),
    }
