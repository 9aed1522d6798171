import dataclasses
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from openpyxl import Workbook

import qam
from qam.files.atomic import exclusive
from qam.importing import appending as growing
from tests.helpers import cli, cli_json, refused, window, write_csv, write_json

TOPIC = "Should we ban cars?"
INTO = ("-o", "corpus", "--topic", TOPIC)
STORED = Path("corpus", "documents.jsonl")


@pytest.fixture(autouse=True)
def essays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"essays/a.txt": "Cars are loud. A survey says so.", "essays/old/b.md": "# Buses\n\nThey are *slow*."})


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def stored(corpus="corpus"):
    return {document.id: document for document in qam.read_documents(corpus)}


def annotate_the_first():
    first, *others = STORED.read_text().splitlines(keepends=True)
    STORED.write_text("".join([json.dumps(json.loads(first) | {"claims": [{"sentence": 0}]}) + "\n", *others]))


def test_a_folder_becomes_a_corpus_and_a_bad_file_stops_nothing():
    write({"essays/copy.txt": Path("essays/a.txt").read_text(), "essays/empty.txt": "", "essays/photo.png": "x"})
    write({"essays/~$draft.docx": "x", "essays/.git/HEAD": "x", "essays/Thumbs.db": "x", "essays/rule.md": "---"})
    write({"essays/page.html": "<p>A page.</p>", "essays/page_files/frame.html": "<p>An advert.</p>"})
    summary = cli_json("import", "essays", *INTO)
    assert (summary["documents"], summary["sentences"], summary["total"]) == (4, 7, 4)
    assert summary["duplicates"] == [{"id": "copy.txt", "same_as": "a.txt"}]
    assert [failure["id"] for failure in summary["failures"]] == ["empty.txt", "photo.png", "rule.md"]
    assert list(stored()) == ["a.txt", "copy.txt", "old/b.md", "page.html"]
    markdown = stored()["old/b.md"]
    assert [s.plain for s in markdown.sentences] == ["Buses", "They are slow."]
    assert (markdown.kinds, markdown.paragraphs, markdown.argument) == (("heading", None), (0, 1), None)
    again = cli("import", "essays", *INTO)
    assert "0 duplicates, 3 failures, 4 already there" in again.stdout
    assert [line.count("essays/") for line in again.stderr.splitlines()] == [1, 1, 1]


def test_nothing_readable_is_an_error_and_leaves_no_corpus():
    write({"bad/a.txt": " ", "bad/b.png": "x"})
    message = refused("import", "bad", *INTO)
    assert all(words in message for words in ("No document could be read", "a.txt is empty", "b.png is not text"))
    assert not Path("corpus").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("essays", "-o", "corpus"), "needs a topic"),
        (("essay", *INTO), "no such file"),
        (("essays", *INTO, "--text-column", "x"), "is not a table"),
        (("essays", *INTO, "--topic-column", "x"), "either"),
        (("essays", "-o", "corpus", "--topic", " "), "--topic"),
        (("essays", *INTO, "-o", "essays"), "both the source and the corpus"),
        (("essays", *INTO, "-o", "new.jsonl"), "a corpus is a folder"),
        (("essays", *INTO, "-o", "windows"), "corpus of windows"),
        (("essays", *INTO, "-o", "cut"), "line 1 is not valid JSON"),
        (("essays", *INTO, "-o", "later"), "Upgrade qam"),
        (("broken.jsonl", *INTO), "'topic' is missing"),
    ],
)
def test_mistakes_are_named(arguments, words):
    write_json(Path("windows/dev.json"), [window()])
    write({"cut/documents.jsonl": '{"id": "a', "later/documents.jsonl": '{"format_version": 2}'})
    write({"broken.jsonl": '{"format_version": 1, "id": "a", "text": "No.", "Sentences": [{"start": 0, "end": 3}]}'})
    assert words in refused("import", *arguments)


