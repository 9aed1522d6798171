"""The paper's path: from IAM, through evidence types given in Label Studio, to QuadTAG."""

import logging
from pathlib import Path
from typing import Any

from qam.annotation.finishing import finalize
from qam.annotation.items import item_id
from qam.annotation.status import campaign_status
from qam.annotation.studio.client import Client
from qam.corpus.iam.build import build_from_iam, evidence_types
from qam.corpus.resplit import reduced_split
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import load_split, read_corpus, write_corpus
from qam.reports.terminal.tables import quadruplets_text
from qam.workflows.agreement.command import agreement
from qam.workflows.campaign.planning import init_campaign
from qam.workflows.campaign.serving import serve
from qam.workflows.demo.scripted import answer_open_tasks
from qam.workflows.demo.team import ADJUDICATOR, ANNOTATORS, annotate, is_open
from qam.workflows.scoring import evaluate

log = logging.getLogger(__name__)

_SLIP_RATE = 0.06
_EPOCHS_ON_REAL_DATA = 3


def _give_types(workspace: Path, typed: Path) -> None:
    types = {item_id(*key): label for key, label in evidence_types(read_corpus(typed)).items()}
    with serve(workspace, port=0, sync=False) as server:
        client = Client(server.access.url, server.access.token)

        def answer(name: str) -> None:
            project = campaign_status(workspace)["people"][name]["project_id"]
            slip_rate = 0 if name == ADJUDICATOR else _SLIP_RATE
            answer_open_tasks(client, name, project, types, default_scheme().names, slip_rate)

        way = {"url": server.access.url, "token": server.access.token}
        annotate(workspace, answer, way, way)


def walk(source: Path, folder: Path, *, is_real: bool, device: str | None) -> dict[str, Any]:
    workspace, run, predictions = folder / "workspace", folder / "run", folder / "test-predictions.json"
    test_file = source / "qam" / "test.json"

    log.info("1/4 Building a corpus from IAM's format.")
    build_from_iam(source / "iam", folder / "built")
    init_campaign(folder / "built" / "dev.json", workspace, annotators=ANNOTATORS, adjudicator=ADJUDICATOR)

    log.info("2/4 Giving its evidence types in Label Studio, with scripts.")
    if is_open(workspace):
        _give_types(workspace, source / "qam" / "dev.json")
    measured = agreement(workspace, html=folder / "agreement.html", force=True)
    annotation = finalize(workspace, folder / "annotated")
    splits, left_out = reduced_split(
        load_split(folder / "annotated" / "dev.json"), load_split(test_file, labelled=False)
    )
    write_corpus(folder / "corpus", splits, default_scheme(), {"made_by": "demo", "left_out": left_out}, force=False)

    log.info("3/4 Training QuadTAG.")
    from qam.models.predict import predict
    from qam.models.train import train

    recipe, epochs = ("default", _EPOCHS_ON_REAL_DATA) if is_real else ("demo", None)
    train("quadtag", run, data=folder / "corpus", recipe=recipe, epochs=epochs, device=device)

    log.info("4/4 Scoring it on the test split.")
    predict(test_file, predictions, model=run, force=True, device=device)
    predicted = load_split(predictions)
    examples = {text.id: text for text in predicted.texts if text.labels}
    return {
        "folder": str(folder),
        "test_file": str(test_file),
        "articles": {name: len(part.documents) for name, part in {**splits, "test": predicted}.items()},
        "left_out": left_out,
        "annotation": annotation,
        "agreement": measured,
        "test": evaluate(test_file, predictions, html=folder / "errors.html", force=True),
        "examples": [quadruplets_text(w) for w in sorted(examples.values(), key=lambda w: abs(len(w.labels) - 3))[:2]],
    }
