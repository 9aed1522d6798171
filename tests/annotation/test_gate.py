"""On the server that `serve` runs, each person reaches only their own work."""

import json
import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from label_studio_sdk import LabelStudio

import qam
from qam.annotation.studio.client import Client
from qam.annotation.studio.installation import install
from qam.annotation.studio.server import server_settings
from tests.annotation.studio_helpers import (
    PASSWORD,
    following,
    project_of,
    proxy_to,
    result,
    sign_up,
    submit_form,
    tasks_of,
)
from tests.helpers import cli_json, refused, unused_port, wait_for, window, write_json

pytestmark = pytest.mark.slow

PREFIX = "/team/label"
ROUTES = """
import django, json
django.setup()
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.urls import get_resolver
print(json.dumps([simplify_regex(view[1]) for view in extract_views_from_urlpatterns(get_resolver().url_patterns)]))
"""


def typing_campaign(folder, annotators=("ana", "ben")):
    corpus = write_json(folder / "dev.json", [window(str(n), ("A claim.", f"Evidence {n}.")) for n in range(8)])
    qam.init_campaign(corpus, folder / "w", annotators=annotators, adjudicator="eva")
    return folder / "w"


@contextmanager
def served(workspace, **options):
    """Behind a proxy with a path, as on a shared machine."""
    port = unused_port()
    with proxy_to(port, PREFIX) as url, qam.serve(workspace, port=port, public_url=url, **options) as server:
        owner = LabelStudio(base_url=server.access.url, api_key=server.access.token)
        yield SimpleNamespace(workspace=workspace, server=server, url=url, owner=owner)


@pytest.fixture(scope="module")
def team(tmp_path_factory, own_server):
    workspace = typing_campaign(tmp_path_factory.mktemp("gate"))
    own_server(workspace)
    with served(workspace) as team:
        wait_for(lambda: project_of(workspace, "eva"))
        team.ana, team.ben = (following(qam.links(workspace)[name]) for name in ("ana", "ben"))
        team.project, (team.task, *_) = project_of(workspace, "ben"), tasks_of(team.owner, workspace, "ben")
        answer = {"result": result("Case", "ben's secret")}
        team.answer = team.ben.post(f"api/tasks/{team.task['id']}/annotations/", json=answer).json()["id"]
        team.draft = team.ben.post(f"api/tasks/{team.task['id']}/annotations/{team.answer}/drafts", json=answer).json()[
            "id"
        ]
        team.view = team.ben.get("api/dm/views/").json()[0]["id"]
        yield team


def bens_work(team):
    return [(task["id"], task["annotations"], task["drafts"]) for task in tasks_of(team.owner, team.workspace, "ben")]


def test_every_route_of_label_studio_is_refused_for_anothers_work(team, tmp_path):
    package = next(install().parent.parent.glob("lib/*/site-packages/label_studio"))
    settings = {"PYTHONPATH": str(package), "DJANGO_SETTINGS_MODULE": "core.settings.label_studio"}
    environment = server_settings(tmp_path, team.server.access) | settings
    listing = subprocess.run(
        [install().with_name("python"), "-c", ROUTES], env=environment, capture_output=True, text=True
    )
    routes = {route for route in json.loads(listing.stdout.splitlines()[-1]) if not route.startswith("/admin/")} | {
        "/admin/"
    }
    assert len(routes) > 150
    numbers = {"annotations": team.answer, "drafts": team.draft, "tasks": team.task["id"], "views": team.view}
    before, passed, unmatched = bens_work(team), set(), set()
    stranger = httpx.Client(base_url=f"{team.url}/")
    for route in routes - {"/logout/", "/logout"}:
        path = re.sub(r"(\w+)/<[\w:]+>", lambda part: f"{part[1]}/{numbers.get(part[1], team.project)}", route)
        path = (
            re.sub(r"<[\w:]+>", lambda part: "json" if "format" in part[0] else "1", path).lstrip("/").replace("\\", "")
        )
        for name, client in (("ana", team.ana), ("stranger", stranger)):
            for method in ("GET", "POST", "PATCH", "PUT", "DELETE") if name == "ana" else ("GET", "POST"):
                query = {"project": team.project, "id": "delete_tasks"}
                reply = client.request(method, path, params=query, json={}, follow_redirects=False)
                assert "secret" not in reply.text.replace("secret_", ""), (method, path)
                if reply.status_code not in (401, 403, 404):
                    passed.add((name, route.replace("\\", "")))
                if reply.status_code == 404:
                    unmatched.add(route)
    public = {"/health/", "/version/", "/api/version/", "/sw.js", "/sw-fallback.js", "/favicon.ico", "/user/login/"}
    public |= {"/api/token/refresh/", "/static/fonts/roboto/roboto.css"}
    own_or_empty = {"/", "/projects/", "/api/users/", "/api/ml/", "/api/label_links/", "/api/dm/actions/"}
    assert len(unmatched) < 10, f"these prove nothing: {unmatched}"
    assert {route for name, route in passed if name == "stranger"} == public
    assert {route for name, route in passed if name == "ana"} == public | own_or_empty
    assert bens_work(team) == before


