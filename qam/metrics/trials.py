"""Read a gold file and files of predictions, and line them up."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from qam.corpus.content import one_file, read_content
from qam.corpus.documents import parse_documents
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import are_documents, fold_keys, numbered, parse_labels, parse_window, read_entries
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.metrics.documents import document_counts, fullest_view
from qam.metrics.extraction import Counts, article_counts
from qam.metrics.misalignment import Links, wrong_indices, wrong_order
from qam.schema import Argument, Document, Quadruplet, Scheme, Window
from qam.templates import TEMPLATES, Parsed, Template

log = logging.getLogger(__name__)

_WRITE_A_LIST = "Predictions are what `qam predict` writes, or a JSON list with an entry for each gold window."


@dataclass(frozen=True)
class WindowTrial:
    """`systems` has, for each file of predictions, an entry for each gold window."""

    gold: list[Window]
    systems: list[list[Parsed]]
    warnings: list[str]

    @property
    def view(self) -> str:
        return fullest_view([Argument.of(window.labels) for window in self.gold])

    def counts(self, system: int) -> Counts:
        return article_counts(self.gold, [parsed.quadruplets for parsed in self.systems[system]])

    def malformed(self, system: int) -> int:
        return sum(parsed.malformed for parsed in self.systems[system])


@dataclass(frozen=True)
class DocumentTrial:
    """`systems` has, for each file of predictions, an argument for each annotated gold document."""

    gold: list[Document]
    systems: list[list[Argument]]
    warnings: list[str]

    @property
    def arguments(self) -> list[Argument]:
        return [document.argument or Argument() for document in self.gold]

    @property
    def view(self) -> str:
        return fullest_view(self.arguments)

    def counts(self, system: int) -> Counts:
        return {"document": document_counts(self.arguments, self.systems[system])}

    def malformed(self, system: int) -> int:
        return 0


Trial = WindowTrial | DocumentTrial


def _known_types(scheme: Scheme, gold: Iterable[Quadruplet]) -> list[str]:
    return list(dict.fromkeys([*scheme.names, *(label.type for label in gold if label.type)]))


def _strange_types(path: Path, predicted: Iterable[Quadruplet], known: Iterable[str]) -> Iterator[str]:
    if strangers := {label.type for label in predicted if label.type} - set(known):
        yield f"{path} has types that neither scheme nor gold has; they count as wrong: {sorted(strangers)}"


def _labels(windows: Iterable[Window]) -> list[Quadruplet]:
    return [label for window in windows for label in window.labels]


def _links(labels: Iterable[Iterable[Quadruplet]]) -> Links:
    return [frozenset((label.claim, label.evidence) for label in group) for group in labels]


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
    types, articles = _known_types(scheme, _labels(gold)), {window.key for window in gold}
    predictions = []
    for (where, entry), window in zip(numbered(entries, path, "window"), gold, strict=True):
        if isinstance(entry, str):
            predictions.append(template.parse(entry, len(window.sentences), types))
        elif isinstance(entry, dict) and len(entry) > 1:
            found = parse_window(entry, scheme, where)
            of_another_topic = found.key != window.key and found.key in articles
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


def _window_trial(
    path: Path, gold: list[Window], files: Sequence[Path], scheme: Scheme, template: Template
) -> WindowTrial:
    labels, trial = _labels(gold), WindowTrial(gold, [], [])
    for part in ("stance", "type"):
        if lacking := sum(getattr(label, part) is None for label in labels):
            trial.warnings.append(
                f"{path} has {lacking} labels without a {part}, so the views that need {part}s mean little."
            )
    for file in files:
        trial.systems.append(read_predictions(file, gold, scheme, template))
        found = [parsed.quadruplets for parsed in trial.systems[-1]]
        trial.warnings.extend(_strange_types(file, (q for group in found for q in group), _known_types(scheme, labels)))
        links = _links(window.labels for window in gold), _links(found)
        if slip := wrong_indices(*links) or wrong_order(*links):
            trial.warnings.append(f"{file}: {slip}")
    return trial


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


def _match(path: Path, gold: Sequence[Document], scheme: Scheme, warnings: list[str]) -> list[Argument]:
    """The predicted argument of each annotated gold document."""
    entries = read_entries(path, advice="Write predictions with `qam predict`.")
    if not are_documents(entries):
        raise QamError(f"{path} is not a document file, and the gold is one. Run `qam predict` on the gold file.")
    predicted = {document.key: document for document in parse_documents(entries, scheme, path)}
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
    return [arguments.get(document.key, Argument()) for document in annotated]


def _partly_given(path: Path, gold: Sequence[Argument]) -> Iterator[str]:
    stances = [stance for argument in gold for stance in argument.claims.values()]
    types = [kind for argument in gold for kind in argument.links.values()]
    for values, holders, part in ((stances, "claims", "stance"), (types, "links", "type")):
        if any(values) and not all(values):
            yield (
                f"{path}: {sum(not value for value in values)} of {len(values)} {holders} have no {part}. The views "
                f"that need {part}s leave them out, and what was predicted in their place."
            )


def _document_trial(path: Path, gold: list[Document], files: Sequence[Path], scheme: Scheme) -> DocumentTrial:
    trial = DocumentTrial([document for document in gold if document.argument is not None], [], [])
    if not trial.gold:
        raise QamError(f"{path} has no annotated document to score against. Annotate it with `qam annotate init`.")
    if unannotated := [document for document in gold if document.argument is None]:
        trial.warnings.append(f"{path} has {_some(unannotated)}, that are not annotated. They are not scored.")
    trial.warnings.extend(_partly_given(path, trial.arguments))
    wanted = [argument.quadruplets for argument in trial.arguments]
    types = _known_types(scheme, (label for group in wanted for label in group))
    for file in files:
        trial.systems.append(_match(file, gold, scheme, trial.warnings))
        found = [argument.quadruplets for argument in trial.systems[-1]]
        if any(label.type for group in wanted for label in group):
            trial.warnings.extend(_strange_types(file, (label for group in found for label in group), types))
        if slip := wrong_indices(_links(wanted), _links(found)):
            trial.warnings.append(f"{file}: {slip}")
    return trial


def read_trial(gold: PathLike, predictions: Sequence[PathLike], template: str, scheme: PathLike | None) -> Trial:
    """Also logs the trial's warnings."""
    if template not in TEMPLATES:
        raise QamError(f"There is no template {template!r}. {suggest(template, TEMPLATES)}")
    path, files = one_file(gold), [one_file(file) for file in predictions]
    label_scheme = scheme_for(path, scheme)
    content = read_content(path, scheme=label_scheme)
    trial: Trial
    if content.documents:
        trial = _document_trial(path, content.documents, files, label_scheme)
    else:
        trial = _window_trial(path, content.windows, files, label_scheme, TEMPLATES[template])
    for warning in trial.warnings:
        log.warning("%s", warning)
    return trial
