import json
import re

import httpx
import pytest
from label_studio_sdk import LabelStudio

import qam
from qam.annotation.studio.client import Client
from qam.workflows.demo.scripted import choice_result
from tests.annotation.studio_helpers import export, project_of, sign_up, tasks_of
from tests.helpers import PEOPLE, SAMPLE, cli, cli_json, fill, read_csv, refused, start, unused_port, write_json


def label(sdk, task, name, **options):
    return sdk.annotations.create(task["id"], result=choice_result(name), **options)


def person(workspace, name):
    return qam.campaign_status(workspace)["people"][name]


def history(workspace, task):
    return [row["label"] for row in qam.item_history(workspace, task["data"]["item"])["history"]]


def test_annotators_get_their_own_tasks_and_see_no_label(tmp_path, sdk):
    workspace = tmp_path / "w"
    qam.init_campaign(SAMPLE / "qam" / "dev.json", workspace, annotators=PEOPLE, adjudicator="eva")
    for expected in (25, 0):
        sent = cli_json("annotate", "push", "-w", workspace)
        assert [sent[name]["added"] for name in PEOPLE] == [expected] * 4
    tasks = tasks_of(sdk, workspace, "ana")
    assert len({task["data"]["item"] for task in tasks}) == len(tasks) == 25
    assert not any(task["predictions"] or task["annotations"] for task in tasks)
    assert not re.search(r"\b(Case|Expert|Research|Explanation|ben|cho|dev)\b", json.dumps([t["data"] for t in tasks]))
    project = sdk.projects.get(project_of(workspace, "ana"))
    assert project.parsed_label_config["type"]["labels"] == ["Case", "Expert", "Research", "Explanation", "Others"]
    assert "Expert or Research?" in project.expert_instruction


def test_disputes_go_to_the_adjudicator_without_names_and_follow_changes(pair, sdk):
    ana, ben = tasks_of(sdk, pair, "ana"), tasks_of(sdk, pair, "ben")
    assert "<mark>If a &lt; b 0.</mark>" in ana[0]["data"]["context"]
    made = [label(sdk, task, "Research") for task in ana[:3]]
    for task, name in zip(ben, ("Case", "Case", "Research"), strict=False):
        label(sdk, task, name)
    assert [qam.pull(pair)["ana"]["new"] for _ in range(2)] == [3, 0]
    qam.push(pair)
    disputes = tasks_of(sdk, pair, "eva")
    assert [task["data"]["answers"] for task in disputes] == ["Case | Research"] * 2
    assert not re.search(r"\b(ana|ben)\b", json.dumps(disputes))

    label(sdk, disputes[0], "Expert")
    sdk.annotations.update(made[1].id, result=choice_result("Case"))
    qam.pull(pair)
    assert history(pair, ana[1]) == ["Research", "Case", "Case"]
    assert qam.push(pair)["eva"]["removed"] == 1
    status = qam.campaign_status(pair)
    assert [status[state] for state in ("agreed", "adjudicated", "disputed")] == [2, 1, 0]

    sdk.annotations.update(made[0].id, result=choice_result("Others"))
    qam.pull(pair)
    qam.push(pair)
    reopened = tasks_of(sdk, pair, "eva")[-1]
    assert reopened["data"]["answers"] == "Case | Others"
    label(sdk, reopened, "Expert")
    qam.pull(pair)
    assert qam.campaign_status(pair)["adjudicated"] == 1


def test_what_the_api_accepts_is_not_always_an_answer(pair, sdk, studio):
    tasks = tasks_of(sdk, pair, "ana")
    label(sdk, tasks[0], "Case", was_cancelled=True)
    headers = {"Authorization": f"Token {studio.access.token}"}
    draft = {"result": choice_result("Case")}
    httpx.post(f"{studio.access.url}/api/tasks/{tasks[1]['id']}/drafts", json=draft, headers=headers).raise_for_status()
    sdk.annotations.create(tasks[2]["id"], result=[])
    label(sdk, tasks[3], "Rumour")
    sdk.annotations.create(tasks[4]["id"], result=[choice_result("")[0] | {"value": {"choices": ["Case", "Expert"]}}])
    label(sdk, tasks[5], "Case")
    note = {"from_name": "note", "to_name": "context", "type": "textarea", "value": {"text": ["second thoughts"]}}
    sdk.annotations.create(tasks[5]["id"], result=[*choice_result("Expert"), note])
    assert qam.pull(pair)["ana"] == {"new": 1, "changed": 0, "problems": 5}
    ana = person(pair, "ana")
    assert [entry["problem"][:8] for entry in ana["redo"]] == [
        "skipped",
        "a draft,",
        "submitte",
        "'Rumour'",
        "several ",
    ]
    assert (history(pair, tasks[5]), ana["notes"][0]["note"]) == (["Expert"], "second thoughts")

    qam.reassign(pair, "ana", "fay")
    assert qam.push(pair)["ana"]["removed"] == 2, "only tasks that nobody has touched are withdrawn"


