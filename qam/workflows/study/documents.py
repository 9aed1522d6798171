"""The documents of a study, as `qam extract -o DIR` left them. Their table may have been edited since."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qam.corpus.document_files import parse_document
from qam.corpus.entries import parse_stance, read_entries
from qam.errors import QamError, suggest
from qam.files.csv_output import unprotect
from qam.files.tables import Table, column_key, read_table
from qam.labels import Scheme, fold
from qam.schema import Document, Side
from qam.workflows.study.folder import FORMATS, PREDICTIONS_FILE, read_contents

_COLUMNS = ("id", "topic", "status", "error", "language", "side", "copy_of")
_SIDES = {
    **dict.fromkeys(("s", "for", "pro", "supports", "in favour", "in favor"), Side.SUPPORT),
    **dict.fromkeys(("a", "con", "contra", "oppose", "opposes", "opposed"), Side.AGAINST),
    **dict.fromkeys(("neither", "neutral", "none", "0", "0.0"), Side.NEITHER),
}
_MOST_GROUPS = 50
_NO_VALUE = "(blank)"


@dataclass(eq=False)
class Entry:
    """A document that was read. `side` is None only from a model without stances."""

    document: Document
    side: Side | None
    language: str
    group: str
    original: "Entry | None" = None
    # Of an original: how many documents it stands for, itself included.
    sent: int = 1


@dataclass
class Topic:
    """`unread` counts the other documents by the reason."""

    name: str
    read_as: str
    entries: list[Entry] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)

    @property
    def distinct(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.original is None]


@dataclass
class Studied:
    """`model` is in a paper's words. `by` is the column of the groups, as the table spells it."""

    topics: list[Topic]
    model: str
    by: str

    @property
    def has_sides(self) -> bool:
        return any(entry.side for topic in self.topics for entry in topic.entries)


def topic_key(topic: str) -> str:
    return fold(topic).rstrip("?. ")


def parse_side(typed: str, where: str) -> Side | None:
    """None for an empty cell. "No" and "n" could be Against or Neither, so they are refused."""
    if not (key := fold(typed).rstrip(".")):
        return None
    if (side := parse_stance(key) or _SIDES.get(key)) is None:
        raise QamError(f"{where}: {typed!r} is no side. {suggest(typed, map(str, Side))}")
    return Side(side)


def _documents_table(folder: Path, contents: Mapping[str, Any]) -> Table:
    if not contents:
        raise QamError(
            f"{folder} has no tables of `qam extract`. Write them first: qam extract TEXTS -o {folder} --topic …"
        )
    paths = (folder / name for format in FORMATS if (name := f"documents.{format}") in contents["tables"])
    if (
        not (path := next(filter(Path.is_file, paths), None))
        or not (folder / PREDICTIONS_FILE).is_file()
        or "about" not in contents
    ):
        raise QamError(f"{folder} lacks its sides or its texts. Repeat the `qam extract` command that wrote it.")
    return read_table(path, _COLUMNS)


def _groups(table: Table, by: str | None) -> tuple[str, list[str]]:
    """The column's name, and each row's group. Values that differ only in case or spacing are one."""
    if by is None:
        return "", [""] * len(table.rows)
    if (column := table.column(f"input_{column_key(by)}", column_key(by))) is None:
        raise QamError(f"{table.path} has no column {by!r}. {suggest(by, table.header)}")
    values = [" ".join(unprotect(row.cells[column]).split()) or _NO_VALUE for row in table.rows]
    spelling = {fold(value): value for value, _ in reversed(Counter(values).most_common())}
    if len(spelling) > _MOST_GROUPS:
        raise QamError(
            f"The column {by!r} has {len(spelling):,} values, and --by takes up to {_MOST_GROUPS}. Add a column to "
            f"{table.path} that puts them into a few groups."
        )
    return table.header[column], [spelling[fold(value)] for value in values]


def read_studied(folder: Path, by: str | None = None) -> Studied:
    """A row that was deleted from the table is left out, and a side or a copy that was corrected there counts so."""
    contents = read_contents(folder)
    table = _documents_table(folder, contents)
    waiting: dict[tuple[str, str], list[Document]] = defaultdict(list)
    for stored in reversed(read_entries(folder / PREDICTIONS_FILE) if contents["documents"] else []):
        document = parse_document(stored, Scheme("", ()), str(folder / PREDICTIONS_FILE))
        waiting[fold(document.id), fold(document.topic)].append(document)
    columns, (by, groups) = [table.required(name) for name in _COLUMNS], _groups(table, by)
    topics: dict[str, Topic] = {}
    named: list[tuple[Topic, Entry, str]] = []
    for row, group in zip(table.rows, groups, strict=True):
        name, typed, status, error, language, side, copy_of = (unprotect(row.cells[n]).strip() for n in columns)
        topic = topics.setdefault(fold(typed), Topic(typed, contents["about"]["read_as"].get(typed, typed)))
        where = f"{table.path}, row {row.number}"
        if fold(status) in ("error", "not read"):
            topic.unread[error if fold(status) == "not read" else ""] += 1
        elif not (documents := waiting[fold(name), fold(typed)]):
            raise QamError(
                f"{where}: no document {name!r} was read under this topic. If a spreadsheet changed the ids, write the "
                "tables again with `qam extract --format xlsx --force`."
            )
        else:
            topic.entries.append(Entry(documents.pop(), parse_side(side, where), language, group))
            named.append((topic, topic.entries[-1], copy_of))
    _link_copies(named)
    studied = Studied([topic for topic in topics.values() if topic.name], contents["about"]["model"], by)
    if studied.has_sides and (lacking := next((entry for _, entry, _ in named if not entry.side), None)):
        raise QamError(
            f"{table.path}: {lacking.document.id!r} was read, and has no side. Fill it in, or delete the row."
        )
    return studied


def _link_copies(named: list[tuple[Topic, Entry, str]]) -> None:
    """Where the original's row is gone, its first copy takes its place. Where ids recur, the texts tell them apart."""
    originals: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for topic, entry, copy_of in named:
        if not copy_of:
            originals[topic.name, fold(entry.document.id)].append(entry)
    for topic, entry, copy_of in named:
        if copy_of and not (candidates := originals[topic.name, fold(copy_of)]):
            candidates.append(entry)
        elif copy_of:
            words = set(entry.document.text.split()) if len(candidates) > 1 else set()
            entry.original = max(candidates, key=lambda its: len(words) and len(words & set(its.document.text.split())))
            entry.original.sent += 1
