"""Pages of both questions, in a real Label Studio."""

import json
import re
from dataclasses import replace

import pytest

import qam
from benchmarks.scripted import answer_open_pages, rows_result
from qam.annotation.studio.client import Client
from qam.annotation.studio.rows import asked_rows
from qam.workflows.demo.scripted import choice_result
from tests.annotation import question_helpers
from tests.annotation.question_helpers import ARGUMENT, document, finalized, item_at, started
from tests.annotation.studio_helpers import draft, note_result, project_of, tasks_of
from tests.helpers import refused, write_json


def numbers(task):
    """Of the sentences that it asks about."""
    return [int(row.item.rpartition("-")[2]) for row in asked_rows(task["data"])]


def marks(task, labels, note=None):
    """What the page sends. `labels` are by sentence."""
    items = dict(zip(numbers(task), (row.item for row in asked_rows(task["data"])), strict=True))
    return rows_result(task["data"], {items[number]: label for number, label in labels.items()}) + note_result(note)


def submit(sdk, task, labels, note=None, **options):
    return sdk.annotations.create(task["id"], result=marks(task, labels, note), **options)


def person(workspace, name):
    return qam.campaign_status(workspace)["people"][name]


def verdicts(workspace, *sentences):
    return [qam.item_history(workspace, item_at(workspace, "a", None, number))["label"] for number in sentences]


def exchange(workspace):
    qam.pull(workspace)
    return {name: (sent["added"], sent["removed"]) for name, sent in qam.push(workspace).items()}


@pytest.fixture
def one_page(tmp_path, sdk):
    workspace = started(tmp_path, [document("a", 12)], reach=1)
    qam.push(workspace)
    return workspace


def read_by_both(workspace, sdk, ana, ben):
    made = [submit(sdk, tasks_of(sdk, workspace, name)[0], its) for name, its in (("ana", ana), ("ben", ben))]
    exchange(workspace)
    return made


def test_scripted_people_with_slips_arrive_at_the_reference(tmp_path, sdk, studio):
    reference = [replace(document("a", 14), argument=ARGUMENT)]
    workspace, client = started(tmp_path, [document("a", 14)], reach=2), Client(studio.access.url, studio.access.token)
    while any(added for added, _ in exchange(workspace).values()):
        for name, slip_rate in (("ana", 0.3), ("ben", 0), ("eva", 0)):
            answer_open_pages(client, workspace, name, reference, slip_rate)
    assert list(finalized(workspace).values()) == reference
    assert all(its["adjudicated"] and its["agreed"] for its in qam.campaign_status(workspace)["questions"].values())
    assert not re.search(r"\b(ana|ben)\b", json.dumps([task["data"] for task in tasks_of(sdk, workspace, "eva")]))
    assert not re.search(r"Support|Against", json.dumps(tasks_of(sdk, workspace, "ana")[-1]["data"])), "no stance"
    instructions = sdk.projects.get(project_of(workspace, "ana")).expert_instruction
    assert all(title in instructions for title in ("Finding claims", "Finding evidence", "Expert or Research?"))


def test_only_a_submitted_page_says_that_there_is_nothing(tmp_path, sdk, api):
    workspace = started(tmp_path, [document(name, 3) for name in "abcdefgh"])
    qam.push(workspace)
    untouched, skipped, drafted, unknown, stray, twice, corrected, _ = tasks_of(sdk, workspace, "ana")
    submit(sdk, untouched, {}, lead_time=30)
    submit(sdk, skipped, {}, was_cancelled=True)
    draft(api, drafted, marks(drafted, {1: "Support"}))
    submit(sdk, unknown, {1: "Case"})
    sdk.annotations.create(stray["id"], result=choice_result("Support", "row_9"))
    submit(sdk, twice, {0: "Support"})
    submit(sdk, twice, {1: "Against"})
    draft(api, corrected, [], on=submit(sdk, corrected, {2: "Support"}))
    assert [qam.pull(workspace)["ana"]["new"] for _ in range(2)] == [3 + 2 + 3 + 3, 0]

    def labels(task):
        histories = (qam.item_history(workspace, row.item)["history"] for row in asked_rows(task["data"]))
        return [[answer["label"] for answer in history] for history in histories]

    assert labels(untouched) == [["No"]] * 3
    assert labels(skipped) == labels(drafted) == labels(stray) == [[None]] * 3
    assert labels(unknown) == [["No"], [None], ["No"]]
    assert labels(twice) == [["No"], ["Against"], ["No"]]
    ana = person(workspace, "ana")
    assert [entry["problem"][:7] for entry in ana["redo"]] == ["skipped", "a draft", "'Case' ", "submitt"]
    assert ["changes the submitted Support" in entry["problem"] for entry in ana["held_back"]] == [True]
    assert (ana["pages"] - ana["pages_done"], ana["minutes_left"]) == (5, 2.5)
    assert qam.push(workspace)["ana"]["added"] == 1, "the page whose blank rows could not be trusted comes again"


