"""A folder that is released to again serves the new rows, under a card with the new facts and the author's text."""

import re
import shutil
from dataclasses import replace

import pytest

import qam
from tests.annotation.question_helpers import document
from tests.helpers import ROOT, cli, refused
from tests.publishing.helpers import annotated, card, corpus_of, files_of, loaded, rows_of

OURS = "Written by year 7.\n\n```\nkeep\n\n\n  this\n```"


def edit(release, change):
    (release / "README.md").write_bytes(change((release / "README.md").read_text()).encode())


def filled_in(text):
    text = text.replace("tags:\n", "license: cc-by-4.0  # agreed\nlanguage:\n- no\ntags:\n- school\n")
    text = text.replace("**[TO BE FILLED IN: what the corpus is for, and who made it]**", OURS)
    return re.sub(r"\*\*\[TO BE FILLED IN: (.*?)\]\*\*", r"Our words on \1.", text)


@pytest.fixture
def release(tmp_path):
    qam.release(corpus_of(tmp_path, train=[annotated(name, {0: None}, {}) for name in "ab"]), tmp_path / "release")
    return tmp_path / "release"


def grown(release):
    return corpus_of(release.parent, test=[annotated("c", {1: qam.Stance.SUPPORT}, {(1, 2): "Case"}, topic="Bikes")])


def test_datasets_does_not_serve_an_earlier_releases_rows(release, tmp_path):
    assert [row["doc_id"] for row in loaded(release, tmp_path)["train"]] == ["a", "b"]
    edit(release, filled_in)
    corpus = corpus_of(tmp_path, train=[annotated(name, {2: None}, {}) for name in "ab"])
    for folder in (release, tmp_path / "elsewhere" / "release"):
        qam.release(corpus, folder, force=True)
        assert [row["claims"][0]["sentence"] for row in loaded(folder, tmp_path)["train"]] == [2, 2]


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_an_edited_card_gets_the_new_facts_and_keeps_its_authors_text(release, tmp_path, saved):
    edit(release, lambda text: saved(filled_in(text)))
    assert cli("release", grown(release), "-o", release, "--force").stderr == ""
    qam.release(tmp_path / "corpus", tmp_path / "fresh")
    expected = filled_in((tmp_path / "fresh" / "README.md").read_text())
    # The one gap that the first card did not have.
    expected = re.sub(r"Our words on (whether the labels.*)\.", r"**[TO BE FILLED IN: \1]**", expected)
    assert (release / "README.md").read_bytes().decode() == expected
    assert files_of(release).keys() == files_of(tmp_path / "fresh").keys()
    assert {name: len(rows) for name, rows in loaded(release, tmp_path).items()} == {"train": 2, "test": 1}


def test_what_was_moved_or_lined_up_is_still_brought_up_to_date(release):
    def rearranged(text):
        contents = text[text.index("## Contents") : text.index("## Use")]
        return text.replace(contents, "") + "\n" + contents.replace("|---|", "| ------- |").replace("| 2 |", "|    2 |")

    edit(release, rearranged)
    assert cli("release", grown(release), "-o", release, "--force").stderr == ""
    text = (release / "README.md").read_text()
    assert (text.count("| Documents |"), rows_of(card(release)[1])["Documents"]) == (1, ["2", "1"])
    assert text.index("## Licence") < text.index("| Documents |")


def test_a_figure_that_the_author_rewrote_gets_the_new_one_beside_it(release):
    edit(release, lambda text: text.replace("An argument-mining corpus of 2", "Our corpus of 2"))
    assert (
        "'An argument-mining corpus of 3 documents" in cli("release", grown(release), "-o", release, "--force").stderr
    )
    assert re.search(r"corpus of 3 documents.*\n\nOur corpus of 2", (release / "README.md").read_text())


def test_the_authors_own_config_stays(release, tmp_path):
    edit(release, lambda text: text.replace("configs:\n", "configs:\n- config_name: extra\n  data_files: extra.csv\n"))
    qam.release(grown(release), release, force=True)
    default, extra = card(release)[0]["configs"]
    assert (len(default["data_files"]), extra) == (2, {"config_name": "extra", "data_files": "extra.csv"})


def test_nothing_is_lost_where_a_card_cannot_be_brought_up_to_date(release, tmp_path):
    edit(release, lambda text: text.replace("tags:", "pretty_name: Cars: a corpus\ntags:"))
    before = files_of(release)
    assert "README.md, line 5: the front matter is not" in refused("release", grown(release), "-o", release, "--force")
    assert files_of(release) == before
    edit(release, lambda _: "All mine")
    assert "README.new.md" in cli("release", tmp_path / "corpus", "-o", release, "--force").stderr
    assert list(loaded(release, tmp_path)) == ["train", "test"]
    (release / "README.new.md").write_text("Half done")
    again = ("release", tmp_path / "corpus", "-o", release, "--force", "--without-text")
    assert "README.new.md was edited" in refused(*again)


def test_a_release_with_tables_in_json_lines_is_replaced_whole(tmp_path):
    release = shutil.copytree(ROOT / "tests/frozen/release-v1/documents/with-text", tmp_path / "release")
    corpus = corpus_of(tmp_path, test=[document("a", 2)])
    qam.release(corpus, release, without_text=True, force=True)
    qam.release(corpus, tmp_path / "fresh", without_text=True)
    assert files_of(release) == files_of(tmp_path / "fresh")


def test_every_value_loads_as_it_was_written(tmp_path):
    values = {"day": "2021-03-04", "at": "2021-03-04T11:00", "code": "007", "none": "NA", "null": None, "n": 2**70}
    long = replace(document("2021-03-04", 2), text=document("2021-03-04", 2).text + " Cars are loud." * 240_000)
    train = [replace(long, topic="2020-01-01", metadata=values | {"mixed": 3})]
    test = [replace(document("4_11", 2), metadata=values | {"day": "unknown", "none": "null", "mixed": "three"})]
    qam.release(corpus_of(tmp_path, train=train, test=test), tmp_path / "release", metadata=[*values, "mixed"])
    (first,), (second,) = loaded(tmp_path / "release", tmp_path).values()
    assert (first["doc_id"], first["topic"], first["text"]) == ("2021-03-04", "2020-01-01", long.text)
    assert first["metadata"] == values | {"mixed": "3", "n": str(2**70)}
    assert second["metadata"] == test[0].metadata | {"n": str(2**70)}


@pytest.mark.slow
def test_two_real_corpora_go_through_one_folder(data, tmp_path):
    release = tmp_path / "release"
    for name, topic, size in (("echr", "Was the Convention violated?", 12), ("abstrct", "Does it work?", 150)):
        cli("import", data / name, "-o", tmp_path / name, "--topic", topic)
        cli("release", tmp_path / name, "-o", release, "--force")
        rows, documents = loaded(release, tmp_path)["train"], qam.read_documents(tmp_path / name)
        assert [row["doc_id"] for row in rows] == [str(n + 1) for n in range(size)]
        assert sorted(
            (r["text"], [c["sentence"] for c in r["claims"]], [(q["claim"], q["evidence"]) for q in r["quadruplets"]])
            for r in rows
        ) == sorted((d.text, sorted(d.argument.claims), sorted(d.argument.links)) for d in documents)
        assert rows_of(card(release)[1])["Documents"] == [str(size)]
        edit(release, filled_in)
