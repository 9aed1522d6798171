import json
import random
from collections import Counter

import pytest

import qam
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import read_corpus
from tests.helpers import SAMPLE, cli, cli_json, refused, window, write_json
from tests.metrics.document_files import document, unannotated, write_lines

FOOTER = "All rights are reserved by the publisher of this paper."


def sharing(name, *shared, **options):
    return document(name, sentences=["A claim.", "Its evidence.", *shared], **options)


def sentence(number):
    return f"This is the long sentence number {number}."


def sizes(manifest):
    return [size["documents"] for size in manifest["splits"].values()]


@pytest.fixture
def corpus_of(tmp_path):
    return lambda documents: write_lines(tmp_path / "corpus" / "documents.jsonl", documents).parent


def test_stats_count_documents_and_all_their_claims(corpus_of):
    first = document(claims=[(0, "Support"), (2, None), (3, "Against")], links=[(0, 1, "Case"), (2, 1, None)])
    corpus = corpus_of([first, document(topic="Another"), unannotated("b")])
    stats = cli_json("stats", corpus)["documents"]
    assert stats | {"types": stats["types"]["Case"]} == {
        "topics": 2,
        "documents": 3,
        "unannotated": 1,
        "paragraphs": 6,
        "sentences": 12,
        "claims": 4,
        "stances": {"Support": 2, "Against": 1},
        "claims_without_stance": 1,
        "claims_without_evidence": 1,
        "evidence": 2,
        "quadruplets": 3,
        "types": 2,
        "untyped": 1,
    }
    assert "not annotated" in cli("stats", corpus).stdout


def test_windows_of_one_text_under_two_topics_are_two_documents(tmp_path):
    path = write_json(tmp_path / "dev.json", [window(), window(labels=[(0, 1, "-1", "Expert")], topic="The opposite")])
    stats = qam.corpus_stats(path)["dev"]
    assert [stats[name] for name in ("documents", "claims", "evidence", "quadruplets")] == [2, 2, 2, 2]
    assert qam.validate_corpus(path) == {"errors": [], "warnings": []}


def test_validate_lists_every_broken_document(corpus_of):
    textless = {key: value for key, value in document().items() if key != "text"}
    broken = [textless, document("b", links=[(0, 9, None)]), document("c", links=[(0, 1, "Reserch")]), document("c")]
    errors = qam.validate_corpus(corpus_of(broken))["errors"]
    causes = ["'text' is missing", "index 9 is out of range", "Did you mean 'Research'?", "occurs twice"]
    for number, (error, cause) in enumerate(zip(errors, causes, strict=True), 1):
        assert f"document {number}" in error and cause in error


def test_two_types_under_two_claims_are_allowed_and_named(corpus_of):
    both = document(claims=[(0, "Support"), (2, "Support")], links=[(0, 1, "Case"), (2, 1, "Expert"), (2, 3, None)])
    untyped, two_types = cli_json("validate", corpus_of([both]))["warnings"]
    assert "1 links have no type yet. A model can train on them" in untyped
    assert "in a, 'Sentence 1 of a.' is Case and Expert" in two_types


def test_split_keeps_documents_whole_with_their_scheme(tmp_path, corpus_of):
    annotated = [document(f"a{n}", [(0, "Support"), (3, None)], [(0, 1, "Fact")], year=n) for n in range(10)]
    corpus = corpus_of([*annotated, *(unannotated(f"u{n}") for n in range(90))])
    write_json(corpus / "scheme.json", ["Fact", "Hunch"])
    assert sizes(cli_json("split", corpus, "-o", tmp_path / "out")) == [80, 10, 10]
    assert (tmp_path / "out" / "dev.documents.jsonl").exists()
    before, after = ({d.key: d for d in qam.read_documents(path)} for path in (corpus, tmp_path / "out"))
    assert before == after
    assert scheme_for(tmp_path / "out").names == ("Fact", "Hunch")
    assert [stats["unannotated"] for stats in qam.corpus_stats(tmp_path / "out").values()] == [72, 9, 9]


def test_split_leaves_no_files_of_the_other_kind(tmp_path, corpus_of):
    documents, out = corpus_of([document(str(n)) for n in range(5)]), tmp_path / "out"
    for source, name in ((SAMPLE / "qam", "json"), (documents, "documents.jsonl"), (SAMPLE / "qam", "json")):
        cli_json("split", source, "-o", out, "--force")
        expected = {"manifest.json", "scheme.json", *(f"{split}.{name}" for split in ("train", "dev", "test"))}
        assert {path.name for path in out.iterdir()} == expected


