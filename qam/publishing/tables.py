"""The splits as `datasets` reads them.

They are Parquet, which stores each column's type. In JSON, `datasets` takes text that looks like a date for a time,
whatever the card declares.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from qam.corpus.folders import UNSPLIT
from qam.corpus.splits import Corpus, pooled
from qam.exchange.flat import flat_entries
from qam.publishing.folder import checksum, checksums_bytes, table_file
from qam.publishing.offsets import sha256

Row = dict[str, Any]

_TEXT, _WHOLE, _FRACTION = pa.string(), pa.int64(), pa.float64()
_LINK = {"claim": _WHOLE, "evidence": _WHOLE, "stance": _TEXT, "type": _TEXT}


class Tables(NamedTuple):
    files: dict[str, bytes]
    # The entry under `configs` in the card's front matter.
    config: dict[str, Any]


def _list_of(**fields: Any) -> Any:
    return pa.list_(pa.struct(fields))


def _column_type(values: Sequence[object]) -> Any:
    """Text, unless all the values are flags or all are numbers that the type holds exactly."""
    kinds = {type(value) for value in values if value is not None}
    largest = max((abs(value) for value in values if isinstance(value, int)), default=0)
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int} and largest < 2**63:
        return _WHOLE
    return _FRACTION if float in kinds and largest <= 2**53 else _TEXT


def _window_types(with_text: bool) -> Row:
    text = "sentences" if with_text else "sha256"
    return {"window": _WHOLE, "topic": _TEXT, text: pa.list_(_TEXT), "quadruplets": _list_of(**_LINK)}


def _document_types(rows: Sequence[Row], with_text: bool) -> Row:
    """Metadata whose column is text becomes text in the `rows`."""
    types: Row = {
        "topic": _TEXT,
        **({"text": _TEXT, "sentences": pa.list_(_TEXT)} if with_text else {"sha256": _TEXT}),
        "offsets": _list_of(start=_WHOLE, end=_WHOLE),
        "annotated": pa.bool_(),
        "claims": _list_of(sentence=_WHOLE, stance=_TEXT, score=_FRACTION),
        "quadruplets": _list_of(**_LINK, score=_FRACTION),
    }
    if names := rows[0].get("metadata"):
        columns = {name: _column_type([row["metadata"][name] for row in rows]) for name in names}
        for row in rows:
            texts = (name for name, value in row["metadata"].items() if columns[name] == _TEXT and value is not None)
            row["metadata"] |= {name: str(row["metadata"][name]) for name in texts}
        types["metadata"] = pa.struct(columns)
    return types


def _parquet(rows: Sequence[Row], types: Row) -> bytes:
    file = pa.BufferOutputStream()
    # Not compressed, so that a search of the folder for a name looks here too.
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(types)), file, compression="none", write_statistics=False)
    return bytes(file.getvalue())


def tables(splits: Corpus, sources: Mapping[tuple[str, str], str], *, with_text: bool) -> Tables:
    """The rows are those of `qam export --format jsonl`. A corpus that is not split is "train", as is usual there.

    `sources` says where each document's labels came from, if that is known.
    """
    rows, whole = list(flat_entries(splits)), pooled(splits.values())
    own_types = _document_types(rows, with_text) if whole.is_whole else _window_types(with_text)
    types = {"doc_id": _TEXT, "article": _TEXT, **own_types, **({"labels_from": _TEXT} if sources else {})}
    for row, text in zip(rows, whole.texts, strict=True):
        row["sha256"] = sha256(text.text) if whole.is_whole else list(map(sha256, text.plain))
        row["offsets"] = [{"start": sentence.start, "end": sentence.end} for sentence in text.sentences]
        row["labels_from"] = sources.get(text.key)
    files, data_files = {}, []
    for split in splits:
        name = "train" if list(splits) == [UNSPLIT] else split
        files[table_file(name)] = _parquet([row for row in rows if row["split"] == split], types)
        data_files.append({"split": name, "path": table_file(name)})
    # `datasets` knows a folder by its name and its card's configs alone, and would serve an earlier release's rows.
    description = f"Data with the checksum {checksum(checksums_bytes(files))}"
    return Tables(files, {"config_name": "default", "description": description, "data_files": data_files})
