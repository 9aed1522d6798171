import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, strategies as st

from qam import QamError
from qam.files.csv_output import write_csv
from qam.files.tables import read_table
from qam.files.tabs import read_tabs
from qam.files.text import decode, read_json, read_text, read_toml, unify_line_ends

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


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("text\nCars pollute; bans work\nA; b\n", [["Cars pollute; bans work"], ["A; b"]]),
        ('text\nFirst, this\n"Then; ""that"""\n', [["First, this"], ['Then; "that"']]),
        ("id,text\n'1,2'\n'3,4\\\n", [["'1", "2'"], ["'3", "4\\"]]),
        ('id\ttext\n1\t"No," he said\n2\tA 5" disk\n', [["1", '"No," he said'], ["2", 'A 5" disk']]),
        ('id\ttext\n1\t"We must act.\n2\tNow."\n', [["1", '"We must act.'], ["2", 'Now."']]),
        ('id\ttext\n1\t"Two\nlines"\n', [["1", "Two\nlines"]]),
        ('id, text\n1, "a, b" \n2, "c"" , d"\n', [["1", "a, b"], ["2", 'c" , d']]),
        ("id;text\n1,5;a, b, c\n2,5;d, e, f\n", [["1,5", "a, b, c"], ["2,5", "d, e, f"]]),
        ("sep=:\nid:text\n1:a,b\n", [["1", "a,b"]]),
    ],
)  # fmt: skip
def test_punctuation_in_a_cell_is_text(tmp_path, content, cells):
    (tmp_path / "table.csv").write_bytes(content.encode())
    assert [row.cells for row in read_table(tmp_path / "table.csv", ["id", "text"]).rows] == cells


@pytest.mark.parametrize("cell", ["a\0b", "\0" * 4, "\ufffe", "\U0001f600\u2192\u2605", "a, b; " * 50_000], ids=len)
def test_our_own_csv_reads_back(tmp_path, cell):
    write_csv(tmp_path / "ours.csv", ["id", "text"], [["1", f"<{cell}>"]])
    assert read_table(tmp_path / "ours.csv", ["id"]).rows[0].cells == ["1", f"<{cell}>"]


@pytest.mark.parametrize("text", ["\xe9", "id,text\n1,it\u2019s\n", "\u201egro\xdf\u201c", "\xa35 \xb1 2\xb0"])
def test_a_short_windows_1252_file_is_read_with_a_warning(caplog, text):
    assert decode(f"{text} \xe0 la".encode("cp1252"), "a.csv") == f"{text} \xe0 la"
    assert "a.csv is not UTF-8" in caplog.text


@pytest.mark.parametrize(
    "raw",
    [
        "Машины загрязняют воздух.".encode("cp1251"),
        "id,text\n1,Довод\n".encode("koi8_r"),
        "Café owners say “no”".encode()[:-1],
        "Some text".encode("utf-16")[:-1],
        b"\xef\xbb\xbfna\xefve caf\xe9",
    ],
)
def test_another_alphabets_code_page_and_cut_unicode_are_refused(raw):
    with pytest.raises(QamError, match="Save it as UTF-8"):
        decode(raw, "a.txt")


def test_the_warning_shows_what_became_of_mac_roman(caplog):
    decode("Title\nThe café closed.".encode("mac_roman"), "a.txt")
    assert "cafŽ closed" in caplog.text
    assert "line 2" in caplog.text


def test_carriage_returns_end_a_line_each_unless_a_line_feed_follows():
    assert unify_line_ends("a\r\r\nb\r\rc\r\n\r\n") == "a\nb\n\nc\n\n"


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "a = {{ b = 1, {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", ' "a.b" '])
def test_a_key_of_endless_parts_is_refused(tmp_path, form, part):
    (tmp_path / "a.toml").write_text(form.format(".".join([part] * 40_000)))
    with pytest.raises(QamError, match="100 levels"):
        read_toml(tmp_path / "a.toml")


def far_xlsx(path, stray):
    book = openpyxl.Workbook()
    book.active.append(["a", "b", "b"])
    book.active["A3"], book.active["C4"], book.active["XFD1048576"] = "c", 7, stray
    book.save(path)


def far_ods(path, stray):
    def cells(text="", repeats=1):
        inside = f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else "/>"
        return f'<table:table-cell table:number-columns-repeated="{repeats}"{inside}'

    def rows(content, repeats=1):
        return f'<table:table-row table:number-rows-repeated="{repeats}">{content}</table:table-row>'

    gap = cells(repeats=16384)
    table = rows(cells("a") + cells("b", 2)) + rows(gap) + rows(cells("c")) + rows(cells(repeats=2) + cells("7"))
    table += rows(gap, 1048571) + rows(cells(repeats=16383) + cells(stray))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{table}</table:table></office:body>')


@pytest.mark.parametrize("save", [far_xlsx, far_ods])
@pytest.mark.parametrize("stray", [" ", "x"])
def test_a_stray_cell_in_the_last_corner_changes_no_row_or_number(tmp_path, save, stray):
    save(tmp_path / "book", stray)
    expected = [(1, ["a", "b", "b", ""]), (3, ["c", "", "", ""]), (4, ["", "", "7", ""])]
    assert read_tabs(tmp_path / "book")[0].rows == expected + [(1048576, ["", "", "", "x"])] * (stray == "x")


def test_a_carriage_return_as_excel_stores_it_is_a_line_end(tmp_path):
    (tmp_path / "book").write_bytes(as_workbook([["id", "text"], ["1", "One._x000D_\nTwo."]]))
    assert read_table(tmp_path / "book", ["id", "text"]).rows[0].cells[1].splitlines() == ["One.", "Two."]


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
