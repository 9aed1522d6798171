"""`qam study`: copies count once, a hand check corrects the shares, and nobody's edit is lost."""

import base64
import csv
import json
import shutil

import lxml.html
import openpyxl
import pytest

import qam
from tests.helpers import cli, cli_json, read_csv, refused, write_csv
from tests.studies import TOPIC, extracted, without_the_encoder

LETTER = "Dear council, as a driver of many years I beg you never to shut us out of the town that our taxes have built."
MARKUP = """</script><img src=x onerror="document.title='run'"> never $\\nope$ mind the =SUM(1) at all"""
KINDS = {
    "air": ("We should have clean air {}.", 12),
    "safety": ("Children should walk to school safely {}.", 8),
    "shops": ("Shops never survive without parking {}.", 10),
    "chatter": ("Hello {}.", 6),
}
ROWS = [
    {"id": f"{kind}-{n}", "text": form.format(n), "region": ("North", "north ", "South")[n % 3]}
    for kind, (form, size) in KINDS.items()
    for n in range(size)
]
ROWS += [{"id": f"letter-{n}", "text": LETTER + f" Yours, number {n}." * (n > 1), "region": "South"} for n in range(5)]
ROWS += [{"id": "007", "text": MARKUP, "region": ""}, {"id": "empty", "text": "", "region": ""}]
COUNTED = 38


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return extracted(tmp_path_factory.mktemp("study"), ROWS)


@pytest.fixture
def found(made, tmp_path):
    with without_the_encoder():
        yield shutil.copytree(made, tmp_path / "found")


def figures(found, *options):
    (topic,) = cli_json("study", found, *options)["topics"]
    return topic


def values(part):
    return [share["value"] for share in part["shares"].values()]


def true_side(row):
    """The person finds that the chatter is against."""
    return "Support" if "should" in row["text"] else "Against"


def check(found, size, side_of=true_side, *options):
    assert cli("study", found, "--sample", size, "--format", "csv", *options).exit_code == 0
    write_csv(found / "check.csv", rows := [row | {"side": side_of(row)} for row in read_csv(found / "check.csv")])
    return rows


def test_each_document_has_a_side_and_a_form_letter_counts_once(found):
    rows = {row["id"]: row for row in read_csv(found / "documents.csv")}
    assert [rows[name]["side"] for name in ("air-0", "shops-0", "chatter-0", "empty")] == [
        "Support",
        "Against",
        "Neither",
        "",
    ]
    assert {name: row["copy_of"] for name, row in rows.items() if row["copy_of"]} == {
        f"letter-{n}": "letter-0" for n in range(1, 5)
    }
    topic = figures(found)
    assert [topic[key] for key in ("topic", "documents", "copies", "unread", "checked")] == [TOPIC, COUNTED, 4, 1, 0]
    assert values(topic) == pytest.approx([20 / 38, 12 / 38, 6 / 38])
    assert [share["interval"] for share in topic["shares"].values()] == [None] * 3
    assert [(its["id"], its["documents"]) for its in topic["campaigns"]] == [("letter-0", 5)]
    with_copies = figures(found, "--count-copies")
    assert (with_copies["documents"], values(with_copies)) == (42, pytest.approx([20 / 42, 16 / 42, 6 / 42]))
    assert with_copies["shares"] == topic["with_copies"]["shares"]
    assert "the model's, and unchecked" in cli("study", found).stdout


def test_groups_have_shares_of_their_own(found):
    groups = figures(found, "--by", "REGION")["groups"]
    assert {name: its["documents"] for name, its in groups.items()} == {"(blank)": 1, "North": 25, "South": 12}
    assert values(groups["South"]) == pytest.approx([6 / 12, 4 / 12, 2 / 12])
    assert "Did you mean 'region'?" in refused("study", found, "--by", "regions")


def test_the_sample_is_blind_and_corrects_the_shares(found):
    cli("study", found, "--sample", 20, "--format", "csv")
    rows = read_csv(found / "check.csv")
    assert (list(rows[0]), len(rows), {row["side"] for row in rows}) == (["id", "topic", "text", "side"], 20, {""})
    assert figures(found)["shares"]["Against"]["interval"] is None
    check(found, 20)
    topic = figures(found, "--by", "region")
    low, high = topic["shares"]["Against"]["interval"]
    assert (topic["checked"], sum(values(topic))) == (20, pytest.approx(1))
    assert 12 / 38 < low < 18 / 38 < high
    assert topic["groups"]["North"]["shares"]["Against"]["interval"]
    check(found, 100)
    assert figures(found)["shares"]["Against"] == {
        "value": pytest.approx(18 / 38),
        "interval": pytest.approx([18 / 38] * 2),
    }
    assert values(figures(found, "--count-copies")) == pytest.approx([20 / 42, 22 / 42, 0])


