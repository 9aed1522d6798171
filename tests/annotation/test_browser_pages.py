"""Both questions and their adjudication, in a real browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import qam
from qam import Argument, Stance
from qam.text.splitting import split_document
from tests.annotation.browser_helpers import picture, saving, signed_in
from tests.annotation.question_helpers import finalized, started
from tests.annotation.studio_helpers import project_of

pytestmark = pytest.mark.slow

TOPIC = "Should we ban cars in city centres?"
ESSAY = """\
Next month the council votes on closing the old town to private cars, after three years of petitions, two public \
hearings and a trial that was called off in its first week. Both sides have had their say.

Banning cars would make the air cleaner and the people who live and work in the centre healthier. A study of forty \
towns found that nitrogen dioxide fell by a third within two years of a ban, and that the fall was steepest in narrow \
streets with tall houses, which is just what the old town has. Hospital admissions for childhood asthma dropped by 12 \
percent. When Eastmere closed its high street to traffic in 2019, its doctors wrote fewer prescriptions for inhalers \
than in any year since they began to count them.

Opponents argue that a ban would be unfair to elderly and disabled people. Many of them cannot walk far or ride a \
bicycle, and buses do not stop at their doors, so that a trip to the chemist which now takes ten minutes would take \
most of a morning. They would simply stop coming into town.

The council has promised a shuttle, but has not said who will pay for it. The vote takes place on 14 May. The meeting \
is open to the public.
"""
MARKUP = "Trips of <2 miles & more cost $topic <img src=x> &amp; {{ 1 }}."


class Desk:
    """One browser window, at which each person works in turn."""

    def __init__(self, browser, studio, workspace):
        self.url, self.workspace = studio.access.url, workspace
        self.page = signed_in(browser, self.url, studio.access.email, studio.access.password)

    def take(self, person):
        self.page.goto(f"{self.url}/projects/{project_of(self.workspace, person)}/data")
        self.page.get_by_text("Label All Tasks").click()

    def row(self, number):
        return self.page.locator(f".qam-row:has(.qam-line > i:text-is('{number}'))")

    def mark(self, labels):
        for number, label in labels.items():
            self.row(number).locator(f"input[name={label}]").click()

    def finish(self, button="submit"):
        with saving(self.page, "/annotations"):
            self.page.get_by_test_id(f"bottombar-{button}-button").click()

    def exchange(self):
        qam.pull(self.workspace)
        qam.push(self.workspace)


def test_clicks_on_all_four_pages_become_the_corpus(tmp_path, sdk, studio, browser):
    essay, odd = split_document("essay", TOPIC, ESSAY), split_document("odd", MARKUP, MARKUP)
    assert [sentence.plain for sentence in odd.sentences] == [MARKUP]
    workspace = started(tmp_path, [essay, odd])
    qam.push(workspace)
    desk = Desk(browser, studio, workspace)
    page = desk.page
    rows, claim = page.locator(".qam-row:has(input)"), page.locator(".qam-claim")

    def expect_markup_as_text():
        expect(page.locator(".qam-line p")).to_have_text([MARKUP])
        expect(page.locator(".qam-head")).to_contain_text(MARKUP)

    desk.take("ana")
    expect(rows).to_have_count(12)
    expect(claim).to_be_hidden()
    page.keyboard.press("1")
    desk.mark({2: "Support", 6: "Support", 9: "Against"})
    desk.mark({6: "Against", 9: "Against"})
    expect(rows.locator("input:checked")).to_have_count(2)
    picture(page, "claims")
    page.fill("textarea[name=note]", "6: Only <b>reported</b>, but a claim.")
    desk.finish()
    expect_markup_as_text()
    desk.finish()
    desk.take("ben")
    desk.mark({2: "Support"})
    desk.finish()
    expect_markup_as_text()
    desk.finish("skip")
    desk.exchange()
    people = qam.campaign_status(workspace)["people"]
    assert [(people[name]["pages_done"], len(people[name]["redo"])) for name in ("ana", "ben")] == [(2, 0), (1, 1)]
    assert people["ben"]["minutes_left"] is None, "nobody has been timed on evidence"

    desk.take("eva")
    expect(rows).to_have_count(1)
    expect(desk.row(6)).to_contain_text("Against | No")
    expect(desk.row(6)).to_contain_text("Only <b>reported</b>, but a claim.")
    expect(desk.row(5)).to_contain_text("Eastmere")
    picture(page, "claims-adjudication")
    desk.mark({6: "Against"})
    desk.finish()
    desk.exchange()

    readings = {
        "ana": {2: {3: "Research", 4: "Research", 5: "Case"}, 6: {6: "Expert", 7: "Explanation"}},
        "ben": {2: {3: "Research", 4: "Case"}, 6: {6: "Expert", 7: "Explanation"}},
    }
    for person, reading in readings.items():
        desk.take(person)
        for number, labels in reading.items():
            expect(claim).to_contain_text(essay.sentences[number].plain)
            desk.mark(labels)
            picture(page, f"evidence-{person}-{number}")
            desk.finish()
    desk.exchange()

    desk.take("eva")
    expect(rows).to_have_count(2)
    expect(desk.row(3)).to_contain_text("Research")
    picture(page, "evidence-adjudication")
    desk.mark({4: "Research", 5: "No"})
    desk.finish()

    skipped = next(entry["place"] for entry in people["ben"]["redo"]).removeprefix("task ")
    page.goto(f"{desk.url}/projects/{project_of(workspace, 'ben')}/data?task={skipped}")
    page.get_by_role("button", name="cancel-skip").click()
    desk.finish()
    qam.pull(workspace)
    links = {(2, 3): "Research", (2, 4): "Research", (6, 6): "Expert", (6, 7): "Explanation"}
    assert list(finalized(workspace).values()) == [
        replace(essay, argument=Argument({2: Stance.SUPPORT, 6: Stance.AGAINST}, links)),
        replace(odd, argument=Argument()),
    ]
