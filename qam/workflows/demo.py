"""Two paths in one command: from raw texts to an adapted extractor, and the paper's, from IAM to QuadTAG."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qam.annotation.exchange import pull, push
from qam.annotation.finishing import finalize
from qam.annotation.items import item_id
from qam.annotation.planning import init_campaign
from qam.annotation.status import campaign_status
from qam.annotation.studio.client import Client
from qam.annotation.studio.server import Access, serve
from qam.corpus.build import build_from_iam, evidence_types
from qam.corpus.resplit import reduced_split
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import read_corpus, read_split, write_corpus
from qam.errors import QamError
from qam.files.atomic import write_json
from qam.files.text import PathLike, read_verbatim
from qam.metrics.evaluate import evaluate
from qam.reports.extraction_page import write_extraction_page
from qam.reports.terminal import extraction_text, quadruplets_text
from qam.resources import resource
from qam.workflows import demo_texts
from qam.workflows.agreement import agreement
from qam.workflows.scripted import answer_open_pages, answer_open_tasks

log = logging.getLogger(__name__)

_ANNOTATORS = ("script-a", "script-b", "script-c", "script-d")
_ADJUDICATOR = "script-judge"
_SLIP_RATE = 0.06
_EPOCHS_ON_REAL_DATA = 3
_ESSAY_TOPIC = "Should we ban cars in city centres?"
_MARKER = ".qam-demo"


def _is_open(workspace: Path) -> bool:
    status = campaign_status(workspace)
    return bool(status["waiting"] or status["disputed"])


def _annotate(workspace: Path, access: Access, answer: Callable[[str, float], object]) -> None:
    """The loop of a real campaign. `answer` has a person answer all that they were sent, with slips at some rate."""
    while _is_open(workspace):
        for name, sent in push(workspace, url=access.url, token=access.token).items():
            if sent["open"]:
                answer(name, 0 if name == _ADJUDICATOR else _SLIP_RATE)
        pulled = pull(workspace, url=access.url, token=access.token)
        if not any(counts["new"] or counts["changed"] for counts in pulled.values()):
            raise QamError(
                f"{workspace} has open work that the demo's scripts cannot do. Choose another folder with -o."
            )


def _annotate_both(typing: Path, types: dict[str, str], texts: Path) -> None:
    """One Label Studio holds the projects of both campaigns."""
    marking, readings = texts / demo_texts.WORKSPACE, demo_texts.reference_readings(texts)
    if not _is_open(typing) and not _is_open(marking):
        return
    with serve(typing, port=0) as server:
        client = Client(server.access.url, server.access.token)

        def mark(name: str, slip_rate: float) -> None:
            # Most rows of a page are plainly "No", so people slip on fewer of them.
            answer_open_pages(client, marking, name, readings, slip_rate / 2)

        def give_types(name: str, slip_rate: float) -> None:
            project = campaign_status(typing)["people"][name]["project_id"]
            answer_open_tasks(client, name, project, types, default_scheme().names, slip_rate)

        _annotate(marking, server.access, mark)
        _annotate(typing, server.access, give_types)


def run_demo(
    data: PathLike | None = None, output: PathLike | None = None, *, device: str | None = None
) -> dict[str, Any]:
    """Walk the path on the embedded sample, or on a folder that `qam data fetch` wrote. Called again, it resumes.

    It takes some minutes, since it starts Label Studio and trains a model.

    >>> result = qam.run_demo(output="demo")  # doctest: +SKIP
    >>> kappa = result["agreement"]["cohen_kappa"]["value"]  # doctest: +SKIP
    """
    started = time.monotonic()
    source = Path(data) if data else resource("sample")
    folder = Path(output or Path("qam-demo", "real" if data else "sample"))
    test_file = source / "qam" / "test.json"
    for needed in (source / "iam" / "CEPE" / "dev.txt", source / "qam" / "dev.json", test_file):
        if not needed.is_file():
            raise QamError(f"{needed} is missing. Get the data with `qam data fetch -o {source}`.")
    if device:  # Refused now, rather than after the annotation.
        from qam.models.hardware import choose_device

        choose_device(device)
    if not (folder / _MARKER).exists() and (folder.is_file() or any(folder.glob("*"))):
        raise QamError(f"{folder} already exists and is not the demo's. Choose another folder with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    workspace, run, predictions = folder / "workspace", folder / "run", folder / "test-predictions.json"
    texts = folder / "texts"

    log.info("1/7 Importing the sample's raw texts, and building a second corpus from IAM's format.")
    demo_texts.start_campaign(texts, _ANNOTATORS, _ADJUDICATOR)
    build_from_iam(source / "iam", folder / "built")
    init_campaign(folder / "built" / "dev.json", workspace, annotators=_ANNOTATORS, adjudicator=_ADJUDICATOR)

    log.info("2/7 Annotating in Label Studio, with scripts: the texts' claims and evidence, and IAM's evidence types.")
    types = evidence_types(read_corpus(source / "qam" / "dev.json"))
    _annotate_both(workspace, {item_id(*key): label for key, label in types.items()}, texts)

    log.info("3/7 Measuring agreement, and finalizing both corpora.")
    from_texts = demo_texts.finish_campaign(texts)
    measured = agreement(workspace, html=folder / "agreement.html")
    annotation = finalize(workspace, folder / "annotated")
    splits, left_out = reduced_split(
        read_split(folder / "annotated" / "dev.json"), read_split(test_file, labelled=False)
    )
    write_corpus(folder / "corpus", splits, default_scheme(), {"made_by": "demo", "left_out": left_out}, force=False)

    log.info("4/7 Adapting the extractor that ships with qam to the texts, and scoring it.")
    from_texts |= demo_texts.adapt_and_score(texts, device)

    log.info("5/7 Training QuadTAG on the corpus from IAM.")
    from qam.models.extract import Extractor
    from qam.models.predict import predict
    from qam.models.train import train

    recipe, epochs = ("default", _EPOCHS_ON_REAL_DATA) if data else ("demo", None)
    train("quadtag", run, data=folder / "corpus", recipe=recipe, epochs=epochs, device=device)

    log.info("6/7 Extracting from the test split.")
    predict(test_file, predictions, model=run, force=True, device=device)
    predicted = read_split(predictions)
    scores = evaluate(test_file, predictions)
    write_json(folder / "test-scores.json", scores)

    log.info("7/7 Reading an essay with the extractor that ships with qam.")
    essay = Extractor.load(device=device).extract(read_verbatim(resource("sample", "essay.txt")), topic=_ESSAY_TOPIC)
    write_extraction_page(folder / "essay.html", {"essay.txt": essay})
    examples = {window.doc_id: window for window in predicted if window.labels}
    return {
        "real_data": bool(data),
        "folder": str(folder),
        "test_file": str(test_file),
        "articles": {
            name: len({w.doc_id for w in windows}) for name, windows in (splits | {"test": predicted}).items()
        },
        "left_out": left_out,
        "texts": from_texts,
        "annotation": annotation,
        "agreement": measured,
        "test": scores,
        "examples": [quadruplets_text(w) for w in sorted(examples.values(), key=lambda w: abs(len(w.labels) - 3))[:2]],
        "essay": extraction_text(essay),
        "seconds": time.monotonic() - started,
    }
