"""Sheets that are copied, renamed, replaced or come back late: nobody's work is lost or credited to another."""

import os
import re
import shutil
import zipfile

import pytest

import qam
from tests.annotation.sheet_helpers import Pair, editing
from tests.helpers import cli, read_csv, refused, window, write_csv, write_json

CASES, EXPERTS = ["Case"] * 8, ["Expert"] * 8
CORRECTED = EXPERTS[:5] + CASES[5:]


@pytest.fixture(params=["csv", "xlsx"])
def pair(request, tmp_path):
    return Pair(tmp_path, request.param)


def set_saved(path, time):
    """Put a time of saving into a workbook, as the program that saves it does."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["docProps/core.xml"] = re.sub(rb"\d{4}-[\d-]+T[\d:]+", time.encode(), parts["docProps/core.xml"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path.read_bytes()


def test_push_keeps_each_sheet_that_it_replaces_and_pull_reports_other_tabs(tmp_path):
    pair = Pair(tmp_path, "xlsx")
    with editing(pair.path("ana")) as book:
        book.active["M1"], book.active["M2"] = "my doubts", "ask ben"
        book.copy_worksheet(book.active)["F3"] = "Expert"
        book.create_sheet("Pasted").append(["research", book.active["A4"].value])
    typed = pair.type_in("ana", ["Case"])
    message = cli("annotate", "pull", *pair.options).stderr
    assert "2 label(s) on other tabs" in message
    assert "tab 'Sentences Copy', row 3" in message
    assert (pair.labels("ana"), pair.problems("ana", "redo")) == (["Case"], ["the label is on another tab"] * 2)

    pair.push()
    assert not (pair.sheets / "replaced").exists()
    for number in (1, 2):
        qam.grow_campaign(pair.workspace, write_json(tmp_path / "more.json", [window(f"more_{number}")]))
        assert f"ana-{number}.xlsx" in cli("annotate", "push", *pair.options).stderr
    assert (pair.sheets / "replaced" / "ana-1.xlsx").read_bytes() == typed
    assert pair.pull()["ana"] == {"new": 0, "changed": 0, "problems": 0}


def test_a_sheet_in_another_format_is_left_alone_and_undoes_nothing(tmp_path):
    pair = Pair(tmp_path)
    other = pair.sheets / "ana.txt"
    other.write_bytes(typed := pair.type_in("ana", CASES))
    pair.pull()
    pair.type_in("ana", CORRECTED)
    pair.pull()
    pair.push()
    os.utime(other, (2e9, 2e9))
    assert pair.pull()["ana"] == {"new": 0, "changed": 0, "problems": 0}
    assert (pair.labels("ana"), other.read_bytes()) == (CORRECTED, typed)
    (pair.sheets / "ben.numbers").write_text("")
    assert "ben.numbers is in a format that qam cannot read" in cli("annotate", "pull", *pair.options).stderr


@pytest.mark.parametrize(("owner", "name"), [("ana", "ben"), ("ana", "eva"), ("eva", "ana")])
def test_a_sheet_under_another_name_is_refused(pair, owner, name):
    pair.type_in("ana", CASES)
    pair.type_in("ben", EXPERTS)
    pair.pull()
    pair.push()
    pair.type_in("eva", ["Others"] * 8)
    before = pair.labels(name)
    shutil.copy(pair.path(owner), pair.path(name))
    for command in ("pull", "push"):
        assert f"is {owner}'s, and the file is named after {name}" in refused("annotate", command, *pair.options)
    assert pair.labels(name) == before


def test_a_name_that_a_spreadsheet_mangled_is_no_other_person(tmp_path):
    pair = Pair(tmp_path)
    pair.type_in("ana", ["Ã¡na"] * 8, "person")
    shutil.copy(pair.path("ana"), pair.path("ben"))
    pair.type_in("ana", CASES)
    assert "is ana's" in refused("annotate", "pull", *pair.options)
    assert pair.labels("ana") == CASES
    pair.type_in("ben", ["Ben"] * 8, "person")
    pair.type_in("ben", EXPERTS)
    assert pair.pull()["ben"]["new"] == 8


@pytest.mark.parametrize(
    ("owner", "name", "evidence"),
    [("ana", "ben", "would change 8 of ben's"), ("ana", "eva", "lacks the adjudicator's"), ("eva", "ana", "has the")],
)
def test_a_sheet_without_a_name_in_it_is_judged_by_what_it_holds(tmp_path, owner, name, evidence):
    pair = Pair(tmp_path)
    pair.type_in("ana", CASES)
    pair.type_in("ben", EXPERTS)
    pair.pull()
    pair.push()
    pair.strip_stamps()
    assert cli("annotate", "pull", *pair.options).stderr == ""
    before = pair.labels(name)
    shutil.copy(pair.path(owner), pair.path(name))
    assert evidence in refused("annotate", "pull", *pair.options)
    assert pair.labels(name) == before


def test_twin_sheets_without_names_are_never_credited_in_silence(tmp_path):
    pair = Pair(tmp_path)
    pair.strip_stamps()
    pair.path("ben").write_bytes(pair.type_in("ana", CORRECTED[:6]))
    assert "has the same labels as ana on all 6 items" in cli("annotate", "pull", *pair.options).stderr
    pair.type_in("ana", CORRECTED)
    pair.path("ben").write_bytes(pair.type_in("ana", ["my own words"], "note"))
    assert "has all of ana's labels, and ana's notes" in refused("annotate", "pull", *pair.options)
    write_csv(pair.path("ben"), [row | {"person": "ben"} for row in read_csv(pair.path("ben"))])
    assert pair.pull()["ben"]["new"] == 2


@pytest.mark.parametrize("pushed_between", [False, True])
def test_an_older_copy_is_held_back_until_it_is_accepted(pair, pushed_between):
    older = pair.type_in("ana", CASES)
    pair.pull()
    pair.type_in("ana", CORRECTED)
    pair.pull()
    if pushed_between:
        pair.push()
    pair.path("ana").write_bytes(older)
    for _ in range(2):
        assert "5 change(s) to pulled answers are held back" in cli("annotate", "pull", *pair.options).stderr
    assert (pair.labels("ana"), len(pair.problems("ana", "held_back"))) == (CORRECTED, 5)
    assert cli("annotate", "pull", "--accept-older", *pair.options).exit_code == 0
    assert pair.pull()["ana"] == {"new": 0, "changed": 0, "problems": 0}
    assert (pair.labels("ana"), pair.problems("ana", "held_back")) == (CASES, [])


def test_work_that_goes_on_in_an_older_copy_is_taken_and_push_mends_the_sheet(pair):
    older = pair.type_in("ana", CASES[:3])
    pair.pull()
    pair.type_in("ana", EXPERTS[:2])
    pair.pull()
    pair.path("ana").write_bytes(older)
    for count in (4, 5, 6):
        pair.type_in("ana", CASES[:count])
        pair.pull()
        assert pair.labels("ana") == EXPERTS[:2] + CASES[2:count]
    pair.push()
    assert pair.pull()["ana"] == {"new": 0, "changed": 0, "problems": 0}
    assert pair.problems("ana", "held_back") == []


def test_an_older_copy_that_was_never_pulled_is_known_by_the_answers_it_lacks(pair):
    older = pair.type_in("ana", CASES[:4])
    pair.type_in("ana", CORRECTED)
    pair.pull()
    pair.path("ana").write_bytes(older)
    for _ in range(2):
        pair.pull()
        assert pair.labels("ana") == CORRECTED


def test_a_workbook_is_dated_by_what_it_says_and_not_by_its_file(tmp_path):
    pair = Pair(tmp_path, "xlsx")
    pair.type_in("ana", CASES)
    older = set_saved(pair.path("ana"), "2024-03-01T09:00:00")
    pair.type_in("ana", CORRECTED)
    newer = set_saved(pair.path("ana"), "2024-03-02T09:00:00")
    pair.pull()
    pair.path("ana").write_bytes(older)
    assert pair.pull()["ana"]["problems"] == 5

    pair.path("ana").write_bytes(newer)
    for day, label in enumerate(["Others", "Expert"], 3):
        pair.type_in("ana", [label])
        set_saved(pair.path("ana"), f"2024-03-0{day}T09:00:00")
        os.utime(pair.path("ana"), (1e9, 1e9))
        assert pair.pull()["ana"] == {"new": 0, "changed": 1, "problems": 0}


def test_a_change_of_mind_is_no_older_copy(pair):
    for labels in (CASES, CORRECTED, ["Case"]):
        pair.type_in("ana", labels)
        pair.pull()
    assert pair.labels("ana") == ["Case", *CORRECTED[1:]]
    pair.push()
    pair.type_in("ana", CASES)
    assert pair.pull()["ana"] == {"new": 0, "changed": 4, "problems": 0}


def test_a_copy_from_an_earlier_push_may_bring_new_work(pair, tmp_path):
    mailed = pair.type_in("ana", CASES[:4])
    pair.pull()
    qam.grow_campaign(pair.workspace, write_json(tmp_path / "more.json", [window("more")]))
    pair.push()
    pair.path("ana").write_bytes(mailed)
    pair.type_in("ana", CORRECTED)
    assert pair.pull()["ana"] == {"new": 4, "changed": 4, "problems": 0}


def test_an_older_copy_that_looks_like_a_correction_has_each_change_named(tmp_path):
    pair = Pair(tmp_path)
    never_pulled = pair.type_in("ana", CASES)
    pair.type_in("ana", ["Expert"] * 7 + ["Case"])
    pair.pull()
    pair.path("ana").write_bytes(never_pulled)
    named = re.findall(r"ana: (\S+) .* was Expert, and is now Case", cli("annotate", "pull", *pair.options).stderr)
    assert named == [row["id"] for row in read_csv(pair.path("ana"))[:7]]


@pytest.mark.parametrize("names", [("ana.csv", "ana.txt"), ("ana.txt", "ana.csv")])
def test_the_dates_of_two_sheets_do_not_decide_between_their_labels(tmp_path, names):
    pair = Pair(tmp_path)
    pair.type_in("ana", ["Case"])
    pair.pull()
    (pair.sheets / "ana.txt").write_bytes(pair.type_in("ana", ["Case", "Research"]))
    pair.type_in("ana", ["Expert", "Others"])
    for date, name in enumerate(names):
        os.utime(pair.sheets / name, (1e9 + date, 1e9 + date))
    for _ in range(2):
        pair.pull()
        assert pair.labels("ana") == ["Expert"]
    assert ["two sheets give different labels" in problem for problem in pair.problems("ana", "redo")] == [True]
