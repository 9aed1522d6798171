"""A sheet as a file: xlsx or CSV in which every text stays text, and the copies of those that are replaced."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from qam.errors import QamError, check_format_version
from qam.files.atomic import write_bytes
from qam.files.csv_output import write_csv
from qam.files.tabs import trim
from qam.files.text import read_bytes
from qam.schema import Scheme

FORMAT_VERSION = 2

# Narrow enough that the label is in view on a laptop.
_WIDTHS = {"id": 10, "topic": 18, "claim": 32, "evidence": 40, "context": 60, "label": 14, "note": 24}
_WIDTHS |= {"request": 10, "qam_format": 14}
_OTHER_WIDTH = 26
_LINE_POINTS = 15
_MOST_POINTS = 409
# A workbook's cell holds 32,767 UTF-16 units. That is room for so many characters, even as emoji or with escapes.
_PIECE = 10_000
# What XML cannot hold, or makes a CSV file look binary.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A workbook writes a character as _x0041_, so such a text needs its own underscore written that way.
_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{1,4}_)")
_SAVED = re.compile(rb"<(?:\w+:)?modified\b[^<>]*>(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)")


def check_version(written: str, path: Path) -> None:
    """A sheet without a `qam_format` column has version 1."""
    check_format_version(written if written.isdecimal() else 1, FORMAT_VERSION, f"The sheet {path}")


def _writable(text: str) -> str:
    """A control character is shown as its Unicode picture, such as ␀."""
    return _UNWRITABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def likeness_key(text: str) -> str:
    """The same for a text and for the cell that it became, whichever program saved that since."""
    return " ".join(_writable(text[:_PIECE]).split()).lstrip("'")


def is_written_as(text: str, cell: str) -> bool:
    """Whether nobody has edited the cell that `text` was written to."""
    if len(cell) > _PIECE:
        return _writable(text).lstrip("'").split() == _writable(cell).lstrip("'").split()
    return likeness_key(trim(text)) == likeness_key(cell)


def saved_at(path: Path) -> str:
    """When a workbook says that it was saved, which copying it does not change. Empty for any other file."""
    with suppress(zipfile.BadZipFile, zlib.error, KeyError), zipfile.ZipFile(path) as archive:
        with archive.open("docProps/core.xml") as properties:
            found = _SAVED.search(properties.read(1 << 16))
        return found[1].decode() if found else ""
    return ""


def keep_copy(path: Path, folder: Path) -> Path:
    """Copies are numbered from 1. A push that is repeated after a kill adds no second one."""
    content = read_bytes(path)
    names = (folder / f"{path.stem}-{number}{path.suffix}" for number in count(1))
    copy = next(name for name in names if not name.exists() or read_bytes(name) == content)
    write_bytes(copy, content)
    return copy


def write_sheet(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], scheme: Scheme) -> None:
    rows = [[_writable(text) for text in row] for row in rows]
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows)
        return
    with _new_workbook(path) as book:
        _fill_workbook(book, *_continued(header, rows), scheme)


@contextmanager
def _new_workbook(path: Path) -> Iterator[Any]:
    """openpyxl builds each tab in a temporary file, so a full disk may strike long before the workbook is saved."""
    from openpyxl import Workbook

    book, content = Workbook(write_only=True), io.BytesIO()
    try:
        yield book
        book.save(content)
        with zipfile.ZipFile(content) as archive:  # lxml says nothing if only the last write of a tab fails.
            if not all(archive.read(tab.path.lstrip("/")).endswith(b"</worksheet>") for tab in book.worksheets):
                raise OSError("a tab was cut short")
    except Exception as error:
        for tab in book.worksheets:
            with suppress(Exception):  # One that is left open prints a traceback when Python exits.
                tab.close()
        # With lxml installed the error is lxml's own, and its text is a code such as IO_ENOSPC.
        if not isinstance(error, OSError) and not str(error).startswith("IO_"):
            raise
        raise QamError(
            f"{path} cannot be written, because the folder for temporary files takes no more ({error}). "
            "What was there is unchanged. Free some space, or name another folder in TMPDIR."
        ) from None
    write_bytes(path, content.getvalue())


def _continued(header: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    """A text that is too long for a cell goes on in further columns, named `context 2`, `context 3` and so on."""
    longest = [max((len(row[column]) for row in rows), default=0) for column in range(len(header))]
    pieces = [(column, 0) for column in range(len(header))]
    pieces += [(column, start) for column, length in enumerate(longest) for start in range(_PIECE, length, _PIECE)]
    names = [f"{header[column]} {start // _PIECE + 1}" if start else header[column] for column, start in pieces]
    return names, [[row[column][start : start + _PIECE] for column, start in pieces] for row in rows]


def _fill_workbook(book: Any, header: Sequence[str], rows: Sequence[Sequence[str]], scheme: Scheme) -> None:
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book.properties.version = str(FORMAT_VERSION)
    wrapped = Alignment(wrap_text=True, vertical="top")
    line = Border(bottom=Side("thin", color="C8CDD3"))
    for name, bold, colour in (("text", False, None), ("heading", True, "DDE3EA"), ("answer", False, "FFF8DC")):
        fill = PatternFill("solid", fgColor=colour) if colour else None
        font = Font("Calibri", 11, bold=bold)
        book.add_named_style(
            NamedStyle(f"qam {name}", font=font, fill=fill, border=line, alignment=wrapped, number_format="@")
        )

    def cell(sheet: Any, text: str, style: str) -> Any:
        written = WriteOnlyCell(sheet, _ESCAPE_START.sub("_x005F_", _writable(text)) or None)
        written.style = f"qam {style}"
        if text:
            written.data_type = "s"
        return written

    sheet = book.create_sheet("Sentences")
    widths = [_WIDTHS.get(name, _OTHER_WIDTH) for name in header]
    for position, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(position)].width = width
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    # A list written in place is limited to 255 characters, and cannot hold commas or quotes.
    inline = ",".join(scheme.names)
    fits = len(inline) < 255 and not any(mark in name for name in scheme.names for mark in ',"')
    choices = f'"{inline}"' if fits else f"Guidelines!$A$2:$A${len(scheme.names) + 1}"
    drop_down = DataValidation("list", formula1=choices, allow_blank=True, showErrorMessage=True)
    letter = get_column_letter(header.index("label") + 1)
    drop_down.add(f"{letter}2:{letter}{len(rows) + 2}")
    sheet.data_validations.append(drop_down)
    sheet.append([cell(sheet, name, "heading") for name in header])
    styles = ["answer" if name in ("label", "note") else "text" for name in header]
    for number, row in enumerate(rows, 2):
        sheet.row_dimensions[number].height = _height(row, widths)
        sheet.append([cell(sheet, text, style) for text, style in zip(row, styles, strict=True)])

    manual = book.create_sheet("Guidelines")
    manual.column_dimensions["A"].width, manual.column_dimensions["B"].width = 22, 120
    entries = [("Type", "Meaning", "heading"), *((label.name, label.description, "text") for label in scheme.labels)]
    entries += [("", "", "text"), *(("", text, style) for text, style in _paragraphs(scheme.guidelines))]
    for number, (name, text, style) in enumerate(entries, 1):
        manual.row_dimensions[number].height = _height([text], [120])
        manual.append([cell(manual, name, style), cell(manual, text, style)])


def _height(cells: Sequence[str], widths: Sequence[int]) -> int:
    """Not every program fits a row to wrapped text by itself."""
    lines = (
        sum(len(line) // width + 1 for line in text.split("\n")) for text, width in zip(cells, widths, strict=True)
    )
    return min(_MOST_POINTS, max(lines) * _LINE_POINTS + 6)


def _paragraphs(markdown: str) -> list[tuple[str, str]]:
    """The manual as plain paragraphs, each with its style."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("js-default").parse(markdown)
    return [
        (
            "".join(" " if child.type == "softbreak" else child.content for child in token.children or [token]),
            "heading" if tokens[n - 1].type == "heading_open" else "text",
        )
        for n, token in enumerate(tokens)
        if token.content
    ]
