"""Every kind of page, made from the longest names that people really use."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import qam
from qam.corpus.decisions import decisions_in
from qam.corpus.splits import load_split
from qam.files.text import read_json
from qam.labels import Layer
from qam.metrics.suspects import Doubt, audit_report
from qam.reports.audit.page import write_audit_page
from qam.text.splitting import split_document
from tests.annotation.question_helpers import answer_open_pages, started
from tests.helpers import ROOT, extraction_of, write_csv, write_json
from tests.studies import extracted, without_the_encoder

URL = "https://www.example.org/" + "0123456789abcdef" * 8
TOPIC = f"Should the international community establish comprehensive environmental regulations, as {URL} says?"
TEAM = [f"annotator.number.{n}@linguistics.university.example" for n in range(9)]
TYPES = ["Case", "Expert", "Explanation", "Research"]
TEXT = f"Cars should go. A survey at {URL} says so. Shops would close. Oslo shows it.\n\n1. It rained. Nobody came."


def found_in(document):
    """As if a model had read it: every other sentence is a claim, with the next as its evidence."""
    claims = [qam.ScoredClaim(n, qam.Stance.SUPPORT, 0.9 - n / 1000) for n in range(0, len(document.sentences) - 1, 2)]
    links = [qam.ScoredQuadruplet(c.sentence, c.sentence + 1, c.stance, "Explanation", 0.5) for c in claims]
    return extraction_of(document, links, claims, document.topic)


def write_study(path, documents):
    with tempfile.TemporaryDirectory() as folder, without_the_encoder():
        rows = [
            {
                "id": its.id,
                "topic": its.topic,
                "text": f"{its.text} {n}" * (n % 3 + 1),
                "group": URL[: 30 + 90 * (n % 2)],
            }
            for n, its in enumerate(documents)
        ]
        qam.study(extracted(Path(folder), rows), by="group", html=path)


def _annotated(documents, seed):
    rng = random.Random(seed)
    for document in documents:
        claims = {n: rng.choice(list(qam.Stance)) for n in (0, rng.choice([2, 4]))}
        links = {(claim, claim + 1): rng.choice(TYPES) for claim in claims}
        scores = ({key: rng.random() for key in keys} for keys in (claims, links))
        yield replace(document, argument=qam.Argument(claims, links, *scores))


def _corpus(folder, documents):
    qam.write_documents(folder / "documents.jsonl", list(documents))
    return folder


def write_all(folder):
    """Returns the pages."""
    ids = [str(folder / "CASE_OF__EGITIM_VE_BILIM_EMEKCILERI_SENDIKASI_v._TURKEY.txt"), URL, "3"]
    documents = [split_document(name, TOPIC + "!" * n, f"{TEXT} It is text {n}.") for n, name in enumerate(ids)]
    corpora = [_corpus(folder / name, _annotated(documents, n)) for n, name in enumerate(TEAM[:6])]
    fewer = _corpus(folder / "fewer", _annotated(documents[1:], 9))
    qam.evaluate(corpora[0], fewer, html=folder / "errors.html")
    qam.compare(corpora[0], corpora[1], fewer, html=folder / "compare.html")

    qam.agreement(*corpora, html=folder / "corpora.html")
    rng = random.Random(0)
    rows = [
        {"item": f"{URL}/{n}", "text": TEXT, "annotator": name, "label": rng.choice([*TYPES, URL])}
        for n in range(12)
        for name in TEAM
    ]
    write_csv(folder / "ratings.csv", rows)
    qam.agreement(folder / "ratings.csv", html=folder / "ratings.html")
    workspace = started(folder, documents, TEAM[:2])
    for person, stance in zip(2 * TEAM[:2], 2 * ["Support", "Against"], strict=True):
        marks = {(None, 0): "Support", (None, 2): stance, (0, 1): "Explanation"}
        answer_open_pages(workspace, person, {(name, *place): marks[place] for name in ids for place in marks})
    qam.agreement(workspace, html=folder / "campaign.html")

    decisions = decisions_in({"all": load_split(corpora[0] / "documents.jsonl")}, Layer.TYPE)
    report = audit_report("type", decisions, [Doubt(decision, "Explanation", 0.9) for decision in decisions], 6)
    write_audit_page(folder / "audit.html", report, str(corpora[0]), [f"{corpora[0]} is small."])

    qam.write_extraction_page(folder / "extraction.html", {document.id: found_in(document) for document in documents})
    write_study(folder / "study.html", documents)

    record = read_json(ROOT / "results" / "reduced" / "extractor-seed0" / "record.json")
    record["recipe"]["backbone"] = str(folder / "deberta")
    write_json(folder / "mine" / "extractor-seed0" / "record.json", record)
    write_json(folder / "mine" / "judgments" / "record.json", {"system": "x", "test": qam.evaluate(corpora[0], fewer)})
    qam.write_tables(folder / "tables", results=[folder / "mine"])
    return [*sorted(folder.glob("*.html")), folder / "tables" / "index.html"]
