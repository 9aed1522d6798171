"""Notes, drafts and the page, in a real Label Studio."""

import re
from pathlib import Path

import pytest
from label_studio_sdk import LabelStudio

import qam
from qam.annotation.campaign import open_campaign
from qam.annotation.history import Answer
from qam.annotation.studio import page
from qam.annotation.studio.projects import Projects
from qam.corpus.schemes import default_scheme
from tests.annotation.studio_helpers import draft, project_of, result, sign_up, tasks_of
from tests.helpers import write_json

FIRST_PAGE = Path(__file__).parent / "pages" / "first-release.xml"


def held_back(workspace, name="ana", **source):
    qam.pull(workspace, **source)
    return [entry["problem"] for entry in qam.campaign_status(workspace)["people"][name]["held_back"]]


def test_the_guidelines_number_each_type_by_its_key():
    scheme = default_scheme()
    keys = [(label.hotkey, label.name) for label in scheme.labels]
    assert re.findall(r"^(\d)\. .*\*\*(\w+)\*\*", scheme.guidelines, re.MULTILINE) == keys
    assert keys == [("1", "Case"), ("2", "Expert"), ("3", "Research"), ("4", "Explanation"), ("5", "Others")]


def test_a_late_note_reaches_the_adjudicator_and_their_work_stays(pair, sdk, api):
    made = [sdk.annotations.create(task["id"], result=result("Case")) for task in tasks_of(sdk, pair, "ana")[:3]]
    for task in tasks_of(sdk, pair, "ben")[:3]:
        sdk.annotations.create(task["id"], result=result("Expert"))
    qam.pull(pair)
    qam.push(pair)
    _, drafted, ruled = before = tasks_of(sdk, pair, "eva")
    draft(api, drafted, result("Others", "Unsure."))
    sdk.annotations.create(ruled["id"], result=result("Research"))
    for number, annotation in enumerate(made):
        sdk.annotations.update(annotation.id, result=result("Case", f"Late {number}."))
    qam.pull(pair)
    sent = qam.push(pair)["eva"]
    after = tasks_of(sdk, pair, "eva")
    assert (sent["added"], sent["removed"]) == (0, 0)
    assert [(t["id"], t["data"]) for t in after] == [
        (t["id"], t["data"] | {"their_notes": f"Late {number}."}) for number, t in enumerate(before)
    ]
    assert [(len(task["drafts"]), len(task["annotations"])) for task in after] == [(0, 0), (1, 0), (0, 1)]
    assert qam.pull(pair)["eva"] == {"new": 0, "changed": 0, "problems": 0}
    assert qam.campaign_status(pair)["adjudicated"] == 1


def test_a_note_on_a_skip_outlives_a_second_try(pair, sdk):
    task = tasks_of(sdk, pair, "ana")[0]
    sdk.annotations.create(task["id"], result=result("Case", "Cut off?"), was_cancelled=True)
    sdk.annotations.create(task["id"], result=result("Others"))
    qam.pull(pair)
    assert [entry["note"] for entry in qam.campaign_status(pair)["people"]["ana"]["notes"]] == ["Cut off?"]


@pytest.mark.parametrize("pulled_before", [True, False])
@pytest.mark.parametrize(("ending", "final"), [("submitted", "Expert"), ("deleted", "Case"), ("put back", "Case")])
def test_a_correction_is_listed_while_it_is_a_draft(pair, sdk, api, pulled_before, ending, final):
    task = tasks_of(sdk, pair, "ana")[0]
    answer = sdk.annotations.create(task["id"], result=result("Case"))
    if pulled_before:
        qam.pull(pair)
    number = draft(api, task, result("Expert"), on=answer)
    (problem,) = held_back(pair)
    assert "draft that changes the submitted Case" in problem
    assert qam.pull(pair)["ana"] == {"new": 0, "changed": 0, "problems": 0}
    assert qam.campaign_status(pair)["people"]["ana"]["done"] == 1

    if ending == "submitted":
        sdk.annotations.update(answer.id, result=result("Expert"))
    elif ending == "deleted":
        api.delete(f"/drafts/{number}/").raise_for_status()
    else:
        api.patch(f"/drafts/{number}/", json={"result": result("Case")}).raise_for_status()
    assert held_back(pair) == []
    assert qam.item_history(pair, task["data"]["item"])["history"][-1]["label"] == final


