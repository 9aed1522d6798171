"""The rows of a CSV file or of each tab of a workbook, before anything is known about a header."""

import io
import re
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from qam.errors import QamError
from qam.files.gaps import AS_NUMBERED, without_gaps
from qam.files.hidden_cells import hidden_cells
from qam.files.separated import find_separator, split_rows
from qam.files.text import check_size, decode, read_bytes, unify_line_ends

_ZIP_MARK = b"PK\x03\x04"
_WORKBOOK_MARKS = (_ZIP_MARK, b"\xd0\xcf\x11\xe0")
_EDGES = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


class Row(NamedTuple):
    number: int
    cells: list[str]


class Tab(NamedTuple):
    """A text file is one tab, without a name. Empty rows are left out, and hidden ones are not.

    `hidden_rows` are numbers of rows, and `hidden_columns` are positions among a row's cells.
    """

    name: str
    rows: list[Row]
    is_hidden: bool = False
    hidden_rows: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()


def read_tabs(path: Path, *, verbatim: bool = False, is_column: Callable[[str], bool] | None = None) -> list[Tab]:
    """Cells are trimmed. With `verbatim` they keep their spaces and line ends, so that offsets into them are true.

    `is_column` knows the names in a header. Without it, one column of prose may be cut at its commas.
    """
    raw = read_bytes(path)
    if raw.startswith(_WORKBOOK_MARKS):
        return _workbook_tabs(raw, path, verbatim)
    return [Tab("", _text_rows(raw, path, verbatim, is_column))]


def _filled(rows: Iterable[tuple[int, Iterable[object]]], verbatim: bool) -> Iterable[Row]:
    for number, values in rows:
        cells = [_cell_text(value, verbatim) for value in values]
        if any(cells):
            yield Row(number, cells)


def _cell_text(value: object, verbatim: bool) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value)
    trimmed = trim(text)
    return text if verbatim and trimmed else trimmed


def trim(text: str) -> str:
    return text.strip() if text.isascii() else _EDGES.sub("", text)


def _workbook_tabs(raw: bytes, path: Path, verbatim: bool) -> list[Tab]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        archive = zipfile.ZipFile(io.BytesIO(raw)) if raw.startswith(_ZIP_MARK) else None
        if archive:
            check_size(sum(member.file_size for member in archive.infolist()), f"{path}, unpacked,")
        raw, row_numbers, column_numbers = without_gaps(raw, archive) if archive else (raw, AS_NUMBERED, AS_NUMBERED)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        hidden = hidden_cells(raw, archive, book.sheet_names)
        tabs = []
        for sheet in book.sheets_metadata:
            cells = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            used = ((n, row) for n, row in zip(row_numbers, cells, strict=False) if row.count("") < len(row))
            rows, columns = hidden.get(sheet.name, ((), ()))
            tabs.append(
                Tab(
                    sheet.name,
                    list(_filled(used, verbatim)),
                    is_hidden=sheet.visible != SheetVisibleEnum.Visible,
                    hidden_rows=frozenset(row_numbers[n] for n in _positions(rows, row_numbers[: len(cells)])),
                    hidden_columns=_positions(columns, column_numbers[: len(cells[0]) if cells else 0]),
                )
            )
        return tabs
    # zipfile has no one error for a damaged or encrypted member.
    except (CalamineError, ParseError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise QamError(f"{path} is not a readable workbook ({error}). Save it again, without a password.") from None


def _positions(stretches: Iterable[range], numbers: Sequence[int]) -> frozenset[int]:
    """Where in `numbers`, which ascend, those of the stretches are."""
    return frozenset(n for s in stretches for n in range(bisect_left(numbers, s.start), bisect_left(numbers, s.stop)))


def _text_rows(raw: bytes, path: Path, verbatim: bool, is_column: Callable[[str], bool] | None) -> list[Row]:
    # One scraped document with a NUL in it must not make a table of thousands unreadable.
    text = decode(raw, path, stray_nuls=True)
    separator, text = find_separator(text if verbatim else unify_line_ends(text), is_column)
    # Spaces after a separator are part of a verbatim cell, unless the first line has them too.
    spaced = not verbatim or bool(re.match(rf"\s*+[^\r\n]*{re.escape(separator)} ", text))
    rows = list(_filled(enumerate(split_rows(text, separator, path, spaced=spaced), 1), verbatim))
    if (
        not text.endswith(("\n", "\r"))
        and len(rows) > 2
        and 1 < len(rows[-1].cells) < min(len(r.cells) for r in rows[-3:-1])
    ):
        raise QamError(f"{path}, row {rows[-1].number}: the file ends in the middle of this row. Copy it again.")
    return rows
