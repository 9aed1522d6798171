"""Find broken labels, and leaks between splits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from qam.corpus.document_files import parse_document
from qam.corpus.overlap import shared_sentences
from qam.corpus.results import Validation
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Content
from qam.corpus.window_files import are_documents, numbered, parse_window, read_entries, split_files
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Document, Quadruplet, Scheme, Window

# A footer that every text carries must not bury the other warnings.
_MOST_LEAKS_LISTED = 20


def _unknown_types(labels: Iterable[Quadruplet], scheme: Scheme, where: str) -> Iterator[str]:
    for name in dict.fromkeys(q.type for q in labels if q.type and q.type not in scheme.names):
        yield f"{where}: {scheme.complaint(name)}"


def _sound_windows(entries: Sequence[Any], path: Path, scheme: Scheme, errors: list[str]) -> list[Window]:
    windows = []
    for where, entry in numbered(entries, path, "window"):
        try:
            windows.append(window := parse_window(entry, scheme, where))
        except QamError as error:
            errors.append(str(error))
            continue
        errors += _unknown_types(window.labels, scheme, f"{where} (article {window.doc_id})")
    return windows


def _sound_documents(entries: Sequence[Any], path: Path, scheme: Scheme, errors: list[str]) -> list[Document]:
    documents: dict[tuple[str, str], Document] = {}
    for where, entry in numbered(entries, path, "document"):
        try:
            document = parse_document(entry, scheme, where)
        except QamError as error:
            errors.append(str(error))
            continue
        if documents.setdefault(document.key, document) is not document:
            errors.append(f"{where}: the id {document.id!r} occurs twice under one topic. Rename or remove one.")
        if document.argument:
            errors += _unknown_types(document.argument.quadruplets, scheme, f"{where} ({document.id})")
    return list(documents.values())


def _lacking(path: Path, count: int, holders: str, part: str) -> str:
    return f"{path}: {count} {holders} have no {part} yet. A model can train on them, but learns no {part} from them."


def _window_oddities(path: Path, windows: Sequence[Window]) -> Iterator[str]:
    for part in ("stance", "type"):
        if count := sum(getattr(label, part) is None for window in windows for label in window.labels):
            yield _lacking(path, count, "labels", part)
    values: dict[tuple[tuple[str, str], str, str], set[str]] = defaultdict(set)
    for window in windows:
        if len(set(window.labels)) < len(window.labels):
            yield f"{path}: a window of article {window.doc_id} repeats a label. It counts once."
        for label in window.labels:
            if label.stance:
                values[window.key, "claim", window.sentences[label.claim]].add(label.stance)
            if label.type:
                values[window.key, "evidence", window.sentences[label.evidence]].add(label.type)
    for ((doc_id, _), role, text), found in values.items():
        if len(found) > 1:
            yield f"{path}: in article {doc_id}, the {role} {text[:60]!r} is {' and '.join(sorted(found))}. Choose one."


def _document_oddities(path: Path, documents: Sequence[Document]) -> Iterator[str]:
    """A corpus may do without stances or types altogether, so only a gap among them is odd."""
    arguments = {document.key: document.argument for document in documents if document.argument}
    stances = [stance for argument in arguments.values() for stance in argument.claims.values()]
    types = [kind for argument in arguments.values() for kind in argument.links.values()]
    for values, holders, part in ((stances, "claims", "stance"), (types, "links", "type")):
        if any(values) and not all(values):
            yield _lacking(path, sum(not value for value in values), holders, part)
    for (name, _), argument in arguments.items():
        typed_links: dict[int, dict[int, str]] = defaultdict(dict)
        for (claim, evidence), kind in sorted(argument.links.items()):
            if kind:
                typed_links[evidence][claim] = kind
        for evidence, by_claim in typed_links.items():
            if len(set(by_claim.values())) > 1:
                uses = " and ".join(f"{kind} for claim {claim}" for claim, kind in by_claim.items())
                yield f"{path}: in {name}, sentence {evidence} is {uses}. That is allowed; check that it is meant."


def leaks(corpus: Mapping[str, Content]) -> Iterator[str]:
    for (name, content), (other_name, other) in combinations(corpus.items(), 2):
        noun = "Article" if content.windows else "Document"
        in_both = {text.doc_id for text in content.texts} & {text.doc_id for text in other.texts}
        for doc_id in sorted(in_both):
            yield f"{noun} {doc_id} is in both {name} and {other_name}."
        shared = Counter(shared_sentences([text for text in content.texts if text.doc_id not in in_both], other.texts))
        for doc_id, count in shared.most_common(_MOST_LEAKS_LISTED):
            yield f"{noun} {doc_id} of {name} shares {count} sentence(s) with {other_name}."
        if (more := len(shared) - _MOST_LEAKS_LISTED) > 0:
            yield f"{more} more of {name} share sentences with {other_name}. Do the texts carry a header or a footer?"


def validate_corpus(corpus_or_file: PathLike, *, scheme: PathLike | None = None) -> Validation:
    """Errors make a corpus unusable; warnings can flatter a score.

    >>> import qam
    >>> qam.validate_corpus("sample/qam")
    {'errors': [], 'warnings': []}
    """
    label_scheme = scheme_for(corpus_or_file, scheme)
    errors: list[str] = []
    warnings: list[str] = []
    corpus: dict[str, Content] = {}
    for split, path in split_files(corpus_or_file).items():
        entries = read_entries(path)
        if are_documents(entries):
            corpus[split] = Content([], _sound_documents(entries, path, label_scheme, errors))
            warnings += _document_oddities(path, corpus[split].documents)
        else:
            corpus[split] = Content(_sound_windows(entries, path, label_scheme, errors), [])
            warnings += _window_oddities(path, corpus[split].windows)
    return {"errors": errors, "warnings": [*warnings, *leaks(corpus)]}