def test_more_is_added_and_each_line_stays_as_it_was_written():
    cli_json("import", "essays", *INTO)
    lines = [json.dumps({"mine": 1} | json.loads(line), separators=",:") for line in STORED.read_text().splitlines()]
    before = "\ufeff".encode() + "\r\n\r\n".join(lines).encode()
    STORED.write_bytes(before)
    write({"c.txt": "Trams are quiet.\N{LINE SEPARATOR}And clean."})
    assert cli_json("import", "c.txt", *INTO)["total"] == 3
    assert cli_json("import", "essays", *INTO, "--topic", "Should we ban buses?")["duplicates"] == []
    assert STORED.read_bytes().startswith(before)
    assert len(qam.read_documents("corpus")) == 5


def test_a_folder_has_the_same_ids_from_anywhere_and_never_holds_its_own_corpus(monkeypatch):
    cli_json("import", "essays", *INTO, "-o", "essays/corpus")
    monkeypatch.chdir("essays")
    summary = cli_json("import", ".", *INTO)
    assert (summary["skipped"], summary["total"], summary["failures"]) == (2, 2, [])


def test_several_sources_keep_their_paths_as_ids():
    write({"c.txt": "Trams are quiet."})
    write_csv(Path("t.csv"), [{"speech": "Hear, hear."}])
    write_csv(Path("bad.csv"), [{"words": "Order."}])
    summary = cli_json("import", "essays", "c.txt", "t.csv", "bad.csv", *INTO, "--text-column", "speech")
    assert list(stored()) == ["essays/a.txt", "essays/old/b.md", "c.txt", "1"]
    assert [failure["id"] for failure in summary["failures"]] == ["bad.csv"]


def test_a_known_id_with_another_text_needs_replace_or_a_prefix():
    cli_json("import", "essays", *INTO)
    before = STORED.read_bytes().splitlines()
    write({"more/a.txt": "Cars are useful."})
    message = refused("import", "more", *INTO)
    assert "--replace" in message and "--id-prefix" in message
    assert cli_json("import", "more", *INTO, "--id-prefix", "more/")["total"] == 3
    write({"essays/a.txt": "Cars are very loud."})
    summary = cli_json("import", "essays", *INTO, "--replace")
    assert (summary["documents"], summary["replaced"], summary["skipped"]) == (1, 1, 1)
    assert (stored()["a.txt"].text, STORED.read_bytes().splitlines()[1]) == ("Cars are very loud.", before[1])
    assert "the corpus has a.txt" in cli("import", "essays/a.txt", *INTO, "--replace").stderr


def test_an_annotated_document_is_never_replaced():
    cli_json("import", "essays", *INTO)
    annotate_the_first()
    before = STORED.read_bytes()
    assert "were not replaced: a.txt" in cli("import", "essays", *INTO, "--replace").stderr
    write({"essays/a.txt": "Cars are very loud."})
    assert "It is annotated" in cli_json("import", "essays", *INTO, "--replace")["failures"][0]["error"]
    assert STORED.read_bytes() == before


def test_a_split_corpus_keeps_its_splits():
    cli_json("import", "essays", *INTO)
    train, dev = STORED.read_text().splitlines(keepends=True)
    write({"corpus/train.documents.jsonl": train, "corpus/dev.documents.jsonl": dev})
    STORED.unlink()
    write({"essays/a.txt": "Cars are very loud.", "essays/c.txt": "Trams are quiet."})
    assert "in no split" in cli("import", "essays", *INTO, "--replace").stderr
    assert stored("corpus/train.documents.jsonl")["a.txt"].text == "Cars are very loud."
    assert (Path("corpus/dev.documents.jsonl").read_text(), list(stored(STORED))) == (dev, ["c.txt"])


def test_a_bad_split_is_mended_with_a_sentence_on_each_line():
    write({"essays/c.txt": "One here. Two there."})
    cli_json("import", "essays", *INTO)
    write({"essays/a.txt": "# Cars\r\nStop. Look. Listen.\r\n  it ends\r\n\r\n1. So it is.\r\n- An item. Or two.\r\n"})
    assert cli_json("import", "essays", *INTO, "--sentences", "lines", "--replace")["replaced"] == 1
    assert cli_json("import", "essays", *INTO, "--replace")["replaced"] == 0
    assert len(stored()["c.txt"].sentences) == 2
    found = stored()["a.txt"]
    assert [s.text for s in found.sentences] == [
        "Cars",
        "Stop. Look. Listen.",
        "it ends",
        "1. So it is.",
        "An item. Or two.",
    ]
    assert (found.paragraphs, found.kinds) == ((0, 1, 1, 2, 3), ("heading", None, None, None, "list_item"))


