"""A corpus or predictions as one file, in the shapes that `datasets`, pandas and Excel read."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from qam.corpus.splits import Corpus, pooled
from qam.display.frames import CLAIM_COLUMNS, claim_rows, metadata_columns
from qam.files.atomic import json_bytes, write_bytes
from qam.files.csv_output import write_csv
from qam.files.workbook_output import workbook_bytes
from qam.schema import Argument, Document

_WINDOW_COLUMNS = ("split", "doc_id", "article", "window", "topic", "claim", "evidence", "stance", "type")
_DOCUMENT_COLUMNS = ("split", "doc_id", "article", "topic", *CLAIM_COLUMNS)
# `datasets` takes each column's type from the first 10 MiB, and fails on a value in a column that was empty there.
_BYTES_THAT_SET_TYPES = 8 << 20


def _names(split: str, doc_id: str) -> dict[str, str]:
    # pandas reads the ids 4_11 and 41_1 alike, as 411. It leaves one alone that starts with a letter.
    return {"split": split, "doc_id": doc_id, "article": f"doc-{doc_id}"}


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


def _document_entry(document: Document, metadata: dict[str, Any]) -> dict[str, Any]:
    argument = document.argument or Argument()
    return {
        "topic": document.topic,
        "text": document.text,
        "sentences": list(document.plain),
        "annotated": document.argument is not None,
        "claims": [
            {"sentence": claim, "stance": stance, "score": argument.claim_scores.get(claim)}
            for claim, stance in sorted(argument.claims.items())
        ],
        "quadruplets": [q._asdict() | {"score": argument.link_scores.get(q[:2])} for q in sorted(document.labels)],
        **({"metadata": metadata} if metadata else {}),
    }


def flat_entries(corpus: Corpus) -> Iterator[dict[str, Any]]:
    """One for each text, with the same keys in all. A release's tables have these too."""
    metadata = iter(_uniform_metadata(pooled(corpus.values()).texts))
    for name, split in corpus.items():
        for number, text in enumerate(split.texts):
            if split.is_whole:
                yield _names(name, text.id) | _document_entry(text, next(metadata))
            else:
                quadruplets = [label._asdict() for label in split.entries[number].labels]
                place = {"window": number, "topic": text.topic}
                yield _names(name, text.id) | place | {"sentences": list(text.plain), "quadruplets": quadruplets}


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


def _window_table(corpus: Corpus) -> Iterator[Sequence[object]]:
    yield *_WINDOW_COLUMNS, "claim_text", "evidence_text"
    for entry in flat_entries(corpus):
        for label in entry["quadruplets"]:
            texts = (entry["sentences"][label[part]] for part in ("claim", "evidence"))
            yield *map((entry | label).get, _WINDOW_COLUMNS), *texts


def _document_table(corpus: Corpus) -> Iterator[Sequence[object]]:
    placed = [(name, document) for name, split in corpus.items() for document in split.documents]
    extra = metadata_columns((document.metadata for _, document in placed), _DOCUMENT_COLUMNS)
    yield *_DOCUMENT_COLUMNS, *extra.values()
    for name, document in placed:
        metadata = [as_cell(document.metadata.get(key)) for key in extra]
        yield from (
            [*_names(name, document.id).values(), document.topic, *row, *metadata] for row in claim_rows(document)
        )


def write_flat(path: Path, corpus: Corpus, kind: str) -> None:
    if kind == "jsonl":
        write_bytes(path, b"".join(_lines_for_datasets(flat_entries(corpus))))
        return
    header, *rows = (_document_table if pooled(corpus.values()).is_whole else _window_table)(corpus)
    if kind == "xlsx":
        write_bytes(path, workbook_bytes({"quadruplets": [header, *rows]}))
    else:
        write_csv(path, list(map(str, header)), rows)
