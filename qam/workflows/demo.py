"""The whole path in one command: build, annotate, measure agreement, train, score, and read raw text."""

import logging
import time
from pathlib import Path
from typing import Any

from qam.annotation.exchange import pull, push
from qam.annotation.finishing import finalize
from qam.annotation.items import item_id
from qam.annotation.planning import init_campaign
from qam.annotation.status import campaign_status
from qam.annotation.studio.client import Client
from qam.annotation.studio.server import serve
from qam.corpus.build import build_from_iam, evidence_types
from qam.corpus.resplit import reduced_split
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import read_corpus, read_split, write_corpus
from qam.errors import QamError
from qam.files.atomic import write_json
from qam.files.text import PathLike, read_verbatim
from qam.metrics.evaluate import evaluate
from qam.progress import duration
from qam.reports.extraction_page import write_extraction_page
from qam.reports.terminal import extraction_text, quadruplets_text
from qam.reports.wording import f1_with_interval, interval, value
from qam.resources import resource
from qam.workflows.agreement import agreement
from qam.workflows.scripted import answer_open_tasks

log = logging.getLogger(__name__)

_ANNOTATORS = ("script-a", "script-b", "script-c", "script-d")
_ADJUDICATOR = "script-judge"
_SLIP_RATE = 0.06
_EPOCHS_ON_REAL_DATA = 3
_ESSAY_TOPIC = "Should we ban cars in city centres?"
_MARKER = ".qam-demo"


def _annotate(workspace: Path, reference: dict[str, str]) -> None:
    with serve(workspace, port=0) as server:
        url, token = server.access.url, server.access.token
        client = Client(url, token)
        for people, slip_rate in ((_ANNOTATORS, _SLIP_RATE), ((_ADJUDICATOR,), 0)):
            sent = push(workspace, url=url, token=token)
            log.info("    %d tasks are open for %s.", sum(sent[name]["open"] for name in people), ", ".join(people))
            status = campaign_status(workspace)["people"]
            for name in people:
                answer_open_tasks(
                    client, name, status[name]["project_id"], reference, default_scheme().names, slip_rate
                )
            pull(workspace, url=url, token=token)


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

    log.info("1/6 Building a corpus from IAM's format.")
    build_from_iam(source / "iam", folder / "built")

    log.info("2/6 Annotating in Label Studio, with scripted annotators.")
    init_campaign(folder / "built" / "dev.json", workspace, annotators=_ANNOTATORS, adjudicator=_ADJUDICATOR)
    types = evidence_types(read_corpus(source / "qam" / "dev.json"))
    if any(campaign_status(workspace)[state] for state in ("waiting", "disputed")):
        _annotate(workspace, {item_id(*key): label for key, label in types.items()})

    log.info("3/6 Measuring agreement, and finalizing the corpus.")
    measured = agreement(workspace, html=folder / "agreement.html")
    annotation = finalize(workspace, folder / "annotated")
    splits, left_out = reduced_split(
        read_split(folder / "annotated" / "dev.json"), read_split(test_file, labelled=False)
    )
    write_corpus(folder / "corpus", splits, default_scheme(), {"made_by": "demo", "left_out": left_out}, force=False)

    log.info("4/6 Training QuadTAG.")
    from qam.models.extract import Extractor
    from qam.models.predict import predict
    from qam.models.train import train

    recipe, epochs = ("default", _EPOCHS_ON_REAL_DATA) if data else ("demo", None)
    train("quadtag", run, data=folder / "corpus", recipe=recipe, epochs=epochs, device=device)

    log.info("5/6 Extracting from the test split.")
    predict(test_file, predictions, model=run, force=True, device=device)
    predicted = read_split(predictions)
    scores = evaluate(test_file, predictions)
    write_json(folder / "test-scores.json", scores)

    log.info("6/6 Reading an essay with the extractor that ships with qam.")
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
        "annotation": annotation,
        "agreement": measured,
        "test": scores,
        "examples": [quadruplets_text(w) for w in sorted(examples.values(), key=lambda w: abs(len(w.labels) - 3))[:2]],
        "essay": extraction_text(essay),
        "seconds": time.monotonic() - started,
    }


def demo_text(result: dict[str, Any], command: str) -> str:
    """`command` is how this user calls qam."""
    folder, kappa, articles = Path(result["folder"]), result["agreement"]["cohen_kappa"], result["articles"]
    if result["real_data"]:
        annotated, tested = "IAM dev", "QAM test"
        caveat = (
            "The annotators are scripts: QAM's published types with seeded slips. The model is t5-small, trained on "
            "a tenth of the paper's data,\nso its F1 is not comparable with the paper's. Left out because they overlap "
            f"test: {', '.join(result['left_out']) or 'none'}."
        )
    else:
        annotated, tested = "the sample's dev split", "the sample's test split"
        caveat = "The sample is invented and model-labelled, and its annotators are scripted. It only shows the path."
    views = result["test"]["window"]
    return "\n".join(
        [
            f"\nExtracted from {tested}:\n",
            "\n\n".join(result["examples"]) or "Nothing: the model found no quadruplet.",
            f"\nAgreement on {annotated} ({result['annotation']['items']} sentences, "
            f"{result['annotation']['adjudicated']} adjudicated)",
            f"  Cohen's kappa       {value(kappa)} ({interval(kappa)})",
            f"F1 by window on {tested} ({articles['test']} articles; trained on {articles['train']} annotated "
            f"articles, selected on {articles['dev']})",
            f"  quadruplet          {f1_with_interval(views['quadruplet'])}",
            f"  claim and evidence  {f1_with_interval(views['claim_evidence'])}",
            f"  claim               {f1_with_interval(views['claim'])}",
            f"\n{caveat}",
            "\nThe extractor that ships with qam needs no training. From a short essay, as raw text:\n",
            result["essay"],
            f"\nDone in {duration(result['seconds'])}. Try next:",
            f"  Open {folder / 'essay.html'} and {folder / 'agreement.html'} in a browser.",
            f'  Read a text of your own:  {command} extract FILE --topic "Should we ...?"',
            f"  See the labelling pages:  {command} annotate serve -w {folder / 'workspace'}",
            f"  Score every view:         {command} evaluate {result['test_file']} {folder / 'test-predictions.json'}",
            *(
                []
                if result["real_data"]
                else [f"  Use the real data:        {command} data fetch -o data && {command} demo --data data"]
            ),
            "  Run your own campaign:    docs/campaign.md",
        ]
    )
