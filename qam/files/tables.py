"""Read a table, whatever stands above its header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import mode

from qam.errors import QamError
from qam.files.surveys import survey_header
from qam.files.tabs import Row, Tab, read_tabs, trim
from qam.labels import fold

_ROWS_SEARCHED = 50
_NO_TAB = Tab("", [])


def column_key(name: str) -> str:
    """`Item ID`, `item-id` and `item_id` are one column."""
    return re.sub(r"[ -]", "_", fold(name))


@dataclass(frozen=True)
class Table:
    """Every row has as many cells as the header, and none is empty throughout.

    `tab` is the workbook's tab that it stands on. `hidden_columns` are positions in the header.
    """

    path: Path
    header: list[str]
    rows: list[Row]
    tab: Tab = _NO_TAB
    hidden_columns: frozenset[int] = frozenset()

    @property
    def place(self) -> str:
        return f"{self.path}, tab {self.tab.name!r}" if self.tab.name else str(self.path)

    def column(self, *names: str) -> int | None:
        """The position of the first of these columns that the table has."""
        keys = [column_key(name) for name in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise QamError(f"{self.path} has two columns named {name!r}. Rename or remove one.")
            if name in keys:
                return keys.index(name)
        return None

    def required(self, name: str) -> int:
        position = self.column(name)
        if position is None:
            found = ", ".join(filter(None, self.header))[:200]
            raise QamError(f"{self.path} has no column {name!r}; its header is: {found}. Restore that column.")
        return position


def read_table(path: Path, expected: Collection[str], *, verbatim: bool = False) -> Table:
    """`expected` are column keys that the caller knows. They help to find the tab and the header."""
    tabs = read_tabs(path, verbatim=verbatim, is_column=lambda name: column_key(name) in expected)
    best = max(tabs, key=lambda tab: _table_likeness(tab.rows[:_ROWS_SEARCHED], expected), default=_NO_TAB)
    return table_of(path, best, expected)


def table_of(path: Path, tab: Tab, expected: Collection[str]) -> Table:
    """Find the tab's header, and take the rows under it."""
    rows = tab.rows
    if not rows:
        raise QamError(f"{path} is empty. Check that it was saved or copied whole.")
    if stacked := survey_header(rows[:_ROWS_SEARCHED]):
        names_and_wording = zip_longest(*(rows[n].cells for n in stacked[:2]), fillvalue="")
        header = [_name_of(name, wording, expected) for name, wording in names_and_wording]
        # Where two exports were pasted together, all these rows recur.
        body = [row for row in rows[stacked.stop :] if all(row.cells != rows[n].cells for n in stacked)]
    else:
        start = _header_position(rows[:_ROWS_SEARCHED], expected)
        header, body = rows[start].cells, rows[start + 1 :]
    for number, cells in body:
        if any(cells[len(header) :]):
            raise QamError(
                f"{path}, row {number}: {_width(cells)} cells under a header of {len(header)}. "
                "Put quotes around text that holds the separator, or name the extra column."
            )
    width = len(header)
    padded = [row if len(row.cells) == width else Row(row.number, (row.cells + [""] * width)[:width]) for row in body]
    # A header recurs where files were pasted together, unless its names are values too, as annotators A and B may be.
    others = [row for row in padded if row.cells != header]
    is_distinctive = width > 1 or column_key(header[0]) in expected
    if is_distinctive and len(others) < len(padded) and not set(header) <= {c for row in others for c in row.cells}:
        padded = others
    # An unnamed, empty column is a margin.
    header = [trim(name) for name in header]
    used = [n for n, name in enumerate(header) if name or any(row.cells[n] for row in padded)]
    if len(used) < width:
        padded = [Row(number, [cells[n] for n in used]) for number, cells in padded]
    hidden = frozenset(position for position, n in enumerate(used) if n in tab.hidden_columns)
    return Table(path, [header[n] for n in used], padded, tab, hidden)


def _name_of(name: str, wording: str, expected: Collection[str]) -> str:
    """A survey's column goes by its name, unless it has none or the caller knows it by the question's wording."""
    return wording if not name or (column_key(wording) in expected and column_key(name) not in expected) else name


def _width(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def _header_likeness(row: Row, expected: Collection[str]) -> tuple[int, int]:
    filled = sum(map(bool, row.cells))
    return len({column_key(cell) for cell in row.cells} & set(expected)) if filled > 1 else 0, filled


def _header_position(rows: list[Row], expected: Collection[str]) -> int:
    likeness = [_header_likeness(row, expected) for row in rows]
    usual = mode(filled for _, filled in likeness)
    # A note such as "Annotator: Ann" has a known word too, but is narrower than the table.
    wide_enough = [
        n for n, (known, filled) in enumerate(likeness) if known > 1 or filled + (not rows[n].cells[0]) >= usual
    ]
    wide_enough = [n for n in wide_enough if likeness[n][1] > 1]
    if not wide_enough:  # It has one column, perhaps under a title.
        return next((n for n, row in enumerate(rows) if column_key("".join(row.cells)) in expected), 0)
    # Labels such as Claim and Evidence are known words too. But a row of values resembles its neighbours in some
    # column, as s2 does s3, and a header does not.
    first, *later = wide_enough
    distinct = {tuple(row.cells) for row in rows[first + 1 :]}
    uses = Counter(shape for cells in distinct for shape in _shapes(cells))
    unlike_the_rest = [n for n in later if all(uses[shape] == 1 for shape in _shapes(rows[n].cells))]
    return max([first, *unlike_the_rest], key=lambda n: likeness[n][0])


def _shapes(cells: Sequence[str]) -> list[tuple[int, str]]:
    return [(column, re.sub(r"\d+", "0", cell)) for column, cell in enumerate(cells) if cell]


def _table_likeness(rows: list[Row], expected: Collection[str]) -> tuple[int, int]:
    """How well a way of reading worked: known column names first, then rows that have several cells."""
    known = max((_header_likeness(row, expected)[0] for row in rows), default=0)
    return known, sum(len(row.cells) > 1 for row in rows)
