import csv
import io

import openpyxl
import pytest
from hypothesis import given, strategies as st

from qam import QamError
from qam.files.tables import read_table
from qam.files.text import read_json, read_text

ROWS = [["item", "annotator", "label"], ["01", "Zoë", "Case"], ["02", "Ben", 'Expert; "sort of",\nmaybe']]


def as_text(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet", "with two cells"])
    sheet = book.create_sheet("ratings")
    for row in rows:
        sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


SAVED = {
    **{name: as_text(ROWS).encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "crlf": as_text(ROWS).replace("\n", "\r\n").encode(),
    "cr": as_text(ROWS).replace("\n", "\r").encode(),
    **{f"separator {mark!r}": as_text(ROWS, mark).encode() for mark in ";\t|"},
    "excel's hint": ("sep=;\n" + as_text(ROWS, ";")).encode(),
    "reordered": as_text([row[::-1] for row in ROWS]).encode(),
    "header case": as_text([[" Item", "ANNOTATOR\u00a0", "Label "], *ROWS[1:]]).encode(),
    "spaces": as_text([[f" {cell} " for cell in row] for row in ROWS]).encode(),
    "empty rows": as_text([[], ROWS[0], ["", "", ""], ROWS[1], [], ROWS[2], []]).encode(),
    "title": ("Round one, final; do not edit\nAnnotator;Zoë\n\n" + as_text(ROWS, ";")).encode(),
    "margins": as_text([["", *row, ""] for row in ROWS]).encode(),
    "workbook": as_workbook([["Round one"], [], *ROWS]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how):
    (tmp_path / "table").write_bytes(SAVED[how])
    table = read_table(tmp_path / "table", ROWS[0])
    assert [[row.cells[table.required(name)] for name in ROWS[0]] for row in table.rows] == ROWS[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"PK\x03\x04broken", "not a readable workbook"),
        (b'item,label\n1,"Case\n2,Case\n', "row 2: a quote is not closed"),
        (b"item,label\n1,Case\n2,Case,extra\n3,Case\n", "row 3: 3 cells"),
        (b"item,annotator,label\n1,a,Case\n1,b,Case\n2,a", "row 4: the file ends"),
        ("item,label\nZoë,Café\né".encode()[:-1], "line 3: not valid text"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(tmp_path, content, message):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(QamError, match=message):
        read_table(tmp_path / "table.csv", ["item", "label"])


def test_json_lines_read_as_a_list(tmp_path):
    (tmp_path / "lines").write_text('{"a": "x\u2028y"}\n\n[2]\n', encoding="utf-8")
    assert read_json(tmp_path / "lines") == [{"a": "x\u2028y"}, [2]]


@given(st.binary(max_size=40) | st.text(',;"\t\n\r ab[]{}:1', max_size=60).map(str.encode))
def test_any_bytes_give_a_result_or_our_own_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_bytes(content)
    for read in (read_text, read_json, lambda path: read_table(path, ["a"])):
        try:
            read(path)
        except QamError as error:
            assert str(path) in str(error)
