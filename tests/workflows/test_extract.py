import json
import shutil
import sqlite3
from contextlib import closing

import lxml.html
import pytest
from click.testing import CliRunner

import qam
from qam.cli import main
from qam.reports.base.wording import chance
from qam.text import sentences
from qam.text.splitting import split_document
from tests.files.typesetting import HERE as ESSAY
from tests.helpers import ROOT, SAMPLE, cli, cli_json, read_csv, refused, write_csv

TOPIC = "Should we ban cars in city centres?"
TEXT = "# Cars\r\n\r\nCafé owners gain from a\r\nban. A <script>survey</script> shows it. So we should act.\r\n"


@pytest.fixture
def tiny(tiny_extractor):
    return "--model", tiny_extractor, "--threshold", 0


@pytest.mark.slow
def test_the_shipped_extractor_finds_both_sides_of_the_essay_and_nothing_in_a_recipe():
    extractor = qam.Extractor.load()
    essay = (SAMPLE / "essay.txt").read_text()
    recipe = "Peel the potatoes. Boil them for twenty minutes. Drain well, and add the butter. Serve them hot."
    found, nothing, empty = extractor.extract_many([essay, recipe, ""], topic=TOPIC)
    stances = {found.sentences[q.claim].plain: q.stance for q in found.quadruplets}
    assert {stance for claim, stance in stances.items() if "air cleaner" in claim} == {"Support"}
    assert {stance for claim, stance in stances.items() if "disabled" in claim} == {"Against"}
    assert nothing.claims == empty.claims == ()
    between = (essay[slice(*sorted(found.sentences[n].start for n in q[:2]))] for q in found.quadruplets)
    assert not any("\n\n" in text for text in between)
    stance_under = {
        "This house would ban cars": "Support",
        "Shouldn't Spain ban cars?": "Support",
        "We should not ban cars": "Against",
        "cars": "Against",
        "Should we ban homework?": None,
    }
    posts = extractor.extract_many(["Cars poison the air that our children breathe."] * 5, topic=list(stance_under))
    assert [post.claims[0].stance if post.claims else None for post in posts] == list(stance_under.values())
    strict = extractor.extract(essay, topic=TOPIC, threshold=0.35)
    assert {q[:4] for q in strict.quadruplets} == {q[:4] for q in found.quadruplets if q.score >= 0.35}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_offsets_point_into_the_decoded_file(tmp_path, tiny, encoding):
    (tmp_path / "text.md").write_bytes(TEXT.encode(encoding))
    result = cli_json("extract", tmp_path / "text.md", "--topic", TOPIC, *tiny)
    assert [TEXT[s["start"] : s["end"]] for s in result["sentences"]] == [s["text"] for s in result["sentences"]]
    assert [s["text"] for s in result["sentences"][:2]] == ["Cars", "Café owners gain from a\r\nban."]
    assert {q["claim"] for q in result["quadruplets"]} == {1, 2, 3}
    piped = CliRunner().invoke(main, ["extract", "--topic", TOPIC, "--json", *map(str, tiny)], TEXT.encode(encoding))
    assert json.loads(piped.stdout) == result


def test_a_run_of_the_papers_systems_reads_raw_text_in_windows():
    toy = qam.Extractor.load(ROOT / "tests" / "frozen" / "v1" / "quadtag")
    found = toy.extract("Heading\n\nCars are loud. A survey says so. My aunt agrees.", topic="Should we ban cars?")
    assert found.quadruplets == ((1, 2, "Support", "Research", 1), (1, 3, "Support", "Case", 1))
    assert max(q.claim for q in toy.extract("Cars are loud. " * 70, topic="Should we ban cars?").quadruplets) > 31


def test_what_cannot_be_read_gets_a_clear_error(tmp_path, tiny, tiny_extractor):
    for content, message in ((b" \n", "is empty"), (b"\x89PNG\0\0", "not a text file"), (b"%PDF-1.7 text", "PDF")):
        (tmp_path / "a.txt").write_bytes(content)
        assert message in refused("extract", tmp_path / "a.txt", "--topic", TOPIC)
    (tmp_path / "a.txt").write_text("Hello.")
    assert "--topic" in refused("extract", tmp_path / "a.txt")
    assert "Add -o" in refused("extract", tmp_path, "--topic", TOPIC)
    assert "is the input" in refused("extract", tmp_path / "a.txt", "--topic", TOPIC, "--html", tmp_path / "a.txt")
    assert "hf download" in refused("extract", tmp_path / "a.txt", "--topic", TOPIC, "--backbone", tmp_path / "no")
    assert "none found" in cli("extract", tmp_path / "a.txt", "--topic", TOPIC, *tiny).stdout
    with pytest.raises(qam.QamError, match="Text 2 has no topic"):
        list(qam.Extractor.load(tiny_extractor).extract_many(["One.", "Two."], topic=[TOPIC]))