def test_each_kind_of_table_gives_the_same_corpus():
    rows = [
        {"Key": "007", "Motion": TOPIC, "Speech": 'She said "no"; twice.\n\nThen she left.', "year": 2024},
        {"Key": "008", "Motion": "Should we tax sugar?", "Speech": "Café prices rose.", "year": None},
    ]
    write_csv(Path("t.csv"), rows)
    write({"t.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})
    write({"t.tsv": Path("t.csv").read_text("utf-8").replace(",", "\t")})
    book = Workbook()
    for cells in (["Speeches"], [], list(rows[0]), *(list(row.values()) for row in rows)):
        book.active.append(cells)
    book.save("t.xlsx")
    columns = {"id_column": "key", "topic_column": "motion", "text_column": "speech"}
    for suffix in ("csv", "tsv", "jsonl", "xlsx"):
        qam.import_documents(f"t.{suffix}", suffix, **columns)
        assert stored(suffix) == stored("csv")
    first = stored("csv")["007"]
    assert (first.topic, first.text, first.metadata) == (TOPIC, rows[0]["Speech"], {"year": "2024"})


def test_a_bad_row_is_named_and_a_second_row_never_replaces_the_first():
    rows = [("a", "One text."), ("a", "Another."), ("", "No id."), ("b", "")]
    write_csv(Path("t.csv"), [{"id": name, "text": text} for name, text in rows])
    errors = [failure["error"] for failure in cli_json("import", "t.csv", *INTO, "--replace")["failures"]]
    assert [error[:27] for error in errors] == [
        "t.csv, row 3: The id 'a' oc",
        "t.csv, row 4: The id is emp",
        "t.csv, row 5: The text is e",
    ]
    assert [document.text for document in stored().values()] == ["One text."]


def test_a_table_describes_files_by_id_or_name():
    write({"essays/c.txt": "Trams are quiet."})
    rows = [("a.txt", TOPIC, "=1"), ("A", "Unused", ""), ("b", "Buses?", "2"), ("b", "Trams?", "3")]
    write_csv(Path("essays/about.csv"), [dict(zip(("File", "Topic", "year"), row, strict=True)) for row in rows])
    done = cli("import", "essays", "-o", "corpus", "--metadata", "essays/about.csv")
    assert [(d.id, d.topic, d.metadata["year"]) for d in qam.read_documents("corpus")] == [
        ("a.txt", TOPIC, "=1"),
        ("old/b.md", "Buses?", "2"),
        ("old/b.md", "Trams?", "3"),
    ]
    assert "1 failure," in done.stdout and "c.txt: It has no row" in done.stderr and "sources: A." in done.stderr
    write({"essays/a.txt": "Cars are very loud."})
    cli_json("import", "essays", *INTO, "--replace")
    assert stored()["a.txt"].metadata == {"year": "=1"}


def test_a_corpus_is_imported_as_it_is():
    cli_json("import", "essays", *INTO)
    annotate_the_first()
    qam.import_documents("corpus", "merged")
    assert stored("merged") == stored()


def test_brat_is_read_and_an_export_comes_back_whole():
    spans = "T1\tThesis 0 14\tCars are loud.\nT2\tPremise 15 32\tA survey says so.\n"
    write({"essays/a.ann": f"{spans}R1\tBacks Arg1:T2 Arg2:T1\nR2\tAttack Arg1:T1 Arg2:T2\n", "essays/tools.conf": "x"})
    assert "--claim-labels" in refused("import", "essays", *INTO)
    summary = cli_json("import", "essays", *INTO, "--claim-labels", "Claim, Thesis", "--link-labels", "Backs")
    assert (summary["failures"], summary["left_out"]) == ([], {"Attack relations": 1})
    assert stored()["a.txt"].argument == qam.Argument({0: None}, {(0, 1): None})
    write_json(Path("corpus/scheme.json"), {"labels": ["Anecdote", "Figure"]})
    qam.export("corpus", "brat", format="brat")
    assert cli_json("import", "brat", "-o", "back", "--metadata", "brat/metadata.csv")["failures"] == []
    assert stored("back") == stored()
    assert "Anecdote" in Path("back/scheme.json").read_text()


def test_real_annotators_files_import_without_a_failure(data):
    for name in ("abstrct", "echr"):
        summary = qam.import_documents(data / name, name, topic=TOPIC)
        assert (summary["documents"], summary["failures"]) == (len(list((data / name).rglob("*.ann"))), [])
        assert "Attack relations" in summary["left_out"]


def test_an_interrupted_or_second_import_changes_nothing(monkeypatch):
    cli_json("import", "essays", *INTO)
    before = STORED.read_bytes()
    shutil.copytree("essays", "more/essays")
    with exclusive(Path("corpus"), "held"):
        assert "Another process" in refused("import", "more", *INTO)
    line_of = growing.document_line

    def interrupted(document):
        if document.id.endswith("b.md"):
            raise KeyboardInterrupt
        return line_of(document)

    monkeypatch.setattr(growing, "document_line", interrupted)
    assert cli("import", "more", *INTO).exit_code != 0
    assert STORED.read_bytes() == before


def test_json_from_pandas_keeps_whole_numbers_and_gaps():
    write({"rows.jsonl": '{"id": 1.0, "text": "Yes.", "year": 2020.0}\n{"id": 2.0, "text": "No.", "year": NaN}'})
    cli_json("import", "rows.jsonl", *INTO)
    assert {name: document.metadata["year"] for name, document in stored().items()} == {"1": "2020", "2": ""}


def test_case_and_spacing_make_no_second_topic():
    write({"rows.csv": "topic,text\nBan cars?,Yes.\nban\xa0cars?,No.\nBuses?,Maybe.\n"})
    assert r"'ban\xa0cars?' as 'Ban cars?'." in cli("import", "rows.csv", "-o", "corpus").stderr
    assert [document.topic for document in stored().values()] == ["Ban cars?", "Ban cars?", "Buses?"]
    assert cli_json("import", "rows.csv", *INTO, "--topic", "BAN CARS?")["skipped"] == 2


def test_a_stray_nul_does_not_make_a_text_binary():
    write({"scraped.txt": "Cars are loud.\0 They are slow."})
    assert cli_json("import", "scraped.txt", *INTO)["documents"] == 1
    write({"scraped.ann": "T1\tClaim 0 4\tCars"})
    assert cli_json("import", "scraped.txt", *INTO, "--replace")["replaced"] == 1


def test_brats_annotations_are_never_read_as_prose():
    write({"a.ann": "T1\tClaim 0 4\tCars"})
    assert "holds brat's annotations" in refused("import", "a.ann", *INTO)
    assert "holds brat's annotations" in refused("extract", "a.ann", "--topic", TOPIC)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_unicode_stops_nothing():
    write({"essays/caf\udce9.txt": "Cars are slow."})
    result = cli("import", "essays", *INTO)
    assert "2 documents" in result.stdout
    assert "Check its id" in result.stderr


def test_a_mended_topic_is_reported_and_the_advice_keeps_labels_and_splits():
    typo = "Shuold we ban 'cars'?"
    cli_json("import", "essays", *INTO, "--topic", typo)
    annotate_the_first()
    STORED.rename("corpus/test.documents.jsonl")
    shutil.copytree("corpus", "at-once")
    expected = {name: dataclasses.replace(document, topic=TOPIC) for name, document in stored().items()}
    said = cli("import", "essays", *INTO).stdout
    assert "had 2 of them already" in said and len(qam.read_documents("corpus")) == 4
    advice = shlex.split(re.search("--replace-topic .*", said)[0])
    for corpus in ("corpus", "at-once"):
        summary = cli_json("import", "essays", *INTO, "-o", corpus, *advice)
        assert (summary["moved"], summary["total"], summary["other_topics"]) == (2, 2, {})
        assert stored(corpus) == stored(f"{corpus}/test.documents.jsonl") == expected
    assert f"Did you mean {TOPIC!r}" in refused("import", "essays", *INTO, *advice)


def test_a_text_under_two_topics_keeps_the_one_that_is_not_mended():
    write({"t.csv": "id,topic,text\n1,Ban cras?,Yes.\n1,Tax sugar?,Yes.\n"})
    assert cli_json("import", "t.csv", "-o", "corpus")["other_topics"] == {}
    write({"t.csv": "id,topic,text\n1,Tax sugar?,Yes.\n1,Ban cars?,Yes.\n"})
    assert cli_json("import", "t.csv", "-o", "corpus", "--replace-topic", "Ban cras?")["moved"] == 1
    assert [document.topic for document in qam.read_documents("corpus")] == ["Ban cars?", "Tax sugar?"]


def test_labels_that_differ_under_two_topics_are_never_merged():
    cli_json("import", "essays", *INTO, "--topic", "Cras?")
    annotate_the_first()
    write({"essays/a.ann": "T1\tClaim 15 32\tA survey says so.\n"})
    cli_json("import", "essays", *INTO)
    summary = cli_json("import", "essays", *INTO, "--replace-topic", "Cras?")
    assert "annotated under both topics" in summary["failures"][0]["error"]
    assert [list(d.argument.claims) for d in qam.read_documents("corpus") if d.argument] == [[0], [1]]


def test_annotations_that_were_changed_in_brat_are_not_skipped_in_silence():
    write({"essays/a.ann": "T1\tClaim 0 4\tCars\n"})
    cli_json("import", "essays", *INTO)
    assert "annotations" not in cli("import", "essays", *INTO).stderr
    write({"essays/a.ann": "T1\tClaim 15 32\tA survey says so.\n"})
    assert "import into a new corpus: a.txt" in cli("import", "essays", *INTO).stderr


def test_a_text_that_brat_only_opened_counts_in_no_agreement():
    for name, second in (("ann", "T1\tClaim 0 5\tTrams\n"), ("bo", "")):
        write({f"{name}/a.txt": "Cars are loud. So it is.", f"{name}/a.ann": "T1\tClaim 0 4\tCars\n"})
        write({f"{name}/b.txt": "Trams are quiet. So it is.", f"{name}/b.ann": second})
        cli_json("import", name, *INTO, "-o", f"opened/{name}")
        cli_json("import", name, *INTO, "-o", f"read/{name}", "--empty-is-annotated")
    assert (stored("opened/bo")["b.txt"].argument, stored("read/bo")["b.txt"].argument) == (None, qam.Argument())
    kappas = [
        cli_json("iaa", f"{how}/ann", f"{how}/bo")["layers"]["claim"]["cohen_kappa"]["value"]
        for how in ("opened", "read")
    ]
    assert kappas == [1, 0.5]


def test_an_export_of_inception_gives_the_claim_and_its_evidence():
    assert cli_json("import", Path(__file__).parent / "saved" / "inception", *INTO)["left_out"] == {}
    assert stored()["a.txt"].argument == qam.Argument({0: None}, {(0, 2): None})


@pytest.mark.parametrize("label", ["Attack", "partial-attacks", "Rebuttal", "undercut", "Con"])
def test_an_attack_cannot_be_made_a_link(label):
    assert "would become support" in refused("import", "essays", *INTO, "--link-labels", f"Support,{label}")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_corpus_stays_private():
    cli_json("import", "essays", *INTO)
    STORED.chmod(0o600)
    write({"essays/c.txt": "Trams are quiet."})
    assert cli_json("import", "essays", *INTO)["total"] == 3
    assert STORED.stat().st_mode & 0o777 == 0o600


def test_no_id_names_the_home_folder_unless_the_corpus_has_it_so(tmp_path, monkeypatch):
    file = tmp_path / "essays" / "a.txt"
    write({"about.csv": f"path,year\n{file},2024\n"})
    for corpus, home in (("before", tmp_path / "elsewhere"), ("before", tmp_path), ("corpus", tmp_path)):
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(home))
        cli_json("import", file, *INTO, "-o", corpus, "--metadata", "about.csv")
    assert list(stored("before")) == [file.as_posix()]
    assert stored()["~/essays/a.txt"].metadata == {"year": "2024"}
    assert tmp_path.name not in STORED.read_text()
