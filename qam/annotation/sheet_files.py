"""Write a sheet as xlsx or CSV, so that no spreadsheet program takes a sentence for a formula."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qam.errors import check_format_version
from qam.files.atomic import replacing
from qam.files.csv_output import write_csv
from qam.schema import Scheme

FORMAT_VERSION = 1

# Narrow enough that the label is in view on a laptop.
_WIDTHS = {"id": 10, "topic": 18, "claim": 32, "evidence": 40, "context": 60, "label": 14, "note": 24}
_OTHER_WIDTH = 26
_LINE_POINTS = 15
_MOST_POINTS = 409


def check_version(written: str, path: Path) -> None:
    """A CSV file has nowhere else to keep a version, so a later layout will name its own in a `qam_format` column."""
    check_format_version(int(written) if written.isdecimal() else FORMAT_VERSION, FORMAT_VERSION, f"The sheet {path}")


def write_sheet(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], scheme: Scheme) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows)
    else:
        _write_workbook(path, header, rows, scheme)


def _write_workbook(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], scheme: Scheme) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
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
        written = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text) or None)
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
    with replacing(path) as draft:
        book.save(draft)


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
