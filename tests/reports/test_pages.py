"""What holds for every page, and what people do on them."""

import logging
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import qam
from qam.reports.base.provenance import ShortNames, heard_warnings
from tests.helpers import ROOT, SAMPLE, write_csv
from tests.reports.pages import write_all

# Words of ordinary length that stand on several lines, and longer ones with under six characters on a line.
BROKEN_WORDS = """() => {
  const broken = [], range = new Range(), texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/(?<!\\S)[A-Za-z]{2,14}(?![^\\s.,?])|\\S{30,}/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => box.top)).size;
      if (lines > (word[0].length < 30 ? 1 : word[0].length / 6)) broken.push(word[0]);
    }
  }
  return broken;
}"""
IS_ON_TOP = """(element) => {
  const box = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(box.left + 4, box.top + 4));
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    return {page.stem: page for page in write_all(folder)}


def test_no_page_names_a_folder_of_this_machine(pages):
    assert len(pages) == 9
    for path in (*pages.values(), *pages["index"].parent.glob("*.tex")):
        assert not any(part in path.read_text() for part in ("private-folder", str(ROOT))), path.name
    for name in ("errors", "compare", "corpora", "campaign", "audit", "extraction", "study"):
        assert "SENDIKASI_v._TURKEY.txt" in pages[name].read_text()
    assert "fewer/documents.jsonl has no prediction for 1 document" in pages["compare"].read_text()


def test_a_path_keeps_the_end_that_tells_it_apart():
    names = ["/home/tom/a/found.json", "/home/tom/b/found.json", r"C:\Users\tom\gold.json", "../../tom/x.txt"]
    kept = ["runs/a/dev.json", "Yes/No", "https://example.org/a", "/"]
    short = ShortNames([*names, *kept])
    assert list(map(short, names + kept)) == ["a/found.json", "b/found.json", "gold.json", "x.txt", *kept]


def test_a_warning_that_a_page_hears_is_still_told_once(caplog):
    with heard_warnings() as heard:
        logging.getLogger("qam.reading").warning("Mind %s.", "this")
    assert heard == caplog.messages == ["Mind this."]
    program = "import logging, qam.reports.base.provenance as p\n"
    program += "with p.heard_warnings(): logging.getLogger('qam').warning('Mind')"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == "Mind\n"


@pytest.mark.slow
def test_every_page_fits_its_screen_and_breaks_no_word(pages, browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    for address in (path.as_uri() for path in pages.values()):
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
        for width in (390, 880, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width, address
            assert page.evaluate(BROKEN_WORDS) == [], (address, width)
    assert faults == []

    page.goto(pages["index"].as_uri())
    assert page.locator(".scroll").evaluate_all("all => all.filter((it) => it.scrollWidth > it.clientWidth)") == []


@pytest.mark.slow
def test_back_undoes_a_cause_and_the_filters_cover_no_heading(tmp_path, browser):
    gold, found = SAMPLE / "qam" / "test.json", tmp_path / "nothing.json"
    found.write_text(str([[]] * len(qam.read_split(gold))))
    qam.compare(gold, gold, found, html=tmp_path / "page.html")
    page = browser.new_page(viewport={"width": 900, "height": 500})
    page.goto((tmp_path / "page.html").as_uri())
    chosen, cause = page.locator("[aria-pressed=true]"), page.locator(".causes a", has_text="claim").first

    cause.click()
    expect(chosen).to_contain_text("Claim")
    expect(cause).not_to_be_in_viewport()
    page.locator(".text a:visible").first.click()
    page.go_back()
    expect(chosen).to_contain_text("Claim")
    page.go_back()
    expect(chosen).to_have_text("Whole texts")
    expect(cause).to_be_in_viewport()
    page.go_forward()
    page.reload()
    expect(chosen).to_contain_text("Claim")

    page.get_by_role("button", name="Whole texts").click()
    assert page.locator(".filters").bounding_box()["height"] > 60
    for width in (900, 390):
        page.set_viewport_size({"width": width, "height": 500})
        page.locator(".text tbody").nth(3).evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top)")
        page.wait_for_function(IS_ON_TOP, arg=page.locator(".text th.gold").first.element_handle())


@pytest.mark.slow
def test_the_methods_paragraph_is_copied_by_keyboard_and_disputes_are_filtered(tmp_path, browser):
    answers = [("Case", "Case", "Expert"), ("Case", "Case", "Case"), ("Research", "Case", "Case")] * 30
    rows = [
        {"item": f"i{n}", "text": f"Text {n} here.", "ana": a, "ben": b, "cho": c}
        for n, (a, b, c) in enumerate(answers)
    ]
    write_csv(tmp_path / "ratings.csv", rows)
    qam.agreement(tmp_path / "ratings.csv", raters=["ana", "ben", "cho"], html=tmp_path / "page.html")
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("p.copy")).to_be_in_viewport()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("p.copy")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("p.copy").inner_text()

    shown = page.locator(".list tbody tr:visible")
    expect(shown).to_have_count(60)
    page.get_by_label("Labels").select_option(label="Case / Research (30)")
    expect(shown).to_have_count(30)
    page.get_by_label("Search the disputes").fill("text I89")
    expect(shown).to_contain_text("Text 89 here.")
    page.get_by_label("Alone against the rest").select_option(label="cho (30)")
    expect(page.get_by_role("status")).to_have_text("0 of 60 shown")
