"""A corpus or predictions as one file, in the shapes that `datasets`, pandas and Excel read."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.display.frames import CLAIM_COLUMNS, claim_rows, metadata_columns
from qam.files.atomic import json_bytes, replacing, write_bytes
from qam.files.csv_output import write_csv
from qam.files.workbook_output import workbook_bytes
from qam.schema import Document, Window, view_of

_WINDOW_COLUMNS = ("split", "doc_id", "article", "window", "topic", "claim", "evidence", "stance", "type")
_DOCUMENT_COLUMNS = ("split", "doc_id", "article", "topic", *CLAIM_COLUMNS)
# `datasets` takes each column's type from the first 10 MiB, and fails on a value in a column that was empty there.
_BYTES_THAT_SET_TYPES = 8 << 20


def _names(split: str, doc_id: str) -> dict[str, str]:
    # pandas reads the ids 4_11 and 41_1 alike, as 411. It leaves one alone that starts with a letter.
    return {"split": split, "doc_id": doc_id, "article": f"doc-{doc_id}"}


def _write_lines(path: Path, lines: Iterable[bytes]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(lines)


def _write_table(path: Path, kind: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if kind == "xlsx":
        write_bytes(path, workbook_bytes({"quadruplets": [header, *rows]}))
    else:
        write_csv(path, header, rows)


def flat_windows(splits: Mapping[str, Sequence[Window]]) -> Iterator[dict[str, Any]]:
    for split, windows in splits.items():
        for number, window in enumerate(windows):
            yield _names(split, window.doc_id) | {
                "window": number,
                "topic": window.topic,
                "sentences": window.sentences,
                "quadruplets": [label._asdict() for label in window.labels],
            }


def write_flat_windows(path: Path, splits: Mapping[str, Sequence[Window]], kind: str) -> None:
    if kind == "jsonl":
        _write_lines(path, (json_bytes(window, indent=None) for window in flat_windows(splits)))
        return
    rows = (
        [
            *map((window | label).get, _WINDOW_COLUMNS),
            *(window["sentences"][label[part]] for part in ("claim", "evidence")),
        ]
        for window in flat_windows(splits)
        for label in window["quadruplets"]
    )
    _write_table(path, kind, (*_WINDOW_COLUMNS, "claim_text", "evidence_text"), rows)


def as_cell(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _uniform_metadata(documents: Sequence[Document]) -> list[dict[str, Any]]:
    """`datasets` needs the same keys on every line, and one type under each. What is mixed or nested becomes text."""
    rows: list[dict[str, Any]] = [{} for _ in documents]
    for key in dict.fromkeys(key for document in documents for key in document.metadata):
        values = [document.metadata.get(key) for document in documents]
        types = {type(value) for value in values if value is not None}
        is_uniform = types <= {int, float} or types == {bool}
        for row, value in zip(rows, values, strict=True):
            row[key] = value if is_uniform or value is None else as_cell(value)
    return rows


def _document_entry(split: str, document: Document, metadata: dict[str, Any]) -> dict[str, Any]:
    view = view_of(document)
    return _names(split, document.id) | {
        "topic": document.topic,
        "text": document.text,
        "sentences": [sentence.plain for sentence in document.sentences],
        "annotated": view.annotated,
        "claims": [
            {"sentence": claim, "stance": stance, "score": view.claim_scores.get(claim)}
            for claim, stance in sorted(view.claims.items())
        ],
        "quadruplets": [
            {"claim": c, "evidence": e, "stance": view.claims[c], "type": kind, "score": view.link_scores.get((c, e))}
            for (c, e), kind in sorted(view.links.items())
        ],
        **({"metadata": metadata} if metadata else {}),
    }


def _types(value: object, place: str = "") -> set[tuple[str, type]]:
    if isinstance(value, dict):
        return {found for key, member in value.items() for found in _types(member, f"{place}.{key}")}
    if isinstance(value, list):
        return {found for member in value for found in _types(member, place)}
    return set() if value is None else {(place, type(value))}


def _lines_for_datasets(entries: Iterable[dict[str, Any]]) -> list[bytes]:
    """A line that is the first to fill a column moves to the top if it would come too late, as the first claim may."""
    moved: list[bytes] = []
    lines: list[bytes] = []
    known: set[tuple[str, type]] = set()
    size = 0
    for entry in entries:
        line, types = json_bytes(entry, indent=None), _types(entry)
        size += len(line)
        (moved if size > _BYTES_THAT_SET_TYPES and not types <= known else lines).append(line)
        known |= types
    return moved + lines


def flat_documents(splits: Mapping[str, Sequence[Document]]) -> Iterator[dict[str, Any]]:
    placed = [(split, document) for split, part in splits.items() for document in part]
    metadata = _uniform_metadata([document for _, document in placed])
    return (_document_entry(*entry, values) for entry, values in zip(placed, metadata, strict=True))


def write_flat_documents(path: Path, splits: Mapping[str, Sequence[Document]], kind: str) -> None:
    if kind == "jsonl":
        _write_lines(path, _lines_for_datasets(flat_documents(splits)))
        return
    placed = [(split, document) for split, part in splits.items() for document in part]
    extra = metadata_columns((document.metadata for _, document in placed), _DOCUMENT_COLUMNS)
    rows = (
        [
            *_names(split, document.id).values(),
            document.topic,
            *row,
            *(as_cell(document.metadata.get(k)) for k in extra),
        ]
        for split, document in placed
        for row in claim_rows(view_of(document))
    )
    _write_table(path, kind, (*_DOCUMENT_COLUMNS, *extra.values()), rows)
