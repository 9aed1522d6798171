"""An answer that is taken back, or is being corrected, is not in the gold. One that is merely lost is."""

import pytest

import qam
from tests.annotation.question_helpers import document, finalized, started
from tests.annotation.sheet_helpers import Pair, Team
from tests.annotation.studio_helpers import draft, project_of, result, tasks_of
from tests.annotation.test_studio_pages import exchange, marks, numbers, submit, verdicts
from tests.helpers import cli, read_csv, refused, write_json

QUIET = {"new": 0, "changed": 0, "problems": 0}
CASES = ["Case"] * 8


def states(workspace):
    status = qam.campaign_status(workspace)
    return {state: status[state] for state in ("agreed", "adjudicated", "disputed", "waiting") if status[state]}


def refusal(workspace):
    return refused("annotate", "finalize", "-w", workspace, "-o", workspace.with_name("gold"))


def gold(workspace):
    qam.finalize(workspace, workspace.with_name("gold"), force=True)
    return [window.labels[0].type for window in qam.read_split(workspace.with_name("gold") / "dev.json")]


@pytest.fixture(params=["csv", "xlsx"])
def agreed(request, tmp_path):
    sheets = Pair(tmp_path, request.param)
    for name in ("ana", "ben"):
        sheets.type_in(name, CASES)
    sheets.pull()
    return sheets


@pytest.mark.parametrize("cleared", [[""], [None] * 7 + [""], ["", None, "", ""]])
def test_a_cleared_label_is_asked_again(agreed, cleared):
    agreed.type_in("ana", cleared)
    count = cleared.count("")
    assert cli("annotate", "pull", *agreed.options).stderr.count("was Case, and is open") == count
    assert f"{count} waiting" in refusal(agreed.workspace)
    assert qam.agreement(agreed.workspace)["items"] == 8 - count
    agreed.path("ana").unlink()
    assert agreed.push()["ana"]["open"] == count
    assert agreed.pull()["ana"] == QUIET

    agreed.type_in("ana", CASES)
    assert agreed.pull()["ana"] == QUIET | {"new": count}
    assert gold(agreed.workspace) == CASES


def test_a_lost_or_empty_sheet_takes_no_answer_away(tmp_path):
    sheets = Pair(tmp_path)
    as_pushed = sheets.path("ana").read_bytes()
    for name in ("ana", "ben"):
        sheets.type_in(name, CASES)
    sheets.pull()
    sheets.path("ben").unlink()
    sheets.path("ana").write_bytes(as_pushed)
    sheets.pull()
    assert (sheets.labels("ana"), sheets.labels("ben")) == (CASES, CASES)
    sheets.push()
    assert gold(sheets.workspace) == CASES


def test_a_cleared_ruling_is_asked_again_and_no_earlier_one_returns(tmp_path):
    sheets = Pair(tmp_path)
    sheets.type_in("ana", CASES)
    for label, ruling in (("Expert", "Case"), ("Research", "Others"), ("Expert", "Expert")):
        sheets.type_in("ben", [label, *CASES[1:]])
        sheets.pull()
        sheets.push()
        sheets.type_in("eva", [ruling])
        sheets.pull()
    before = qam.agreement(sheets.workspace)
    sheets.type_in("eva", [""])
    sheets.pull()
    assert states(sheets.workspace) == {"agreed": 7, "disputed": 1}
    assert qam.agreement(sheets.workspace) == before
    sheets.push()
    sheets.type_in("eva", ["Expert"])
    sheets.pull()
    assert gold(sheets.workspace)[0] == "Expert"


def test_a_page_whose_mark_is_erased_is_open_again(tmp_path):
    team = Team(tmp_path, documents=[document("a", 4)])
    for name in ("ana", "ben"):
        team.finish(f"{name}.claims", {})
    team.pull()
    team.type_in("ana.claims", {("a", None, 3): ""}, "done")
    team.pull()
    assert states(team.workspace) == {"waiting": 4}


@pytest.mark.parametrize("ending", ["accepted", "pushed", "ruled"])
def test_a_correction_that_is_held_back_stops_finalize(tmp_path, ending):
    sheets = Pair(tmp_path)
    sheets.type_in("ben", CASES)
    for first in ("Expert", "Case", "Expert"):
        sheets.type_in("ana", [first, *CASES[1:]])
        sheets.pull()
    assert "1 correction(s) are held back, the first ana's at" in refusal(sheets.workspace)
    assert states(sheets.workspace) == {"agreed": 7, "waiting": 1}
    qam.finalize(sheets.workspace, tmp_path / "partial", partial=True)
    assert qam.corpus_stats(tmp_path / "partial")["dev"]["untyped"] == 1
    if ending == "accepted":
        sheets.pull(accept_older=True)
        assert states(sheets.workspace) == {"agreed": 7, "disputed": 1}
    elif ending == "pushed":
        assert "is Case again" in cli("annotate", "push", *sheets.options).stderr
        assert gold(sheets.workspace) == CASES
    else:
        qam.rule(sheets.workspace, read_csv(sheets.path("ana"))[0]["id"], "Expert")
        sheets.pull()
        assert gold(sheets.workspace)[0] == "Expert"


def test_a_mistyped_correction_stops_finalize_and_no_push_puts_the_old_label_back(agreed):
    agreed.type_in("ana", ["Exprt"])
    agreed.pull()
    assert "'Exprt' is not a label" in refusal(agreed.workspace)
    agreed.path("ana").unlink()
    agreed.push()
    agreed.pull()
    assert states(agreed.workspace) == {"agreed": 7, "waiting": 1}


