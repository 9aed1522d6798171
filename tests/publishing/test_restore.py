import json
import shutil
import textwrap
import unicodedata
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, strategies as st

import qam
from qam.corpus.document_files import document_to_json
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import Split
from qam.publishing.offsets import bare, document_with_text, without_text
from qam.text import sentences
from tests.helpers import ROOT, SAMPLE, cli, cli_json, refused, write_csv, write_json
from tests.publishing.helpers import everything_in, files_of, loaded

TEXTS = {
    "cafés.md": "# Cafés thrive\n\nA **ban** helps [small cafés](https://example.org/x).\nTrade rose by a fifth.\n",
    "mixed.txt": "  Buses quicken.\r\nLorries vanish.\n\r\nChildren wander freely.",
    "old/plain.txt": "Shopkeepers disagree. Several closed their doors.\n",
}


def write(folder, texts, encoding="utf-8"):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(encoding))
    return folder


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    shutil.copy(ROOT / "tests/files/essay/writer.docx", write(folder / "texts", TEXTS))
    qam.import_documents(folder / "texts", folder / "imported", topic="Should we ban cars?")
    argument = qam.Argument({0: qam.Stance.SUPPORT, 1: None}, {(0, 1): "Case"})
    documents = [
        replace(d, argument=argument, metadata={"year": 2020}) for d in qam.read_documents(folder / "imported")
    ]
    qam.write_documents(folder / "corpus" / "train.documents.jsonl", documents[:3])
    qam.write_documents(folder / "corpus" / "test.documents.jsonl", documents[3:])
    qam.release(folder / "corpus", folder / "release", without_text=True, metadata="year", keep_ids=True)
    return folder


def test_no_word_of_the_text_is_released(published):
    words = ["thrive", "helps", "small caf", "quicken", "Shopkeepers", "example.org"]
    assert [word for word in words if word in everything_in(published / "release")] == []
    assert all(word in everything_in(published / "corpus") for word in words)
    assert "qam restore" in refused("stats", published / "release")


def test_the_same_files_give_the_same_bytes_without_a_splitter(published, tmp_path, monkeypatch):
    monkeypatch.setattr(sentences, "_splitter", None)
    summary = cli_json("restore", published / "release", published / "texts", "-o", tmp_path / "restored")
    assert (summary["restored"], summary["total"]) == (4, 4)
    assert files_of(published / "corpus").items() <= files_of(tmp_path / "restored").items()


