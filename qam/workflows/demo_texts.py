"""The demo's first path, which is a user's own: from a folder of raw texts to a corpus and a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.annotation.finishing import finalize
from qam.annotation.planning import init_campaign
from qam.corpus.documents import read_documents
from qam.corpus.importing import import_documents
from qam.corpus.resplit import split_corpus
from qam.resources import resource
from qam.schema import Document
from qam.workflows.agreement import agreement
from qam.workflows.scoring import evaluate

WORKSPACE = "workspace"


def start_campaign(folder: Path, annotators: Sequence[str], adjudicator: str) -> None:
    import_documents(resource("sample", "texts"), folder / "corpus", metadata=resource("sample", "topics.csv"))
    init_campaign(folder / "corpus", folder / WORKSPACE, annotators=annotators, adjudicator=adjudicator)


def reference_readings(folder: Path) -> list[Document]:
    """The imported texts with the labels that the same articles have in the sample's QAM files."""

    def sentences(document: Document) -> tuple[str, ...]:
        return tuple(sentence.plain for sentence in document.sentences)

    arguments = {sentences(article): article.argument for article in read_documents(resource("sample", "qam"))}
    return [replace(text, argument=arguments[sentences(text)]) for text in read_documents(folder / "corpus")]


def finish_campaign(folder: Path) -> dict[str, Any]:
    measured = agreement(folder / WORKSPACE, html=folder / "agreement.html")
    annotation = finalize(folder / WORKSPACE, folder / "gold")
    split_corpus(folder / "gold", folder / "split", ratio=(3, 0, 1), by="topic", force=True)
    return {"annotation": annotation, "agreement": measured}


def adapt_and_score(folder: Path, device: str | None) -> dict[str, Any]:
    from qam.models.loading import SHIPPED_FOLDER
    from qam.models.predict import predict
    from qam.models.train import train

    training, test = (folder / "split" / f"{name}.documents.jsonl" for name in ("train", "test"))
    train("extractor", folder / "run", train=training, start_from=SHIPPED_FOLDER, device=device)
    predict(test, folder / "predicted.jsonl", model=folder / "run", force=True, device=device)
    return {
        "documents": {"train": len(read_documents(training)), "test": len(read_documents(test))},
        "test": evaluate(test, folder / "predicted.jsonl", html=folder / "errors.html"),
    }