def test_deletions_on_the_server_lose_nothing(pair, sdk):
    ana, ben = tasks_of(sdk, pair, "ana"), tasks_of(sdk, pair, "ben")
    label(sdk, ana[0], "Case")
    label(sdk, ben[0], "Case")
    qam.pull(pair)
    sdk.projects.delete(project_of(pair, "ana"))
    for task in ben[:2]:
        sdk.tasks.delete(task["id"])
    warnings = cli("annotate", "pull", "-w", pair).stderr
    assert re.search(r"ana's project \d+ is not on", warnings)
    assert "ben: 1 answered task(s) were deleted" in warnings
    assert "ben: 1 open task(s) are not on the server" in warnings
    assert qam.campaign_status(pair)["agreed"] == 1
    sent = qam.push(pair)
    assert (sent["ana"]["added"], sent["ben"]["added"]) == (7, 1)


def test_second_copies_are_removed_and_their_answers_kept(pair, sdk, monkeypatch):
    monkeypatch.setattr("qam.annotation.studio.client._PAGE_SIZE", 3)
    originals = tasks_of(sdk, pair, "ana")
    sdk.projects.import_tasks(project_of(pair, "ana"), request=[{"data": task["data"]} for task in originals[:4]])
    label(sdk, tasks_of(sdk, pair, "ana")[-1], "Case")
    assert qam.push(pair)["ana"]["removed"] == 4
    assert sorted(t["data"]["item"] for t in tasks_of(sdk, pair, "ana")) == sorted(t["data"]["item"] for t in originals)
    assert qam.pull(pair)["ana"]["new"] == 1


def test_a_task_answered_at_the_last_moment_is_not_deleted(pair, sdk, studio):
    tasks = tasks_of(sdk, pair, "ana")
    label(sdk, tasks[0], "Case")
    Client(studio.access.url, studio.access.token).delete_unanswered(
        project_of(pair, "ana"), [t["id"] for t in tasks[:2]]
    )
    assert [task["id"] for task in tasks_of(sdk, pair, "ana")] == [task["id"] for task in (tasks[0], *tasks[2:])]


def test_a_project_whose_id_was_never_stored_is_found_again(tmp_path, workspace, sdk):
    before = (workspace / "workspace.sqlite").read_bytes()
    qam.push(workspace)
    project = project_of(workspace, "ana")
    sdk.projects.update(project, title="Renamed", description="")
    (workspace / "workspace.sqlite").write_bytes(before)
    assert qam.push(workspace)["ana"]["added"] == 0
    assert project_of(workspace, "ana") == project


def test_two_pushes_at_once_send_each_task_once(workspace, sdk):
    pushes = [start("annotate", "push", "-w", workspace) for _ in range(2)]
    assert [process.wait() for process in pushes] == [0, 0]
    assert [len(tasks_of(sdk, workspace, name)) for name in PEOPLE] == [25] * 4


def test_another_accounts_answer_is_held_back(tmp_path, corpus, plain_sdk, plain_studio):
    sdk, studio = plain_sdk, plain_studio
    workspace, email = tmp_path / "w", "ana@example.org"
    token = sign_up(studio.access.url, email)
    assert token.count(".") == 2, "a personal access token, where the owner's is a legacy one"
    own = LabelStudio(base_url=studio.access.url, api_key=token)
    qam.init_campaign(corpus, workspace, annotators=["Ana@example.org", "ben"], adjudicator="eva")
    qam.push(workspace, token=f"{token}\n")
    tasks = tasks_of(sdk, workspace, "Ana@example.org")
    made = [label(own, task, "Case") for task in tasks[:3]]
    label(sdk, tasks[3], "Case")
    sdk.annotations.update(made[0].id, result=choice_result("Expert"))
    qam.pull(workspace, export=write_json(tmp_path / "e.json", tasks_of(sdk, workspace, "Ana@example.org")))
    sdk.annotations.update(made[1].id, result=choice_result("Expert"))
    qam.pull(workspace, token=token)

    ana = person(workspace, "Ana@example.org")
    assert [entry["problem"].partition(",")[0] for entry in ana["redo"]] == [
        f"edited by {studio.access.email}",
        f"made by {studio.access.email}",
    ]
    assert (ana["done"], [entry["item"] for entry in ana["held_back"]]) == (2, [tasks[1]["data"]["item"]])
    assert history(workspace, tasks[1]) == ["Case", None]