def answer(sdk, workspace, name, label, position=0):
    return sdk.annotations.create(tasks_of(sdk, workspace, name)[position]["id"], result=result(label))


@pytest.mark.parametrize("then", ["push first", "skip and export"])
def test_a_deleted_answer_is_asked_again(tmp_path, pair, sdk, then):
    made = answer(sdk, pair, "ana", "Case")
    answer(sdk, pair, "ben", "Case")
    qam.pull(pair)
    old = write_json(tmp_path / "old.json", tasks_of(sdk, pair, "ana"))
    sdk.annotations.delete(made.id)
    if then == "push first":
        assert qam.push(pair)["ana"]["removed"] == 0
    else:
        sdk.annotations.create(made.task, result=result("Case"), was_cancelled=True)
    source = {"export": write_json(tmp_path / "new.json", tasks_of(sdk, pair, "ana"))} if "export" in then else {}
    qam.pull(pair, **source)
    assert qam.pull(pair, export=old)["ana"] == qam.pull(pair, **source)["ana"] == QUIET
    assert states(pair) == {"waiting": 8}
    assert exchange(pair)["ana"] == (0, 0)
    assert answer(sdk, pair, "ana", "Case").task == made.task
    assert qam.pull(pair)["ana"] == QUIET | {"new": 1}
    assert states(pair) == {"agreed": 1, "waiting": 7}


def test_an_export_from_before_an_answer_does_not_take_it_away(tmp_path, pair, sdk):
    skip = sdk.annotations.create(tasks_of(sdk, pair, "ana")[0]["id"], result=[], was_cancelled=True)
    sdk.annotations.delete(skip.id)
    old = write_json(tmp_path / "old.json", tasks_of(sdk, pair, "ana"))
    answer(sdk, pair, "ana", "Case")
    qam.pull(pair)
    assert qam.pull(pair, export=old)["ana"] == QUIET


@pytest.mark.slow
def test_a_deleted_page_unsettles_its_claim_and_a_deleted_ruling_its_dispute(tmp_path, sdk, api):
    workspace = started(tmp_path, [document("a", 4)], reach=1)
    qam.push(workspace)
    page = tasks_of(sdk, workspace, "ana")[0]
    submit(sdk, page, {1: "Support", 2: "Against"})
    submit(sdk, tasks_of(sdk, workspace, "ben")[0], {1: "Support"})
    exchange(workspace)
    (dispute,) = tasks_of(sdk, workspace, "eva")
    ruling = submit(sdk, dispute, {2: "No"})
    submit(sdk, tasks_of(sdk, workspace, "ana")[1], {0: "Case"})
    exchange(workspace)

    everything = {"all": False, "included": [page["id"]]}
    sdk.actions.create(id="delete_tasks_annotations", project=project_of(workspace, "ana"), selected_items=everything)
    assert exchange(workspace) == {"ana": (0, 0), "ben": (0, 1), "eva": (0, 0)}
    assert (states(workspace), qam.campaign_status(workspace)["suspended_claims"]) == ({"waiting": 4}, 1)
    submit(sdk, page, {1: "Support", 2: "Against"})
    assert exchange(workspace) == {"ana": (0, 0), "ben": (1, 0), "eva": (0, 0)}
    submit(sdk, tasks_of(sdk, workspace, "ben")[1], {0: "Case"})

    draft(api, dispute, marks(dispute, {2: "Against"}), on=ruling)
    assert exchange(workspace)["eva"] == (0, 0)
    assert "the first eva's" in refusal(workspace)
    sdk.annotations.delete(ruling.id)
    assert exchange(workspace)["eva"] == (0, 0)
    assert (verdicts(workspace, 2), list(map(numbers, tasks_of(sdk, workspace, "eva")))) == ([None], [[2]])
    submit(sdk, dispute, {2: "No"})
    qam.pull(workspace)
    assert finalized(workspace)["a"].argument == qam.Argument({1: qam.Stance.SUPPORT}, {(1, 0): "Case"})


@pytest.mark.slow
def test_a_draft_on_a_claim_keeps_its_document_open_and_its_evidence_asked(tmp_path, sdk, api):
    workspace = started(tmp_path, [document("a", 3)], reach=0)
    qam.push(workspace)
    page = tasks_of(sdk, workspace, "ana")[0]
    made = submit(sdk, page, {1: "Support"})
    submit(sdk, tasks_of(sdk, workspace, "ben")[0], {1: "Support"})
    exchange(workspace)
    number = draft(api, page, marks(page, {1: "Against"}), on=made)
    assert set(exchange(workspace).values()) == {(0, 0)}
    for name in ("ana", "ben"):
        submit(sdk, tasks_of(sdk, workspace, name)[1], {})
    qam.pull(workspace)
    assert "a draft that changes the submitted Support" in refusal(workspace)
    assert finalized(workspace, partial=True)["a"].argument is None

    api.patch(f"/drafts/{number}/", json={"result": marks(page, {1: "Support"}, "Only a note.")}).raise_for_status()
    qam.pull(workspace)
    assert finalized(workspace)["a"].argument == qam.Argument({1: qam.Stance.SUPPORT})


def test_a_correction_that_went_with_its_project_is_asked_again(pair, sdk, api):
    made = answer(sdk, pair, "ana", "Case")
    answer(sdk, pair, "ana", "Case", 1)
    draft(api, {"id": made.task}, result("Expert"), on=made)
    qam.pull(pair)
    sdk.projects.delete(project_of(pair, "ana"))
    assert exchange(pair)["ana"] == (7, 0)
    assert qam.pull(pair)["ana"] == QUIET
    assert qam.campaign_status(pair)["people"]["ana"]["done"] == 2
