"""A blank row means No only on a page that was plainly finished."""

import pytest

import qam
from qam.annotation.sheets.done_marks import is_done_mark
from tests.annotation.question_helpers import document
from tests.annotation.sheet_helpers import Pair, Team, editing, saved_by_libreoffice
from tests.helpers import cli

ROWS = [("a", None, number) for number in range(4)]
YES = """x|X|yes|Yes!|TRUE|WAHR|VRAI|1|1.0|✓|✔️|✅|done|Done.|ja|ok|fertig|all done|AB|ab|A.B.|J. M.|AMB|Ana|AB 3.5.
|3.5.2024|2024-05-03|2024-05-03 14:02:00|5/3/24|3 May|May 3rd, 2024|45415|done 3 Dec|x (AB)"""
NO = """FALSCH|FALSE|FAUX|0|no|NO|nein|non|n|not yet|NOT YET|not done|noch nicht|pas encore|todo|TO DO|later|TBD|WIP
|n/a|?|x?|half|50%|almost done|in progress|open|-|☐|❌|skip|done up to 5|#N/A|tomorrow|unfinished"""


@pytest.mark.parametrize(("marks", "expected"), [(YES, True), (NO, False)])
def test_only_a_yes_is_a_mark(marks, expected):
    assert [mark for mark in marks.split("|") if is_done_mark(mark.strip(), "ana@example.org") != expected] == []


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, "xlsx", [document("a", 4)])


def why_open(team):
    team.pull()
    assert team.labels("ana") == {}
    return cli("annotate", "status", "-w", team.workspace).stdout


@pytest.mark.parametrize("marks", [["FALSCH"], ["not yet"], [False] * 4, ["x", "not yet"], ["Support"]])
def test_a_page_that_is_not_done_stays_open(team, marks):
    team.type_in("ana.claims", dict(zip(ROWS, marks, strict=False)), "done")
    assert f"'{marks[-1]}'".lower() in why_open(team).lower()
    team.type_in("ana.claims", dict.fromkeys(ROWS, ""), "done")
    assert "to redo:" not in why_open(team)


def test_one_ticked_box_among_others_finishes_a_page(team):
    team.type_in("ana.claims", dict.fromkeys(ROWS, "FALSCH") | {ROWS[1]: "WAHR"}, "done")
    team.pull()
    assert team.labels("ana") == dict.fromkeys(ROWS, "No")


@pytest.mark.parametrize(
    ("column", "typed", "reason"),
    [
        ("note", "Support", "'Support' is under `note`"),
        ("note", "against?", "'against?' is under `note`"),
        ("beyond", "Support", "'Support' is under no heading"),
        ("label", '=IF(1,"Support","")', "formula under `label` has no value"),
        ("label", "#REF!", "has no value (#REF!)"),
    ],
)
def test_a_label_that_missed_its_cell_keeps_a_done_page_open(team, column, typed, reason):
    team.finish("ana.claims", {ROWS[0]: "Against"})
    with editing(team.path("ana.claims")) as book:
        header = [cell.value for cell in book.active[1]]
        book.active.cell(4, [*header, "beyond"].index(column) + 1).value = typed
    assert reason in why_open(team)
    team.type_in("ana.claims", {ROWS[1]: "Support"})
    team.pull()
    assert list(team.labels("ana").values()) == ["Against", "Support", "No", "No"]


def test_a_note_that_mentions_a_label_is_a_note(team):
    team.type_in("ana.claims", {ROWS[0]: "Support would be too much", ROWS[1]: "no"}, "note")
    team.finish("ana.claims", {})
    team.pull()
    assert team.labels("ana") == dict.fromkeys(ROWS, "No")


def test_a_label_on_another_tab_is_not_read_as_no(team):
    team.finish("ana.claims", {})
    with editing(team.path("ana.claims")) as book:
        book.create_sheet("Mine").append([team.asked("ana.claims")[ROWS[2]]["id"], "Support"])
    team.pull()
    assert ROWS[2] not in team.labels("ana")
    assert team.problems("ana", "redo") == ["the label is on another tab"]


def test_a_formula_without_a_value_takes_no_answer_back(tmp_path):
    pair = Pair(tmp_path, "xlsx")
    pair.type_in("ana", ["Case"])
    pair.pull()
    pair.type_in("ana", ["=F3"])
    pair.pull()
    assert pair.labels("ana") == ["Case"]
    assert "has no value (=F3)" in pair.problems("ana", "held_back")[0]


@pytest.mark.slow
def test_formulas_that_a_spreadsheet_computed_count(team, tmp_path):
    team.finish("ana.claims", {ROWS[0]: '=IF(1,"Support","")', ROWS[1]: '=IF(0,"Support","")'})
    (computed,) = saved_by_libreoffice([team.path("ana.claims")], "xlsx", tmp_path / "computed")
    computed.replace(team.path("ana.claims"))
    qam.pull(team.workspace, sheets=team.sheets)
    assert list(team.labels("ana").values()) == ["Support", "No", "No", "No"]