def test_a_larger_sample_keeps_the_answers_and_another_needs_force(found):
    first = check(found, 10)
    assert cli_json("study", found, "--sample", 15)["checked"] == 10
    _, *rows = openpyxl.load_workbook(found / "check.xlsx").active.values
    assert ([(row[0], row[3]) for row in rows[:10]], len(rows)) == ([(row["id"], row["side"]) for row in first], 15)
    assert (figures(found)["checked"], (found / "check.csv").exists()) == (10, False)
    assert "would leave out" in refused("study", found, "--sample", 15, "--seed", 1)
    assert cli("study", found, "--sample", 15, "--seed", 1, "--force").exit_code == 0
    assert read_csv(found / "replaced" / "check-1.csv") == first


def test_a_sheet_as_people_save_it_gives_the_same(found):
    rows = check(found, 100)
    clean = figures(found)
    spelled = {"Support": " for", "Against": "AGAINST."}
    with (found / "check.csv").open("w", encoding="utf-16", newline="") as file:
        typed = [[spelled[row["side"]], row["text"], row["id"].lstrip("0"), "a note"] for row in reversed(rows)]
        csv.writer(file, delimiter=";").writerows([["My check"], [], ["Side", "Text", "ID", "note"], *typed, []])
    assert figures(found) == clean
    write_csv(found / "check.csv", [rows[0] | {"side": "No"}])
    assert "check.csv, row 2: 'No' is no side" in refused("study", found)
    write_csv(found / "check.csv", [rows[0] | {"id": "x", "text": "y"}])
    assert "not in this study" in refused("study", found)
    write_csv(found / "check.csv", [rows[0] | {"side": ""}, *rows[1:]])
    assert "1 row(s) of the hand check were passed over" in cli("study", found).stderr


def test_a_sample_of_fewer_documents_is_no_sample_of_more(tmp_path):
    with without_the_encoder():
        found = extracted(tmp_path, ROWS[:20])
        check(found, 10)
        assert figures(found)["checked"] == 10
        extracted(tmp_path, ROWS)
        assert not (found / "matches.csv").exists()
        assert "have changed since the sample was drawn" in refused("study", found)
        kept = cli_json("study", found, "--sample", 10)["checked"]
        assert 0 < kept == figures(found)["checked"] < 10


def test_each_side_has_its_points_and_each_document_its_best(found):
    topic = figures(found)
    points = [(its["stance"], its["text"].split()[0], its["documents"]) for its in topic["points"]]
    assert points[:4] == [
        ("Support", "We", 12),
        ("Support", "Children", 8),
        ("Against", "Shops", 10),
        ("Against", "Dear", 1),
    ]
    assert topic["points"][2]["share"] == pytest.approx(10 / 12)
    assert [(row["point"], row["text"]) for row in read_csv(found / "points.csv")] == [
        (its["point"], its["text"]) for its in topic["points"]
    ]
    matches = read_csv(found / "matches.csv")
    assert (len(matches), all(row["point"] for row in matches)) == (42, True)
    assert [
        sum(row["point"] == its["point"] for row in matches if row["counted"] == "true") for its in topic["points"]
    ] == [12, 8, 10, 1, 1]
    assert figures(found, "--points", found / "points.csv")["points"] == topic["points"]


def test_an_edited_list_is_used_and_never_lost(found):
    figures(found)
    edited = [
        *read_csv(found / "points.csv")[1:3],
        {"point": "", "topic": TOPIC.upper(), "stance": "against", "text": LETTER},
    ]
    write_csv(found / "points.csv", edited)
    assert "--points" in refused("study", found)
    topic = figures(found, "--points", found / "points.csv", "--count-copies")
    assert [(its["point"], its["documents"]) for its in topic["points"]] == [("P2", 8), ("P3", 10), ("P1", 5)]
    assert topic["uncovered"]["Support"] == {"documents": 12, "share": pytest.approx(12 / 20)}
    assert len(figures(found)["points"]) == 5
    assert [[row["text"] for row in read_csv(path)] for path in (found / "replaced").iterdir()] == [
        [row["text"] for row in edited]
    ] * 2
    write_csv(found / "mine.csv", [{"text": "Air", "stance": "Neither"}])
    assert "mine.csv, row 2: a point is for the topic or against it" in refused(
        "study", found, "--points", found / "mine.csv"
    )


def test_the_table_of_documents_may_be_corrected(found):
    rows = [row | {"age": "old"} for row in read_csv(found / "documents.csv") if row["id"] not in ("letter-0", "air-0")]
    write_csv(
        found / "documents.csv",
        [row | {"side": "against"} if row["id"] == "chatter-0" else row for row in reversed(rows)],
    )
    topic = figures(found, "--by", "age")
    assert (topic["copies"], values(topic["groups"]["old"])) == (3, pytest.approx([19 / 37, 13 / 37, 5 / 37]))
    (found / "predictions.jsonl").unlink()
    assert "Repeat the `qam extract` command" in refused("study", found)
    assert "has no tables of `qam extract`" in refused("study", found.parent)


