"""A campaign that runs itself: nobody here calls `push` or `pull`."""

import logging
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

import qam
from benchmarks.scripted import rows_result
from qam import Argument, Stance
from qam.annotation.studio.client import Client
from qam.annotation.studio.server_folder import local_access
from tests.annotation.browser_helpers import picture, saving, window_on
from tests.annotation.question_helpers import document, finalized, started
from tests.annotation.studio_helpers import following, proxy_to, result
from tests.helpers import start, unused_port, wait_for, window, write_json

pytestmark = pytest.mark.slow


class Person:
    """At the keyboard alone."""

    def __init__(self, browser, link):
        self.page = window_on(browser, link.partition("/qam/")[0])
        self.refused = []
        self.page.on("response", lambda reply: reply.status in (401, 403, 500) and self.refused.append(reply.url))
        self.page.goto(link)

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def is_at(self, number):
        expect(self.page.locator(".qam-row[data-focus] .qam-line > i")).to_have_text(str(number))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def submit(self):
        with saving(self.page, "/annotations"):
            self.press("Control+Enter")


def test_three_people_go_from_their_links_to_the_corpus(tmp_path, own_server, browser, caplog):
    essay, port = document("essay", 6), unused_port()
    qam.write_documents(
        tmp_path / "gold.documents.jsonl", [replace(document("g", 3), argument=Argument({0: Stance.AGAINST}))]
    )
    workspace = started(tmp_path, [essay], checks=tmp_path / "gold.documents.jsonl")
    own_server(workspace)
    with proxy_to(port, "/team/label") as url, qam.serve(workspace, port=port, public_url=url) as server:
        ana, ben, eva = (Person(browser, link) for link in qam.links(workspace).values())
        eva.sees("No new page for you now, eva")
        picture(eva.page, "waiting")
        for person, key in ((ana, "2"), (ben, "1")):
            person.sees("Sentence 0 of g")
            person.is_at(0)
            person.press(key)
            person.submit()
        ben.sees("You chose Support. The known answer is Against.")
        picture(ben.page, "feedback")
        ben.submit()

        ana.sees("Sentence 0 of essay")
        ana.sees("1 page left")
        ana.is_at(0)
        ana.press("ArrowDown", "2", "1", "j", "j", "2", "2", "ArrowDown", "ArrowDown", "ArrowDown", "k", "2")
        ana.is_at(4)
        expect(ana.page.locator(".qam-row input:checked")).to_have_count(2)
        picture(ana.page, "keys")
        ana.press("n", *"4: 1 or 2", "Shift+Enter", "Escape")
        ana.submit()
        ben.sees("Sentence 0 of essay")
        ben.is_at(0)
        ben.press("j", "1")
        ben.submit()

        eva.sees("4: 1 or 2")
        eva.is_at(4)
        picture(eva.page, "ruling")
        eva.press("3")
        eva.submit()
        for person, key in ((ana, "3"), (ben, "1")):
            expect(person.page.locator(".qam-claim")).to_contain_text("Sentence 1 of essay")
            person.is_at(0)
            person.press("j", "j", "3", "j", key)
            picture(person.page, "keys-evidence")
            person.submit()
        eva.sees("Case | Research")
        eva.is_at(3)
        eva.press("1")
        eva.submit()
        wait_for(lambda: qam.campaign_status(workspace)["adjudicated"] == 2)
        argument = Argument({1: Stance.SUPPORT}, {(1, 2): "Research", (1, 3): "Case"})
        assert list(finalized(workspace).values()) == [replace(essay, argument=argument)]

        ana.page.get_by_text("Your finished pages").click()
        ana.page.get_by_text("Sentence 1 of essay").first.click()
        ana.is_at(0)
        picture(ana.page, "finished")
        assert ana.refused + ben.refused + eva.refused == []
        wait_for(lambda: "All is settled" in server.status_page.read_text())
        ana.page.set_viewport_size({"width": 390, "height": 800})
        ana.page.set_content(server.status_page.read_text())
        assert ana.page.evaluate("document.documentElement.scrollWidth") <= 390
        picture(ana.page, "status")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_skipped_page_returns_and_a_mark_outlives_its_labels_name(tmp_path, own_server, browser):
    qam.write_documents(
        tmp_path / "documents.jsonl", [replace(document("d", 4), argument=Argument({0: Stance.SUPPORT}))]
    )
    workspace = tmp_path / "workspace"
    qam.init_campaign(tmp_path, workspace, annotators=["ana"])
    own_server(workspace)
    with qam.serve(workspace, port=0):
        ana = Person(browser, qam.links(workspace)["ana"])
        ana.is_at(0)
        with ana.page.expect_response(lambda reply: "next_task" in reply.url):
            ana.page.get_by_test_id("bottombar-skip-button").click()
        wait_for(lambda: qam.campaign_status(workspace)["stuck"])
        ana.is_at(0)
        picture(ana.page, "skipped")
        ana.press("j", "1")
        ana.submit()
        wait_for(lambda: qam.campaign_status(workspace)["agreed"] == 4)

        qam.grow_campaign(workspace, rename={"Case": "Story"})
        qam.push(workspace)
        ana.page.get_by_text("Your finished pages").click()
        ana.page.get_by_text("Sentence 0 of d").first.click()
        ana.is_at(0)
        expect(ana.page.locator(".lsf-choice:has(.qam-former):visible")).to_contain_text(["Story"])
        ana.press("j", "j", "1")

        def has_a_draft():
            """Label Studio begins to save drafts a moment after it has shown the page."""
            ana.press("2", "1")
            ana.page.wait_for_timeout(1000)
            return qam.campaign_status(workspace)["waiting"]

        wait_for(has_a_draft)
        ana.page.goto(qam.links(workspace)["ana"])
        ana.page.get_by_role("link", name="Open it, and click Update").click()
        expect(ana.page.locator(".qam-row input:checked")).to_have_count(2)
        with saving(ana.page, "/annotations"):
            ana.page.get_by_test_id("bottombar-update-button").click()
    links = finalized(workspace)["d"].argument.links
    assert (list(links), links[0, 1]) == ([(0, 1), (0, 2)], "Story")


