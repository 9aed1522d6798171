"""A campaign of two questions, by sheets alone."""

import re
from dataclasses import replace

import openpyxl
import pytest

import qam
from qam import Argument
from tests.annotation.question_helpers import ARGUMENT, MARKS, document, finalized
from tests.annotation.sheet_helpers import Team
from tests.helpers import cli

QUIET = {"new": 0, "changed": 0, "problems": 0}
FIRST_PAGE, CLAIM = [("a", None, number) for number in range(12)], ("a", None, 2)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_sheets_alone_give_the_expected_corpus(tmp_path, format):
    documents = [replace(document("a", 14), metadata={"year": "2020"}), document("b", 3)]
    team = Team(tmp_path, format, documents, reach=2)
    assert sorted(path.name for path in team.sheets.iterdir()) == [f"ana.claims.{format}", f"ben.claims.{format}"]
    slips = {("a", None, 5): "Support", ("b", None, 0): "Against", ("a", 2, 3): "", ("a", 13, 12): "Case"}
    for question in ("claims", "evidence"):
        for people in ({"ana": MARKS, "ben": MARKS | slips}, {"eva": MARKS}):
            for person, marks in people.items():
                team.finish(f"{person}.{question}", marks)
            assert not any(counts["problems"] for counts in team.pull().values())
            team.push()
    assert list(finalized(team.workspace).values()) == [
        replace(documents[0], argument=ARGUMENT),
        replace(documents[1], argument=Argument()),
    ]
    assert qam.campaign_status(team.workspace)["adjudicated"] == 4
    assert list(team.pull().values()) == [QUIET] * 3


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_untouched_sheet_and_an_unfinished_page_are_no_answers(tmp_path, format):
    team = Team(tmp_path, format, [document("a", 12)])
    assert list(team.pull().values()) == [QUIET] * 3
    team.type_in("ana.claims", {CLAIM: "Support"})
    team.pull()
    assert team.labels("ana") == {}
    assert "nothing under `done`" in cli("annotate", "status", "-w", team.workspace).stdout

    team.push()
    assert team.asked("ana.claims")[CLAIM]["label"] == "Support"
    team.type_in("ana.claims", {FIRST_PAGE[0]: "x"}, "done")
    team.pull()
    assert team.labels("ana") == dict.fromkeys(FIRST_PAGE, "No") | {CLAIM: "Support"}
    assert team.labels("ben") == {}


def test_a_page_with_a_label_in_each_row_needs_no_mark(tmp_path):
    team = Team(tmp_path, documents=[document("a", 12)])
    labels = dict.fromkeys(FIRST_PAGE, "no") | {CLAIM: " against"}
    team.type_in("ana.claims", labels)
    team.pull()
    assert team.labels("ana") == dict.fromkeys(FIRST_PAGE, "No") | {CLAIM: "Against"}


def test_done_does_not_answer_for_a_deleted_row_or_a_misspelt_label(tmp_path):
    team = Team(tmp_path, documents=[document("a", 12)])
    team.finish("ana.claims", {CLAIM: "Maybe"})
    team.save("ana.claims", [row for row in team.rows("ana.claims") if row["number"] != "5"])
    assert team.pull()["ana"]["problems"]
    assert set(FIRST_PAGE) - set(team.labels("ana")) == {CLAIM, ("a", None, 5)}

    team.push()
    team.pull()
    assert team.asked("ana.claims")["a", None, 5]["label"] == ""
    assert ("a", None, 5) not in team.labels("ana")


def test_the_adjudicator_is_asked_only_the_disputes_with_notes_and_without_names(tmp_path):
    team = Team(tmp_path, documents=[document("a", 12)])
    team.finish("ana.claims", {CLAIM: "Support", ("a", None, 5): "Against"})
    team.finish("ben.claims", {("a", None, 5): "Against"})
    team.type_in("ben.claims", {CLAIM: "only a fact"}, "note")
    team.pull()
    team.push()
    ((place, dispute),) = team.asked("eva.claims").items()
    assert place == CLAIM
    assert set(dispute["answers"].split(" | ")) == {"Support", "No"}
    assert "only a fact" in dispute["their_notes"]
    context = {row["number"]: row["settled"] for row in team.rows("eva.claims") if row["number"] and not row["id"]}
    assert (len(context), context["5"], context["4"]) == (11, "Against", "")
    assert not re.search(r"\b(ana|ben)\b", team.path("eva.claims").read_text())


def test_a_workbook_has_drop_downs_and_shows_where_documents_and_paragraphs_begin(tmp_path):
    team = Team(tmp_path, "xlsx", [document("a", 6), document("b", 2)])
    tab = openpyxl.load_workbook(team.path("ana.claims")).active
    letters = {cell.value: cell.column_letter for cell in tab[1]}
    choices = {
        name: [rule.formula1 for rule in tab.data_validations.dataValidation if f"{letters[name]}3" in rule.sqref]
        for name in ("label", "done")
    }
    assert choices == {"label": ['"Support,Against,No"'], "done": ['"x"']}

    sentences = tab[letters["sentence"]][1:]
    bars = [cell.value.split(",")[0] for cell in sentences if cell.font.bold and cell.fill.fill_type]
    assert sorted(bars) == ["Document a", "Document b"]
    openers = {cell.value for cell in sentences if cell.border.top.style == "medium"}
    assert "Sentence 4 of a is here." in openers
    assert openers <= {"Sentence 0 of a is here.", "Sentence 4 of a is here.", "Sentence 0 of b is here."}