def test_topics_stay_apart_in_workbooks_too(tmp_path):
    rows = [{"id": n, "topic": topic, "text": LETTER} for topic in (TOPIC, "Should we tax cars?") for n in range(2)]
    with without_the_encoder():
        found = extracted(tmp_path, [*rows, {"id": 9, "topic": "Should we walk?", "text": ""}], format="xlsx")
        assert qam.draw_sample(found, 5)["documents"] == 2
        report = qam.study(found, html=tmp_path / "page.html")
    assert [(its["documents"], its["copies"], its["unread"]) for its in report["topics"]] == [
        (1, 1, 0),
        (1, 1, 0),
        (0, 0, 1),
    ]
    json.dumps(report, allow_nan=False)


def test_the_page_leads_with_the_shares_and_its_figures_can_be_saved(found, tmp_path):
    def page():
        cli("study", found, "--by", "region", "--html", tmp_path / "study.html")
        return lxml.html.parse(tmp_path / "study.html").getroot()

    unchecked = page()
    assert [its.text for its in unchecked.find_class("lead")[0].iter("b")] == ["53%", "32%", "16%"]
    assert "the model's, and were not checked by hand" in unchecked.find_class("copy")[0].text
    check(found, 20)
    checked = page()
    assert "hand check of 20 documents" in checked.find_class("standing")[0].text
    assert "the language model mock-2" in checked.find_class("copy")[0].text
    saved = {
        its.get("download"): base64.b64decode(its.get("href").partition(",")[2])
        for its in checked.xpath("//a[@download]")
    }
    assert saved["shares-1.pdf"].startswith(b"%PDF") and b"Shops never survive" in saved["points-1.svg"]
    first = next(csv.DictReader(saved["shares-1.csv"].decode().splitlines()))
    assert [float(first[key]) for key in ("low", "high")] == pytest.approx(
        figures(found)["shares"]["Support"]["interval"], abs=1e-4
    )
    assert checked.find(".//img") is None


def test_a_point_opens_its_documents_by_keyboard_and_text_stays_text(found, tmp_path, browser):
    qam.study(found, html=tmp_path / "study.html")
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto((tmp_path / "study.html").as_uri())
        for summary in page.locator(".point summary").all():
            summary.press("Enter")
        page.wait_for_function("document.querySelectorAll('.point ul').length == 8")
        assert page.locator(".Against .point").first.locator("li").count() == 10
        assert page.locator(".point li bdi").count() == COUNTED
        assert "onerror" in page.locator(".Against .point li").nth(11).inner_text()
        assert (page.title(), page.evaluate("document.documentElement.scrollWidth")) == (TOPIC, 390)


@pytest.mark.slow
def test_the_page_of_extract_is_that_of_the_study_and_replaces_only_itself(tmp_path, tiny_extractor):
    (tmp_path / "essay.html").write_text("<p>Cars are loud. A survey says so.</p>")
    command = ("extract", tmp_path, "-o", tmp_path / "out", "--topic", TOPIC, "--model", tiny_extractor, "--html")
    assert "is the input" in refused(*command, tmp_path / "essay.html")
    assert "End it in .html" in refused(*command, tmp_path / "out" / "claims.csv")
    assert [cli_json(*command, tmp_path / "study.html")["documents"] for _ in range(2)] == [1, 1]
    assert "read by a model that was trained with qam" in (tmp_path / "study.html").read_text()


def test_a_model_without_stances_takes_no_sides(found, tmp_path):
    write_csv(found / "documents.csv", [row | {"side": ""} for row in read_csv(found / "documents.csv")])
    topic = figures(found, "--html", tmp_path / "study.html")
    assert (values(topic), {its["stance"] for its in topic["points"]}) == ([None] * 3, {None})
    assert "Against" not in lxml.html.parse(tmp_path / "study.html").find(".//main").text_content()
    assert "no sides to check" in refused("study", found, "--sample", 5)


@pytest.mark.slow
def test_the_shipped_models_give_plain_answers_their_side_and_match_points(tmp_path):
    sides = {
        **dict.fromkeys(("Yes!", "Strongly agree", "I am in favour of this proposal. Please pass it."), "Support"),
        **dict.fromkeys(("NO", "I oppose this.", "Absolutely not!"), "Against"),
        **dict.fromkeys(
            ("Hello.", "Whales should be protected from hunting, since they are clever animals."), "Neither"
        ),
        "Exhaust fumes from cars give our children asthma.": "Support",
        "Pedestrians get run over by cars every single day.": "Support",
        "Without cars, no customer would come, and the shops would close.": "Against",
    }
    write_csv(tmp_path / "comments.csv", [{"id": text, "text": text} for text in sides])
    qam.extract_documents(tmp_path / "comments.csv", tmp_path / "found", topic=TOPIC, model="fast")
    assert {row["id"]: row["side"] for row in read_csv(tmp_path / "found" / "documents.csv")} == sides
    points = {"air": "Cars pollute the air and harm health", "safety": "Cars cause accidents"}
    write_csv(
        tmp_path / "points.csv", [{"point": name, "stance": "Support", "text": text} for name, text in points.items()]
    )
    qam.study(tmp_path / "found", points=tmp_path / "points.csv")
    assert [row["point"] for row in read_csv(tmp_path / "found" / "matches.csv")][-3:-1] == ["air", "safety"]