def next_task(person):
    return wait_for(lambda: (reply := person.post("api/dm/actions/?id=next_task")).is_success and reply.json())


def answer(person, task, made, **more):
    return person.post(f"api/tasks/{task['id']}/annotations/", json={"result": made, **more}).raise_for_status().json()


def test_a_blank_ruling_and_a_skip_come_back_and_a_round_reads_only_what_changed(tmp_path, own_server, monkeypatch):
    workspace = started(tmp_path, [document(f"d{n}", 4) for n in range(30)], ask="claims")
    own_server(workspace)
    with qam.serve(workspace, port=0):
        ana, ben, eva = map(following, qam.links(workspace).values())
        wait_for(lambda: qam.campaign_status(workspace)["people"]["eva"]["project_id"])
        sizes = []
        for name in ("tasks", "export"):
            real = getattr(Client, name)
            monkeypatch.setattr(
                Client, name, lambda *given, real=real: sizes.append(len(found := real(*given))) or found
            )
        first = next_task(ana)
        rows = [row["item"] for row in first["data"]["rows"][:2]]
        answer(ana, first, rows_result(first["data"], dict.fromkeys(rows, "Support")))
        answer(ben, next_task(ben), [])
        tasks = []
        for marks in ({}, {}, {rows[0]: "Support"}):
            tasks.append(task := next_task(eva))
            answer(eva, task, rows_result(task["data"], marks))
        skipped = next_task(eva)
        assert [task["data"]["answers"].count("\n") for task in (*tasks, skipped)] == [1, 1, 1, 0]
        answer(eva, skipped, [], was_cancelled=True)
        assert (eva.get("qam/left/").json(), next_task(eva)["id"]) == ({"left": 1}, skipped["id"])
        answer(eva, skipped, rows_result(skipped["data"], {rows[1]: "No"}))
        wait_for(lambda: qam.campaign_status(workspace)["adjudicated"] == 2)
        status = qam.campaign_status(workspace)
        assert (status["stuck"], ana.get("qam/left/").json()) == ([], {"left": 29})
        assert 0 < max(sizes) <= 4


def test_a_kill_loses_nothing_and_the_leads_commands_work_beside_the_rounds(tmp_path, own_server):
    corpus = write_json(tmp_path / "dev.json", [window(str(n), ("A claim.", f"Evidence {n}.")) for n in range(6)])
    workspace = tmp_path / "w"
    qam.init_campaign(corpus, workspace, annotators=["ana", "ben"], adjudicator="eva", pilot=3)
    own_server(workspace)
    with start("annotate", "serve", "-w", workspace, "--port", 0, stdout=-1, text=True) as serving:
        printed = "".join(serving.stdout.readline() for _ in range(4))
        ana, ben, _ = map(following, (links := qam.links(workspace)).values())
        assert "qam annotate links" in printed and links["ana"][-32:] not in printed
        for label in ("Case", "Case", "Expert"):
            answer(ana, next_task(ana), result(label))
            made = answer(ben, next_task(ben), result("Case"))
        serving.kill()
    address = local_access(workspace).url

    def is_down():
        try:
            return not httpx.get(f"{address}/health/")
        except httpx.TransportError:
            return True

    wait_for(is_down)
    with qam.serve(workspace, port=0):
        assert [link[-32:] for link in qam.links(workspace).values()] == [link[-32:] for link in links.values()]
        ana, ben, eva = map(following, qam.links(workspace).values())
        assert next_task(eva)["data"]["answers"] == "Case | Expert"
        qam.grow_campaign(workspace, rename={"Case": "Story"})
        answer(ana, next_task(ana), result("Story"))
        assert not any(counts["problems"] for counts in qam.pull(workspace).values())
        assert not any(sent["added"] for sent in qam.push(workspace).values())
        assert next_task(eva)["data"]["answers"] == "Expert | Story"
        ben.patch(f"api/annotations/{made['id']}/", json={"result": result("Expert")}).raise_for_status()
        wait_for(lambda: qam.campaign_status(workspace)["agreed"] == 3)
        qam.finalize(workspace, tmp_path / "typed", partial=True)
    types = [window.labels[0].type for window in qam.read_split(tmp_path / "typed" / "dev.json")]
    assert sorted(filter(None, types)) == ["Expert", "Story", "Story"]
