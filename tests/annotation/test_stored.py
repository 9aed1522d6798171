"""Workspaces and sheets of each format keep opening, and a failing disk costs nothing that was stored."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.studio.links import update_links
from tests.annotation.question_helpers import ARGUMENT, finalized
from tests.annotation.sheet_helpers import Pair
from tests.helpers import ROOT, cli, read_csv, refused, start, window, write_json

resource = pytest.importorskip("resource", reason="limits and permissions are tested on POSIX systems")

NOBODY = 65534


def thawed(name, folder):
    return shutil.copytree(ROOT / "tests" / "frozen" / name, folder / name)


def query(workspace, sql):
    with closing(sqlite3.connect(workspace / "workspace.sqlite")) as database:
        return database.execute(sql).fetchall()


def types(workspace, output):
    qam.finalize(workspace, output)
    return [window.labels[0].type for window in qam.read_split(output / "train.json")]


def test_format_1_is_read_in_place_and_migrated_by_the_first_write(tmp_path, workspace):
    old, new = thawed("campaign-v1", tmp_path) / "workspace", workspace
    stored, answers = (old / "workspace.sqlite").read_bytes(), query(old, "SELECT * FROM answers")
    status = qam.campaign_status(old)
    assert (status["agreed"], status["disputed"], status["changed_after_ruling"]) == (1, 1, 1)
    assert status["people"]["ana"]["project_id"] == 7
    assert (old / "workspace.sqlite").read_bytes() == stored

    assert qam.grow_campaign(old)["added"] == 0
    assert qam.campaign_status(old) == status
    assert [row[: len(answers[0])] for row in query(old, "SELECT * FROM answers")] == answers
    layout = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 2"
    for sql in ("PRAGMA user_version", layout):
        assert query(old, sql) == query(new, sql)


def test_an_item_that_format_1_shared_between_two_topics_still_types_both(tmp_path):
    workspace = thawed("campaign-v1", tmp_path) / "workspace"
    qam.push(workspace, sheets=tmp_path, format="csv")
    (row,) = read_csv(tmp_path / "eva.csv")
    assert (row["answers"], row["their_notes"]) == ("Case | Research", "a guess")
    qam.rule(workspace, row["id"], "Research")
    assert types(workspace, tmp_path / "typed") == ["Research", "Case", "Case"]


def test_format_2_finishes_its_campaign(tmp_path):
    folder = thawed("campaign-v2", tmp_path)
    assert qam.pull(folder / "workspace", sheets=folder / "sheets")["eva"]["changed"] == 1
    assert types(folder / "workspace", tmp_path / "typed") == ["Research", "Case", "Others"]
    shutil.copy(folder / "sheets" / "ben.csv", folder / "sheets" / "ana.csv")
    assert "is ben's" in refused("annotate", "pull", "--sheets", folder / "sheets", "-w", folder / "workspace")


def test_format_3_finishes_its_campaign_of_two_questions(tmp_path):
    """A ruling on a claim and the answers on evidence are typed into the sheets, and not pulled yet."""
    folder = thawed("campaign-v3", tmp_path)
    workspace = folder / "workspace"
    assert qam.campaign_status(workspace)["questions"]["claims"]["disputed"] == 1
    assert not any(counts["problems"] for counts in qam.pull(workspace, sheets=folder / "sheets").values())
    (finished,) = finalized(workspace).values()
    assert (finished.argument, finished.metadata) == (ARGUMENT, {"year": "2020"})


def test_format_4_keeps_its_checks_its_new_names_and_what_was_redone(tmp_path):
    """The newcomer's last answers are typed under a label's former name, and not pulled yet."""
    folder = thawed("campaign-v4", tmp_path)
    workspace = folder / "workspace"
    assert not any(counts["problems"] for counts in qam.pull(workspace, sheets=folder / "sheets").values())
    people = qam.campaign_status(workspace)["people"]
    assert (people["ben"]["redone"], people["cho"]["checks"]) == (True, {"pages": 1, "f1": 1})
    links = {link: kind.replace("Case", "Story") for link, kind in ARGUMENT.links.items()}
    assert [text.argument for text in finalized(workspace).values()] == [qam.Argument(ARGUMENT.claims, links)] * 2
    with open_campaign(workspace) as campaign:
        assert (
            update_links(folder / "server", campaign)["ana"] == "https://label.example.org/qam/enter/?key=" + "a" * 32
        )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda stored: stored[:-1],
        lambda stored: stored[:-2000],
        lambda stored: stored[:-4096],
        lambda stored: stored[:-2000] + bytes(2000),
    ],
    ids=["a byte", "part of a page", "a page", "zeros"],
)
def test_a_workspace_that_lost_its_end_is_refused(tmp_path, spoil):
    pair = Pair(tmp_path)
    pair.type_in("ana", ["Case"] * 8)
    pair.type_in("ana", ["why? " * 150] * 8, "note")
    pair.pull()
    database = pair.workspace / "workspace.sqlite"
    database.write_bytes(spoil(database.read_bytes()))
    assert "is damaged" in refused("annotate", "status", "-w", pair.workspace)


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def failure_with_room(size, *arguments):
    """The one line that a command prints when no file may grow beyond `size`."""
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    process = start(*arguments, preexec_fn=limit, stderr=subprocess.PIPE, text=True)
    (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    return message


@pytest.mark.parametrize(("command", "format"), [("pull", "csv"), ("push", "csv"), ("push", "xlsx")])
def test_a_full_disk_gives_one_true_message(tmp_path, command, format):
    pair = Pair(tmp_path, format, [window(f"{n}_1", ("A claim.", "Long. " * 99 + ".")) for n in range(30)])
    if command == "pull":
        pair.type_in("ana", ["Case"])
    else:
        pair.path("ana").unlink()
    before = files_under(tmp_path)
    arguments = ("annotate", command, *pair.options, *(("--format", format) if command == "push" else ()))
    message = failure_with_room(1000, *arguments)
    assert "space" in message
    assert "Restore" not in message
    assert files_under(tmp_path) == before
    assert cli(*arguments).exit_code == 0


def test_a_workbook_whose_last_bytes_found_no_room_is_not_handed_out(tmp_path):
    pair = Pair(tmp_path, "xlsx")
    room = pair.path("ana").stat().st_size - 20
    pair.path("ana").unlink()
    assert "cannot be written" in failure_with_room(room, "annotate", "push", *pair.options)
    assert not pair.path("ana").exists()


@contextmanager
def read_only(folder):
    """Root may write anywhere, so it acts as nobody meanwhile."""
    paths, user = [folder, *folder.rglob("*")], os.geteuid()
    for path in paths:
        path.chmod(0o555)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        for path in paths:
            path.chmod(0o755)


def test_a_read_only_workspace_can_be_read_and_says_why_it_cannot_be_changed():
    with tempfile.TemporaryDirectory() as name:
        folder = thawed("v1", Path(name))
        status = qam.campaign_status(folder / "workspace")
        options = ("--sheets", folder / "sheets", "-w", folder / "workspace")
        with read_only(Path(name)):
            assert qam.campaign_status(folder / "workspace") == status
            message = refused("annotate", "pull", *options)
        assert "workspace cannot be written: Permission denied" in message
        assert "Restore" not in message


KILLED_PUSH = """
import os, sys, qam
os.fsync = lambda file: os._exit(9)
qam.push(sys.argv[1], sheets=sys.argv[2])
"""


def test_the_run_after_a_killed_push_tidies_up(tmp_path):
    pair = Pair(tmp_path)
    typed = pair.type_in("ana", ["Case"])
    pair.pull()
    qam.grow_campaign(pair.workspace, write_json(tmp_path / "more.json", [window("more")]))
    assert subprocess.run([sys.executable, "-c", KILLED_PUSH, pair.workspace, pair.sheets]).returncode == 9
    assert len(list(pair.sheets.rglob("*.part"))) == 1
    assert pair.push()["ana"]["added"] == 1
    assert list(pair.sheets.rglob("*.part")) == []
    assert (pair.sheets / "replaced" / "ana-1.csv").read_bytes() == typed
