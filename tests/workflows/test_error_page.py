import re

import pytest

import qam
from tests.helpers import ROOT, SAMPLE, cli_json, refused
from tests.metrics.document_files import document, write_lines

MARKUP = """</script><img src=x onerror="document.title='run'">{{ 7 }}'"""


def causes_in_all(page, unit):
    table = page.read_text().partition(f'id="causes-by-{unit}"')[2]
    return [int(cell.replace(",", "")) for cell in re.findall(r">([\d,]+)</td>", table.split("tfoot")[1])]


@pytest.fixture
def files(tmp_path):
    """`few` has a wrong stance. `many` has a wrong type and two spurious links."""
    options = {"topic": MARKUP, "sentences": [MARKUP, "Evidence.", "More.", "Yet more.", "Nothing."], MARKUP: MARKUP}
    gold = [document(name, **options) for name in (MARKUP, "few", "many")]
    found = [
        document(MARKUP, [(0, "Support", 0.9)], [(0, 1, "Case", 0.9)], **options),
        document("few", [(0, "Against", 0.6)], [(0, 1, "Case", 0.5)], **options),
        document("many", [(0, "Support", 0.7)], [(0, n, MARKUP, n / 10) for n in (1, 2, 3)], **options),
    ]
    return write_lines(tmp_path / "gold.jsonl", gold), write_lines(tmp_path / "found.jsonl", found)


def test_the_page_changes_no_score_and_keeps_text_as_text(tmp_path, files):
    page = tmp_path / "page.html"
    for command in (["evaluate", *files], ["compare", *files, files[0]]):
        assert cli_json(*command, "--html", page, "--metadata", MARKUP) == cli_json(*command)
        assert causes_in_all(page, "document")[:2] == [2, 4]
        assert "<img" not in page.read_text()
        assert "Precision against recall" in page.read_text()


def test_the_page_of_a_record_adds_up_in_both_units(tmp_path, data):
    found = ROOT / "results" / "reduced" / "quadtag-seed0" / "test-predictions.json"
    report = qam.evaluate(data / "qam" / "test.json", found, html=tmp_path / "page.html")
    for unit in ("window", "article"):
        scores = report[unit]["quadruplet"]
        expected = [scores["gold"] - scores["correct"], scores["predicted"] - scores["correct"]]
        assert causes_in_all(tmp_path / "page.html", unit) == expected


@pytest.mark.parametrize(
    ("claims", "links", "causes"),
    [
        ([(0, None)], [(0, 1, None)], ["claim", "link"]),
        ([(0, None)], [(0, 1, "Case")], ["claim", "link", "type"]),
        ([(0, None)], [(0, 1, "Case"), (0, 2, None)], ["claim", "link"]),
        ([(0, "Against")], [], ["claim", "stance"]),
        ([], [], ["claim"]),
    ],
)
def test_the_page_has_the_causes_that_the_gold_allows(tmp_path, claims, links, causes):
    gold = write_lines(tmp_path / "gold.jsonl", [document("a", claims, links), document("b", [], [], sentences=0)])
    found, page = write_lines(tmp_path / "found.jsonl", [document()]), tmp_path / "page.html"
    for write in (lambda: qam.evaluate(gold, found, html=page), lambda: qam.compare(gold, gold, found, html=page)):
        write()
        assert re.findall(r'<a href="#documents" data-show="(\w+)"', page.read_text()) == causes


def test_the_page_has_only_the_metadata_that_was_asked_for_and_no_path(tmp_path):
    gold, page = (
        write_lines(tmp_path / "gold.jsonl", [document(pupil="Tom Berg", school="Northside")]),
        tmp_path / "p.html",
    )
    for command in (["evaluate", gold, gold], ["compare", gold, gold, gold]):
        cli_json(*command, "--html", page)
        assert not any(private in page.read_text() for private in ("Tom Berg", "Northside", str(tmp_path)))
        cli_json(*command, "--html", page, "--metadata", "School")
        assert ("Northside" in page.read_text(), "Tom Berg" in page.read_text()) == (True, False)
        assert "Did you mean 'school'" in refused(*command, "--html", page, "--metadata", "shool")


def test_the_page_cannot_replace_a_corpus(files):
    before = files[0].read_bytes()
    assert "End it in .html" in refused("evaluate", *files, "--html", files[0])
    assert files[0].read_bytes() == before


@pytest.mark.slow
def test_the_page_filters_by_keyboard_and_asks_for_nothing(tmp_path, files, browser):
    qam.evaluate(*files, html=tmp_path / "errors.html")
    qam.compare(*files, files[0], html=tmp_path / "differences.html")
    qam.evaluate(SAMPLE / "qam" / "test.json", SAMPLE / "qam" / "test.json", html=tmp_path / "windows.html")
    page, requests, faults = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", faults.append)

    def shown(selector):
        return page.locator(f"{selector} >> visible=true").all_inner_texts()

    page.goto((tmp_path / "errors.html").as_uri())
    assert shown("summary .name b") == ["many", "few", MARKUP]
    assert shown(".sentence") == [MARKUP, "Evidence.", "More.", "Yet more.", "Nothing."]
    for _ in range(9):  # six sections, then claim, link and stance
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (shown("summary .name b"), shown(".sentence")) == (["few"], [MARKUP, "Evidence."])
    assert shown(".text .wrong") == ["✗ Against", "✗ Case (stance)"]
    for _ in range(4):  # from the chosen filter back to the first
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    assert shown("[aria-pressed=true]") == ["Whole texts"]
    assert shown("summary .name b") == ["many", "few", MARKUP]
    assert page.title() != "run"

    page.goto((tmp_path / "differences.html").as_uri())
    page.get_by_role("button", name="Errors of B alone").click()
    assert shown("#shown") == ["0 of 3 shown"]
    page.get_by_role("button", name="Errors of A alone").click()
    assert shown("summary .name b") == ["many", "few"]

    page.goto((tmp_path / "windows.html").as_uri())
    page.get_by_role("button", name="Open all").click()
    sentences = {text for window in qam.read_split(SAMPLE / "qam" / "test.json") for text in window.sentences}
    assert set(shown(".sentence")) == sentences
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366
    assert (len(requests), faults) == (3, [])
