"""Write tables as a workbook in which every text stays text. Excel garbles accents in CSV, and not in these."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from qam.errors import QamError

_MOST_ROWS = 1_048_576
# A cell holds 32,767 UTF-16 units, and an emoji takes two.
_MOST_CHARACTERS = 16_000
_LONGEST_EXACT_NUMBER = 10**15


def workbook_bytes(
    tabs: Mapping[str, Iterable[Sequence[object]]],
    widths: Sequence[int] = (),
    choices: Mapping[int, list[str]] | None = None,
) -> bytes:
    """Each tab's first row is its header. A text too long for a cell goes on in the columns `text 2`, `text 3`...

    For a sheet that people fill in, the first columns have `widths` and wrap, and some have `choices` to pick from.
    """
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # So that the same tables give the same bytes.
        bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
        for name, rows in tabs.items():
            tab = book.add_worksheet(name)
            tab.freeze_panes(1, 0)
            tab.set_row(0, None, bold)
            for column, width in enumerate(widths):
                tab.set_column(column, column, width, wrapped)
            for column, options in (choices or {}).items():
                offered = {"validate": "list", "source": options, "show_error": False}
                tab.data_validation(1, column, _MOST_ROWS - 1, column, offered)
            for number, row in enumerate(_continued(list(rows))):
                if number == _MOST_ROWS:
                    raise QamError(f"The table of {name} has more rows than a workbook can hold. Write it as CSV.")
                for column, value in enumerate(row):
                    if isinstance(value, bool):
                        tab.write_boolean(number, column, value)
                    elif isinstance(value, int | float) and abs(value) < _LONGEST_EXACT_NUMBER:
                        tab.write_number(number, column, value)
                    elif value not in (None, "") and not (isinstance(value, float) and math.isnan(value)):
                        tab.write_string(number, column, str(value).encode(errors="backslashreplace").decode())
    return content.getvalue()


def _continued(rows: list[Sequence[object]]) -> Iterable[Sequence[object]]:
    longest: dict[int, int] = {}
    for row in rows:
        for column, value in enumerate(row):
            if isinstance(value, str) and len(value) > longest.get(column, _MOST_CHARACTERS):
                longest[column] = len(value)
    further = [(c, start) for c in sorted(longest) for start in range(_MOST_CHARACTERS, longest[c], _MOST_CHARACTERS)]
    for header in rows[:1]:
        yield [*header, *(f"{header[column]} {start // _MOST_CHARACTERS + 1}" for column, start in further)]
    for row in rows[1:]:
        yield [*(_piece(value, 0) for value in row), *(_piece(row[column], start) for column, start in further)]


def _piece(value: object, start: int) -> object:
    return value[start : start + _MOST_CHARACTERS] if isinstance(value, str) else None if start else value
