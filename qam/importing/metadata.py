"""The table of `qam import --metadata`, and which document each of its rows means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from qam.errors import QamError
from qam.files.csv_output import unprotect
from qam.files.tables import Table, column_key
from qam.files.tabs import trim
from qam.importing.sources import Source, path_id
from qam.importing.tables import (
    ID_COLUMNS,
    Columns,
    Entry,
    entries_of,
    names_of,
    open_tables,
    position,
    shown_tables,
    topic_position,
)
from qam.text.formats import SUFFIXES

_NAME_COLUMNS = (*ID_COLUMNS, "file", "filename", "file_name", "path")


class Descriptions:
    """A document may have several rows, one for each of its topics."""

    def __init__(self, path: Path, columns: Columns, *, needs_topic: bool) -> None:
        self.path = path
        self._rows: dict[str, dict[str, Entry]] = defaultdict(dict)
        self._used: set[str] = set()
        tables = shown_tables(open_tables(path, columns, (*_NAME_COLUMNS, "topic")), columns)
        known = set(columns.named()) or {*_NAME_COLUMNS, "topic"}
        best = max(tables, key=lambda table: (len(known.intersection(_keys(table))), len(table.rows)))
        for table in tables:
            if _keys(table) == _keys(best):
                self._read(table, columns, needs_topic)

    def _read(self, table: Table, columns: Columns, needs_topic: bool) -> None:
        id_at = position(table, columns.id, *_NAME_COLUMNS)
        if id_at is None:
            raise QamError(
                f"{table.place} has no column 'id'. Name the one with the files' names with --id-column: "
                f"{names_of(table)}"
            )
        topic_at = topic_position(table, columns) if needs_topic else position(table, columns.topic, "topic")
        for row in entries_of(table, id_at, topic_at, None):
            # qam's own tables mark a cell that a spreadsheet would take for a formula.
            others = {unprotect(name): unprotect(cell) for name, cell in row.others.items()}
            row = row._replace(id=unprotect(row.id), topic=unprotect(row.topic), others=others)
            if row.id and self._rows[_spelling(row.id)].setdefault(row.topic, row).others != row.others:
                raise QamError(f"{row.place}: {row.id!r} has a row already, with other values. Keep one.")

    def rows_for(self, sources: Sequence[Source]) -> list[list[Entry]]:
        """Each source's rows. A row goes to the document that it names most exactly, and to no other."""
        by_case: dict[str, list[str]] = defaultdict(list)
        for key in self._rows:
            by_case[key.casefold()].append(key)
        takers: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for source in sources:
            for rank, names in enumerate(_names(source, by_case)):
                if key := next((name for name in names if name in self._rows), ""):
                    takers[key][rank].add(source.id)
                    break
        rows = {}
        for key, by_rank in takers.items():
            first, *others = sorted(by_rank[min(by_rank)])
            rows[first] = list(self._rows[key].values())
            if others:
                raise QamError(
                    f"{rows[first][0].place}: {rows[first][0].id!r} may mean {first!r} or {others[0]!r}. "
                    "Give each a row of its own, with its folders and its suffix."
                )
        self._used |= takers.keys()
        return [rows.get(source.id, []) for source in sources]

    def unused(self) -> list[str]:
        return [next(iter(rows.values())).id for key, rows in self._rows.items() if key not in self._used]


def _keys(table: Table) -> set[str]:
    return set(map(column_key, table.header))


def _spelling(name: str) -> str:
    """Without what depends on the system: the slashes, the home folder, and how accents are stored."""
    name = unicodedata.normalize("NFC", trim(name)).replace("\\", "/").removeprefix("./")
    return path_id(Path(name)) if Path(name).is_absolute() else name


def _names(source: Source, by_case: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """What a row may call the document, from the most exact. A file may have more or fewer folders, and no suffix."""
    name = _spelling(source.id)
    yield [name]
    suffix = PurePosixPath(name).suffix
    # `3.1` and `2024/3` are no names of files, so no part of them names anything.
    if suffix and suffix.lower() in SUFFIXES:
        parts = (_spelling(str(source.content.absolute())) if isinstance(source.content, Path) else name).split("/")
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        yield tails
        yield [name.removesuffix(suffix)]
        yield [tail.removesuffix(suffix) for tail in tails]
        # Windows and macOS know no case in a file's name. Without the suffix, `A` may well be another than `a`.
        yield [key for tail in tails for key in by_case.get(tail.casefold(), ())]