def test_sheets_exports_and_the_server_can_be_mixed(tmp_path, pair, sdk):
    sheets, tasks = tmp_path / "sheets", tasks_of(sdk, pair, "ana")
    first = label(sdk, tasks[0], "Case")
    old_export = write_json(tmp_path / "old.json", export(sdk, project_of(pair, "ana")))
    assert qam.pull(pair, export=old_export)["ana"]["new"] == 1
    assert qam.pull(pair)["ana"]["new"] == 0
    sdk.annotations.update(first.id, result=choice_result("Expert"))
    qam.pull(pair)
    qam.pull(pair, export=old_export)
    assert history(pair, tasks[0]) == ["Case", "Expert"]

    qam.push(pair, sheets=sheets, format="csv")
    assert len(read_csv(sheets / "ana.csv")) == 7
    fill(sheets / "ana.csv", "Case")
    qam.pull(pair, sheets=sheets)
    label(sdk, tasks[1], "Others")
    assert qam.push(pair)["ana"]["removed"] == 6
    qam.pull(pair)
    qam.pull(pair, sheets=sheets)
    assert history(pair, tasks[1]) == ["Case", "Others"]


def test_agreement_from_exports_equals_that_of_the_workspace(tmp_path, pair, sdk):
    for name, labels in (("ana", "Case Case Expert Research"), ("ben", "Case Expert Expert Research")):
        for task, choice in zip(tasks_of(sdk, pair, name), labels.split(), strict=False):
            label(sdk, task, choice)
    qam.pull(pair)
    qam.push(pair)
    label(sdk, tasks_of(sdk, pair, "eva")[0], "Others")
    files = [write_json(tmp_path / f"{name}.json", tasks_of(sdk, pair, name)) for name in ("ana", "ben", "eva")]
    report = cli_json("iaa", *files)
    assert report["annotators"] == ["ana", "ben"]
    assert report["cohen_kappa"] == cli_json("iaa", pair)["cohen_kappa"]


def test_a_revised_scheme_reaches_the_page(tmp_path, corpus, sdk):
    scheme, workspace = tmp_path / "scheme.json", tmp_path / "w"
    labels = [{"name": 'R&D "<b>"', "description": "Costs $5"}, "事例"]
    qam.init_campaign(
        corpus, workspace, annotators=["a", "b"], adjudicator="c", scheme=write_json(scheme, labels), pilot=2
    )
    qam.push(workspace)
    label(sdk, tasks_of(sdk, workspace, "a")[0], "事例")
    qam.grow_campaign(
        workspace, up_to=3, scheme=write_json(scheme, {"labels": [*labels, "New"], "guidelines_text": "Revised"})
    )
    qam.push(workspace)
    project = sdk.projects.get(project_of(workspace, "a"))
    assert project.parsed_label_config["type"]["labels"] == ['R&D "<b>"', "事例", "New"]
    assert "Revised" in project.expert_instruction
    assert qam.pull(workspace)["a"]["new"] == 1


@pytest.mark.parametrize(
    "token", ["0123456789abcdef-wrong", "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjF9.c2VjcmV0", "secret one\ntwo"]
)
def test_a_wrong_token_is_explained_and_never_shown(workspace, sdk, monkeypatch, token):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    message = refused("annotate", "push", "-w", workspace)
    assert "Account & Settings" in message
    assert token.split()[0] not in message


def test_a_server_that_is_down_or_unknown_is_explained(workspace, monkeypatch):
    assert "No Label Studio is known" in refused("annotate", "pull", "-w", workspace)
    url = f"127.0.0.1:{unused_port()}"
    assert "No token" in refused("annotate", "pull", "-w", workspace, "--url", url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "any")
    assert "does not answer" in refused("annotate", "pull", "-w", workspace, "--url", url)


def test_serve_refuses_a_busy_port(tmp_path, studio):
    port = studio.access.url.rpartition(":")[2]
    assert f"Port {port} cannot be used" in refused("annotate", "serve", "-w", tmp_path, "--port", port)
    assert studio.access_file.stat().st_mode & 0o077 == studio.access_file.parent.stat().st_mode & 0o077 == 0
    assert studio.access.token not in studio.log_file.read_text() + repr(studio)


def test_an_export_of_another_kind_is_refused(tmp_path, workspace):
    minimal = write_json(tmp_path / "min.json", [{"id": 1, "evidence": "A sentence.", "type": "Case"}])
    assert "JSON-MIN" in refused("annotate", "pull", "-w", workspace, "--export", minimal)
    foreign = write_json(tmp_path / "other.json", [{"id": 1, "data": {"text": "A sentence."}, "annotations": []}])
    assert "no task of this campaign" in refused("annotate", "pull", "-w", workspace, "--export", foreign)
