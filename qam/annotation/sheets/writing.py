"""Write a sheet as CSV or as a workbook, in which every text stays text."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from qam.annotation.question import Question
from qam.annotation.sheets.files import PIECE, writable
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
_PAGE_WIDTHS |= {"answers": 19, "their_notes": 24, "settled": 12, "known_answer": 15}
_STAMP_WIDTHS = {"request": 10, "qam_format": 14}
_OTHER_WIDTH = 26
_MANUAL_WIDTHS = (22, 120)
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


# The texts of each row, and their styles.
_Rows = Sequence[tuple[Sequence[str], tuple[_Style, ...]]]
_TEXT, _HEADING = _Style(), _Style(_SLATE, is_bold=True)


def write_sheet(
    path: Path, header: Sequence[str], rows: Sequence[Sequence[str]], question: Question, looks: Sequence[Look] = ()
) -> None:
    texts = [list(map(writable, row)) for row in rows]
    if path.suffix.lower() == ".csv":
        write_csv(path, header, texts)
    else:
        write_bytes(path, _workbook(*_continued(header, texts), question, looks or [Look()] * len(rows)))


def _continued(header: Sequence[str], rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """A text that is too long for a cell goes on in further columns, named `context 2`, `context 3` and so on."""
    if max(map(len, chain(*rows)), default=0) <= PIECE:
        return list(header), rows
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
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


def _format(book: Any, style: _Style) -> Any:
    line = {"top": 2, "top_color": f"#{_DARK_GREY}"} if style.has_line_above else {"top": 1, "top_color": f"#{_LINE}"}
    text = {"bold": style.is_bold, "font_color": f"#{style.colour}", "text_wrap": style.is_wrapped, "valign": "top"}
    return book.add_format(line | text | {"num_format": "@"} | ({"bg_color": f"#{style.fill}"} if style.fill else {}))


def _workbook(header: Sequence[str], rows: Sequence[Sequence[str]], question: Question, looks: Sequence[Look]) -> bytes:
    from xlsxwriter import Workbook

    on_pages, content = question.has_rows, io.BytesIO()
    known_widths = (_PAGE_WIDTHS if on_pages else _ITEM_WIDTHS) | _STAMP_WIDTHS
    widths = [known_widths.get(name, _OTHER_WIDTH) for name in header]
    of_look = {look: tuple(_style(look, name, on_pages=on_pages) for name in header) for look in set(looks)}
    heading = (_HEADING._replace(is_wrapped=False),) * len(header)
    styles = list(dict.fromkeys(chain(heading, (_HEADING, _TEXT), *of_look.values())))
    with Workbook(content, {"in_memory": True}) as book:
        tab, manual = book.add_worksheet("Sentences"), book.add_worksheet(MANUAL_TAB)
        for column, (name, width) in enumerate(zip(header, widths, strict=True)):
            tab.set_column(column, column, width, None, {"hidden": on_pages and name in _HIDDEN_ON_PAGES})
        for column, width in enumerate(_MANUAL_WIDTHS):
            manual.set_column(column, column, width)
        tab.freeze_panes(1, 0)
        tab.autofilter(0, 0, len(rows), len(header) - 1)
        _add_drop_downs(book, tab, question, {name: (1, n, len(rows) + 1, n) for n, name in enumerate(header)})
        for column, style in enumerate(styles):
            manual.write_blank(0, column, None, _format(book, style))
    sentences = [(header, heading), *zip(rows, map(of_look.__getitem__, looks), strict=True)]
    guidelines = [
        ((writable(name), writable(text)), (_HEADING if is_heading else _TEXT,) * 2)
        for name, text, is_heading in manual_of(question)
    ]
    return _filled(content, styles, [(sentences, widths), (guidelines, _MANUAL_WIDTHS)])


def _filled(empty: io.BytesIO, styles: Sequence[_Style], tabs: Sequence[tuple[_Rows, Sequence[int]]]) -> bytes:
    """Put the rows into a workbook whose last tab has a blank cell in each of the `styles`, which tells its number.

    The libraries take ten times as long for a cell, and a campaign's sheets have millions.
    """
    parts = {f"xl/worksheets/sheet{number}.xml": tab for number, tab in enumerate(tabs, 1)}
    content = io.BytesIO()
    with ZipFile(empty) as old, ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as new:
        numbers = dict(zip(styles, re.findall(r'<c r="\w+" s="(\d+)"', old.read(max(parts)).decode()), strict=True))
        for name in old.namelist():
            if name not in parts:
                new.writestr(name, old.read(name))
                continue
            before, after = re.split("<sheetData/>|<sheetData>.*</sheetData>", old.read(name).decode())
            before = re.sub("<dimension [^>]*>", "", before)
            new.writestr(name, f"{before}<sheetData>{''.join(_rows_xml(*parts[name], numbers))}</sheetData>{after}")
    return content.getvalue()


def _rows_xml(rows: _Rows, widths: Sequence[int], numbers: Mapping[_Style, str]) -> Iterator[str]:
    from xlsxwriter.utility import xl_col_to_name

    @cache
    def layout(styles: tuple[_Style, ...]) -> tuple[str, list[int]]:
        cells = (f'<c r="{xl_col_to_name(n)}{{0}}" s="{numbers[style]}"{{{n + 2}}}' for n, style in enumerate(styles))
        wrapped = [n for n, style in enumerate(styles) if style.is_wrapped]
        return f'<row r="{{0}}" ht="{{1}}" customHeight="1">{"".join(cells)}</row>', wrapped

    @cache
    def cell(text: str) -> str:
        escaped = escape(_ESCAPE_START.sub("_x005F_", text), {"\r": "&#13;"})
        return f' t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>' if text else "/>"

    for number, (texts, styles) in enumerate(rows, 1):
        template, wrapped = layout(styles)
        # Not every program fits a row to wrapped text by itself.
        lines = max([_lines(texts[n], widths[n]) for n in wrapped if texts[n]], default=1)
        yield template.format(number, min(_MOST_POINTS, lines * _LINE_POINTS + 6), *map(cell, texts))


def _lines(text: str, width: int) -> int:
    return sum([len(line) // width + 1 for line in text.split("\n")])


def _add_drop_downs(book: Any, tab: Any, question: Question, ranges: Mapping[str, tuple[int, ...]]) -> None:
    # A list written in place is limited to 255 characters, and cannot hold commas or quotes.
    names = question.scheme.names
    fits = len(",".join(names)) < 255 and not any(mark in name for name in names for mark in ',"')
    choices = list(names) if fits else f"={MANUAL_TAB}!$A$2:$A${len(names) + 1}"
    tab.data_validation(*ranges["label"], {"validate": "list", "source": choices})
    if question.unmarked:
        hint = f"Put x here once you have read the page. Its blank rows then mean {question.unmarked}."
        done = {"validate": "list", "source": ["x"], "input_message": hint, "show_error": False}
        tab.data_validation(*ranges["done"], done)
        faint = {"value": f'"{question.unmarked}"', "format": book.add_format({"font_color": f"#{_GREY}"})}
        tab.conditional_format(*ranges["label"], {"type": "cell", "criteria": "==", **faint})


def manual_of(question: Question) -> list[tuple[str, str, bool]]:
    """The rows of a workbook's second tab: a label or "", a text, and whether that is a heading."""
    rows = [("Label", "Meaning", True), *((label.name, label.description, False) for label in question.scheme.labels)]
    if question.has_rows:
        rows += [("", "", False), ("", question.prompt, True)]
    if question.unmarked:
        rows += [("", _HOW_TO_FINISH.format(unmarked=question.unmarked), False)]
    return [*rows, ("", "", False), *(("", *paragraph) for paragraph in _paragraphs(question.scheme.guidelines))]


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
