import openpyxl
import pytest

import qam
from tests.helpers import cli, fill, read_csv, refused, start, window, write_csv, write_json


@pytest.fixture
def sheets(workspace):
    qam.push(workspace, sheets=workspace.parent / "sheets", format="csv")
    return workspace.parent / "sheets"


def person(workspace, name):
    return qam.campaign_status(workspace)["people"][name]


def test_a_workbook_has_a_drop_down_wrapped_text_and_the_guidelines(tmp_path, workspace):
    qam.push(workspace, sheets=tmp_path)
    book = openpyxl.load_workbook(tmp_path / "ana.xlsx")
    sheet, manual = book.worksheets
    assert [cell.value for cell in sheet[1]] == [
        *("id", "topic", "claim", "evidence", "context", "label", "note", "person", "edition", "qam_format")
    ]
    (drop_down,) = sheet.data_validations.dataValidation
    assert drop_down.formula1 == '"Case,Expert,Research,Explanation,Others"'
    assert "F26" in drop_down.sqref
    assert sheet["E2"].alignment.wrap_text
    assert "Expert or Research?" in [cell.value for cell in manual["B"]]

    sheet["F2"], sheet["F3"] = "Case", " expert"
    book.save(tmp_path / "ana.xlsx")
    assert qam.pull(workspace, sheets=tmp_path)["ana"] == {"new": 2, "changed": 0, "problems": 0}


def test_a_sentence_that_looks_like_a_formula_stays_text(tmp_path):
    corpus = write_json(tmp_path / "dev.json", [window(sentences=("@claim\x0b here", "=1+1 is two"))])
    qam.init_campaign(corpus, tmp_path / "w", annotators=["a", "b"], adjudicator="c")
    qam.push(tmp_path / "w", sheets=tmp_path / "x", format="xlsx")
    qam.push(tmp_path / "w", sheets=tmp_path / "c", format="csv")
    cell = openpyxl.load_workbook(tmp_path / "x" / "a.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == ("=1+1 is two", "s")
    assert [read_csv(tmp_path / "c" / "a.csv")[0][name][:2] for name in ("claim", "evidence")] == ["'@", "'="]


def test_a_sheet_may_come_back_sorted_cut_and_saved_another_way(workspace, sheets):
    rows = sorted(read_csv(sheets / "ana.csv"), key=lambda row: row["evidence"])[:10]
    lines = ["My answers", "", "LABEL ;Id", *(f"case ;{row['id']}" for row in rows)]
    (sheets / "ana.csv").write_text("\r\n".join(lines), encoding="utf-16")
    assert [qam.pull(workspace, sheets=sheets)["ana"]["new"] for _ in range(2)] == [10, 0]
    assert qam.push(workspace, sheets=sheets)["ana"]["added"] == 15
    assert {row["id"] for row in read_csv(sheets / "ana.csv") if row["label"] == "Case"} == {row["id"] for row in rows}


def test_a_row_of_totals_is_passed_over(workspace, sheets):
    fill(sheets / "ana.csv", "Case")
    write_csv(sheets / "ana.csv", [*read_csv(sheets / "ana.csv"), {"id": "Total", "qam_format": "50"}])
    assert qam.pull(workspace, sheets=sheets)["ana"] == {"new": 25, "changed": 0, "problems": 0}


def test_push_never_overwrites_answers_that_were_not_pulled(workspace, sheets):
    fill(sheets / "ana.csv", "Case")
    before = (sheets / "ana.csv").read_bytes()
    assert qam.push(workspace, sheets=sheets)["ana"]["added"] == 0
    qam.reassign(workspace, "ben", "ana")
    assert "ana.csv has answers that were not pulled" in refused(
        "annotate", "push", "--sheets", sheets, "-w", workspace
    )
    assert (sheets / "ana.csv").read_bytes() == before
    qam.pull(workspace, sheets=sheets)
    assert qam.push(workspace, sheets=sheets)["ana"]["added"] > 0
    assert sum(row["label"] == "Case" for row in read_csv(sheets / "ana.csv")) == 25


def test_what_is_no_answer_is_listed_to_redo(workspace, sheets):
    rows = read_csv(sheets / "ana.csv")
    rows[0]["label"], rows[1]["note"], rows[2]["label"] = "Reserch", "no idea", "Case"
    write_csv(sheets / "ana.csv", [*rows, rows[2] | {"label": "Expert"}])
    qam.pull(workspace, sheets=sheets)
    assert (person(workspace, "ana")["done"], len(person(workspace, "ana")["redo"])) == (0, 3)
    text = cli("annotate", "status", "-w", workspace).stdout
    assert "ana.csv, row 2): 'Reserch' is not a label of the scheme. Did you mean 'Research'?" in text
    write_csv(sheets / "ana.csv", [row | {"label": "Research"} for row in rows])
    qam.pull(workspace, sheets=sheets)
    assert (person(workspace, "ana")["done"], person(workspace, "ana")["redo"]) == (25, [])


def shift_ids(rows):
    return [row | {"id": other["id"]} for row, other in zip(rows, rows[::-1], strict=True)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda own, other: other, "somebody else's sheet"),
        (lambda own, other: shift_ids(own), "sorted alone"),
        (lambda own, other: [{"id": row["id"], "type": "Case"} for row in own], "no column 'label'"),
    ],
)
def test_a_spoilt_sheet_is_refused_and_the_others_are_stored(workspace, sheets, spoil, message):
    fill(sheets / "ana.csv", "Case")
    fill(sheets / "ben.csv", "Case")
    write_csv(sheets / "ana.csv", spoil(read_csv(sheets / "ana.csv"), read_csv(sheets / "ben.csv")))
    assert message in refused("annotate", "pull", "--sheets", sheets, "-w", workspace)
    assert (person(workspace, "ana")["done"], person(workspace, "ben")["done"]) == (0, 25)


def test_a_row_with_a_damaged_id_is_reported_and_protected(workspace, sheets):
    rows = [row | {"label": "Case"} for row in read_csv(sheets / "ana.csv")]
    rows[3]["id"] = "oops"
    write_csv(sheets / "ana.csv", rows)
    assert (
        "row 5: 'oops' is not one of ana's items" in cli("annotate", "pull", "--sheets", sheets, "-w", workspace).stderr
    )
    assert person(workspace, "ana")["done"] == 24
    assert "left as it is" in refused("annotate", "push", "--sheets", sheets, "-w", workspace)


def test_two_pulls_at_once_store_each_answer_once(workspace, sheets):
    fill(sheets / "ana.csv", "Case")
    pulls = [start("annotate", "pull", "--sheets", sheets, "-w", workspace) for _ in range(3)]
    assert [process.wait() for process in pulls] == [0, 0, 0]
    assert {len(qam.item_history(workspace, row["id"])["history"]) for row in read_csv(sheets / "ana.csv")} == {1}