@pytest.mark.parametrize(
    ("encoding", "saved"),
    [
        ("utf-8-sig", lambda text: text.replace("\r\n", "\n")),
        ("utf-16", lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n"),
        ("cp1252", lambda text: text.replace("\r\n", "\n").replace("\n", "\r").strip()),
        ("utf-8", lambda text: textwrap.fill(text, 20, break_on_hyphens=False, break_long_words=False)),
        ("utf-8", lambda text: unicodedata.normalize("NFD", text)),
    ],
)
def test_copies_may_be_renamed_and_saved_otherwise(published, tmp_path, encoding, saved):
    copies = write(tmp_path / "copies", {f"{n}.txt": saved(text) for n, text in enumerate(TEXTS.values())}, encoding)
    qam.restore(published / "release", [copies, published / "texts" / "writer.docx"], tmp_path / "restored")
    assert qam.read_documents(tmp_path / "restored") == qam.read_documents(published / "corpus")


def test_a_copy_may_have_another_format(published, tmp_path):
    original = next(d for d in qam.read_documents(published / "corpus") if d.id == "writer.docx")
    as_text = write(tmp_path, {"essay.txt": original.text.replace("\n\n", "\n")}) / "essay.txt"
    for copy in (as_text, ROOT / "tests/files/essay/writer.pdf"):
        qam.restore(published / "release", copy, tmp_path / copy.suffix[1:])
        assert qam.read_documents(tmp_path / copy.suffix[1:]) == [original]


def test_tables_and_corpora_are_sources_too(published, tmp_path):
    documents = qam.read_documents(published / "corpus")
    rows = [{"speaker": "A", "speech": document.text} for document in documents]
    write_csv(tmp_path / "table.csv", rows)
    for n, source in enumerate([tmp_path / "table.csv", write_json(tmp_path / "t.json", rows), published / "imported"]):
        qam.restore(published / "release", source, tmp_path / str(n))
        assert qam.read_documents(tmp_path / str(n)) == documents
    write_csv(tmp_path / "table.csv", [{"id": d.id, "text": d.text.replace("Buses", "Trams")} for d in documents])
    summary = qam.restore(published / "release", tmp_path / "table.csv", tmp_path / "partly")
    assert summary["differing"] == [{"id": "mixed.txt", "copy": f"{tmp_path / 'table.csv'}, row 3"}]


def test_a_text_that_differs_or_is_missing_is_named_and_gets_no_labels(published, tmp_path):
    changed = {"mixed.txt": TEXTS["mixed.txt"].replace("Buses", "Trams"), "new/plain.txt": "Something else."}
    copies = write(tmp_path / "copies", {"cafés.md": TEXTS["cafés.md"], "writer.png": "?", **changed})
    result = cli("restore", published / "release", copies, "-o", tmp_path / "restored")
    assert "Restored 1 of 4 documents" in result.stdout
    for told in ("mixed.txt differs", "old/plain.txt differs", "writer.docx is missing", "writer.png is not text"):
        assert told in result.stderr
    assert [document.id for document in qam.read_documents(tmp_path / "restored")] == ["cafés.md"]
    assert "already exists" in refused(
        "restore", published / "release", published / "texts", "-o", tmp_path / "restored"
    )
    assert "mixed.txt differs" in refused(
        "restore", published / "release", copies / "mixed.txt", "-o", tmp_path / "none"
    )
    assert not (tmp_path / "none").exists()


def test_a_file_with_another_documents_text_is_named(published, tmp_path):
    copies = write(tmp_path / "copies", {"mixed.txt": TEXTS["old/plain.txt"]})
    summary = qam.restore(published / "release", copies, tmp_path / "restored")
    assert (summary["restored"], [entry["id"] for entry in summary["differing"]]) == (1, ["mixed.txt"])


@given(st.text(" \t\r\n\x0b\u2028ab*é", max_size=30), st.text("ab é", max_size=8))
def test_any_spacing_and_any_markup_come_back(text, plain):
    document = qam.Document("a", "t", text, (qam.Sentence(text, 0, len(text), plain),), (0,), (None,))
    entry = json.loads(json.dumps(without_text(Split([document]))[0]))
    assert document_with_text(entry, bare(text)) == document_to_json(document)


def test_a_sentence_that_would_have_to_be_spelled_out_is_refused():
    document = qam.Document("a", "t", "Нет.", (qam.Sentence("Нет.", 0, 4, "No, and never again."),), (0,), (None,))
    with pytest.raises(qam.QamError, match="sentence 0 is another text"):
        without_text(Split([document]))[0]


def test_windows_come_back_from_qams_or_iams_files(tmp_path):
    qam.build_from_iam(SAMPLE / "iam", tmp_path / "corpus", types_from=SAMPLE / "qam")
    qam.release(tmp_path / "corpus", tmp_path / "release", without_text=True)
    windows = qam.read_split(tmp_path / "corpus" / "dev.json")
    published, guidelines = everything_in(tmp_path / "release"), default_scheme().guidelines
    assert {s for w in windows for s in w.sentences if s in published and s not in guidelines} == set()
    for source in (SAMPLE / "iam", SAMPLE / "qam" / "dev.json", SAMPLE):
        qam.restore(tmp_path / "release", source, tmp_path / source.name)
        assert (tmp_path / source.name / "dev.json").read_bytes() == (tmp_path / "corpus" / "dev.json").read_bytes()
    assert json.loads((tmp_path / "iam" / "manifest.json").read_text())["derived_from"] == ["IAM", "QAM"]

    first, last = windows[0], windows[-1]
    edited = [
        replace(w, sentences=tuple(s.replace(first.sentences[0], "Edited.") for s in w.sentences)) for w in windows
    ]
    qam.write_split(tmp_path / "copy.json", [w for w in edited if w.doc_id != last.doc_id])
    summary = qam.restore(tmp_path / "release", tmp_path / "copy.json", tmp_path / "partly")
    assert ([entry["id"] for entry in summary["differing"]], summary["missing"]) == ([first.doc_id], [last.doc_id])
    assert set(qam.read_split(tmp_path / "partly" / "dev.json")) < set(windows)
    assert "QAM or IAM" in refused("restore", tmp_path / "release", SAMPLE / "essay.txt", "-o", tmp_path / "none")


def test_qam_comes_back_from_iam_but_for_one_article(data, tmp_path):
    qam.release(data / "qam" / "dev.json", tmp_path / "release", without_text=True)
    assert qam.restore(tmp_path / "release", data / "qam", tmp_path / "whole")["restored"] == 326
    assert qam.read_split(tmp_path / "whole" / "dev.json") == qam.read_split(data / "qam" / "dev.json")
    # QAM's authors mended a sentence of this article.
    summary = qam.restore(tmp_path / "release", data / "iam" / "CEPE", tmp_path / "from-iam")
    assert (summary["restored"], [entry["id"] for entry in summary["differing"]]) == (324, ["121_3"])


def test_a_release_that_is_not_sound_is_refused(published, tmp_path):
    release = shutil.copytree(published / "release", tmp_path / "release")
    offsets = release / "train.offsets.jsonl"

    def complaint(folder=release, output=tmp_path / "restored"):
        return refused("restore", folder, published / "texts", "-o", output, "--force")

    assert "holds the release" in complaint(output=release)
    assert "is not a release" in complaint(published / "corpus")
    qam.release(published / "corpus", tmp_path / "with-text")
    assert "has its text" in complaint(tmp_path / "with-text")
    offsets.write_bytes(offsets.read_bytes().replace(b"\n", b"\r\n"))
    assert qam.restore(release, published / "texts", tmp_path / "from-windows")["restored"] == 4
    offsets.write_text(offsets.read_text().split("\n")[0])
    assert "changed or cut off" in complaint()
    write_json(release / "release.json", {"format_version": 99})
    assert "Upgrade qam" in complaint()


@pytest.mark.parametrize("kind", ["documents", "windows"])
def test_a_release_of_format_1_still_opens(tmp_path, kind):
    frozen = ROOT / "tests" / "frozen" / "release-v1" / kind
    qam.restore(frozen / "without-text", frozen / "copies", tmp_path / "restored")
    documents = qam.read_documents(frozen / "with-text")
    assert qam.read_documents(tmp_path / "restored") == documents
    assert all(document.argument.links for document in documents)
    assert len(loaded(frozen / "with-text", tmp_path)["train"]) == len(documents) == 2
    if kind == "documents":
        assert qam.agreement(frozen / "with-text" / "ratings.csv")["layers"]["claim"]["f1"]["value"] == 0.8


def test_a_workbook_is_read_as_it_was_imported(tmp_path):
    workbook = openpyxl.Workbook()
    for tab, text in ((workbook.active, "I don&#39;t agree.<br>Cars help."), (workbook.create_sheet(), "Buses help.")):
        tab.append(["id", "text"])
        tab.append([f"{tab.title}'s pupil", text])
    workbook.save(tmp_path / "essays.xlsx")
    cli("import", tmp_path / "essays.xlsx", "-o", tmp_path / "corpus", "--topic", "Cars")
    cli("release", tmp_path / "corpus", "-o", tmp_path / "release", "--without-text")
    assert qam.restore(tmp_path / "release", tmp_path / "essays.xlsx", tmp_path / "restored")["restored"] == 2
