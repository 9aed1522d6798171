"""The rows of a CSV file or of each tab of a workbook, before anything is known about a header."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from qam.errors import QamError
from qam.files.text import check_size, decode, read_bytes, unify_line_ends

_SEPARATORS = (",", ";", "\t", "|")
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROWS_SEARCHED = 50
_EDGES = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


class Row(NamedTuple):
    number: int
    cells: list[str]


class Tab(NamedTuple):
    """A text file is one tab, without a name. Empty rows are left out."""

    name: str
    rows: list[Row]


def read_tabs(path: Path, *, verbatim: bool = False) -> list[Tab]:
    """Cells are trimmed. With `verbatim` they keep their spaces and line ends, so that offsets into them are true."""
    raw = read_bytes(path)
    if raw.startswith(_WORKBOOK_MARKS):
        return _workbook_tabs(raw, path, verbatim)
    return [Tab("", _text_rows(raw, path, verbatim))]


def _filled(rows: Iterable[Iterable[object]], verbatim: bool = False) -> Iterable[Row]:
    for number, values in enumerate(rows, 1):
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
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), f"{path}, unpacked,")
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        return [
            Tab(name, list(_filled(book.get_sheet_by_name(name).to_python(skip_empty_area=False), verbatim)))
            for name in book.sheet_names
        ]
    except CalamineError as error:
        raise QamError(f"{path} is not a readable workbook ({error}). Save it again, without a password.") from None


def _text_rows(raw: bytes, path: Path, verbatim: bool) -> list[Row]:
    # One scraped document with a NUL in it must not make a table of thousands unreadable.
    text = decode(raw, path, stray_nuls=True) if verbatim else unify_line_ends(decode(raw, path))
    # A cell may hold a whole document, and the default limit is 131,072 characters.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # Excel's hint. The line stays, so that rows keep their numbers.
    text = re.sub(r'\A"?sep=."?(?=[\r\n])', "", text)

    def likeness(separator: str) -> int:
        rows: list[Row] = []
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows.extend(islice(_filled(reader), _ROWS_SEARCHED))
        return sum(len(row.cells) == len(rows[-1].cells) > 1 for row in rows)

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
