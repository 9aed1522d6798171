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
        ([(0, None)], [(0, 1, None)], "claim_evidence", 2, "no stances and no types"),
        ([(0, None)], [(0, 1, "Case")], "claim_evidence_type", 3, "no stances,"),
        ([(0, "Support")], [(0, 1, None)], "claim_evidence_stance", 4, "no types,"),
        ([(0, "Support")], [], "claim_stance", 2, "no links and no types"),
    ],
)
def test_a_view_is_null_where_the_gold_lacks_a_part(files, claims, links, fullest, scored, lacking):
    gold, a, b = files([document("a", claims, links)], [document()], [document("a", [], [])])
    views = cli_json("evaluate", gold, a)["document"]
    assert [scores["f1"] for scores in views.values() if scores] == [1] * scored
    assert lacking in cli("evaluate", gold, a).stdout
    report = cli_json("compare", gold, a, b)
    assert (report["view"], report["difference"], report["document"]["quadruplet"]) == (fullest, 1, None)
    assert f"'{fullest.replace('_', ', ')}': A is better" in cli("compare", gold, a, b).stdout


def test_links_without_a_type_are_left_out_of_the_typed_views(files):
    paths = files([document(links=[(0, 1, "Case"), (0, 2, None)])], [document(links=[(0, 1, "Case"), (0, 2, "Case")])])
    views = cli_json("evaluate", *paths)["document"]
    assert (counts(views["quadruplet"]), counts(views["claim_evidence"])) == ((1, 1, 1), (2, 2, 2))
    assert "1 of 2 links have no type" in cli("evaluate", *paths).stderr
