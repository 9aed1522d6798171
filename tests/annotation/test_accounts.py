"""On a server of the user's own, anyone can answer in anyone's project."""

import pytest
from label_studio_sdk import LabelStudio

import qam
from tests.annotation.studio_helpers import result, sign_up, tasks_of
from tests.helpers import cli, refused, write_json


@pytest.fixture
def sdk(plain_sdk):
    return plain_sdk


def account(plain_studio, email):
    return LabelStudio(base_url=plain_studio.access.url, api_key=sign_up(plain_studio.access.url, email))


def answer(account, workspace, person, number):
    return account.annotations.create(tasks_of(account, workspace, person)[number]["id"], result=result("Case"))


def done(workspace):
    return [qam.campaign_status(workspace)["people"][name]["done"] for name in ("ana", "ben")]


def test_a_slip_into_a_colleagues_project_is_held_back_until_it_is_deleted(tmp_path, pair, plain_studio):
    hers = account(plain_studio, "s1234@example.org")
    slip = answer(hers, pair, "ben", 0)
    qam.pull(pair)
    own = answer(hers, pair, "ana", 0)
    assert "s1234@example.org has answered in the projects of ana and ben" in cli("annotate", "pull", "-w", pair).stderr
    status = qam.campaign_status(pair)
    assert (status["agreed"], [entry["person"] for entry in status["stuck"]]) == (0, ["ana", "ben"])
    assert "held back" in refused("annotate", "finalize", "-w", pair, "-o", tmp_path / "typed")
    hers.annotations.delete(slip.id)
    qam.pull(pair)
    assert done(pair) == [1, 0]
    item = tasks_of(hers, pair, "ana")[0]["data"]["item"]
    assert qam.item_history(pair, item)["history"][-1]["account"] == own.completed_by


@pytest.mark.parametrize(("email", "has_his_own"), [("ana@accounts.example.org", False), ("s77@example.org", True)])
def test_her_own_answers_count_where_it_is_plain_whose_account_it_is(pair, plain_studio, email, has_his_own):
    hers = account(plain_studio, email)
    for person, number in (("ben", 0), ("ben", 1), ("ana", 0)):
        answer(hers, pair, person, number)
    if has_his_own:
        answer(account(plain_studio, "s78@example.org"), pair, "ben", 5)
    qam.pull(pair)
    assert done(pair) == [1, has_his_own]


def test_exports_are_judged_in_the_same_way(tmp_path, pair, sdk):
    for person in ("ana", "ben"):
        answer(sdk, pair, person, 0)
        qam.pull(pair, export=write_json(tmp_path / f"{person}.json", tasks_of(sdk, pair, person)))
    assert done(pair) == [1, 0]


def test_what_an_earlier_qam_pulled_from_a_shared_account_stays(pair, sdk, monkeypatch):
    for person in ("ana", "ben"):
        answer(sdk, pair, person, 0)
    with monkeypatch.context() as earlier:
        earlier.setattr(
            "qam.annotation.studio.answers._held_back", lambda _, answer, *__: answer._replace(account=None)
        )
        qam.pull(pair)
    answer(sdk, pair, "ana", 1)
    qam.pull(pair)
    assert (qam.campaign_status(pair)["agreed"], done(pair)) == (1, [1, 1])
