"""Close the gaps in a workbook with a stray cell far from its table.

calamine holds the whole rectangle around a tab's cells, so one space in Z1048576 would cost it a gigabyte. It is given
a copy without the rows and columns that are empty in every tab.
"""

import io
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zipfile import ZipFile

_SMALL_AREA = 1_000_000
_MOST_ROWS = 1 << 24
AS_NUMBERED = range(1, _MOST_ROWS)

# A cell that closes itself is empty, and calamine passes over it.
_XLSX_CELL = re.compile(rb'(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=")([A-Z]{1,3})(\d{1,8})(?="[^<>]*+(?<!/)>)')
_XLSX_CELL_WITHOUT_PLACE = re.compile(rb'<(?:\w+:)?c(?=[\s>])(?![^<>]*\sr=")')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*+)>")
_ODS_REPEAT = re.compile(rb'table:number-(?:rows|columns)-repeated="(\d{1,9})"')
ODS_CONTENT = "content.xml"


class _Stretch(NamedTuple):
    """The rows or columns that one tag of an ods file stands for."""

    tag: re.Match[bytes]
    rows: range
    columns: range | None


def without_gaps(raw: bytes, archive: ZipFile) -> tuple[bytes, Sequence[int], Sequence[int]]:
    """The workbook, and the numbers that its rows and its columns have in the user's file."""
    if ODS_CONTENT in archive.namelist():
        changed, rows, columns = _closed_ods(archive.read(ODS_CONTENT))
    else:
        tabs = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
        changed, rows, columns = _closed_xlsx({name: archive.read(name) for name in tabs})
    if not changed:
        return raw, AS_NUMBERED, AS_NUMBERED
    with ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, changed.get(name) or archive.read(name))
    return packed.getvalue(), rows, columns


def _is_mostly_gaps(rows: list[int], columns: list[int]) -> bool:
    return bool(rows) and rows[-1] * columns[-1] > max(_SMALL_AREA, 2 * len(rows) * len(columns))


def _closed_xlsx(tabs: dict[str, bytes]) -> tuple[dict[str, bytes], list[int], list[int]]:
    letters, digits = set(), set()
    for xml in tabs.values():
        for cell in _XLSX_CELL.finditer(xml):
            letters.add(cell[2])
            digits.add(cell[3])
    rows, columns = sorted(set(map(int, digits))), sorted(map(_column_number, letters))
    if not _is_mostly_gaps(rows, columns) or any(map(_XLSX_CELL_WITHOUT_PLACE.search, tabs.values())):
        return {}, [], []

    from openpyxl.utils import get_column_letter

    def moved(cell: re.Match[bytes]) -> bytes:
        column = get_column_letter(bisect_left(columns, _column_number(cell[2])) + 1)
        return cell[1] + f"{column}{bisect_left(rows, int(cell[3])) + 1}".encode()

    return {name: _XLSX_CELL.sub(moved, xml) for name, xml in tabs.items()}, rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _closed_ods(xml: bytes) -> tuple[dict[str, bytes], list[int], list[int]]:
    filled_rows, filled_columns = set(), set()
    for tag, in_rows, in_columns in _stretches(xml):
        if in_columns and (b"office:" in tag[2] or not tag[2].endswith(b"/")):
            filled_rows.add(in_rows)
            filled_columns.add(in_columns)
    if sum(map(len, filled_rows | filled_columns)) > _MOST_ROWS:
        return {}, [], []
    rows, columns = sorted(set().union(*filled_rows)), sorted(set().union(*filled_columns))
    if not _is_mostly_gaps(rows, columns):
        return {}, [], []
    pieces, done = [], 0
    for tag, in_rows, in_columns in _stretches(xml):
        if tag.start() < done:
            continue
        kept, stretch, unit = (rows, in_rows, b"rows") if in_columns is None else (columns, in_columns, b"columns")
        repeats = bisect_left(kept, stretch.stop) - bisect_left(kept, stretch.start)
        pieces.append(xml[done : tag.start()])
        done = tag.end()
        if repeats:
            pieces.append(b'<table:%s table:number-%s-repeated="%d"' % (tag[1], unit, repeats))
            pieces.append(_ODS_REPEAT.sub(b"", tag[2]) + b">")
        elif not tag[2].endswith(b"/"):
            closing = b"</table:%s>" % tag[1]
            done = xml.index(closing, done) + len(closing)
    return {ODS_CONTENT: b"".join([*pieces, xml[done:]])}, rows, columns


def ods_repeats(attributes: bytes) -> int:
    repeat = _ODS_REPEAT.search(attributes)
    return int(repeat[1]) if repeat else 1


def _stretches(xml: bytes) -> Iterator[_Stretch]:
    rows = columns = range(1, 1)
    for tag in _ODS_TAG.finditer(xml):
        count = ods_repeats(tag[2])
        if tag[1] == b"table":
            rows = range(1, 1)
        elif tag[1] == b"table-row":
            rows, columns = range(rows.stop, rows.stop + count), range(1, 1)
            yield _Stretch(tag, rows, None)
        else:
            columns = range(columns.stop, columns.stop + count)
            yield _Stretch(tag, rows, columns)
