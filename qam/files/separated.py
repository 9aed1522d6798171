"""Cut CSV and TSV into cells. The only quote is `"`, doubled inside a cell: apostrophes and backslashes are text."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from qam.errors import QamError
from qam.files.text import unify_line_ends

QUOTED_CELL = r'"(?:[^"]++|"")*+"'

_SEPARATORS = ",;\t|"
# Decoded text cannot hold half a character, so with this separator each row is one cell.
_ONE_COLUMN = "\ud800"
_ROWS_SAMPLED = 50
_CELLS_SAMPLED = 500
_LONGEST_NAME = 200
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_CELL = rf" *+{QUOTED_CELL} *+(?![^{_SEPARATORS}\r\n])|[^{_SEPARATORS}\r\n]++"
_CELLS = re.compile(_CELL)
_ROW = re.compile(rf"(?:{_CELL}|[{_SEPARATORS}])++")


def find_separator(text: str, is_column: Callable[[str], bool] | None = None) -> tuple[str, str]:
    """The separator, and the text without Excel's `sep=;`. That line stays, so that rows keep their numbers."""
    from clevercsv import Detector

    hint = _EXCEL_HINT.match(text)
    if hint:
        text = text[hint.end() :]
    rows = [row[0] for row in islice(_ROW.finditer(text), _ROWS_SAMPLED)]
    # clevercsv sees only the rows' shapes. So it is quick on long cells, and finds no quote or escape in their words.
    shapes = [_CELLS.sub("x", row)[: 2 * _CELLS_SAMPLED] for row in rows]
    # A column's name has the separator beside it. With nothing beside it, it is the only column.
    names = [cell for row in rows for cell in _names(row, is_column)] if is_column else []
    marks = "".join(map(_neighbours, names) if names else shapes)
    candidates = [mark for mark in _SEPARATORS if mark in marks]
    if hint and (hint[1] in candidates or hint[1] not in _SEPARATORS):
        return hint[1], text
    dialect = Detector().detect("\n".join(shapes), delimiters=candidates) if len(candidates) > 1 else None
    return (dialect and dialect.delimiter) or next(iter(candidates), _ONE_COLUMN), text


def _names(row: str, is_column: Callable[[str], bool]) -> list[re.Match[str]]:
    cells = islice(_CELLS.finditer(row), _CELLS_SAMPLED)
    return [cell for cell in cells if len(cell[0]) <= _LONGEST_NAME and is_column(cell[0].strip(' "'))]


def _neighbours(cell: re.Match[str]) -> str:
    return cell.string[max(0, cell.start() - 1) : cell.start()] + cell.string[cell.end() : cell.end() + 1]


def split_rows(text: str, separator: str, path: Path, *, spaced: bool = True) -> list[list[str]]:
    """Every row, the empty ones too. With `spaced`, spaces after a separator are no part of the next cell."""
    # A cell may hold a whole document, and the default limit is 131,072 characters.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    source = io.StringIO(_without_spaces_after_quotes(text, separator), newline="")
    rows: list[list[str]] = []
    try:
        rows.extend(csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True))
    except csv.Error:
        # TSV often has no quoting at all.
        if separator == "\t":
            return split_unquoted(text)
        raise QamError(
            f"{path}, row {len(rows) + 1}: a quote is not closed, or text follows it. "
            "If the file was cut off, copy it again; else double each quote inside a cell."
        ) from None
    return split_unquoted(text) if separator == "\t" and _quotation_spans_rows(text, rows) else rows


def split_unquoted(text: str) -> list[list[str]]:
    return [line.split("\t") for line in unify_line_ends(text).split("\n")]


def _without_spaces_after_quotes(text: str, separator: str) -> str:
    """Spaces between a closing quote and the separator are the one fault that is safe to overlook."""
    inside = rf"[^{re.escape(separator)}\r\n]"
    if not re.search(rf'" ++(?!{inside})', text):
        return text
    return re.sub(rf"(?<!{inside})( *+{QUOTED_CELL}) *+(?!{inside})", r"\1", text)


def _quotation_spans_rows(text: str, rows: list[list[str]]) -> bool:
    """In unquoted TSV, a quotation that opens in one row and closes in a later one looks like one cell."""
    if not any("\t" in cell and "\n" in cell for row in rows for cell in row):
        return False
    widths = {len(row) for row in split_unquoted(text) if row != [""]}
    return len(widths) == 1