@pytest.mark.slow
def test_the_page_keeps_text_as_text_and_links_both_ways(tmp_path, tiny, browser):
    (tmp_path / "a.txt").write_text("One & two <img src=x> here.\n\nAnother <i>sentence</i> there.")
    cli_json("extract", tmp_path / "a.txt", "--topic", "<b>T</b>", "--html", tmp_path / "a.html", *tiny)
    with browser.new_page() as page:
        page.goto((tmp_path / "a.html").as_uri())
        assert page.locator("img, b, i, main script, body link").count() == 0
        page.locator(".card > a", has_text="One & two").click()
        assert page.locator(".text :target").inner_text() == "One & two <img src=x> here."
        page.locator(".text :target + a").click()
        assert "One & two" in page.locator(".card:target > a").inner_text()


def test_every_file_of_a_folder_gets_a_row_and_a_second_run_reads_only_what_changed(tmp_path, tiny):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    files = {
        "a.txt": TEXT.encode(),
        "empty.txt": b"",
        "photo.png": b"\x89PNG",
        "sub/word.md": b"Hello.",
        ".hidden": b"x",
    }
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    command = ("extract", tmp_path / "in", "-o", tmp_path / "in" / "out", "--topic", TOPIC, *tiny)
    assert cli_json(*command)["resumed"] == 0
    documents, claims, quadruplets = (
        read_csv(tmp_path / "in" / "out" / f"{n}.csv") for n in ("documents", "claims", "quadruplets")
    )
    statuses = {"a.txt": "ok", "empty.txt": "error", "photo.png": "error", "sub/word.md": "none found"}
    assert {row["id"]: row["status"] for row in documents} == statuses
    assert (len(claims), len(quadruplets)) == (int(documents[0]["claims"]), int(documents[0]["quadruplets"]))
    assert TEXT[int(claims[0]["claim_start"]) : int(claims[0]["claim_end"])] == "Café owners gain from a\r\nban."
    (tmp_path / "in" / "sub" / "word.md").write_text("Now it says more.")
    again = cli_json(*command)
    assert (again["documents"], again["resumed"], again["ok"]) == (4, 1, 2)
    assert cli_json(*command, "--threshold", 1)["resumed"] == 0
    with closing(sqlite3.connect(tmp_path / "in" / "out" / ".extractions.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    assert "Upgrade qam" in refused(*command)


def test_a_table_keeps_its_columns_and_survives_a_crash_and_a_kill(tmp_path, tiny, monkeypatch):
    texts = [
        f"  {TEXT}",
        "This one will\0 crash.",
        "",
        "A long text. " * 11_000,
        "The last one here.",
    ]
    rows = [
        {"Key": f"00{n}", "Motion": TOPIC, "Speech": text, "score": "-3", "note": "=1"} for n, text in enumerate(texts)
    ]
    write_csv(tmp_path / "documents.csv", rows)
    columns = ("--id-column", "key", "--topic-column", "motion", "--text-column", "speech")
    command = ("extract", tmp_path / "documents.csv", "-o", tmp_path / "out", *columns, *tiny)
    extract_many, killed = qam.Extractor.extract_many, []

    def unreliable(self, documents, **options):
        if "topic" in options:  # The check of the thresholds, which reads no document.
            return extract_many(self, documents, **options)
        if any("crash" in document.text for document in documents):
            raise RuntimeError("out of luck")
        if documents[-1].text == "The last one here." and not killed:
            killed.append(True)
            raise KeyboardInterrupt
        return extract_many(
            self,
            [d if len(d.text) < 200 else split_document(d.id, d.topic, d.text[:200]) for d in documents],
            **options,
        )

    monkeypatch.setattr(qam.Extractor, "extract_many", unreliable)
    assert cli(*command).exit_code != 0
    assert cli_json(*command)["resumed"] == 2
    documents = read_csv(tmp_path / "out" / "documents.csv")
    assert [row["status"] for row in documents] == ["ok", "error", "error", "ok", "ok"]
    assert "out of luck" in documents[1]["error"]
    first = read_csv(tmp_path / "out" / "quadruplets.csv")[0]
    assert (first["id"], first["input_score"], first["note"]) == ("000", "-3", "'=1")
    assert texts[0][int(first["claim_start"]) : int(first["claim_end"])] == "Café owners gain from a\r\nban."
    assert "Did you mean 'Speech'" in refused(*command, "--text-column", "speach")
    assert "replace the input" in refused(*command, "-o", tmp_path)


@pytest.mark.parametrize("name", ["essay.html", "writer.docx", "latex-two-columns.pdf"])
def test_a_formatted_file_is_read_as_its_prose(tiny, name):
    plain, result = (cli_json("extract", ESSAY / file, "--topic", TOPIC, *tiny) for file in ("essay.md", name))
    assert [result["text"][s["start"] : s["end"]] for s in result["sentences"]] == [
        s["text"] for s in plain["sentences"]
    ]
    assert "text" not in plain and "document.title" not in result["text"]
    command = ["extract", "--topic", TOPIC, "--json", *map(str, tiny)]
    assert json.loads(CliRunner().invoke(main, command, (ESSAY / name).read_bytes()).stdout) == result


def test_a_text_over_the_limit_is_refused_before_the_model_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(sentences, "MOST_CHARACTERS", 100)
    message = refused("extract", ESSAY / "essay.md", "--topic", TOPIC, "--model", tmp_path / "absent")
    assert "essay.md: The text has more than 100 characters" in message


def test_the_advice_on_a_page_can_be_followed(tmp_path, tiny):
    command = ("extract", ESSAY, "--topic", TOPIC, "--html", tmp_path / "a.html", *tiny)
    assert "Add -o DIR" in refused(*command)
    assert cli_json(*command, "-o", tmp_path / "out")["ok"] > 1
    assert TOPIC in (tmp_path / "a.html").read_text()


def test_the_page_shows_headings_and_lists_without_their_marks(tmp_path, tiny):
    (tmp_path / "a.md").write_text("# Cars\n\nThey are **loud**.\n\n- Ban them\n- Tax them\n\nOr do not.")
    cli_json("extract", tmp_path / "a.md", "--topic", TOPIC, "--html", tmp_path / "a.html", *tiny)
    text = lxml.html.parse(tmp_path / "a.html").find(".//div[@class='text']")
    for tag in text.xpath(".//a"):
        tag.drop_tree()
    blocks = [(element.tag, " ".join(element.text_content().split())) for element in text]
    assert blocks == [("h3", "Cars"), ("p", "They are loud."), ("ul", "Ban them Tax them"), ("p", "Or do not.")]


@pytest.mark.parametrize(
    ("score", "words"),
    [(1, "over 9 in 10"), (0.68, "7 in 10"), (0.36, "4 in 10"), (0.26, "1 in 4"), (0, "under 1 in 100")],
)
def test_a_score_in_words(score, words):
    assert chance(score) == words


def test_a_corpus_brings_its_topics_metadata_and_sentences(tmp_path, tiny):
    write_csv(tmp_path / "t.csv", [{"id": "a", "text": "Cars are loud. So we act.\nA survey says so.", "year": 2024}])
    qam.import_documents(tmp_path / "t.csv", tmp_path / "corpus", topic=TOPIC, sentences="lines")
    cli_json("extract", tmp_path / "t.csv", "-o", tmp_path / "out", "--topic", TOPIC, *tiny)
    for resumed, source in enumerate((tmp_path / "corpus", tmp_path / "corpus" / "documents.jsonl")):
        assert cli_json("extract", source, "-o", tmp_path / "out", *tiny)["resumed"] == resumed
        (row,) = read_csv(tmp_path / "out" / "documents.csv")
        assert (row["id"], row["topic"], row["sentences"], row["year"]) == ("a", TOPIC, "2", "2024")


def test_another_backbone_or_another_qam_reads_anew(tmp_path, tiny, tiny_encoder, monkeypatch):
    (tmp_path / "a.txt").write_text("Cars are loud. A survey says so.")
    command = ("extract", tmp_path / "a.txt", "-o", tmp_path / "out", "--topic", TOPIC, *tiny)
    assert [cli_json(*command)["resumed"] for _ in range(2)] == [0, 1]
    assert cli_json(*command, "--backbone", shutil.copytree(tiny_encoder, tmp_path / "copy"))["resumed"] == 0
    monkeypatch.setattr("qam.models.extract.__version__", "99")
    assert cli_json(*command)["resumed"] == 0
