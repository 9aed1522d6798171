"""Tables with a document in each row."""

import json
import logging
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qam.errors import QamError, suggest
from qam.files.tables import Table, column_key, table_of
from qam.files.tabs import Row, Tab, read_tabs, trim
from qam.files.text import read_json
from qam.text.stray_html import without_html

log = logging.getLogger(__name__)

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", *JSON_SUFFIXES)
_TEXT_COLUMNS = ("text", "body", "content", "document")
ID_COLUMNS = ("id", "doc_id", "document_id")
_WORD = re.compile(r"[\u3040-\u9fff]|(?<!\S)[^\W\d_]")


class Columns(NamedTuple):
    """The names that the user gave."""

    topic: str | None = None
    id: str | None = None
    text: str | None = None

    def named(self) -> list[str]:
        return [column_key(name) for name in self if name]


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


def open_tables(path: Path, columns: Columns, usual: Sequence[str] = (*_TEXT_COLUMNS, *ID_COLUMNS)) -> list[Table]:
    """The file's table, or one for each tab that has cells. Hidden tabs, rows and columns are among them."""
    if path.suffix.lower() in JSON_SUFFIXES:
        return [json_table(path, json_entries(path))]
    expected = (*columns.named(), *usual)
    tabs = read_tabs(path, verbatim=True, is_column=lambda name: column_key(name) in expected)
    tabs = [tab for tab in tabs if tab.rows] or [Tab("", [])]
    # The only tab needs no name in a message.
    return [table_of(path, tab if len(tabs) > 1 else tab._replace(name=""), expected) for tab in tabs]


def shown_tables(tables: Sequence[Table], columns: Columns) -> list[Table]:
    """Without hidden tabs, and without the hidden columns that the user did not name."""
    shown, hidden = [], []
    for table in tables:
        if table.tab.is_hidden:
            hidden.append(f"the tab {table.tab.name!r}")
            continue
        if dropped := {n for n in table.hidden_columns if column_key(table.header[n]) not in columns.named()}:
            hidden += [f"the column {table.header[n]!r}" for n in sorted(dropped)]
            kept = [n for n in range(len(table.header)) if n not in dropped]
            rows = [Row(number, its) for number, cells in table.rows if any(its := [cells[n] for n in kept])]
            table = Table(table.path, [table.header[n] for n in kept], rows, table.tab)
        shown.append(table)
    if not shown:
        raise QamError(f"{tables[0].path} has cells only on hidden tabs. Unhide the one to read.")
    if hidden:
        log.warning("%s: hidden, and so left out: %s.", tables[0].path, ", ".join(dict.fromkeys(hidden)))
    return shown


def names_of(table: Table) -> str:
    """The header for a message. A survey has many columns, so those with the most text come first."""
    return ", ".join(table.header[n] for n in _by_words(table))[:200]


def _by_words(table: Table) -> list[int]:
    """The columns' positions. Chinese has no spaces, so its characters count as words."""
    return sorted(range(len(table.header)), key=lambda n: -sum(len(_WORD.findall(row.cells[n])) for row in table.rows))


def position(table: Table, name: str | None, *usual: str) -> int | None:
    found = table.column(column_key(name)) if name else table.column(*usual)
    if name and found is None:
        raise QamError(f"{table.place} has no column {name!r}. {suggest(name, table.header)[:300]}")
    return found


def topic_position(table: Table, columns: Columns) -> int:
    found = position(table, columns.topic, "topic")
    if found is None:
        raise QamError(f"{table.place} has no column 'topic'. Give --topic TEXT, or --topic-column: {names_of(table)}")
    return found


def entries_of(table: Table, id_at: int | None, topic_at: int | None, text_at: int | None) -> Iterator[Entry]:
    others: dict[str, int] = {}
    for n, name in enumerate(table.header):
        if n not in (text_at, id_at, topic_at):
            others[name if name and name not in others else f"{name or 'column'}_{n + 1}"] = n
    for count, (number, cells) in enumerate(table.rows, 1):
        yield Entry(
            str(count) if id_at is None else trim(cells[id_at]),
            "" if topic_at is None else trim(cells[topic_at]),
            "" if text_at is None else without_html(cells[text_at]),
            {name: trim(cells[n]) for name, n in others.items()},
            f"{table.place}, row {number}",
        )


def document_rows(tables: Sequence[Table], columns: Columns, *, needs_topic: bool) -> list[Entry]:
    """The rows that a reader sees, on every tab that has the column of texts."""
    tables = shown_tables(tables, columns)
    with_texts = _with_texts(tables, columns)
    rows: list[Entry] = []
    texts: dict[str, str] = {}
    for table, text_at in with_texts:
        id_at = position(table, columns.id, *ID_COLUMNS)
        entries = entries_of(table, id_at, topic_position(table, columns) if needs_topic else None, text_at)
        its = [entry for entry, row in zip(entries, table.rows, strict=True) if row.number not in table.tab.hidden_rows]
        if hidden := len(table.rows) - len(its):
            log.warning("%s: %d row(s) are hidden or filtered away, and so left out.", table.place, hidden)
        # Each tab may count from 1.
        if any(texts.get(entry.id, entry.text) != entry.text for entry in its if entry.id):
            its = [entry._replace(id=entry.id and f"{table.tab.name}/{entry.id}") for entry in its]
        texts |= {entry.id: entry.text for entry in its}
        tab = {"tab": table.tab.name} if len(with_texts) > 1 else {}
        rows += [entry._replace(others=tab | entry.others) for entry in its]
    return rows


def _with_texts(tables: Sequence[Table], columns: Columns) -> list[tuple[Table, int]]:
    """The tables that have texts, each with their column's position. One name serves for all the tabs."""
    candidates = [table for table in tables if not _lists_the_columns(table, tables)] or tables
    for key in [column_key(columns.text)] if columns.text else _TEXT_COLUMNS:
        found = [(table, at) for table in candidates if (at := table.column(key)) is not None]
        # A `document` or a `body` may be where a text comes from, so those are texts only if no column has more words.
        if found and (columns.text or key == "text" or all(_is_wordiest(*pair, columns) for pair in found)):
            read = [table.tab.name for table, _ in found]
            if others := [repr(table.tab.name) for table in tables if table.rows and table.tab.name not in read]:
                log.warning("%s: tabs without a column %r are left out: %s.", tables[0].path, key, ", ".join(others))
            return found
    table = max(candidates, key=lambda table: sum(len(cell) for row in table.rows for cell in row.cells))
    position(table, columns.text)
    raise QamError(f"{table.place} has no column 'text'. Name the texts' column with --text-column: {names_of(table)}")


def _is_wordiest(table: Table, at: int, columns: Columns) -> bool:
    return at == next(
        (n for n in _by_words(table) if column_key(table.header[n]) not in (*columns.named(), "topic")), at
    )


def _lists_the_columns(table: Table, tables: Sequence[Table]) -> bool:
    """Whether it is a codebook, which has a row for each column of another tab."""
    names = {column_key(name) for other in tables if other is not table for name in other.header if name}
    return any(all(column_key(row.cells[n]) in names for row in table.rows) for n in range(len(table.header)))
