"""Tables of texts as survey tools and spreadsheets save them, and the table of --metadata."""

import csv
import shutil
import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

import qam
from tests.corpus.test_import import INTO, stored, write
from tests.helpers import cli, cli_json, refused

SAVED = Path(__file__).parent / "saved"
with (SAVED / "survey.csv").open(newline="") as file:
    NAMES, WORDING, IMPORT_IDS, *ANSWERS = csv.reader(file)
SURVEYS = {
    "three rows": [NAMES, WORDING, IMPORT_IDS],
    "two rows": [NAMES, WORDING],
    "no wording": [NAMES, IMPORT_IDS],
    "under a title": [["Cars, wave 1"], NAMES, WORDING, IMPORT_IDS],
    "numbered columns": [["V1", "V2", "V3", "Q1", "Q2"], ["StartDate", "IPAddress", "ResponseID", "How?", "Why?"]],
    "in German": [
        ["StartDate", "EndDate", "ResponseId", "Q1", "Q2"],
        ["Startdatum", "Enddatum", "Antwort-ID", "Wie?", "Warum?"],
    ],
    "SurveyMonkey": [
        ["Respondent ID", "Collector ID", "How?", "", "Q2"],
        ["", "", "Car", "Bus", "Open-Ended Response"],
    ],
    "cleaned": [NAMES],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(**tabs):
    book = Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    return book


def texts():
    return {name: document.text for name, document in stored().items()}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("header", SURVEYS)
def test_the_rows_of_a_surveys_header_are_no_documents(header, suffix):
    rows = [*SURVEYS[header], *ANSWERS]
    if suffix == "xlsx":
        workbook(Sheet0=rows).save("t.xlsx")
    else:
        with Path(f"t.{suffix}").open("w", newline="", encoding="utf-16" if suffix == "tsv" else "utf-8") as file:
            csv.writer(file, delimiter="\t" if suffix == "tsv" else ",").writerows(rows)
    assert cli_json("import", f"t.{suffix}", *INTO, "--text-column", "Q2")["failures"] == []
    assert texts() == {"1": "Cars pollute.\nMy son has asthma.", "2": "Shops need parking."}


def test_a_surveys_column_goes_by_its_name_or_its_wording():
    assert "--text-column: Q2, " in refused("import", SAVED / "survey.csv", *INTO)
    cli_json("import", SAVED / "survey.csv", *INTO, "--id-column", "Response ID", "--text-column", WORDING[-1])
    assert list(stored()) == ["R_a", "R_b"]
    assert stored()["R_a"].metadata["Q1"] == "1,2,3"


def test_exports_may_be_pasted_together_and_an_answer_is_never_a_header():
    write({"t.csv": (SAVED / "survey.csv").read_text() * 2})
    assert cli_json("import", "t.csv", *INTO, "--text-column", "Q2")["documents"] == 4
    write({"t.csv": "id,text\na,Yes.\nb,Start date\nc,Start date\nd,Open-ended response\n"})
    assert cli_json("import", "t.csv", *INTO)["documents"] == 4


def test_one_column_may_stand_under_a_title():
    write({"t.csv": "Wave 1, cars\n\nText\nYes, please.\nNo.\n"})
    cli_json("import", "t.csv", *INTO)
    assert texts() == {"1": "Yes, please.", "2": "No."}


def test_html_in_a_cell_is_read_as_it_shows():
    cli_json("import", SAVED / "markup-in-cells.csv", *INTO, "--text-column", "comment")
    sentences = ["Dear Ms. Roe", "I don't own a car.", "Smog & noise harm us.", "Please ban them."]
    assert [sentence.text for sentence in stored()["X-1"].sentences] == sentences


@pytest.mark.parametrize("name", ["document", "body", "content"])
def test_a_label_is_not_taken_for_the_text(name):
    write(
        {"labels.csv": f"{name},speech\nHansard 12,Cars should go.\n", "texts.csv": f"{name},by\nCars should go.,Ann\n"}
    )
    assert "--text-column: speech, " in refused("import", "labels.csv", *INTO)
    cli_json("import", "texts.csv", *INTO)
    assert texts() == {"1": "Cars should go."}


def test_every_tab_with_texts_is_read():
    workbook(
        Codebook=[["id", "The pupil's number"], ["text", "The answer"], ["year", "When it was given"]],
        Spring=[["id", "text", "year"], [1, "Cars are loud.", 2024]],
        Summer=[["Summer's answers"], ["Text", "ID"], ["Cars are slow.", 2]],
        Autumn=[["id", "text"], [1, "Cars are useful."]],
        Winter=[["id", "answer"], [4, "Cars are warm."]],
    ).save("t.xlsx")
    assert "are left out: 'Codebook', 'Winter'." in cli("import", "t.xlsx", *INTO).stderr
    assert texts() == {"1": "Cars are loud.", "2": "Cars are slow.", "Autumn/1": "Cars are useful."}
    assert stored()["1"].metadata == {"tab": "Spring", "year": "2024"}


def hiding_xlsx(path, far):
    book = workbook(
        Raw=[["text", "name"], ["Ann Roe says no.", "Ann"], ["Bo Li says yes.", "Bo"]],
        Clean=[
            [None, "name", "text", "year"],
            *([None, "Ann", text, "2024"] for text in ("No.", "Withdrawn.", "Yes.")),
        ],
    )
    book["Raw"].sheet_state, book.active = "hidden", 1
    book["Clean"].row_dimensions[3].hidden = book["Clean"].column_dimensions["B"].hidden = True
    book["Raw"]["XFD1048576" if far else "C1"] = " "
    book.save(path)


def hiding_ods(path, _far):
    def row(*cells, hidden=False):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        visibility = ' table:visibility="filter"' * hidden
        return f"<table:table-row{visibility}><table:table-cell/>{''.join(map(cell.format, cells))}</table:table-row>"

    table = '<table:table-column/><table:table-column table:visibility="collapse"/>' + row("name", "text", "year")
    table += "".join(row("Ann", text, "2024", hidden=len(text) > 4) for text in ("No.", "Withdrawn.", "Yes."))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{table}</table:table></office:body>')


def hiding_xls(path, _far):
    """`hiding_xlsx`, as LibreOffice saves it in Excel's old format."""
    shutil.copy(SAVED / "hiding.xls", path)


@pytest.mark.parametrize(
    ("save", "far"), [(hiding_xlsx, False), (hiding_xlsx, True), (hiding_ods, False), (hiding_xls, False)]
)
def test_what_a_workbook_hides_is_left_out_and_named(save, far):
    save("t.xlsx", far)
    warnings = cli("import", "t.xlsx", *INTO).stderr
    assert "the column 'name'" in warnings and "1 row(s) are hidden" in warnings
    assert texts() == {"1": "No.", "3": "Yes."}
    assert stored()["1"].metadata == {"year": "2024"}
    assert cli_json("import", "t.xlsx", *INTO, "-o", "names", "--text-column", "name")["documents"] == 2


def authors(*arguments):
    cli_json("import", *arguments, *INTO, "--metadata", "about.csv")
    return {name: document.metadata.get("author") for name, document in stored().items()}


def test_a_row_describes_no_document_whose_id_only_resembles_it():
    write(
        {"t.csv": "id,text\n3.1,One.\n2024/3,Two.\na,Three.\nB,Four.\n", "about.csv": "id,author\n3,Ann\nA,Bo\nB,Cy\n"}
    )
    assert authors("t.csv") == {"3.1": None, "2024/3": None, "a": None, "B": "Cy"}


def test_a_row_describes_only_the_file_that_it_names_best():
    names = ("3.txt", "3.1.txt", "2024/3.txt", "3.png", "a.txt", "b.txt", "old/c.md", "cafe\u0301.txt")
    write({f"essays/{name}": f"The text of {name}." for name in names})
    write({"about.csv": "file,author\n3,Ann\nA,Bo\nB.TXT,Cy\nessays\\old\\c.md,Di\ncaf\xe9,Ed\n"})
    expected = {"3.txt": "Ann", "b.txt": "Cy", "old/c.md": "Di", "cafe\u0301.txt": "Ed"}
    assert authors("essays") == dict.fromkeys(("3.1.txt", "2024/3.txt", "a.txt")) | expected


@pytest.mark.parametrize(("row", "other"), [("essay.txt", "7b/essay.txt"), ("essay", "7a/essay.md")])
def test_a_row_that_may_mean_two_files_is_refused(row, other):
    write({"essays/7a/essay.txt": "One.", f"essays/{other}": "Two.", "about.csv": f"id,author\n{row},Ann\n"})
    message = refused("import", "essays", *INTO, "--metadata", "about.csv")
    assert "about.csv, row 2" in message and other in message and not Path("corpus").exists()


def test_metadata_may_stand_on_several_tabs_and_keeps_its_hidden_columns_to_itself():
    write({"essays/a.txt": "One.", "essays/b.txt": "Two."})
    book = workbook(
        Notes=[["Made by", "Ann"]], A=[["file", "year", "pupil"], ["a", 1, "Bo"]], B=[["file", "year"], ["b", 2]]
    )
    book["A"].column_dimensions["C"].hidden = True
    book.save("about.xlsx")
    qam.import_documents("essays", "corpus", topic="Cars?", metadata="about.xlsx")
    assert [document.metadata for document in stored().values()] == [{"year": "1"}, {"year": "2"}]