def test_split_never_replaces_its_input(tmp_path, corpus_of):
    corpus = corpus_of([document(str(n)) for n in range(5)])
    dev = write_json(tmp_path / "windows" / "dev.json", [window(str(n)) for n in range(5)])
    for source, output in ((corpus, corpus), (corpus / "documents.jsonl", corpus), (dev, dev.parent)):
        assert "would replace the input" in refused("split", source, "-o", output, "--force")
        assert len(list(output.iterdir())) == 1


@pytest.mark.parametrize("by", ["document", "topic"])
@pytest.mark.parametrize("seed", range(4))
def test_documents_that_share_text_stay_together(tmp_path, corpus_of, by, seed):
    draw = random.Random(seed)
    documents = [sharing(str(n), sentence(draw.randrange(400)), topic=f"Topic {n // 2}") for n in range(100)]
    documents += [
        sharing("0", topic="The opposite"),
        sharing("jp", "同じ文が二つの記事に出てきます"),
        sharing("ja", "同じ文が二つの記事に出てきます。"),
    ]
    manifest = cli_json("split", corpus_of(documents), "-o", tmp_path / "out", "--by", by, "--seed", seed)
    assert cli_json("validate", tmp_path / "out")["warnings"] == []
    assert sizes(manifest) == pytest.approx([83, 10, 10], abs=3)


def test_qam_splits_without_a_leak(tmp_path, data):
    for by in ("document", "topic"):
        qam.split_corpus(data / "qam", tmp_path / by, by=by)
        assert [warning for warning in qam.validate_corpus(tmp_path / by)["warnings"] if "Article" in warning] == []


@pytest.mark.parametrize(
    "shared", [lambda n: [FOOTER], lambda n: [sentence(n), sentence(n + 1)]], ids=["a footer", "a chain"]
)
def test_text_that_ties_the_whole_corpus_together_is_named(tmp_path, corpus_of, shared):
    corpus = corpus_of([sharing(str(n), *shared(n), f"{sentence(n // 2)} Twice.") for n in range(100)])
    result = cli("split", corpus, "-o", tmp_path / "out", "--json")
    assert "stand in more than one split" in result.stderr
    assert sizes(json.loads(result.stdout)) == pytest.approx([80, 10, 10], abs=4)
    assert 0 < len(qam.validate_corpus(tmp_path / "out")["warnings"]) <= 52


def test_a_footer_does_not_part_true_duplicates(tmp_path, corpus_of):
    corpus = corpus_of([sharing(str(n), FOOTER, sentence(n // 2)) for n in range(40)])
    assert FOOTER in cli("split", corpus, "-o", tmp_path / "out").stderr
    for content in read_corpus(tmp_path / "out").values():
        assert set(Counter(int(d.id) // 2 for d in content.documents).values()) == {2}


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("ratings.csv", b"item,ana,ben\n1,A,B\n", "qam iaa"),
        ("texts.TSV", b"id\ttext\n1\tWords.\n", "qam import"),
        ("texts.xlsx", b"PK\x03\x04", "qam import"),
        ("essay.ann", b"T1\tClaim 0 4\tCars\n", "brat"),
        ("essay.txt", b"[Draft] Cars pollute.\n", "qam import"),
        ("essay.pdf", b"%PDF-1.7", "qam import"),
        ("texts.jsonl", b'{"id": 1, "topic": "T", "text": "Words."}\n', "qam import"),
        ("export.json", b'[{"data": {}, "annotations": []}]', "qam iaa"),
    ],
)
@pytest.mark.parametrize("command", ["stats", "validate"])
def test_what_is_no_corpus_gets_advice_that_fits(tmp_path, command, name, content, advice):
    (tmp_path / name).write_bytes(content)
    result = cli(command, tmp_path / name)
    assert (result.exit_code, advice in result.stderr, "JSON" in result.stderr) == (1, True, False)


def test_json_that_is_cut_off_is_called_so_under_any_name(tmp_path):
    (tmp_path / "dev.txt").write_text('[\n{"doc_id": "1')
    assert "not valid JSON" in refused("stats", tmp_path / "dev.txt")
