"""A study's documents, from files, folders or tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qam.errors import QamError, suggest
from qam.files.tables import Table, column_key, read_table
from qam.files.tabs import Row
from qam.files.text import read_json, read_verbatim

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".json")
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown")
_TEXT_COLUMNS = ("text", "body", "content", "document")
_ID_COLUMNS = ("id", "doc_id", "document_id")


@dataclass(frozen=True)
class Source:
    """`source` is the text, or the file that holds it. `columns` are the user's own."""

    id: str
    topic: str
    source: str | Path
    columns: dict[str, str] = field(default_factory=dict)

    def read(self) -> str:
        if not self.topic.strip():
            raise QamError("The topic is empty. Fill it in.")
        if isinstance(self.source, str):
            if not self.source.strip():
                raise QamError("The text is empty.")
            return self.source
        if self.source.suffix.lower() not in _TEXT_SUFFIXES:
            raise QamError(f"{self.source} is not plain text or Markdown. Save it as .txt or .md.")
        return read_verbatim(self.source)


def list_sources(
    sources: Sequence[Path],
    output: Path,
    topic: str | None,
    topic_column: str | None,
    id_column: str | None,
    text_column: str | None,
) -> list[Source]:
    """Files are only listed here, so that a bad one is that document's error and no more."""
    if (topic is None) == (topic_column is None) or not (topic or topic_column or "").strip():
        raise QamError("Give either --topic TEXT, or --topic-column with a table.")
    documents: list[Source] = []
    for source in sources:
        if not source.exists():
            raise QamError(f"{source}: no such file or folder. Check the path.")
        if source.is_file() and source.suffix.lower() in TABLE_SUFFIXES:
            documents += _from_table(source, topic, topic_column, id_column, text_column)
        elif topic is None or id_column or text_column:
            raise QamError(f"{source} is not a table, so it has no columns. Give --topic, and no column.")
        elif source.is_dir():
            prefix = f"{source.as_posix()}/" if len(sources) > 1 else ""
            documents += (Source(prefix + p.relative_to(source).as_posix(), topic, p) for p in _files(source, output))
        else:
            documents.append(Source(source.as_posix(), topic, source))
    if not documents:
        raise QamError(f"{', '.join(map(str, sources))} holds no documents. Check the path.")
    return documents


def _files(folder: Path, output: Path) -> Iterator[Path]:
    output = output.resolve()
    if output == folder.resolve():
        raise QamError(f"{folder} holds the documents. Write the tables to another folder.")
    output_inside = output.is_relative_to(folder.resolve())
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not (path.is_dir() or hidden or (output_inside and path.resolve().is_relative_to(output))):
            yield path


def _json_table(path: Path) -> Table:
    entries = read_json(path)
    entries = entries if isinstance(entries, list) else [entries]
    if not all(isinstance(entry, dict) for entry in entries):
        raise QamError(f"{path} is not a list of objects. Write each document as one, with a text.")
    header = list(dict.fromkeys(key for entry in entries for key in entry))

    def cell(value: object) -> str:
        return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)

    return Table(path, header, [Row(n, [cell(entry.get(key)) for key in header]) for n, entry in enumerate(entries, 1)])


def _from_table(
    path: Path, topic: str | None, topic_column: str | None, id_column: str | None, text_column: str | None
) -> Iterator[Source]:
    named = [column_key(name) for name in (topic_column, id_column, text_column) if name]
    is_json = path.suffix.lower() in (".jsonl", ".json")
    table = _json_table(path) if is_json else read_table(path, (*named, *_TEXT_COLUMNS, *_ID_COLUMNS), verbatim=True)

    def position(name: str | None, *usual: str) -> int | None:
        found = table.column(column_key(name)) if name else table.column(*usual)
        if name and found is None:
            raise QamError(f"{path} has no column {name!r}. {suggest(name, table.header)[:300]}")
        return found

    text_at, id_at, topic_at = (
        position(text_column, *_TEXT_COLUMNS),
        position(id_column, *_ID_COLUMNS),
        position(topic_column),
    )
    if text_at is None:
        raise QamError(f"{path} has no column 'text'. Name one with --text-column: {', '.join(table.header)[:200]}")
    others: dict[str, int] = {}
    for n, name in enumerate(table.header):
        if n not in (text_at, id_at, topic_at):
            others[name if name and name not in others else f"{name or 'column'}_{n + 1}"] = n
    for number, (_, cells) in enumerate(table.rows, 1):
        yield Source(
            str(number) if id_at is None else cells[id_at].strip(),
            (topic or "") if topic_at is None else cells[topic_at].strip(),
            cells[text_at],
            {name: cells[n].strip() for name, n in others.items()},
        )