def test_a_dispute_left_blank_is_not_ruled_and_comes_again(one_page, sdk):
    read_by_both(one_page, sdk, {5: "Support", 6: "Support", 7: "Against"}, {7: "Against"})
    (first,) = tasks_of(sdk, one_page, "eva")
    assert (numbers(first), first["data"]["answers"]) == ([5, 6], "5: No | Support\n6: No | Support")
    assert [option["value"] for option in first["data"]["rows"][5]["options"]] == ["Support", "Against", "No"]
    on_an_agreed_row = choice_result("No", "row_7")
    sdk.annotations.create(first["id"], result=marks(first, {5: "No"}) + on_an_agreed_row)
    assert exchange(one_page)["eva"] == (1, 0)
    assert verdicts(one_page, 5, 6, 7) == ["No", None, "Against"]
    assert len(person(one_page, "eva")["redo"]) == 1

    again = tasks_of(sdk, one_page, "eva")[-1]
    assert numbers(again) == [6]
    submit(sdk, again, {6: "Against"})
    assert exchange(one_page) == {"ana": (1, 0), "ben": (1, 0), "eva": (0, 0)}
    eva = person(one_page, "eva")
    assert (verdicts(one_page, 6), eva["redo"], eva["held_back"]) == (["Against"], [], [])


def test_a_new_dispute_on_a_page_is_asked_once(one_page, sdk):
    made, _ = read_by_both(one_page, sdk, {1: "Support"}, {})
    (page,) = tasks_of(sdk, one_page, "ana")

    def ana_marks(*sentences):
        sdk.annotations.update(made.id, result=marks(page, dict.fromkeys(sentences, "Support")))
        qam.pull(one_page)

    def pushed():
        qam.push(one_page)
        return tasks_of(sdk, one_page, "eva")

    ana_marks(1, 2)
    (untouched,) = pushed()
    assert numbers(untouched) == [1, 2]
    ana_marks(1, 2, 3)
    submit(sdk, untouched, {1: "No", 2: "No"})
    assert list(map(numbers, pushed())) == [[1, 2], [3]], "although that ruling is not yet pulled"
    ana_marks(1, 2, 3, 4)
    assert list(map(numbers, pushed())) == [[1, 2], [3, 4]]
    assert verdicts(one_page, 1, 2, 3) == ["No", "No", None]


def test_a_note_is_about_few_rows_and_reaches_the_adjudicator(one_page, sdk):
    (anas,), (bens,) = (tasks_of(sdk, one_page, name) for name in ("ana", "ben"))
    made = submit(sdk, anas, {6: "Support"})
    submit(sdk, bens, {}, "Nothing <here>.")
    exchange(one_page)
    (before,) = tasks_of(sdk, one_page, "eva")
    assert "Nothing &lt;here&gt;." in before["data"]["rows"][0]["html"]

    def noted_after(note):
        sdk.annotations.update(made.id, result=marks(anas, {6: "Support"}, note))
        assert exchange(one_page)["eva"] == (0, 0)
        return [int(entry["item"].rpartition("-")[2]) for entry in person(one_page, "ana")["notes"]]

    assert noted_after("Unsure.") == [6]
    assert noted_after("10, 11: one sentence, cut in two") == [6, 10, 11]
    (after,) = tasks_of(sdk, one_page, "eva")
    assert [n for n, row in enumerate(after["data"]["rows"]) if "qam-note" in row["html"]] == [0, 6, 10]
    assert qam.refer(one_page, noted=True) == 4
    qam.push(one_page)
    assert list(map(numbers, tasks_of(sdk, one_page, "eva"))) == [[0, 6, 10, 11]]


def test_a_note_that_comes_late_does_not_move_the_rows_under_a_ruling(one_page, sdk):
    made, _ = read_by_both(one_page, sdk, {9: "Support"}, {})
    submit(sdk, tasks_of(sdk, one_page, "eva")[0], {9: "Against"})
    sdk.annotations.update(made.id, result=marks(tasks_of(sdk, one_page, "ana")[0], {9: "Support"}, "0: Cut off."))
    exchange(one_page)
    assert "Cut off." in json.dumps(tasks_of(sdk, one_page, "eva")[0]["data"])
    assert qam.pull(one_page)["eva"] == {"new": 0, "changed": 0, "problems": 0}
    assert verdicts(one_page, 9) == ["Against"]


