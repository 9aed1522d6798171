"""Write a sheet as CSV or as a workbook, in which every text stays text."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from qam.annotation.questions import Question
from qam.annotation.sheets.files import FORMAT_VERSION, PIECE, writable
from qam.errors import QamError
from qam.files.atomic import write_bytes
from qam.files.csv_output import write_csv

MANUAL_TAB = "Guidelines"
_HOW_TO_FINISH = (
    "A page runs from one coloured bar to the next. When you have read it, put x under `done` in any of its rows: its "
    "blank rows then mean {unmarked}. Grey rows are context, and a dark line begins a paragraph."
)
# Narrow enough that the label is in view on a laptop.
_ITEM_WIDTHS = {"id": 10, "topic": 18, "claim": 32, "evidence": 40, "context": 60, "label": 14, "note": 24}
_PAGE_WIDTHS = {"id": 6, "document": 12, "number": 9, "sentence": 76, "label": 13, "done": 7, "note": 22}
_PAGE_WIDTHS |= {"answers": 19, "their_notes": 24, "settled": 12}
_STAMP_WIDTHS = {"request": 10, "qam_format": 14}
_OTHER_WIDTH = 26
# These are the same in each row of a page, and its bar shows them once.
_HIDDEN_ON_PAGES = {"topic", "page", "claim_number", "claim"}
_FAINT_ON_PAGES = {*_HIDDEN_ON_PAGES, "id", "document", "person", "edition", "qam_format"}
_LINE_POINTS = 15
_MOST_POINTS = 409
# A workbook writes a character as _x0041_, so such a text needs its own underscore written that way.
_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{1,4}_)")
_BLACK, _WHITE, _GREY, _DARK_GREY, _LIGHT_GREY, _LINE = "000000", "FFFFFF", "8A929B", "5F666E", "EFF1F3", "C8CDD3"
_NAVY, _PALE_BLUE, _CREAM, _PALE_GREEN, _SLATE = "1F3A5F", "D6E4F5", "FFF8DC", "DFF2DF", "DDE3EA"


class Role(Enum):
    ASKED = auto()
    CONTEXT = auto()
    # The bars above a page.
    NEW_DOCUMENT = auto()
    NEW_PAGE = auto()


class Look(NamedTuple):
    """What a workbook shows about a row, and a CSV file cannot."""

    role: Role = Role.ASKED
    opens_paragraph: bool = False
    is_heading: bool = False
    is_claim: bool = False
    # The last row that a page asks about, where `done` is expected.
    ends_page: bool = False


class _Style(NamedTuple):
    fill: str | None = None
    colour: str = _BLACK
    is_bold: bool = False
    is_wrapped: bool = True
    has_line_above: bool = False


_TEXT, _HEADING = _Style(), _Style(_SLATE, is_bold=True)


def write_sheet(
    path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], question: Question, looks: Sequence[Look] = ()
) -> None:
    rows = [[writable(text) for text in row] for row in rows]
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows)
        return
    with _new_workbook(path) as book:
        book.properties.version = str(FORMAT_VERSION)
        _add_sentences(book, *_continued(header, rows), question, looks or [Look()] * len(rows))
        _add_manual(book, question)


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
    pieces += [(column, start) for column, length in enumerate(longest) for start in range(PIECE, length, PIECE)]
    names = [f"{header[column]} {start // PIECE + 1}" if start else header[column] for column, start in pieces]
    return names, [[row[column][start : start + PIECE] for column, start in pieces] for row in rows]


def _style(look: Look, column: str, *, on_pages: bool) -> _Style:
    is_faint = on_pages and column in _FAINT_ON_PAGES
    if look.role in (Role.NEW_DOCUMENT, Role.NEW_PAGE):
        fill, colour = (_NAVY, _WHITE) if look.role == Role.NEW_DOCUMENT else (_PALE_BLUE, _NAVY)
        return _Style(fill, colour, is_bold=not is_faint, is_wrapped=not is_faint)
    is_asked, is_sentence = look.role == Role.ASKED, column in ("number", "sentence")
    fill_of_row = None if is_asked else _LIGHT_GREY
    if is_asked and (column in ("label", "note") or (column == "done" and look.ends_page)):
        fill_of_row = _CREAM
    return _Style(
        fill=_PALE_GREEN if is_sentence and look.is_claim else fill_of_row,
        colour=_GREY if is_faint else _BLACK if is_asked else _DARK_GREY,
        is_bold=is_sentence and (look.is_claim or look.is_heading),
        is_wrapped=not is_faint,
        has_line_above=look.opens_paragraph,
    )


def _empty_cell(tab: Any, style: _Style) -> Any:
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    cell = WriteOnlyCell(tab)
    cell.font = Font("Calibri", 11, bold=style.is_bold, color=style.colour)
    cell.fill = PatternFill("solid", fgColor=style.fill) if style.fill else PatternFill()
    cell.border = Border(top=Side("medium", color=_DARK_GREY) if style.has_line_above else Side("thin", color=_LINE))
    cell.alignment = Alignment(wrap_text=style.is_wrapped, vertical="top")
    cell.number_format = "@"
    return cell


def _row_writer(tab: Any, widths: Sequence[int]) -> Callable[[Sequence[str], tuple[_Style, ...]], None]:
    from openpyxl.utils import get_column_letter

    for position, width in enumerate(widths, 1):
        tab.column_dimensions[get_column_letter(position)].width = width
    numbers = count(1)

    @cache  # Styling a cell takes longer than writing it, and a row is written at once. So its cells can serve again.
    def cells_in(styles: tuple[_Style, ...]) -> list[Any]:
        return list(map(partial(_empty_cell, tab), styles))

    def write(texts: Sequence[str], styles: tuple[_Style, ...]) -> None:
        number, cells = next(numbers), cells_in(styles)
        for cell, text in zip(cells, texts, strict=True):
            cell.value = _ESCAPE_START.sub("_x005F_", text) or None
            cell.data_type = "s" if text else "n"
        wrapped = [(text, width) for text, width, style in zip(texts, widths, styles, strict=True) if style.is_wrapped]
        tab.row_dimensions[number].height = _height(wrapped)
        tab.append(cells)
        del tab.row_dimensions[number]

    return write


def _add_sentences(
    book: Any, header: Sequence[str], rows: Sequence[Sequence[str]], question: Question, looks: Sequence[Look]
) -> None:
    from openpyxl.utils import get_column_letter

    tab, on_pages = book.create_sheet("Sentences"), question.unmarked is not None
    widths = (_PAGE_WIDTHS if on_pages else _ITEM_WIDTHS) | _STAMP_WIDTHS
    write = _row_writer(tab, [widths.get(name, _OTHER_WIDTH) for name in header])
    tab.freeze_panes = "A2"
    tab.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
    letters = {name: get_column_letter(position) for position, name in enumerate(header, 1)}
    for name in _HIDDEN_ON_PAGES & letters.keys() if on_pages else ():
        tab.column_dimensions[letters[name]].hidden = True
    _add_drop_downs(tab, question, {name: f"{letter}2:{letter}{len(rows) + 2}" for name, letter in letters.items()})
    styles = {look: tuple(_style(look, name, on_pages=on_pages) for name in header) for look in set(looks)}
    write(header, (_HEADING._replace(is_wrapped=False),) * len(header))
    for row, look in zip(rows, looks, strict=True):
        write(row, styles[look])


def _add_drop_downs(tab: Any, question: Question, ranges: dict[str, str]) -> None:
    from openpyxl.formatting.rule import CellIsRule
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    # A list written in place is limited to 255 characters, and cannot hold commas or quotes.
    names = question.scheme.names
    inline = ",".join(names)
    fits = len(inline) < 255 and not any(mark in name for name in names for mark in ',"')
    choices = f'"{inline}"' if fits else f"{MANUAL_TAB}!$A$2:$A${len(names) + 1}"
    tab.data_validations.append(
        DataValidation("list", formula1=choices, allow_blank=True, showErrorMessage=True, sqref=ranges["label"])
    )
    if question.unmarked:
        hint = f"Put x here once you have read the page. Its blank rows then mean {question.unmarked}."
        tab.data_validations.append(
            DataValidation("list", formula1='"x"', prompt=hint, showInputMessage=True, sqref=ranges["done"])
        )
        faint = CellIsRule("equal", [f'"{question.unmarked}"'], font=Font(color=_GREY))
        tab.conditional_formatting.add(ranges["label"], faint)


def manual_of(question: Question) -> list[tuple[str, str, bool]]:
    """The rows of a workbook's second tab: a label or "", a text, and whether that is a heading."""
    rows = [("Label", "Meaning", True), *((label.name, label.description, False) for label in question.scheme.labels)]
    if question.unmarked:
        rows += [("", "", False), ("", question.prompt, True)]
        rows += [("", _HOW_TO_FINISH.format(unmarked=question.unmarked), False)]
    return [*rows, ("", "", False), *(("", *paragraph) for paragraph in _paragraphs(question.scheme.guidelines))]


def _add_manual(book: Any, question: Question) -> None:
    write = _row_writer(book.create_sheet(MANUAL_TAB), [22, 120])
    for name, text, is_heading in manual_of(question):
        write([writable(name), writable(text)], (_HEADING if is_heading else _TEXT,) * 2)


def _height(texts_and_widths: Sequence[tuple[str, int]]) -> int:
    """Not every program fits a row to wrapped text by itself."""
    lines = (sum(len(line) // width + 1 for line in text.split("\n")) for text, width in texts_and_widths if text)
    return min(_MOST_POINTS, max(lines, default=1) * _LINE_POINTS + 6)


def _paragraphs(markdown: str) -> list[tuple[str, bool]]:
    """The manual as plain paragraphs, each with whether it is a heading."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("js-default").parse(markdown)
    return [
        (
            "".join(" " if child.type == "softbreak" else child.content for child in token.children or [token]),
            tokens[n - 1].type == "heading_open",
        )
        for n, token in enumerate(tokens)
        if token.content
    ]
