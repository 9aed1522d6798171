import pytest

from tests.helpers import cli, cli_json, refused, window, write_json
from tests.metrics.document_files import document, unannotated, write_lines
from tests.metrics.test_extraction import counts


@pytest.fixture
def files(tmp_path):
    def write(gold, *predictions):
        write_lines(tmp_path / "corpus" / "documents.jsonl", gold)
        return tmp_path / "corpus", *(write_lines(tmp_path / f"{n}.jsonl", p) for n, p in enumerate(predictions))

    return write


def test_documents_are_matched_by_id_and_topic_in_any_order(files):
    gold = [document(), document(claims=[(0, "Against"), (3, "Support")], topic="Another"), document("b", [], [])]
    found = [document("b"), document(topic="Another"), document()]
    report = cli_json("evaluate", *files(gold, found))
    assert not {"window", "article"} & report.keys()
    assert {view: counts(scores) for view, scores in report["document"].items()} == {
        "quadruplet": (3, 2, 1),
        "claim": (3, 3, 2),
        "claim_evidence": (3, 2, 2),
        "claim_stance": (3, 3, 1),
        "claim_evidence_type": (3, 2, 2),
        "claim_evidence_stance": (3, 2, 1),
    }


def test_missing_extra_and_unannotated_documents_are_named(files):
    paths = files([document(), document("b"), unannotated("c")], [document(), document("c"), document("d")])
    missing, extra = cli("evaluate", *paths).stderr.splitlines()[1:]
    assert "'b'" in missing and "counts as missed" in missing
    assert "1 document(s), such as 'd'" in extra and "not scored" in extra
    assert "'c' under the topic 'A topic', that are not annotated" in cli("evaluate", *paths).stderr
    assert counts(cli_json("evaluate", *paths)["document"]["quadruplet"]) == (1, 2, 1)


@pytest.mark.parametrize(
    ("gold", "found", "message"),
    [
        (document(), document(sentences=3), "differ from the gold's, from sentence 3 on"),
        (document(), document(sentences=["Sentence 0 of a.", "No."]), "from sentence 1 on"),
        (document(), document(topic="Other"), "matched by id and topic"),
        (document(), unannotated("a"), "holds no predictions"),
        (unannotated("a"), document(), "no annotated document"),
        (document(), window(), "not a document file"),
    ],
)
def test_what_cannot_be_scored_is_refused(files, gold, found, message):
    assert message in refused("evaluate", *files([gold], [found]))


def test_documents_are_not_scored_against_windows(tmp_path):
    gold, found = write_json(tmp_path / "g.json", [window()]), write_lines(tmp_path / "p.jsonl", [document()])
    assert "qam export --format documents" in refused("evaluate", gold, found)


@pytest.mark.parametrize(
    ("claims", "links", "fullest", "scored", "lacking"),
    [
        ([(0, None)], [(0, 1, None)], "claim_evidence", 2, "lacks stances and types"),
        ([(0, None)], [(0, 1, "Case")], "claim_evidence_type", 3, "lacks stances,"),
        ([(0, "Support")], [(0, 1, None)], "claim_evidence_stance", 4, "lacks types,"),
        ([(0, "Support")], [], "claim_stance", 2, "lacks links and types"),
    ],
)
def test_a_view_is_null_where_the_gold_lacks_a_part(files, claims, links, fullest, scored, lacking):
    gold, a, b = files(*([document(str(n), *its) for n in range(20)] for its in ((claims, links), (), ([], []))))
    views = cli_json("evaluate", gold, a)["document"]
    assert [scores["f1"] for scores in views.values() if scores] == [1] * scored
    assert lacking in cli("evaluate", gold, a).stdout
    report = cli_json("compare", gold, a, b)
    assert (report["view"], report["difference"], report["document"]["quadruplet"]) == (fullest, 1, None)
    assert f"'{fullest.replace('_', ', ')}': A is better" in cli("compare", gold, a, b).stdout


@pytest.mark.parametrize("untyped", [[(0, 1, None)], [(0, 1, None), (0, 3, "Case")]])
def test_a_document_that_lacks_a_type_gives_neither_hits_nor_errors_in_the_typed_views(files, untyped):
    gold = [document("own"), *(document(f"brat{n}", links=untyped) for n in range(3))]
    paths = files(gold, [document(its["id"], links=[(0, 1, "Case"), (0, 2, "Case")]) for its in gold])
    views = cli_json("evaluate", *paths)["document"]
    assert (counts(views["quadruplet"]), views["quadruplet"]["precision"]) == ((2, 1, 1), 0.5)
    assert (views["claim_evidence"]["predicted"], views["claim_evidence"]["precision"]) == (8, 0.5)
    assert "in 3 of 4 documents, a label has no type" in cli("evaluate", *paths).stderr


def test_windows_that_lack_a_type_are_left_out_in_the_same_way(tmp_path):
    untyped, found = window("2", labels=[(0, 1, "1", None)]), [[0, 1, "1", "Case"]]
    gold, predicted = write_json(tmp_path / "g.json", [window(), untyped]), write_json(tmp_path / "p.json", [found] * 2)
    report = cli_json("evaluate", gold, predicted)
    assert [counts(report[unit]["quadruplet"]) for unit in ("window", "article")] == [(1, 1, 1)] * 2
    report = cli_json("evaluate", write_json(gold, [untyped]), write_json(predicted, [found]))
    assert (report["window"]["quadruplet"], report["window"]["claim_evidence_stance"]["f1"]) == (None, 1)
