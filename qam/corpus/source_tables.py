"""Tables with a document in each row, and tables that describe files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from qam.errors import QamError, suggest
from qam.files.csv_output import unprotect
from qam.files.tables import Table, column_key, read_table
from qam.files.tabs import Row
from qam.files.text import read_json
from qam.schema import fold

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", *JSON_SUFFIXES)
_TEXT_COLUMNS = ("text", "body", "content", "document")
_ID_COLUMNS = ("id", "doc_id", "document_id")
_FILE_COLUMNS = ("file", "filename", "file_name", "path")


class Columns(NamedTuple):
    """The names that the user gave."""

    topic: str | None = None
    id: str | None = None
    text: str | None = None


class Entry(NamedTuple):
    """A row. `others` are the user's own columns, and `place` locates it in a message."""

    id: str
    topic: str
    text: str
    others: dict[str, str]
    place: str


def json_entries(path: Path) -> list[dict[str, Any]]:
    entries = read_json(path)
    entries = entries if isinstance(entries, list) else [entries]
    if not all(isinstance(entry, dict) for entry in entries):
        raise QamError(f"{path} is not a list of objects. Write each document as one, with a text.")
    return list(entries)


def as_text(value: object) -> str:
    """pandas writes a column of whole numbers with a gap in it as 2020.0 and NaN."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def json_table(path: Path, entries: list[dict[str, Any]]) -> Table:
    header = list(dict.fromkeys(key for entry in entries for key in entry))
    rows = [Row(n, [as_text(entry.get(key)) for key in header]) for n, entry in enumerate(entries, 1)]
    return Table(path, header, rows)


def open_table(path: Path, columns: Columns, usual: tuple[str, ...] = (*_TEXT_COLUMNS, *_ID_COLUMNS)) -> Table:
    if path.suffix.lower() in JSON_SUFFIXES:
        return json_table(path, json_entries(path))
    return read_table(path, (*(column_key(name) for name in columns if name), *usual), verbatim=True)


def _position(table: Table, name: str | None, *usual: str) -> int | None:
    found = table.column(column_key(name)) if name else table.column(*usual)
    if name and found is None:
        raise QamError(f"{table.path} has no column {name!r}. {suggest(name, table.header)[:300]}")
    return found


def _entries(table: Table, id_at: int | None, topic_at: int | None, text_at: int | None) -> Iterator[Entry]:
    others: dict[str, int] = {}
    for n, name in enumerate(table.header):
        if n not in (text_at, id_at, topic_at):
            others[name if name and name not in others else f"{name or 'column'}_{n + 1}"] = n
    for count, (number, cells) in enumerate(table.rows, 1):
        yield Entry(
            str(count) if id_at is None else cells[id_at].strip(),
            "" if topic_at is None else cells[topic_at].strip(),
            "" if text_at is None else cells[text_at],
            {name: cells[n].strip() for name, n in others.items()},
            f"{table.path}, row {number}",
        )


def document_rows(table: Table, columns: Columns, *, needs_topic: bool) -> Iterator[Entry]:
    text_at, id_at = _position(table, columns.text, *_TEXT_COLUMNS), _position(table, columns.id, *_ID_COLUMNS)
    topic_at = _position(table, columns.topic, *(["topic"] if needs_topic else []))
    header = ", ".join(table.header)[:200]
    if text_at is None:
        raise QamError(f"{table.path} has no column 'text'. Name one with --text-column: {header}")
    if needs_topic and topic_at is None:
        raise QamError(f"{table.path} has no column 'topic'. Give --topic TEXT, or --topic-column: {header}")
    return _entries(table, id_at, topic_at, text_at)


class Descriptions:
    """The rows of `--metadata`. A file may have several, one for each of its topics."""

    def __init__(self, path: Path, columns: Columns, *, needs_topic: bool) -> None:
        table = open_table(path, columns, (*_ID_COLUMNS, *_FILE_COLUMNS, "topic"))
        id_at = _position(table, columns.id, *_ID_COLUMNS, *_FILE_COLUMNS)
        topic_at, header = _position(table, columns.topic, "topic"), ", ".join(table.header)[:200]
        if id_at is None:
            raise QamError(f"{path} has no column 'id'. Name the one with the files' names with --id-column: {header}")
        if needs_topic and topic_at is None:
            raise QamError(f"{path} has no column 'topic'. Give --topic TEXT, or --topic-column: {header}")
        self.path = path
        self._rows: dict[str, dict[str, Entry]] = defaultdict(dict)
        self._used: set[str] = set()
        for row in _entries(table, id_at, topic_at, None):
            # qam's own tables mark a cell that a spreadsheet would take for a formula.
            others = {unprotect(name): unprotect(cell) for name, cell in row.others.items()}
            row = row._replace(id=unprotect(row.id), topic=unprotect(row.topic), others=others)
            if row.id and self._rows[_key(row.id)].setdefault(row.topic, row).others != row.others:
                raise QamError(f"{row.place}: {row.id!r} has a row already, with other values. Keep one.")

    def of(self, name: str) -> list[Entry]:
        """A row may name a file without its first folders, or without its suffix."""
        parts = PurePosixPath(_key(name)).parts
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            for key in (_key(name), tail, tail.removesuffix(PurePosixPath(tail).suffix)):
                if key in self._rows:
                    self._used.add(key)
                    return list(self._rows[key].values())
        return []

    def unused(self) -> list[str]:
        return [next(iter(rows.values())).id for key, rows in self._rows.items() if key not in self._used]


def _key(name: str) -> str:
    return fold(name).replace("\\", "/").removeprefix("./")
