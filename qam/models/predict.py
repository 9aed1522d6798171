"""Apply a trained run to a file of windows or documents."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from qam.corpus.folders import one_file
from qam.corpus.schemes import SCHEME_FILE, scheme_for
from qam.corpus.splits import Split, WindowSplit, load_split
from qam.corpus.window_files import window_to_json
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_bytes, write_json
from qam.files.text import PathLike
from qam.models.base.predictor import DEFAULT_BATCH_SIZE, Predictor
from qam.models.base.recipes import Precision
from qam.models.llm.settings import LanguageModel, Model, language_model
from qam.models.predictors import ACCOUNT_FILE, open_predictor, report_account
from qam.progress import progress
from qam.schema import Document, Window

if TYPE_CHECKING:
    from qam.models.base.trained import Trained
    from qam.models.seq2seq.system import WindowPredictor

log = logging.getLogger(__name__)


# In place of a window. `evaluate` counts it as malformed, and nothing can take it for a window without labels.
_NO_ANSWER = "no answer"


def predict(
    split: PathLike,
    output: PathLike,
    *,
    model: Model | None = None,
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

    Without `model`, the shipped extractor does it; "fast" and "multilingual" name the others. A language model's
    account is written beside the output, and a window on which it failed is not returned.
    The file's own labels are ignored, except by a classifier, which
    gives each of them a type. `constrain`, `batch_size` and `strings` are for the systems that generate. With
    `strings`, the output holds the generated text, in which `evaluate` can count malformed parts. `precision` defaults
    to that of the run's recipe. `backbone` is a copy of the pretrained model under an adapter. In documents, a
    claim without evidence is kept if its score reaches `claim_threshold`, and one that the model could not
    read has no `argument`.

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
    if isinstance(model := language_model(model) or model, LanguageModel):
        if strings or precision:
            raise QamError("--strings and --precision are for trained models. Leave them out.")
        predictor = _for_source(model, source, backbone)
        predictor.check_thresholds(threshold, claim_threshold)
        try:
            return _written(predictor, load_split(source, labelled=False), output, None, None)
        finally:
            report_account(predictor.account(), output.with_name(f"{output.name}.{ACCOUNT_FILE}"))

    from qam.models.base.loading import load_predictor, open_run
    from qam.models.base.trained import check_thresholds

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

    if isinstance(given, WindowSplit):
        _check_languages(run, given, source)
        if strings:
            generations = cast("WindowPredictor", load_predictor(run)).generate(given.entries)
            write_json(output, [generation.text for generation in generations])
            return list(given.with_labels(generation.quadruplets for generation in generations).entries)
    return _written(load_predictor(run), given, output, threshold, claim_threshold)


def estimate_prediction(split: PathLike, model: Model | None) -> dict[str, int]:
    """The `requests` that `predict` would send a language model, about how many `tokens`, and how many are `cached`.

    >>> qam.estimate_prediction("data/qam/test.json", "llm:my-model")["requests"] > 0
    True
    """
    source = one_file(split)
    return _for_source(model, source, None).estimate(load_split(source, labelled=False).passages)


def _for_source(model: Model | None, source: Path, backbone: str | None) -> Predictor:
    has_scheme = source.with_name(SCHEME_FILE).is_file()
    return open_predictor(model, scheme=scheme_for(source) if has_scheme else None, backbone=backbone)


def _check_languages(run: "Trained", split: Split, source: Path) -> None:
    """A window cannot say that it was not read: an empty list of labels would mean that nothing was found."""
    for article in split.documents:
        if unread := run.languages.why_unread(run.languages.language_of(article.text)):
            raise QamError(f"{source}, article {article.id}: {unread} Or leave such articles out.")


def _written(
    predictor: Predictor, given: Split, output: Path, threshold: float | None, claim_threshold: float | None
) -> list[Window] | list[Document]:
    if not isinstance(given, WindowSplit):
        documents = _annotated(predictor, given.documents, threshold, claim_threshold)
        write_bytes(output, Split(documents).to_bytes())
        return documents
    found = predictor.windows(given, threshold)
    if not (answered := [window for window in found if window]):
        raise QamError("The model gave no usable answer on any window, so nothing was written.")
    if len(answered) == len(found):
        write_bytes(output, WindowSplit(answered).to_bytes())
    else:
        write_json(output, [window_to_json(window) if window else _NO_ANSWER for window in found])
        log.warning(
            "%d of the %d windows have no answer, and `qam evaluate` counts them as malformed. To ask for just those "
            "again, repeat the command with --force.",
            *(len(found) - len(answered), len(found)),
        )
    return answered


def _annotated(
    predictor: Predictor, documents: Sequence[Document], threshold: float | None, claim_threshold: float | None
) -> list[Document]:
    done, unread = [], defaultdict(list)
    with progress("Documents", len(documents)) as advance:
        for found in predictor.extractions(documents, threshold, claim_threshold):
            if found.unread:
                unread[found.unread].append(found.id)
            done.append(Document(*(getattr(found, its.name) for its in fields(Document))))
            advance()
    if sum(map(len, unread.values())) == len(documents):
        remedy = " Check that it follows a JSON schema, or try a larger one." if predictor.account() else ""
        raise QamError(f"No document was read. {next(iter(unread))}{remedy}")
    for reason, ids in unread.items():
        log.warning("The claims of %d of the documents, such as %r, are null. %s", len(ids), ids[0], reason)
    return done
