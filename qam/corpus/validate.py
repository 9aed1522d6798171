"""Find broken labels, and leaks between splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from qam.corpus.overlap import shared_sentences
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, parse_window, split_files, window_entries
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Scheme, Window


def _read_what_is_sound(path: Path, scheme: Scheme, errors: list[str]) -> list[Window]:
    windows = []
    for where, entry in window_entries(path):
        try:
            windows.append(window := parse_window(entry, scheme, where))
        except QamError as error:
            errors.append(str(error))
            continue
        for name in dict.fromkeys(q.type for q in window.labels if q.type and q.type not in scheme.names):
            errors.append(f"{where} (article {window.doc_id}): {scheme.complaint(name)}")
    return windows


def _oddities(path: Path, windows: Sequence[Window]) -> Iterator[str]:
    if untyped := sum(label.type is None for window in windows for label in window.labels):
        yield f"{path}: {untyped} labels have no type yet. Annotate them before training."
    values: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for window in windows:
        if len(set(window.labels)) < len(window.labels):
            yield f"{path}: a window of article {window.doc_id} repeats a label. It counts once."
        for label in window.labels:
            if label.stance:
                values[window.doc_id, "claim", window.sentences[label.claim]].add(label.stance)
            if label.type:
                values[window.doc_id, "evidence", window.sentences[label.evidence]].add(label.type)
    for (doc_id, role, text), found in values.items():
        if len(found) > 1:
            yield f"{path}: in article {doc_id}, the {role} {text[:60]!r} is {' and '.join(sorted(found))}. Choose one."


def _leaks(corpus: Corpus) -> Iterator[str]:
    for (name, windows), (other_name, others) in combinations(corpus.items(), 2):
        in_both = {window.doc_id for window in windows} & {window.doc_id for window in others}
        for doc_id in sorted(in_both):
            yield f"Article {doc_id} is in both {name} and {other_name}."
        for doc_id, count in shared_sentences(windows, others).items():
            if doc_id not in in_both:
                yield f"Article {doc_id} of {name} shares {count} sentence(s) with {other_name}."


def validate_corpus(corpus_or_file: PathLike, *, scheme: PathLike | None = None) -> dict[str, list[str]]:
    """`{"errors": [...], "warnings": [...]}`. Errors make a corpus unusable; warnings can flatter a score."""
    label_scheme = scheme_for(corpus_or_file, scheme)
    errors: list[str] = []
    warnings: list[str] = []
    corpus: Corpus = {}
    for split, path in split_files(corpus_or_file).items():
        corpus[split] = _read_what_is_sound(path, label_scheme, errors)
        warnings += _oddities(path, corpus[split])
    return {"errors": errors, "warnings": [*warnings, *_leaks(corpus)]}