def test_a_draft_that_comes_and_goes_leaves_a_ruling_alone(tmp_path, pair, sdk, api):
    task = tasks_of(sdk, pair, "ana")[0]
    answer = sdk.annotations.create(task["id"], result=result("Case"))
    with open_campaign(pair, writing=True) as campaign:  # An export would show that one account answered for both.
        campaign.store([Answer(task["data"]["item"], "ben", "test", "Expert")])
    qam.pull(pair)
    qam.rule(pair, task["data"]["item"], "Others")
    number = draft(api, task, result("Expert"), on=answer)
    assert len(held_back(pair, export=write_json(tmp_path / "1.json", tasks_of(sdk, pair, "ana")))) == 1
    api.delete(f"/drafts/{number}/").raise_for_status()
    assert held_back(pair, export=write_json(tmp_path / "2.json", tasks_of(sdk, pair, "ana"))) == []
    assert qam.item_history(pair, task["data"]["item"])["label"] == "Others"


def test_a_draft_from_before_the_answer_is_no_correction(pair, sdk, api):
    task = tasks_of(sdk, pair, "ana")[0]
    draft(api, task, result("Expert"))
    sdk.annotations.create(task["id"], result=result("Case"))
    assert tasks_of(sdk, pair, "ana")[0]["drafts"]
    assert held_back(pair) == []


def test_only_a_persons_own_draft_is_their_correction(tmp_path, corpus, plain_sdk, plain_studio, api):
    workspace, email, sdk, studio = tmp_path / "w", "drafter@example.org", plain_sdk, plain_studio
    api.base_url = f"{studio.access.url}/api"
    own = LabelStudio(base_url=studio.access.url, api_key=sign_up(studio.access.url, email))
    qam.init_campaign(corpus, workspace, annotators=[email, "ben"], adjudicator="eva", pilot=2)
    qam.push(workspace)
    task = tasks_of(sdk, workspace, email)[0]
    answer = own.annotations.create(task["id"], result=result("Case"))
    draft(api, task, result("Others"), on=answer)
    assert held_back(workspace, email) == []
    api.headers.update(own.get_auth_headers())
    draft(api, task, result("Expert"), on=answer)
    assert len(held_back(workspace, email)) == 1


@pytest.fixture
def first_release(unsent_pair, sdk, monkeypatch):
    """Projects as the first release made them."""
    with monkeypatch.context() as earlier:
        earlier.setattr(page, "resource", lambda *_: FIRST_PAGE)
        earlier.setattr(Projects, "_tidy_task_list", lambda *_: None)
        qam.push(unsent_pair)
    return unsent_pair


def has_new_page(sdk, workspace, name):
    return "Shift+Enter" in sdk.projects.get(project_of(workspace, name)).label_config


def test_an_earlier_page_is_renewed_and_the_work_on_it_stays(first_release, sdk, api):
    workspace, project = first_release, project_of(first_release, "ana")
    tasks = tasks_of(sdk, workspace, "ana")
    sdk.annotations.create(tasks[0]["id"], result=result("Case", "A note."))
    draft(api, tasks[1], result("Expert"))
    skipped = {"filter": "filter:tasks:cancelled_annotations", "operator": "equal", "type": "Number", "value": 1}
    filters = {"conjunction": "and", "items": [skipped]}
    tab = sdk.views.create(project=project, data={"title": "Skipped", "filters": filters, "ordering": ["-tasks:id"]})
    before = tasks_of(sdk, workspace, "ana")
    assert not has_new_page(sdk, workspace, "ana")

    qam.push(workspace)
    assert all(has_new_page(sdk, workspace, name) for name in ("ana", "ben", "eva"))
    after = tasks_of(sdk, workspace, "ana")
    assert [(t["id"], t["data"], len(t["drafts"])) for t in after] == [
        (t["id"], t["data"], len(t["drafts"])) for t in before
    ]
    assert qam.pull(workspace)["ana"] == {"new": 1, "changed": 0, "problems": 1}
    hidden = {"explore": ["tasks:data.context"], "labeling": ["tasks:data.context"]}
    assert [view.data for view in sdk.views.list(project=project)] == [tab.data | {"hiddenColumns": hidden}]


def test_a_page_that_was_edited_or_cannot_be_replaced_stays(first_release, sdk, caplog):
    edited = sdk.projects.get(project_of(first_release, "ana"))
    sdk.projects.update(edited.id, label_config=edited.label_config.replace("16px", "20px"))
    foreign = result("Case")[0] | {"from_name": "mood"}
    sdk.annotations.create(tasks_of(sdk, first_release, "ben")[0]["id"], result=[foreign])
    qam.push(first_release)
    assert [has_new_page(sdk, first_release, name) for name in ("ana", "ben", "eva")] == [False, False, True]
    assert "keeps the page" in caplog.text
