"""The tables that hold ratings: a file's tabs, JSON records, or a DataFrame."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from qam.errors import QamError, suggest
from qam.files.csv_output import unprotect
from qam.files.tables import Table, column_key, table_of
from qam.files.tabs import Row, Tab, read_tabs, trim
from qam.labels import fold
from qam.metrics.agreement.labels import MOST_LABELS, label_key
from qam.metrics.agreement.tables.names import NAMES, Role, name_key, role_of

log = logging.getLogger(__name__)

_KNOWN = (*(name for names in NAMES.values() for name in names), "note", "notes", "comment", "comments")
_SUMMARIES = ("total", "totals", "sum", "mean", "average", "agreement", "kappa")


@dataclass(frozen=True)
class Options:
    """What the user said about the tables. It overrules every guess."""

    item_columns: Sequence[str] = ()
    annotator_column: str | None = None
    label_column: str | None = None
    raters: Sequence[str] = ()
    tabs: Sequence[str] = ()
    adjudicator: str | None = None
    # The raters that are models.
    models: Sequence[str] = ()


@dataclass(eq=False)
class Column:
    name: str
    cells: list[str]

    @cached_property
    def key(self) -> str:
        return name_key(self.name)

    @cached_property
    def role(self) -> Role:
        return role_of(self.name)

    @cached_property
    def labels(self) -> list[str]:
        """The cells as labels, empty where missing."""
        keys = {cell: label_key(cell) for cell in set(self.cells)}
        return [keys[cell] for cell in self.cells]

    @cached_property
    def values(self) -> set[str]:
        return set(self.labels) - {""}

    @cached_property
    def filled(self) -> int:
        return len(self.labels) - self.labels.count("")

    @property
    def repeats(self) -> bool:
        """Labels recur, unlike ids and texts."""
        return 0 < len(self.values) <= min(MOST_LABELS, 0.8 * self.filled)


@dataclass(eq=False)
class Source:
    """One table. An export of Label Studio also has the `tasks` of its rows, and may know its `label` column."""

    path: Path
    columns: list[Column]
    row_numbers: list[int]
    tab: str = ""
    tabs_left_out: list[str] = field(default_factory=list)
    row_word: str = "row"
    tasks: Column | None = None
    label: Column | None = None

    def __str__(self) -> str:
        return f"{self.path}, tab {self.tab!r}" if self.tab else str(self.path)

    def having(self, *roles: Role) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role is role]

    def first(self, role: Role) -> Column | None:
        """The column whose name comes first among the names for this role."""
        found = min(self.having(role), key=lambda column: NAMES[role].index(column.key), default=None)
        return found and self.named(found.name)

    def find(self, name: str) -> Column | None:
        found = [column for column in self.columns if fold(column.name) == fold(name)]
        if len(found) > 1:
            raise QamError(f"{self} has two columns named {name!r}. Rename or remove one.")
        return next(iter(found or (column for column in self.columns if column.key == name_key(name))), None)

    def named(self, name: str) -> Column:
        column = self.find(name)
        if column is None:
            raise QamError(f"{self} has no column {name!r}. {suggest(name, (c.name for c in self.columns))[:300]}")
        return column


def listed(columns: Iterable[Column]) -> str:
    names = [repr(column.name) for column in columns]
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def _source(table: Table, tab: str = "") -> Source:
    if not table.rows:
        raise QamError(f"{table.path} has a header but no ratings. Check that it was saved whole.")
    rows = list(table.rows)
    while len(rows) > 1 and _is_a_summary(rows[-1], rows):
        log.warning("%s, row %d sums up the rows above, so it is left out.", table.path, rows.pop().number)
    columns = []
    for n, name in enumerate(table.header):
        cells = (row.cells[n] for row in rows)
        columns.append(Column(name, [unprotect(cell) if cell[:1] == "'" else cell for cell in cells]))
    return Source(table.path, columns, [row.number for row in rows], tab)


def _is_a_summary(last: Row, rows: list[Row]) -> bool:
    """A word such as Total that stands in no other row of its column, and then only numbers."""
    position, word = next(((n, cell) for n, cell in enumerate(last.cells) if cell), (0, ""))
    return (
        name_key(word) in _SUMMARIES
        and all(re.fullmatch(r"[-\d.,% ]*", cell) for cell in last.cells[position + 1 :])
        and any(last.cells[position + 1 :])
        and sum(row.cells[position] == word for row in rows) == 1
    )


def file_sources(path: Path, options: Options) -> list[Source]:
    """A text file's one table, or the tabs of a workbook that hold ratings."""
    named = (*options.item_columns, options.annotator_column, options.label_column, *options.raters)
    expected = (*_KNOWN, *(column_key(name) for name in named if name))
    tabs = [tab for tab in read_tabs(path, is_column=lambda name: column_key(name) in expected) if tab.rows] or [
        Tab("", [])
    ]
    if options.tabs and tabs[0].name:
        by_name = {fold(tab.name): tab for tab in tabs}
        for name in options.tabs:
            if fold(name) not in by_name:
                raise QamError(f"{path} has no tab {name!r} with cells in it. {suggest(name, (t.name for t in tabs))}")
        sources = [_source(table_of(path, by_name[fold(name)], expected), name) for name in options.tabs]
    elif len(tabs) == 1:
        sources = [_source(table_of(path, tabs[0], expected))]
    else:
        sources = _tabs_of_ratings(path, tabs, expected)
    read = {fold(source.tab) for source in sources}
    sources[0].tabs_left_out = [tab.name for tab in tabs if len(tabs) > 1 and fold(tab.name) not in read]
    return sources


