"""Read a table, whether it was saved as CSV, TSV or a workbook, and whatever stands above its header."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from qam.errors import QamError
from qam.files.text import check_size, decode, read_bytes, unify_line_ends
from qam.schema import fold

_SEPARATORS = (",", ";", "\t", "|")
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROWS_SEARCHED = 50
_EDGES = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


class Row(NamedTuple):
    number: int
    cells: list[str]


def column_key(name: str) -> str:
    """`Item ID`, `item-id` and `item_id` are one column."""
    return re.sub(r"[ -]", "_", fold(name))


@dataclass(frozen=True)
class Table:
    """Every row has as many cells as the header, and none is empty throughout."""

    path: Path
    header: list[str]
    rows: list[Row]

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
    """`expected` are column keys that the caller knows. They help to find the separator, the sheet and the header.

    Cells are trimmed. With `verbatim` they keep their spaces and line ends, so that offsets into them are true.
    """
    raw = read_bytes(path)
    if raw.startswith(_WORKBOOK_MARKS):
        rows = _workbook_rows(raw, path, expected, verbatim)
    else:
        rows = _text_rows(raw, path, expected, verbatim)
    if not rows:
        raise QamError(f"{path} is empty. Check that it was saved or copied whole.")
    start = _header_position(rows[:_ROWS_SEARCHED], expected)
    header, body = rows[start].cells, rows[start + 1 :]
    for number, cells in body:
        if _width(cells) > len(header):
            raise QamError(
                f"{path}, row {number}: {_width(cells)} cells under a header of {len(header)}. "
                "Put quotes around text that holds the separator, or name the extra column."
            )
    padded = [Row(number, (cells + [""] * len(header))[: len(header)]) for number, cells in body]
    # A header recurs where files were pasted together; an unnamed, empty column is a margin.
    padded = [row for row in padded if row.cells != header]
    header = [_trimmed(name) for name in header]
    used = [n for n, name in enumerate(header) if name or any(row.cells[n] for row in padded)]
    return Table(path, [header[n] for n in used], [Row(number, [cells[n] for n in used]) for number, cells in padded])


def _filled(rows: Iterable[Iterable[object]], verbatim: bool = False) -> Iterable[Row]:
    for number, values in enumerate(rows, 1):
        cells = [_cell_text(value, verbatim) for value in values]
        if any(cells):
            yield Row(number, cells)


def _cell_text(value: object, verbatim: bool) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value)
    trimmed = _trimmed(text)
    return text if verbatim and trimmed else trimmed


def _trimmed(text: str) -> str:
    return text.strip() if text.isascii() else _EDGES.sub("", text)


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
    wide_enough = [n for n in wide_enough if likeness[n][1] > 1] or [0]
    return max(wide_enough, key=lambda n: likeness[n][0])


def _table_likeness(rows: list[Row], expected: Collection[str]) -> tuple[int, int]:
    """How well a way of reading worked: known column names first, then rows that have several cells."""
    known = max((_header_likeness(row, expected)[0] for row in rows), default=0)
    return known, sum(len(row.cells) > 1 for row in rows)


def _workbook_rows(raw: bytes, path: Path, expected: Collection[str], verbatim: bool) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), f"{path}, unpacked,")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [
            list(_filled(book.get_sheet_by_name(name).to_python(skip_empty_area=False), verbatim))
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise QamError(f"{path} is not a readable workbook ({error}). Save it again, without a password.") from None
    return max(sheets, key=lambda rows: _table_likeness(rows[:_ROWS_SEARCHED], expected), default=[])


def _text_rows(raw: bytes, path: Path, expected: Collection[str], verbatim: bool) -> list[Row]:
    # One scraped document with a NUL in it must not make a table of thousands unreadable.
    text = decode(raw, path, stray_nuls=True) if verbatim else unify_line_ends(decode(raw, path))
    # A cell may hold a whole document, and the default limit is 131,072 characters.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Excel's hint. The line stays, so that rows keep their numbers.
    text = re.sub(r'\A"?sep=."?(?=[\r\n])', "", text)

    def likeness(separator: str) -> tuple[int, int]:
        rows: list[Row] = []
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows.extend(islice(_filled(reader), _ROWS_SEARCHED))
        return _table_likeness(rows, expected)

    separator = max(_SEPARATORS, key=likeness)
    # Spaces between a closing quote and the separator are the one fault that is safe to overlook.
    tidied = re.sub(rf'" +(?={re.escape(separator)}|[\r\n]|\Z)', '"', text)
    spaced = not verbatim or bool(re.match(rf"[^\r\n]*{re.escape(separator)} ", text.lstrip()))
    for attempt in (text, tidied):
        rows: list[Row] = []
        with suppress(csv.Error):
            reader = csv.reader(
                io.StringIO(attempt, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True
            )
            rows.extend(_filled(reader, verbatim))
            break
    else:
        if separator != "\t":
            raise QamError(
                f"{path}, row {rows[-1].number + 1 if rows else 1}: a quote is not closed, or text follows it. "
                "If the file was cut off, copy it again; else double each quote inside a cell."
            )
        # TSV often has no quoting at all.
        rows = list(_filled((line.split("\t") for line in unify_line_ends(text).split("\n")), verbatim))
    if (
        not text.endswith(("\n", "\r"))
        and len(rows) > 2
        and 1 < len(rows[-1].cells) < min(len(r.cells) for r in rows[-3:-1])
    ):
        raise QamError(f"{path}, row {rows[-1].number}: the file ends in the middle of this row. Copy it again.")
    return rows
