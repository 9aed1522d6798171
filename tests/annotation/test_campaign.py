"""The campaign's logic, driven through CSV sheets."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from qam.annotation.ratings import campaign_layers, describe
from qam.metrics.agreement.ratings import MAIN
from tests.helpers import PEOPLE, SAMPLE, cli, cli_json, fill, read_csv, refused, window, write_json

STATES = ("agreed", "disputed", "adjudicated", "waiting")


def raters(workspace):
    with open_campaign(workspace) as campaign:
        return campaign.raters


def states(workspace):
    status = qam.campaign_status(workspace)
    assert sum(status[state] for state in STATES) == status["items"]
    return {state: status[state] for state in STATES if status[state]}


def answer(workspace, **labels):
    """One turn of the loop, in which each named person fills their sheet."""
    sheets = workspace.parent / "sheets"
    qam.push(workspace, sheets=sheets, format="csv")
    for person, label_of in labels.items():
        fill(sheets / f"{person}.csv", label_of)
    return qam.pull(workspace, sheets=sheets)


@pytest.fixture
def one_item(tmp_path):
    corpus = write_json(tmp_path / "dev.json", [window()])
    qam.init_campaign(corpus, tmp_path / "workspace", annotators=["ana", "ben"], adjudicator="eva")
    return tmp_path / "workspace"


@pytest.mark.parametrize("team", [2, 3, 4, 5, 7])
def test_loads_are_balanced_and_pairs_rotate(tmp_path, corpus, team):
    qam.init_campaign(corpus, tmp_path / "w", annotators=list("abcdefg"[:team]), adjudicator="z")
    pairs = Counter(frozenset(pair) for pair in raters(tmp_path / "w").values())
    loads = Counter(name for pair in pairs.elements() for name in pair)
    assert {len(pair) for pair in pairs} == {2}
    assert (pairs.total(), len(pairs)) == (50, team * (team - 1) // 2)
    assert max(loads.values()) - min(loads.values()) <= 1
    assert max(pairs.values()) - min(pairs.values()) <= 2


def test_init_can_be_repeated_but_not_with_other_settings(workspace, corpus):
    before = raters(workspace)
    init = ("annotate", "init", corpus, "-w", workspace, "--adjudicator", "eva", "--annotators")
    repeated = cli_json(*init, "ben, ana,cho,dev")
    assert (repeated["created"], repeated["items"], repeated["pages"]) == (False, 50, dict.fromkeys(PEOPLE, 25))
    assert "another annotators setting" in refused(*init, "ana,ben")
    assert raters(workspace) == before


@pytest.mark.parametrize(
    ("names", "message"), [(",", "Name the annotators"), ("a,A", "twice"), ("a,e", "twice"), ("a,../b", "cannot name")]
)
def test_init_refuses_a_team_that_cannot_work(tmp_path, corpus, names, message):
    assert message in refused(
        "annotate", "init", corpus, "-w", tmp_path / "w", "--annotators", names, "--adjudicator", "e"
    )


def test_the_whole_loop_reproduces_the_reference_types(tmp_path, workspace, corpus):
    reference = qam.read_split(SAMPLE / "qam" / "dev.json")
    truth = {w.sentences[q.evidence]: q.type for w in reference for q in w.labels}

    def right(row):
        return truth[row["evidence"]]

    answer(workspace, ana="Others", ben=right, cho=right, dev=right)
    disputed = states(workspace)["disputed"]
    assert f"{disputed} disputed" in refused("annotate", "finalize", "-w", workspace, "-o", tmp_path / "typed")
    qam.finalize(workspace, tmp_path / "partial", partial=True)
    assert qam.corpus_stats(tmp_path / "partial")["dev"]["untyped"] == disputed > 15
    kappa = qam.agreement(workspace)["cohen_kappa"]["value"]

    answer(workspace, eva=right)
    assert states(workspace) == {"agreed": 50 - disputed, "adjudicated": disputed}
    assert qam.agreement(workspace)["cohen_kappa"]["value"] == kappa == qam.campaign_status(workspace)["kappa"]
    (corpus / "dev.json").unlink()
    assert qam.finalize(workspace, tmp_path / "typed") == qam.finalize(workspace, tmp_path / "typed")
    assert qam.read_split(tmp_path / "typed" / "dev.json") == reference


def test_a_changed_answer_reopens_or_settles_its_dispute(one_item):
    answer(one_item, ana="Case", ben="Case")
    assert states(one_item) == {"agreed": 1}
    assert answer(one_item, ben="Expert")["ben"] == {"new": 0, "changed": 1, "problems": 0}
    assert states(one_item) == {"disputed": 1}
    answer(one_item, eva="Expert")
    assert states(one_item) == {"adjudicated": 1}

    answer(one_item, ana="Research")
    assert states(one_item) == {"disputed": 1}
    answer(one_item)
    assert [(r["answers"], r["label"]) for r in read_csv(one_item.parent / "sheets" / "eva.csv")] == [
        ("Expert | Research", "")
    ]
    answer(one_item, ben="Research")
    assert states(one_item) == {"disputed": 1}, "they agree, but against the ruling"
    answer(one_item, ana="Expert", ben="Expert")
    assert states(one_item) == {"agreed": 1}
    history = qam.item_history(one_item, *raters(one_item))["history"]
    assert [row["label"] for row in history if row["person"] == "ana"] == ["Case", "Research", "Expert"]


def test_a_note_reaches_the_adjudicator_who_can_overrule_an_agreed_item(one_item):
    sheets = one_item.parent / "sheets"
    answer(one_item, ben="Case")
    fill(sheets / "ana.csv", "Case", note="could be a study")
    qam.pull(one_item, sheets=sheets)
    assert cli_json("annotate", "refer", "--noted", "-w", one_item) == {"referred": 1}
    answer(one_item, eva="Research")
    (row,) = read_csv(sheets / "eva.csv")
    assert (row["answers"], row["their_notes"]) == ("Case | Case", "could be a study")
    assert qam.item_history(one_item, row["id"])["label"] == "Research"

    assert cli("annotate", "rule", row["id"], "expert", "-w", one_item).exit_code == 0
    answer(one_item)
    assert "adjudicated, Expert" in cli("annotate", "history", row["id"], "-w", one_item).stdout


def test_an_overruled_ruling_never_returns(one_item):
    (item,) = raters(one_item)
    answer(one_item, ana="Case")
    qam.rule(one_item, item, "Others")
    answer(one_item, ben="Expert")
    qam.rule(one_item, item, "Expert")
    answer(one_item, ben="Research")
    assert states(one_item) == {"disputed": 1}


def test_labels_that_were_ruled_on_before_are_put_to_the_adjudicator_again(one_item):
    answer(one_item, ana="Case", ben="Expert")
    answer(one_item, eva="Case")
    answer(one_item, ben="Research")
    answer(one_item, eva="Research")
    answer(one_item, ben="Expert")
    assert states(one_item) == {"disputed": 1}
    answer(one_item)
    (row,) = read_csv(one_item.parent / "sheets" / "eva.csv")
    assert (row["answers"], row["request"], row["label"]) == ("Case | Expert", "2", "")
    answer(one_item, eva="Case")
    assert states(one_item) == {"adjudicated": 1}


def test_a_note_on_an_overruled_ruling_does_not_bring_it_back(one_item):
    (item,), sheets = raters(one_item), one_item.parent / "sheets"
    answer(one_item, ana="Case", ben="Expert")
    answer(one_item, eva="Case")
    qam.rule(one_item, item, "Expert")
    fill(sheets / "eva.csv", "Case", note="on second thoughts, no")
    qam.pull(one_item, sheets=sheets)
    assert qam.item_history(one_item, item)["label"] == "Expert"


def test_agreement_uses_the_answers_as_they_were_ruled_on(workspace):
    answer(workspace, ana="Others", **dict.fromkeys(PEOPLE[1:], lambda row: ("Case", "Expert")[len(row["claim"]) % 2]))
    before = qam.agreement(workspace)
    # The ruling and the changes come back in one pull, so only the sheet tells what the adjudicator saw.
    answer(workspace, eva="Case", ana="Case")
    after, status = qam.agreement(workspace), qam.campaign_status(workspace)
    assert after == before | {"changed_after_ruling": 25}
    assert (status["kappa"], status["changed_after_ruling"]) == (before["cohen_kappa"]["value"], 25)
    assert "25 answer(s) changed after a ruling" in cli("annotate", "status", "-w", workspace).stdout


def test_a_note_reaches_the_adjudicator_however_late_and_with_or_without_a_label(one_item):
    (item,), sheets = raters(one_item), one_item.parent / "sheets"
    with open_campaign(one_item, writing=True) as campaign:
        campaign.store([Answer(item, "ben", "label-studio", None, "skipped", "before a skip")])
    answer(one_item, ana="Case", ben="Expert")
    answer(one_item)
    fill(sheets / "ana.csv", "Case", note="added later")
    qam.pull(one_item, sheets=sheets)
    answer(one_item)
    assert [row["their_notes"] for row in read_csv(sheets / "eva.csv")] == ["added later\nbefore a skip"]
    with open_campaign(one_item) as campaign:
        describe(campaign, rounds := campaign_layers(campaign))
    ratings = rounds[MAIN]["type"]
    assert ratings.notes == {item: {"ana": "added later", "ben": "before a skip"}}
    assert ratings.claims == {item: ["A claim."]}


@pytest.mark.parametrize("grown", [False, True])
def test_a_document_under_two_topics_has_items_for_each(tmp_path, grown):
    first, second, workspace = window(topic="Cars"), window(topic="Buses"), tmp_path / "workspace"
    corpus = write_json(tmp_path / "dev.json", [first] if grown else [first, second])
    qam.init_campaign(corpus, workspace, annotators=["ana", "ben"], adjudicator="eva")
    assert qam.grow_campaign(workspace, write_json(corpus, [second]))["added"] == grown
    answer(workspace, **dict.fromkeys(["ana", "ben"], lambda row: {"Cars": "Case", "Buses": "Expert"}[row["topic"]]))
    qam.finalize(workspace, tmp_path / "typed")
    typed = qam.read_split(tmp_path / "typed" / "dev.json")
    assert [(w.topic, w.labels[0].type) for w in typed] == [("Cars", "Case"), ("Buses", "Expert")]
    assert next(iter(raters(workspace))) == "ev-2b26b49799ff7b"


def test_a_pilot_is_labelled_by_all_and_measured_apart(tmp_path, corpus):
    workspace, twin = tmp_path / "w", tmp_path / "twin"
    for folder in (workspace, twin):
        qam.init_campaign(corpus, folder, annotators=PEOPLE, adjudicator="eva", pilot=8, seed=3)
    pilot = raters(workspace)
    assert pilot == raters(twin)
    assert list(pilot.values()) == [tuple(PEOPLE)] * 8
    answer(workspace, ana="Case", ben="Case", cho="Case", dev="Expert")
    answer(workspace, eva="Case")
    assert "42 not yet assigned" in refused("annotate", "finalize", "-w", workspace, "-o", tmp_path / "typed")

    assert [qam.grow_campaign(workspace, up_to=20)["added"] for _ in range(2)] == [12, 0]
    assert cli_json("annotate", "grow", "-w", workspace) == {"added": 30, "items": 50, "unassigned": 0}
    answer(
        workspace,
        **dict.fromkeys(PEOPLE, lambda row: None if row["label"] else ("Case", "Expert")[len(row["evidence"]) % 2]),
    )
    report = qam.agreement(workspace, html=tmp_path / "report.html")
    assert (report["items"], report["cohen_kappa"]["value"]) == (42, 1)
    assert (report["pilot"]["items"], report["pilot"]["observed_agreement"]["value"]) == (8, 0.5)


def test_a_rebuilt_and_larger_corpus_keeps_its_labels(tmp_path, one_item):
    answer(one_item, ana="Expert", ben="Expert")
    recut = window(sentences=("New.", "A claim.", "Its evidence."), labels=[(1, 2, "1", None)])
    assert qam.grow_campaign(one_item, write_json(tmp_path / "train.json", [recut, window("2_1")]))["added"] == 1
    qam.finalize(one_item, tmp_path / "typed", partial=True)
    assert [w.labels[0].type for w in qam.read_split(tmp_path / "typed" / "train.json")] == ["Expert", None]
    assert not (tmp_path / "typed" / "dev.json").exists()


@pytest.mark.parametrize("target", ["fay", "ben"])
def test_reassigning_moves_open_work_and_keeps_labels_independent(workspace, target):
    done = [item for item, pair in raters(workspace).items() if "ana" in pair][:5]
    answer(workspace, ana=lambda row: "Case" if row["id"] in done else None)
    assert sum(cli_json("annotate", "reassign", "--from", "ana", "--to", target, "-w", workspace).values()) == 20
    after = raters(workspace)
    assert [item for item, pair in after.items() if "ana" in pair] == done
    assert {len(set(pair)) for pair in after.values()} == {2}
    assert sum(qam.reassign(workspace, "ana", target).values()) == 0

    fill(workspace.parent / "sheets" / "ana.csv", "Case")
    qam.pull(workspace, sheets=workspace.parent / "sheets")
    ana = qam.campaign_status(workspace)["people"]["ana"]
    assert (ana["active"], ana["done"], ana["assigned"], ana["answered_after_reassignment"]) == (False, 5, 5, 20)


def test_a_newcomer_can_take_a_share_and_the_adjudicator_can_be_replaced(workspace):
    assert [qam.reassign(workspace, "ana", "fay", limit=10) for _ in range(2)] == [{"fay": 10}, {"fay": 0}]
    answer(workspace, ana="Case", ben="Expert", cho="Case", dev="Case", fay="Case")
    assert qam.reassign(workspace, "eva", "gus") == {"gus": 25}
    answer(workspace, gus="Case")
    assert states(workspace) == {"agreed": 25, "adjudicated": 25}


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [("ana", "ben", "nobody else"), ("ana", "eva", "cannot take over"), ("anna", "x", "Did you mean 'ana'")],
)
def test_an_impossible_reassignment_changes_nothing(one_item, source, target, message):
    assert message in refused("annotate", "reassign", "--from", source, "--to", target, "-w", one_item)
    assert list(raters(one_item).values()) == [("ana", "ben")]


def test_the_workspace_is_append_only_and_versioned(workspace):
    with closing(sqlite3.connect(workspace / "workspace.sqlite")) as database:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute("DELETE FROM items")
        database.rollback()
        database.execute("PRAGMA user_version = 99")
    assert "format version 99" in refused("annotate", "status", "-w", workspace)
    (workspace / "workspace.sqlite").write_text("not a database at all")
    assert "cannot be used" in refused("annotate", "status", "-w", workspace)
    assert "is not a workspace" in refused("annotate", "status", "-w", workspace / "elsewhere")
