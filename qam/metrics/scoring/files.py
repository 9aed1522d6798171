"""Read a gold file and files of predictions, and line them up."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from qam.corpus.entries import are_documents, fold_keys, numbered, read_entries
from qam.corpus.folders import one_file
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import load_split, parse_split
from qam.corpus.window_files import parse_labels, parse_window
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.metrics.scoring.cases import Matching
from qam.metrics.scoring.misalignment import wrong_indices, wrong_order
from qam.schema import Argument, Document, Window
from qam.templates import TEMPLATES, Parsed, Template

log = logging.getLogger(__name__)

_WRITE_A_LIST = "Predictions are what `qam predict` writes, or a JSON list with an entry for each gold window."


def read_predictions(path: Path, gold: Sequence[Window], scheme: Scheme, template: Template) -> list[Parsed]:
    """One entry per gold window: a window object, a bare list of labels, or a generated string."""
    entries = read_entries(path, advice=_WRITE_A_LIST)
    if are_documents(entries):
        raise QamError(
            f"{path} holds documents, and the gold holds windows. Predict on the gold file, or make documents of it "
            "with `qam export --format documents`."
        )
    if len(entries) != len(gold):
        raise QamError(f"{path} has {len(entries)} entries for {len(gold)} gold windows. Predict on the same split.")
    types = list(dict.fromkeys([*scheme.names, *(q.type for window in gold for q in window.labels if q.type)]))
    articles = {(window.doc_id, window.topic) for window in gold}
    predictions = []
    for (where, entry), window in zip(numbered(entries, path, "window"), gold, strict=True):
        if isinstance(entry, str):
            predictions.append(template.parse(entry, len(window.sentences), types))
        elif isinstance(entry, dict) and len(entry) > 1:
            found = parse_window(entry, scheme, where)
            of_another_topic = found.topic != window.topic and (found.doc_id, found.topic) in articles
            if of_another_topic or (found.doc_id, found.sentences) != (window.doc_id, window.sentences):
                raise QamError(
                    f"{where} is not the gold file's window in that place (article {window.doc_id}): its id, topic or "
                    "sentences differ. Predict on the same split, in the same order."
                )
            predictions.append(Parsed(found.labels, 0))
        else:
            labels = fold_keys(entry).get("labels") if isinstance(entry, dict) else entry
            try:
                predictions.append(Parsed(parse_labels(labels, len(window.sentences), scheme, where), 0))
            except QamError as error:
                raise QamError(f"{error} Check too that the entries are in the gold's order.") from None
    return predictions


def _some(documents: Sequence[Document]) -> str:
    return f"{len(documents)} document(s), such as {documents[0].id!r} under the topic {documents[0].topic!r}"


def _check_sentences(path: Path, gold: Document, predicted: Document) -> None:
    wanted, found = ([sentence.text.split() for sentence in document.sentences] for document in (gold, predicted))
    if wanted != found:
        pairs = enumerate(zip(wanted, found, strict=False))
        first = next((index for index, (ours, theirs) in pairs if ours != theirs), min(len(wanted), len(found)))
        raise QamError(
            f"{path}: the sentences of {gold.id!r} differ from the gold's, from sentence {first} on, so its indices "
            "mean something else. Predict on the gold file."
        )


def _match(path: Path, gold: Sequence[Document], scheme: Scheme, warnings: list[str]) -> list[Argument | None]:
    """The predicted argument of each annotated gold document, if it has one."""
    entries = read_entries(path, advice="Write predictions with `qam predict`.")
    if not are_documents(entries):
        raise QamError(f"{path} is not a document file, and the gold is one. Run `qam predict` on the gold file.")
    predicted = {document.key: document for document in parse_split(entries, path, scheme).documents}
    annotated = [document for document in gold if document.argument is not None]
    arguments = {key: document.argument for key, document in predicted.items() if document.argument is not None}
    missing = [document for document in annotated if document.key not in arguments]
    if not arguments:
        raise QamError(f"{path} holds no predictions: 'claims' is null in every document. Run `qam predict` on it.")
    if len(missing) == len(annotated):
        raise QamError(
            f"{path} has no prediction for any document of the gold. They are matched by id and topic: the gold has "
            f"{_some(annotated)}, and the predictions {_some(list(predicted.values()))}. Predict on the gold file."
        )
    if missing:
        warnings.append(f"{path} has no prediction for {_some(missing)}. All that they hold counts as missed.")
    known = {document.key for document in gold}
    if extra := [document for key, document in predicted.items() if key not in known]:
        warnings.append(f"{path} has {_some(extra)}, that the gold lacks. They are not scored.")
    for document in annotated:
        if document.key in arguments:
            _check_sentences(path, document, predicted[document.key])
    return [arguments.get(document.key) for document in annotated]


def _on_documents(path: Path, gold: Sequence[Document], files: Sequence[Path], scheme: Scheme) -> Matching:
    annotated, warnings = [document for document in gold if document.argument is not None], []
    if not annotated:
        raise QamError(f"{path} has no annotated document to score against. Annotate it with `qam annotate init`.")
    if unannotated := [document for document in gold if document.argument is None]:
        warnings.append(f"{path} has {_some(unannotated)}, that are not annotated. They are not scored.")
    systems = [_match(file, gold, scheme, warnings) for file in files]
    matching = Matching.of_documents(annotated, *([found or Argument() for found in system] for system in systems))
    return replace(matching, warnings=warnings, unanswered=max(system.count(None) for system in systems))


def _on_windows(gold: Sequence[Window], files: Sequence[Path], scheme: Scheme, template: Template) -> Matching:
    systems = [read_predictions(file, gold, scheme, template) for file in files]
    matching = Matching.of_windows(gold, *([parsed.quadruplets for parsed in system] for system in systems))
    unanswered = max(sum(bool(its.malformed and not its.quadruplets) for its in system) for system in systems)
    malformed = [sum(parsed.malformed for parsed in system) for system in systems]
    return replace(matching, malformed=malformed, unanswered=unanswered)


def _doubts(matching: Matching, path: Path, files: Sequence[Path], scheme: Scheme) -> Iterator[str]:
    """What is left out of some views, and signs that predictions were written wrongly."""
    texts = len(matching.cases("claim"))
    for part, view in (("stance", "claim_stance"), ("type", "claim_evidence_type")):
        if 0 < (complete := len(matching.cases(view))) < texts:
            yield (
                f"{path}: in {texts - complete} of {texts} documents, a label has no {part}. The views that need "
                f"{part}s leave those documents out."
            )
    unit = next(iter(matching.units))
    cases = matching.cases("claim", unit)
    types = {kind for case in cases for kinds in case.gold.links.values() for kind in kinds if kind}
    for number, file in enumerate(files):
        found = [case.systems[number].links for case in cases]
        given = {kind for links in found for kinds in links.values() for kind in kinds if kind}
        if types and (strangers := given - types - set(scheme.names)):
            yield f"{file} has types that neither scheme nor gold has; they count as wrong: {sorted(strangers)}"
        links = [frozenset(case.gold.links) for case in cases], list(map(frozenset, found))
        if slip := wrong_indices(*links) or (unit == "window" and wrong_order(*links)):
            yield f"{file}: {slip}"


def read_matching(gold: PathLike, predictions: Sequence[PathLike], template: str, scheme: PathLike | None) -> Matching:
    """Also logs its warnings."""
    if template not in TEMPLATES:
        raise QamError(f"There is no template {template!r}. {suggest(template, TEMPLATES)}")
    path, files = one_file(gold), [one_file(file) for file in predictions]
    label_scheme = scheme_for(path, scheme)
    split = load_split(path, scheme=label_scheme)
    if split.is_whole:
        matching = _on_documents(path, split.documents, files, label_scheme)
    else:
        matching = _on_windows(split.entries, files, label_scheme, TEMPLATES[template])
    matching.warnings.extend(_doubts(matching, path, files, label_scheme))
    for warning in matching.warnings:
        log.warning("%s", warning)
    return matching