def test_her_own_routes_cannot_be_bent_to_anothers_work(team):
    ana, before = team.ana, bens_work(team)
    own, project = tasks_of(team.owner, team.workspace, "ana")[-1]["id"], project_of(team.workspace, "ana")
    task, his = team.task["id"], team.ben.get("api/current-user/whoami").json()["id"]
    for method, path in [
        *(
            ("GET", f"api/{path}")
            for path in (f"tasks/{task}", f"annotations/{team.answer}/", f"projects/{team.project}")
        ),
        *((method, f"api/annotations/{team.answer}/") for method in ("PATCH", "DELETE")),
        *((method, f"api/drafts/{team.draft}/") for method in ("PATCH", "DELETE")),
        *(("POST", f"api/tasks/{task}/{what}") for what in ("annotations/", "drafts")),
        ("POST", f"api/tasks/{own}/annotations/{team.answer}/drafts"),
        ("GET", f"api/tasks/?view={team.view}"),
        ("GET", f"api/tasks/?project={project}&project={team.project}"),
        ("DELETE", f"api/dm/views/{team.view}/"),
        ("GET", f"projects/{team.project}/data/"),
        ("POST", "api/dm/actions/?id=delete_tasks"),
        ("GET", f"api/projects/{project}/export"),
        ("DELETE", f"api/projects/{project}/"),
        ("PATCH", f"api/tasks/{own}/"),
        ("GET", "api/current-user/token"),
        ("GET", "user/signup/"),
        ("GET", "qam/changes/0/"),
    ]:
        assert ana.request(method, path, json={}).status_code == 403, (method, path)
    assert [its["id"] for its in ana.get("api/projects/").json()["results"]] == [project]
    assert ana.get("api/dm/project/").json()["id"] == project
    assert len(ana.get("api/users/").json()) == 1
    assert "secret" not in ana.request("GET", "api/tasks/?fields=all", json={"view": team.view}).text
    bent = {"result": result("Case"), "completed_by": his, "task": task, "project": team.project}
    made = ana.post(f"api/tasks/{own}/annotations/", json=bent).json()
    changed = ana.patch(f"api/annotations/{made['id']}/", json=bent).json()
    assert (changed["task"], changed["project"]) == (own, project)
    assert changed["completed_by"] != his
    assert bens_work(team) == before


def test_a_renewed_link_ends_the_old_one_and_its_session_and_no_key_is_logged(team):
    old = qam.links(team.workspace)["eva"]
    session = following(old)
    assert session.get("qam/left/").json() == {"left": 0}
    new = cli_json("annotate", "links", "--renew", "Eva", "-w", team.workspace)
    assert new["eva"] != old and new["ana"].startswith(team.url)
    assert (session.get("api/current-user/whoami").status_code, httpx.get(old).status_code) == (401, 403)
    assert "No new page for you now, eva" in following(new["eva"]).get("").text
    session.get(new["ben"])
    assert session.get("api/dm/project/").json()["id"] == team.project, "a second link in one browser"
    kept = [team.server.log_file, *(path for path in team.workspace.rglob("*") if path.is_file())]
    assert "GET /qam/enter/" in kept[0].read_text()
    for link in (old, *new.values()):
        assert not any(link[-32:].encode() in path.read_bytes() for path in kept)
    assert (team.server.access_file.with_name("links.json").stat().st_mode & 0o077) == 0