def test_a_withdrawn_claims_page_leaves_the_queue_and_comes_back(one_page, sdk):
    read_by_both(one_page, sdk, {4: "Support"}, {4: "Support"})
    evidence = tasks_of(sdk, one_page, "ana")[-1]
    assert (evidence["data"]["claim"], numbers(evidence)) == ("Sentence 4 of a is here.", [3, 4, 5])
    submit(sdk, evidence, {5: "Case"})
    qam.rule(one_page, item_at(one_page, "a", None, 4), "No")
    assert exchange(one_page) == {"ana": (0, 0), "ben": (0, 1), "eva": (0, 0)}
    qam.rule(one_page, item_at(one_page, "a", None, 4), "Against")
    assert exchange(one_page) == {"ana": (0, 0), "ben": (1, 0), "eva": (0, 0)}
    submit(sdk, tasks_of(sdk, one_page, "ben")[-1], {5: "Case"})
    qam.pull(one_page)
    assert finalized(one_page)["a"].argument == qam.Argument({4: qam.Stance.AGAINST}, {(4, 5): "Case"})


def test_a_pilot_grows_with_a_label_and_a_document_and_work_moves(tmp_path, sdk):
    scheme = write_json(tmp_path / "scheme.json", ["Fact", "Tale"])
    workspace = started(tmp_path, [document("a", 3)], scheme=scheme, pilot=3)
    qam.push(workspace)
    read_by_both(workspace, sdk, {0: "Support"}, {0: "Support"})
    evidence = tasks_of(sdk, workspace, "ana")[-1]
    qam.write_documents(tmp_path / "more" / "documents.jsonl", [document("b", 2)])
    qam.grow_campaign(workspace, tmp_path / "more", scheme=write_json(scheme, ["Fact", "Tale", "R&D <b>"]))
    qam.reassign(workspace, "ben", "fay")
    assert exchange(workspace) == {"ana": (1, 0), "ben": (0, 1), "eva": (0, 0), "fay": (2, 0)}
    revised = tasks_of(sdk, workspace, "ana")[1]
    *_, added = (option["value"] for option in revised["data"]["rows"][0]["options"])
    submit(sdk, evidence, {1: added})
    qam.pull(workspace)
    assert qam.item_history(workspace, item_at(workspace, "a", 0, 1))["history"][0]["label"] == "R&D <b>"


def test_deletions_second_copies_exports_and_answers_from_elsewhere(tmp_path, sdk, caplog):
    workspace = started(tmp_path, [document(name, 3) for name in "abcd"])
    qam.push(workspace)
    answered, deleted, copied, edited = tasks_of(sdk, workspace, "ana")
    made = submit(sdk, answered, {1: "Support"})
    old = write_json(tmp_path / "old.json", tasks_of(sdk, workspace, "ana"))
    assert qam.pull(workspace, export=old)["ana"]["new"] == 3
    sdk.annotations.update(made.id, result=[])
    assert [qam.pull(workspace, **source)["ana"]["changed"] for source in ({}, {"export": old})] == [1, 0]

    for task in (answered, deleted):
        sdk.tasks.delete(task["id"])
    sdk.projects.import_tasks(project_of(workspace, "ana"), request=[{"data": copied["data"]}])
    sdk.tasks.update(edited["id"], data=edited["data"] | {"rows": [None, {"item": "mine"}]})
    question_helpers.answer_open_pages(workspace, "ben", {})
    assert exchange(workspace) == {"ana": (1, 1), "ben": (0, 4), "eva": (0, 0)}
    assert "ana: 1 answered task(s) were deleted" in caplog.text and "ana: 1 open task(s) are not on" in caplog.text
    assert "ana: 1 task(s) are not this campaign's" in caplog.text
    sdk.projects.delete(project_of(workspace, "ana"))
    assert exchange(workspace)["ana"] == (3, 0)
    assert qam.campaign_status(workspace)["agreed"] == 3
    assert "pull --export" in refused("iaa", old)


def test_pages_that_a_pull_opens_are_not_reported_as_missing(tmp_path, sdk, caplog):
    workspace = started(tmp_path, [document(name, 3) for name in "abc"], annotators=("ana", "ben", "cho"))
    qam.push(workspace)
    for name in ("ana", "ben", "cho"):
        for task in tasks_of(sdk, workspace, name):
            submit(sdk, task, dict.fromkeys(range(3), "Support"))
    qam.pull(workspace)
    assert "not on the server" not in caplog.text
    qam.pull(workspace)
    assert "cho: 6 open task(s) are not on the server" in caplog.text
