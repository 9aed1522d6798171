"""Apply a trained run to a file of windows or documents."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import cast

from qam.corpus.content import one_file, read_content
from qam.corpus.documents import write_documents
from qam.corpus.splits import write_split
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_json
from qam.files.text import PathLike
from qam.models.loading import load_predictor, open_run
from qam.models.predictor import DEFAULT_BATCH_SIZE, check_thresholds
from qam.models.seq2seq.system import WindowPredictor
from qam.models.training.recipes import Precision
from qam.progress import progress
from qam.schema import Document, Window


def predict(
    split: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    constrain: bool = True,
    batch_size: int = DEFAULT_BATCH_SIZE,
    precision: Precision | None = None,
    strings: bool = False,
    force: bool = False,
    threshold: float | None = None,
    backbone: str | None = None,
    device: str | None = None,
    claim_threshold: float | None = None,
) -> list[Window] | list[Document]:
    """Write the file's windows or documents with predicted labels, and return them.

    Without `model`, the shipped extractor does it; "fast" names the small one.
    The file's own labels are ignored, except by a classifier, which
    gives each of them a type. `constrain`, `batch_size` and `strings` are for the systems that generate. With
    `strings`, the output holds the generated text, in which `evaluate` can count malformed parts. `precision` defaults
    to that of the run's recipe. `backbone` is a copy of the pretrained model under an adapter. In documents, a
    claim without evidence is kept if its score reaches `claim_threshold`.

    >>> windows = qam.predict("data/qam/test.json", "predicted.json")
    >>> len(windows) == len(qam.read_split("data/qam/test.json"))
    True
    """
    source, output = one_file(split), Path(output)
    if output.resolve() == source.resolve():
        raise QamError(f"{output} is the input, and predictions would replace its labels. Choose another output.")
    if batch_size < 1:
        raise QamError("The batch size must be at least 1.")
    refuse_existing(output, force)
    run = open_run(model, backbone=backbone, precision=precision, device=device)
    run, system = replace(run, constrain=constrain, batch_size=batch_size), run.system
    check_thresholds(system, threshold, claim_threshold)
    content = read_content(source, labelled=system.only_types, scheme=run.scheme)
    if strings and not system.generates:
        raise QamError(f"The {system.name} system generates no text. Leave out --strings.")
    if strings and (content.documents or not all(run.parts)):
        raise QamError("--strings needs a file of windows, and a model that knows stances and types. Leave it out.")
    if threshold is not None and (system.only_types or (system.generates and content.windows)):
        raise QamError(f"The {system.name} system gives no scores for a window. Leave out --threshold.")
    if claim_threshold is not None and content.windows:
        raise QamError("A file of windows cannot hold a claim without evidence. Leave out --claim-threshold.")

    predictor = load_predictor(run)
    if content.documents:
        documents = _collected(
            predictor.annotate(content.documents, threshold, claim_threshold), len(content.documents)
        )
        write_documents(output, documents, force=force)
        return documents
    if strings:
        generations = cast(WindowPredictor, predictor).generate(content.windows)
        write_json(output, [generation.text for generation in generations])
        return [replace(w, labels=g.quadruplets) for w, g in zip(content.windows, generations, strict=True)]
    windows = predictor.label(content.windows, threshold)
    write_split(output, windows, force=force)
    return windows


def _collected(documents: Iterable[Document], count: int) -> list[Document]:
    done = []
    with progress("Documents", count) as advance:
        for document in documents:
            done.append(document)
            advance()
    return done