def test_the_lead_signs_in_to_her_page_and_nobody_else_sees_it(team):
    wait_for(team.server.status_page.exists)
    lead, access = httpx.Client(follow_redirects=True), team.server.access
    assert lead.get(f"{team.url}/qam/").status_code == 403
    page = submit_form(lead, f"{team.url}/user/login/?next={PREFIX}/qam/", email=access.email, password=access.password)
    assert "What to do next" in page.text
    assert "What to do next" not in team.ana.get("qam/").text


def test_after_reassign_the_newcomer_has_a_link_and_an_open_or_drafted_page_stays(team):
    """It comes last, since it changes the team."""
    workspace, leaver = team.workspace, team.ana
    opened = leaver.post("api/dm/actions/?id=next_task").json()["id"]
    listed, drafted = (task["id"] for task in tasks_of(team.owner, workspace, "ana")[2:4])
    leaver.get(f"api/tasks/{listed}/").raise_for_status()
    leaver.post(f"api/tasks/{drafted}/drafts", json={"result": result("Case")}).raise_for_status()
    wait_for(lambda: qam.campaign_status(workspace)["people"]["ana"]["done"])
    qam.reassign(workspace, "ana", "fay")
    wait_for(lambda: project_of(workspace, "fay") and tasks_of(team.owner, workspace, "fay"))
    assert {task["id"] for task in tasks_of(team.owner, workspace, "ana") if not task["annotations"]} == {
        opened,
        listed,
        drafted,
    }
    assert list(qam.links(workspace)) == ["ben", "eva", "fay"]
    assert following(qam.links(workspace)["fay"]).get("qam/left/").json() == {"left": 7}
    assert leaver.get("api/tasks/").status_code == 401


def test_people_of_an_earlier_server_keep_their_answers_and_their_accounts_open_nothing(
    tmp_path, plain_studio, own_server
):
    workspace, before = typing_campaign(tmp_path, ["ana", "Ben@earlier.example.org"]), plain_studio.access
    qam.push(workspace, url=before.url, token=before.token)
    tokens = {
        name: sign_up(before.url, email)
        for name, email in (("ana", "a1@earlier.example.org"), ("Ben@earlier.example.org", "ben@earlier.example.org"))
    }
    for name, token in tokens.items():
        theirs = LabelStudio(base_url=before.url, api_key=token)
        first, second, *_ = tasks_of(theirs, workspace, name)
        theirs.annotations.create(first["id"], result=result("Case"))
        httpx.post(
            f"{before.url}/api/tasks/{second['id']}/drafts",
            json={"result": result("Expert")},
            headers=theirs.get_auth_headers(),
        )
    own_server(workspace, plain_studio)
    assert "is not running" in refused("annotate", "links", "-w", workspace)
    with served(workspace) as team:
        wait_for(lambda: qam.campaign_status(workspace)["agreed"] == 1)
        for name, token in tokens.items():
            person = following(qam.links(workspace)[name])
            task = person.post("api/dm/actions/?id=next_task").json()
            assert [draft["result"] for draft in task["drafts"]] == [result("Expert")]
            answer = {"result": result("Expert"), "draft_id": task["drafts"][0]["id"]}
            person.post(f"api/tasks/{task['id']}/annotations/", json=answer).raise_for_status()
            with pytest.raises(qam.QamError, match="refused the token"):
                Client(team.server.access.url, token)
        old_account = httpx.Client(follow_redirects=True)
        submit_form(old_account, f"{team.url}/user/login/", email="a1@earlier.example.org", password=PASSWORD)
        assert old_account.get(f"{team.url}/api/projects/").status_code == 401
        wait_for(lambda: qam.campaign_status(workspace)["agreed"] == 2)