def _tabs_of_ratings(path: Path, tabs: list[Tab], expected: Sequence[str]) -> list[Source]:
    """The tab that looks most like ratings, and those with like columns."""
    sources = [_source(table, tab.name) for tab in tabs if (table := table_of(path, tab, expected)).rows]
    if not sources:
        raise QamError(f"{path} has a header but no ratings. Check that it was saved whole.")

    def has_labels(source: Source) -> bool:
        return any(column.repeats for column in source.having(Role.LABEL, Role.UNKNOWN))

    def likeness(source: Source) -> tuple[bool, int, int]:
        return has_labels(source), sum(column.key in expected for column in source.columns), len(source.row_numbers)

    def is_like_the_best(source: Source) -> bool:
        ours, theirs = ({column.key for column in each.columns} for each in (source, best))
        return ours == theirs or (has_labels(source) and 2 * len(ours & theirs) >= min(len(ours), len(theirs)))

    best = max(sources, key=likeness)
    for source in sources:
        if has_labels(source) and not is_like_the_best(source):
            log.warning("%s has other columns than %r, so it is left out. Choose tabs with --tab.", source, best.tab)
    return list(filter(is_like_the_best, sources))


def cell_text(value: object) -> str:
    if value is None or value != value:  # NaN alone differs from itself.
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else trim(str(value))


def record_source(path: Path, records: Sequence[Mapping[str, Any]]) -> Source:
    """JSON objects as rows, with their keys as the header."""
    header = list(dict.fromkeys(key for record in records for key in record))
    if not header or len(header) > 100 * max(map(len, records)):
        raise QamError(f"{path}: its entries do not have the same keys, so they are no table of ratings.")
    rows = [Row(n, [cell_text(record.get(key)) for key in header]) for n, record in enumerate(records, 1)]
    source = _source(Table(path, header, rows))
    source.row_word = "entry"
    return source


def frame_source(frame: Any, name: str) -> Source:
    """A pandas DataFrame. Its index is a column, unless it only counts the rows."""
    import pandas

    if any(frame.index.names) or not isinstance(frame.index, pandas.RangeIndex):
        unnamed = [level or f"Unnamed: {n}" for n, level in enumerate(frame.index.names)]
        frame = frame.reset_index(names=unnamed, allow_duplicates=True)
    header = [" ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label) for label in frame.columns]
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    rows = [Row(number, list(map(cell_text, row))) for number, row in enumerate(values, 1)]
    if not rows or not header:
        raise QamError(f"{name} is empty, so it has no ratings.")
    return _source(Table(Path(name), header, rows))
