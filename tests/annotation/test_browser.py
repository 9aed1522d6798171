"""People at work, in a real browser and through a proxy."""

import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

import qam
from qam.annotation.studio.server_folder import local_access
from tests.annotation.browser_helpers import picture, saving, signed_in, window_on
from tests.annotation.studio_helpers import port_of, project_of, proxy_to, result, submit_form, tasks_of
from tests.helpers import start, unused_port, window, write_json

pytestmark = pytest.mark.slow

LARGEST_BODY = 20_000


def refuse_large(request, body):
    return (413, [], b"") if len(body) > LARGEST_BODY else None


def test_without_a_public_url_a_proxy_breaks_sign_in(studio):
    with proxy_to(port_of(studio)) as url, httpx.Client(follow_redirects=True) as visitor:
        reply = submit_form(visitor, f"{url}/user/login/", email=studio.access.email, password=studio.access.password)
    assert (reply.status_code, "CSRF" in reply.text) == (403, True)


def test_people_join_through_a_proxy_and_their_keys_reach_the_corpus(tmp_path, own_server, browser, corpus):
    sentences = (
        "Free buses bring shoppers back to town centres.",
        "A survey found that trips of <2 miles & <b>more</b> doubled.",
        "Nobody has to find change any longer.",
        "The council will vote in the spring.",
    )
    labels = [(0, 1, "1", None), (0, 2, "1", None), (1, 1, "1", None)]
    small = write_json(tmp_path / "dev.json", [window("1", sentences, labels, "Should city buses be free?")])
    workspace, port = tmp_path / "w", unused_port()
    ana, ben, eva = (f"{name}@remote.example" for name in ("ana", "ben", "eva"))
    qam.init_campaign(small, workspace, annotators=[ana, ben], adjudicator=eva)
    own_server(workspace)

    def open_work(email):
        page = window_on(browser, url)
        page.goto(qam.links(workspace)[email])
        return page

    def press(page, sentence, key, name=None):
        expect(page.locator("mark")).to_have_text(sentence)
        page.keyboard.press(key)
        expect(page.locator("input[type=radio]:checked")).to_have_count(1)
        if name:
            picture(page, name)
        with saving(page, "/annotations"):
            page.keyboard.press("Control+Enter")

    with (
        proxy_to(port, "/user/ana/proxy/8080", refuse_large) as url,
        start(
            "annotate",
            "serve",
            "-w",
            workspace,
            "--port",
            port,
            "--public-url",
            url,
            "--no-sync",
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
    ):
        try:
            printed = "".join(server.stdout.readline() for _ in range(4))
            access = local_access(workspace)
            assert access.token not in printed and access.password not in printed
            with httpx.Client(follow_redirects=True, timeout=60) as stranger:
                assert stranger.get(f"{url}/user/signup/").status_code == 403

            assert project_of(workspace, ana) is None
            qam.push(workspace)
            page = open_work(ana)
            expect(page.get_by_text("Should city buses be free?").last).to_be_visible()
            expect(page.get_by_text("is itself the claim").last).to_be_visible()
            page.get_by_role("button", name=re.compile("instructions", re.IGNORECASE)).click()
            expect(page.get_by_text("The short version")).to_be_visible()
            expect(page.locator(".qam-manual ol").first).to_have_css("list-style-type", "decimal")
            picture(page, "guidelines")
            page.keyboard.press("Escape")
            expect(page.get_by_text("The short version")).to_be_hidden()
            page.fill("textarea[name=note]", "No survey is named.")
            page.locator("mark").click()
            press(page, sentences[1], "1", "annotator")
            press(page, sentences[2], "4")
            page = open_work(ben)
            press(page, sentences[1], "2")
            press(page, sentences[2], "4")

            qam.pull(workspace)
            qam.push(workspace)
            page = open_work(eva)
            expect(page.get_by_text("Case | Expert").last).to_be_visible()
            expect(page.get_by_text("No survey is named.").last).to_be_visible()
            press(page, sentences[1], "3", "adjudicator")
            qam.pull(workspace)
            qam.finalize(workspace, tmp_path / "typed")
            (typed,) = qam.read_split(tmp_path / "typed" / "dev.json")
            assert [label.type for label in typed.labels] == ["Research", "Explanation", "Research"]

            qam.grow_campaign(workspace, corpus)
            assert qam.push(workspace, url=url, token=access.token)[ana]["added"] == 50, "in batches that fit the proxy"
        finally:
            server.terminate()
    assert server.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{access.url}/health")


def test_notes_and_corrections_are_kept_as_the_page_says(pair, sdk, studio, browser):
    def ana():
        qam.pull(pair)
        return qam.campaign_status(pair)["people"]["ana"]

    def write_note(text):
        expect(page.get_by_text(re.compile(r"Shift\+Enter.*Skip or Update.*Outside the note, Ctrl"))).to_be_visible()
        page.fill("textarea[name=note]", text)
        expect(page.locator(".qam-hint")).to_have_css("background-color", "rgb(255, 229, 143)")

    def choose(label):
        with saving(page, "/drafts"):
            page.locator(f".qam-answering input[name={label}]").click()

    tasks = tasks_of(sdk, pair, "ana")
    page = signed_in(browser, studio.access.url, studio.access.email, studio.access.password)
    task_list = f"{studio.access.url}/projects/{project_of(pair, 'ana')}/data"
    page.goto(task_list)
    page.get_by_text("Label All Tasks").click()
    write_note("Before a skip.")
    page.get_by_test_id("textarea-add-button").click()
    with saving(page, "/annotations"):
        page.get_by_role("button", name="skip").click()
    expect(page.locator("mark")).to_have_text("If a < b 1.")
    page.keyboard.press("1")
    write_note("By keys alone.")
    page.keyboard.press("Shift+Enter")
    with saving(page, "/annotations"):
        page.keyboard.press("Control+Enter")

    sdk.annotations.create(tasks[5]["id"], result=result("Case"))
    page.goto(f"{task_list}?task={tasks[5]['id']}")
    expect(page.locator(".qam-answering input[name=Case]")).to_be_checked()
    choose("Expert")
    assert [entry["item"] for entry in ana()["held_back"]] == [tasks[5]["data"]["item"]]
    choose("Case")
    assert ana()["held_back"] == []
    write_note("On an answered task.")
    with saving(page, "/drafts"):
        page.keyboard.press("Shift+Enter")
    assert len(ana()["held_back"]) == 1
    with page.expect_response(lambda reply: reply.request.method == "PATCH" and "/annotations" in reply.url):
        page.keyboard.press("Control+Enter")
    status = ana()
    assert (status["done"], status["held_back"]) == (2, [])
    assert [entry["note"] for entry in status["notes"]] == ["Before a skip.", "By keys alone.", "On an answered task."]


def test_the_list_is_plain_text_and_notes_have_a_heading(pair, sdk, studio, browser):
    note = "<b>Not</b> <img src=x> $topic & a < b"
    for name, label, notes in (("ana", "Case", (note, None)), ("ben", "Expert", (None, None))):
        for task, text in zip(tasks_of(sdk, pair, name), notes, strict=False):
            sdk.annotations.create(task["id"], result=result(label, text))
    qam.pull(pair)
    qam.push(pair)
    page = signed_in(browser, studio.access.url, studio.access.email, studio.access.password)
    page.goto(f"{studio.access.url}/projects/{project_of(pair, 'eva')}/data")
    expect(page.get_by_text("If a < b 0.", exact=True)).to_be_in_viewport(ratio=1)
    assert not re.search("<p>|<mark>|&lt;", page.inner_text("body"))
    picture(page, "list")
    page.get_by_text("Label All Tasks").click()
    expect(page.locator(".qam-noted")).to_have_text(f"Their notes{note}")
    expect(page.get_by_text("Their notes")).to_be_visible()
    expect(page.locator(".qam-answers")).to_have_text("Case | Expert")
    page.keyboard.press("1")
    page.keyboard.press("Control+Enter")
    expect(page.locator("mark")).to_have_text("If a < b 1.")
    expect(page.get_by_text("Their notes")).to_be_hidden()
