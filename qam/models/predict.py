"""Apply a trained run to a file of windows or documents."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from qam.corpus.folders import one_file
from qam.corpus.splits import Split, WindowSplit, load_split
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_bytes, write_json
from qam.files.text import PathLike
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.predictor import DEFAULT_BATCH_SIZE, Predictor, Trained, check_thresholds
from qam.models.base.recipes import Precision
from qam.models.seq2seq.system import WindowPredictor
from qam.progress import progress
from qam.schema import Document, Window

log = logging.getLogger(__name__)

_TRAIN_ONE = "For that language, train a model on it, or on a multilingual backbone (see docs/training.md)."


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
    claim without evidence is kept if its score reaches `claim_threshold`, and one in a language that the model does
    not read has no `argument`.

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
    given = load_split(source, labelled=system.only_types, scheme=run.scheme)
    if strings and not system.generates:
        raise QamError(f"The {system.name} system generates no text. Leave out --strings.")
    if strings and (given.is_whole or not all(run.parts)):
        raise QamError("--strings needs a file of windows, and a model that knows stances and types. Leave it out.")
    if threshold is not None and (system.only_types or (system.generates and not given.is_whole)):
        raise QamError(f"The {system.name} system gives no scores for a window. Leave out --threshold.")
    if claim_threshold is not None and not given.is_whole:
        raise QamError("A file of windows cannot hold a claim without evidence. Leave out --claim-threshold.")

    if not isinstance(given, WindowSplit):
        predicted = Split(_annotated(load_predictor(run), given.documents, threshold, claim_threshold))
    elif strings:
        generations = cast(WindowPredictor, _for_all(run, given, source)).generate(given.entries)
        write_json(output, [generation.text for generation in generations])
        return list(given.with_labels(generation.quadruplets for generation in generations).entries)
    else:
        predicted = _for_all(run, given, source).predict(given, threshold)
    write_bytes(output, predicted.to_bytes())
    return list(predicted.entries)


def _for_all(run: Trained, split: Split, source: Path) -> Predictor:
    """A window cannot say that it was not read: an empty list of labels would mean that nothing was found."""
    for article in split.documents:
        if unread := run.languages.why_unread(run.languages.language_of(article.text)):
            raise QamError(f"{source}, article {article.id}: {unread} Leave such articles out. {_TRAIN_ONE}")
    return load_predictor(run)


def _annotated(
    predictor: Predictor, documents: Sequence[Document], threshold: float | None, claim_threshold: float | None
) -> list[Document]:
    done, unread = [], defaultdict(list)
    with progress("Documents", len(documents)) as advance:
        for document, _, reason in predictor.annotate_if_readable(documents, threshold, claim_threshold):
            if reason:
                unread[reason].append(document.id)
            # A classifier was given the document's own labels, which must not pass for predictions.
            done.append(replace(document, argument=None) if reason else document)
            advance()
    if sum(map(len, unread.values())) == len(documents):
        raise QamError(f"No document was read. {next(iter(unread))} {_TRAIN_ONE}")
    for reason, ids in unread.items():
        log.warning(
            "%s That holds for %d of the documents, such as %r. Their claims are null.", reason, len(ids), ids[0]
        )
    return done
