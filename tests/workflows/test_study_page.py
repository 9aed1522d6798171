import lxml.html
import pytest

import qam
from qam.text.splitting import split_document
from tests.helpers import cli_json, extraction_of, refused, write_csv

CARS, MARKUP = "Should we ban cars?", """<img src=x onerror="document.title='run'">"""
SIDES = {"Yes": qam.Stance.SUPPORT, "No": qam.Stance.AGAINST, "Maybe": None}


@pytest.fixture
def study(tmp_path, tiny_extractor, monkeypatch):
    """Run a study of (topic, text) rows. "Yes, 70 say so." is a claim scoring 0.70, and "Case ..." its evidence."""

    def read(document):
        claims, quadruplets = [], []
        for index, sentence in enumerate(document.sentences):
            first, second, *_ = sentence.plain.replace(",", "").split()
            if first in SIDES:
                claims.append(qam.ScoredClaim(index, SIDES[first], int(second) / 100))
            elif first in ("Case", "Expert"):
                quadruplets.append(qam.ScoredQuadruplet(claims[-1].sentence, index, claims[-1].stance, first, 0.2))
        return extraction_of(document, quadruplets, claims, "We should.")

    def extract_many(self, documents, topic=None, **_):
        topics = [topic] if isinstance(topic, str) else topic
        return map(read, documents if topic is None else (split_document("", name, "") for name in topics))

    def run(rows):
        write_csv(tmp_path / "in.csv", [{"id": f"d{n}", "topic": t, "text": text} for n, (t, text) in enumerate(rows)])
        options = {"topic_column": "topic", "model": tiny_extractor, "html": tmp_path / "study.html"}
        qam.extract_documents(tmp_path / "in.csv", tmp_path / "out", **options)
        return lxml.html.parse(tmp_path / "study.html").getroot()

    monkeypatch.setattr(qam.Extractor, "extract_many", extract_many)
    return run


def counts(element):
    return {row[0].text_content(): int(row[1].text) for row in element.findall(".//tbody/tr")}


def cards(element):
    return [link.text for link in element.xpath(".//div[@class='card']/a")]


def broken_links(page):
    return {link.get("href")[1:] for link in page.iter("a")} - set(page.xpath("//@id"))


def test_each_topic_has_its_sides_types_and_strongest_claims(study):
    rows = [
        (MARKUP, f"No, 50 say {MARKUP} here."),
        (CARS, "Yes, 60 say so. Case of Oslo. Case of Ghent. No, 70 object. Yes, 90 agree. Expert advice helps."),
        (CARS, "No, 80 object. Expert views differ."),
        (CARS, "Yes, 90 agree. No, 55 object."),
        (CARS, "It rained today."),
        (CARS, ""),
    ]
    for _ in ("read", "resumed"):
        page = study(rows)
        cars, other = page.find_class("topic")
        assert counts(cars.find_class("leanings")[0]) == {"For": 1, "Against": 1, "Evenly": 1, "No claim": 1}
        in_favour, against = cars.find_class("sides")[0]
        assert (counts(in_favour), counts(against)) == ({"Case": 2, "Expert": 1}, {"Expert": 1})
        assert cards(in_favour) == ["Yes, 90 agree.", "Yes, 60 say so."]
        assert cards(against) == ["No, 80 object.", "No, 70 object.", "No, 55 object."]
        assert other.find("h1").text == MARKUP and page.find(".//img") is None
        assert "Not read: 1" in page.text_content() and not broken_links(page)


def test_a_model_without_stances_takes_no_sides(study):
    page = study([(CARS, "Maybe 60 agree. Case of Oslo."), (CARS, "It rained today.")])
    assert counts(page.find_class("leanings")[0]) == {"Claims": 1, "No claim": 1}
    assert cards(page) == ["Maybe 60 agree."] and "against" not in page.body.text_content().lower()


def test_the_page_holds_only_the_texts_that_it_cites_and_of_a_long_one_their_places(study):
    filler = "It rained today. " * 100
    long = f"No, 20 object. {filler} Expert views differ. Yes, 99 agree. {filler} Case of Oslo. {filler}"
    page = study([(CARS, f"Yes, {n} agree. No, {n} object.") for n in range(30, 90)] + [(CARS, long)])
    assert len(cards(page)) == 20 and len(page.find_class("source")) == 11
    shown = page.find_class("source")[0].text_content()
    assert "Case of Oslo." in shown and shown.count("It rained") == 4 + 5 + 5 + 5
    assert "[96 sentences not shown]" in shown and not broken_links(page)


def test_the_page_replaces_only_itself(tmp_path, tiny_extractor):
    (tmp_path / "essay.html").write_text("<p>Cars are loud. A survey says so.</p>")
    command = ("extract", tmp_path, "-o", tmp_path / "out", "--topic", CARS, "--model", tiny_extractor, "--html")
    assert "is the input" in refused(*command, tmp_path / "essay.html")
    assert "End it in .html" in refused(*command, tmp_path / "out" / "claims.csv")
    assert [cli_json(*command, tmp_path / "study.html")["documents"] for _ in range(2)] == [1, 1]


@pytest.mark.slow
def test_a_claim_leads_to_its_place_and_back_by_keyboard(study, tmp_path, browser):
    study([(CARS, "It rained today. Yes, 90 agree. Case of Oslo."), (CARS, "No, 80 object.")])
    with browser.new_page() as page:
        page.goto((tmp_path / "study.html").as_uri())
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.locator(".text :target").inner_text() == "Yes, 90 agree."
        assert page.locator(".source:visible h2").all_inner_texts() == ["Document d0"]
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.locator(".card:target > a").inner_text() == "Yes, 90 agree."
