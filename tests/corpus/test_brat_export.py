"""brat out and in again."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from pybrat.parser import BratParser

import qam
from qam.corpus.schemes import scheme_for
from qam.exchange.brat.labels import BratLabels
from qam.exchange.brat.reading import read_brat
from qam.exchange.file_names import file_stems
from qam.files.csv_output import unprotect
from tests.helpers import ROOT, SAMPLE, cli, read_csv

IDS = ["a", "A", "a.txt", "a-2", "../a", "/etc/a", "..", "a/b", "a_b", ".a", "NUL", "é", "e\u0301", "語" * 200, "-1"]
TYPES = [None, "Case", "Expert opinion", "Expert_opinion", "a|b, c", "日本"]


def read_back(folder):
    labels, scheme = BratLabels.of(None, None), scheme_for(folder)
    for row in read_csv(folder / "metadata.csv"):
        document, left = read_brat(folder / row["id"], row["id"], unprotect(row["topic"]), scheme, labels)
        assert not left
        yield document


def check_with_pybrat(folder, documents):
    examples = BratParser().parse(folder)
    arguments = [document.argument or qam.Argument() for document in documents]
    assert len(examples) == len(documents)
    assert sum(len(example.relations) for example in examples) == sum(len(a.links) for a in arguments)
    assert sum(e.type == "Claim" for x in examples for e in x.entities) == sum(len(a.claims) for a in arguments)
    for example in examples:
        for entity in example.entities:
            assert " ".join(example.text[part.start : part.end] for part in entity.spans) == entity.mention


@st.composite
def documents(draw):
    words = st.lists(
        st.sampled_from([*"ab. #*🚗\t\n\r\0\x0c\xa0\u2028\ufeff", "\r\n", "\nT1\t", "It is. "]), max_size=6
    )
    text, sentences = "", []
    for _ in range(draw(st.integers(1, 5))):
        text += draw(st.sampled_from(["", " ", "\r\n", "\n\n# ", "\ufeff"]))
        written = f"{draw(st.sampled_from('x🚗*'))}{''.join(draw(words))}"
        sentences.append(qam.Sentence(written, len(text), len(text) + len(written), written.upper()))
        text += written
    index = st.integers(0, len(sentences) - 1)
    links = draw(st.dictionaries(st.tuples(index, index), st.sampled_from(TYPES)))
    claims = {c: draw(st.sampled_from([None, *qam.Stance])) for c in {*draw(st.sets(index)), *(c for c, _ in links)}}
    return qam.Document(
        id=draw(st.sampled_from(IDS)),
        topic=draw(st.sampled_from(["Ban cars?", '=Ban "cars", or\nnot'])),
        text=text,
        sentences=tuple(sentences),
        paragraphs=tuple(range(len(sentences))),
        kinds=tuple(draw(st.sampled_from([None, "heading"])) for _ in sentences),
        argument=draw(st.sampled_from([qam.Argument(claims, links)] * 4 + [None, qam.Argument()])),
    )


@given(st.lists(documents(), min_size=1, max_size=4, unique_by=lambda document: document.key))
def test_nothing_is_lost_on_the_way_out_and_back(originals):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        qam.write_documents(folder / "documents.jsonl", originals)
        qam.export(folder, folder / "brat", format="brat")
        assert sorted(path.name for path in folder.iterdir()) == ["brat", "documents.jsonl"]
        qam.import_documents(folder / "brat", folder / "back", metadata=folder / "brat" / "metadata.csv")
        assert {d.key: d for d in qam.read_documents(folder / "back")} == {d.key: d for d in originals}
        check_with_pybrat(folder / "brat", originals)


def test_qam_dev_comes_back_whole(data, tmp_path):
    originals = qam.read_documents(data / "qam" / "dev.json")
    qam.export(data / "qam" / "dev.json", tmp_path / "brat", format="brat")
    summary = qam.import_documents(tmp_path / "brat", tmp_path / "back", metadata=tmp_path / "brat" / "metadata.csv")
    assert not summary["failures"]
    assert {d.key: d for d in qam.read_documents(tmp_path / "back")} == {d.key: d for d in originals}
    check_with_pybrat(tmp_path / "brat", originals)


def test_every_id_has_a_file_name_of_its_own():
    stems = file_stems(IDS * 3)
    assert len({stem.casefold() for stem in stems}) == len(stems)
    assert all(Path(stem).name == stem and stem[0] not in ".-" and len(stem.encode()) < 150 for stem in stems)
    assert file_stems(["essay.txt", "12_4", "nul"]) == ["essay", "12_4", "_nul"]


@pytest.fixture
def collection(tmp_path):
    original = qam.read_documents(SAMPLE / "qam" / "dev.json")[0]
    qam.write_documents(tmp_path / "documents.jsonl", [replace(original, id="a", argument=None)])
    qam.export(tmp_path, tmp_path / "brat", format="brat")
    return tmp_path / "brat"


def test_work_done_in_brat_comes_back_and_is_not_overwritten(collection):
    text = (collection / "a.txt").read_text()
    (collection / "a.ann").write_text(f"T1\tClaim 0 3\t{text[:3]}\n")
    assert next(read_back(collection)).argument == qam.Argument({0: None})
    assert "--force" in cli("export", collection.parent, "-o", collection, "--format", "brat").stderr


def test_a_text_that_was_edited_is_split_anew(collection):
    (collection / "a.txt").write_text("Cars should go. They smell.")
    (collection / "a.ann").write_text("T1\tClaim 16 20\tThey\n")
    document, left = read_brat(collection / "a.txt", "a.txt", "T", scheme_for(collection), BratLabels.of(None, None))
    assert (len(document.sentences), document.argument.claims) == (2, {1: None})
    assert list(left) == ["the exported sentences of texts that were edited since"]


def test_a_collection_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "frozen" / "brat-v1", tmp_path / "brat")
    (document,) = read_back(folder)
    assert (document.id, [s.text for s in document.sentences]) == ("a/b", ["Ban\r\ncars. Now.", "Doctors agree"])
    assert document.argument == qam.Argument({0: qam.Stance.SUPPORT}, {(0, 1): "Expert opinion"})
    (folder / "a_b.qam.conf").write_text('{"format_version": 2}')
    with pytest.raises(qam.QamError, match="Upgrade qam"):
        list(read_back(folder))
