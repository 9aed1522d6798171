"""The splits as `datasets` reads them, with the type of each column declared.

Left to guess, it takes the types from the first rows, and fails on a value in a column that was empty there.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from qam.corpus.content import Content
from qam.corpus.flat import flat_documents, flat_windows
from qam.corpus.splits import UNSPLIT
from qam.files.atomic import json_bytes
from qam.publishing.folder import table_file
from qam.publishing.offsets import sha256

Row = dict[str, Any]

# Arrow reads these as times whatever the card says, so as a "string", 2021-03-04 would be "2021-03-04 00:00:00".
_DAY, _TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?"
_TIME_TYPES = {
    "date32": _DAY,
    "timestamp[s]": _DAY + _TIME,
    "timestamp[s, tz=UTC]": _DAY + _TIME + r"(?:Z|[+-][0-9]{2}:?[0-9]{2})",
}
_LINK = {"claim": "int64", "evidence": "int64", "stance": "string", "type": "string"}


class Tables(NamedTuple):
    files: dict[str, bytes]
    # The keys of the card's front matter that describe the files.
    front_matter: dict[str, Any]


def _is_time(value: object, pattern: str) -> bool:
    try:
        return isinstance(value, str) and bool(re.fullmatch(pattern, value) and datetime.fromisoformat(value))
    except ValueError:
        return False


def _scalar_type(values: Iterable[object]) -> str:
    given = [value for value in values if value is not None]
    kinds = set(map(type, given))
    if kinds == {bool}:
        return "bool"
    if kinds and kinds <= {int, float}:
        return "int64" if all(type(value) is int and abs(value) < 2**63 for value in given) else "float64"
    times = (name for name, pattern in _TIME_TYPES.items() if all(_is_time(value, pattern) for value in given))
    return next(times, "string") if given else "string"


def _features(types: Mapping[str, Any]) -> list[Row]:
    """From {"a": "string", "b": ["int64"], "c": {"d": "bool"}, "e": [{…}]} to the card's way of saying that."""
    features: list[Row] = []
    for name, kind in types.items():
        key, inner = ("list", kind[0]) if isinstance(kind, list) else ("struct", kind)
        if isinstance(kind, str):
            features.append({"name": name, "dtype": kind})
        else:
            features.append({"name": name, key: inner if isinstance(inner, str) else _features(inner)})
    return features


def _window_rows(splits: Mapping[str, Content], with_text: bool) -> tuple[list[Row], Row]:
    rows = list(flat_windows({split: content.windows for split, content in splits.items()}))
    if not with_text:
        for row in rows:
            row["sha256"] = list(map(sha256, row["sentences"]))
    text = "sentences" if with_text else "sha256"
    return rows, {"window": "int64", "topic": "string", text: ["string"], "quadruplets": [_LINK]}


def _document_rows(splits: Mapping[str, Content], with_text: bool) -> tuple[list[Row], Row]:
    rows = list(flat_documents({split: content.documents for split, content in splits.items()}))
    for row, document in zip(rows, (d for content in splits.values() for d in content.documents), strict=True):
        row["sha256"] = sha256(document.text)
        row["offsets"] = [{"start": sentence.start, "end": sentence.end} for sentence in document.sentences]
    types: Row = {
        "topic": "string",
        **({"text": "string", "sentences": ["string"]} if with_text else {"sha256": "string"}),
        "offsets": [{"start": "int64", "end": "int64"}],
        "annotated": "bool",
        "claims": [{"sentence": "int64", "stance": "string", "score": "float64"}],
        "quadruplets": [_LINK | {"score": "float64"}],
    }
    if columns := rows[0].get("metadata"):
        for row in rows:
            row["metadata"] = {name: None if value == "" else value for name, value in row["metadata"].items()}
        types["metadata"] = {name: _scalar_type(row["metadata"][name] for row in rows) for name in columns}
    return rows, types


def tables(splits: Mapping[str, Content], *, with_text: bool) -> Tables:
    """The rows are those of `qam export --format jsonl`. A corpus that is not split is "train", as is usual there."""
    of_windows = any(content.windows for content in splits.values())
    rows, own_types = (_window_rows if of_windows else _document_rows)(splits, with_text)
    types = {"doc_id": _scalar_type(row["doc_id"] for row in rows), "article": "string", **own_types}
    files, data_files = {}, []
    for split in splits:
        name = "train" if list(splits) == [UNSPLIT] else split
        lines = (json_bytes({key: row[key] for key in types}, indent=None) for row in rows if row["split"] == split)
        files[table_file(name)] = b"".join(lines)
        data_files.append({"split": name, "path": table_file(name)})
    configs = [{"config_name": "default", "data_files": data_files}]
    return Tables(files, {"configs": configs, "dataset_info": {"features": _features(types)}})
