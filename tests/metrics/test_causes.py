import pytest
from hypothesis import given, strategies as st

import qam
from qam.metrics.scoring.cases import VIEWS, Matching
from qam.metrics.scoring.causes import tally, unmatched
from qam.metrics.scoring.diagnostics import confusions, precision_against_recall
from qam.metrics.scoring.files import read_matching
from qam.metrics.scoring.slices import document_slices, label_slices
from qam.reports.errors.lines import marked_text
from tests.metrics.document_files import document, write_lines

INDEX = st.integers(0, 3)
STANCES, TYPES = st.sampled_from([*qam.Stance, None]), st.sampled_from(["Case", "Expert", None])
LABELS = st.lists(st.builds(qam.Quadruplet, INDEX, INDEX, STANCES, TYPES), max_size=6).map(tuple)
WINDOWS = st.builds(
    qam.Window, st.sampled_from("12"), st.sampled_from("TU"), st.tuples(*[st.sampled_from("abcde")] * 4), LABELS
)


@st.composite
def arguments(draw):
    argument = qam.Argument.of(draw(LABELS))
    return qam.Argument(draw(st.dictionaries(INDEX, STANCES, max_size=2)) | argument.claims, argument.links)


def as_counts(found):
    return [found.correct + found.spurious.total(), found.correct + found.missed.total(), found.correct]


def check_sums(matching, unit):
    view = matching.fullest_view
    parts, cases, expected = (
        VIEWS[view],
        matching.cases(view, unit),
        matching.counts(unit, view)[0].sum(axis=0).tolist(),
    )
    found = tally((case.gold for case in cases), (case.systems[0] for case in cases))
    assert as_counts(found) == expected
    assert {*found.missed, *found.spurious} <= set(parts)
    assert all(found.f1(cause) >= found.f1() for cause in parts)
    assert found.f1(*parts) == (1 if expected[1] else 0)
    shown = [marked_text(case, parts).counts for case in cases]
    assert all(sum(counts[c] for counts in shown) == found.missed[c] + found.spurious[c] for c in parts)
    for _, slices in (*label_slices(cases, parts, 0), *document_slices(cases, ["n"], 0)):
        assert [sum(one.counts[0][n] for one in slices) for n in range(3)] == expected


@given(st.lists(st.tuples(WINDOWS, LABELS), min_size=1, max_size=4))
def test_the_errors_of_windows_add_up_to_the_scores(pairs):
    matching = Matching.of_windows(*zip(*pairs, strict=True))
    check_sums(matching, "article")
    check_sums(matching, "window")


@given(st.lists(st.tuples(arguments(), arguments()), min_size=1, max_size=3))
def test_the_errors_of_documents_add_up_to_the_scores(pairs):
    gold = [qam.Document(str(n), "T", "", (), (), (), {"n": n % 2}, wanted) for n, (wanted, _) in enumerate(pairs)]
    check_sums(Matching.of_documents(gold, [found for _, found in pairs]), "document")


def cases(folder, gold, found):
    paths = write_lines(folder / "gold.jsonl", gold), write_lines(folder / "found.jsonl", found)
    return read_matching(paths[0], paths[1:], "default", None).cases("quadruplet")


@pytest.fixture
def case(tmp_path):
    """One right link, and one error of each cause on each side."""
    gold_links = [(0, 1, "Case"), (0, 2, "Case"), (0, 3, "Case"), (4, 5, "Case"), (6, 7, "Case")]
    links = [
        (0, 1, "Case", 0.9),
        (0, 2, "Expert", 0.8),
        (0, 0, "Case", 0.8),
        (4, 5, "Expert", 0.4),
        (7, 6, "Case", 0.2),
    ]
    gold = document("a", [(0, "Support"), (4, "Support"), (6, "Support")], gold_links, sentences=8)
    found = document("a", [(0, "Support"), (4, "Against"), (7, "Support")], links, sentences=8)
    return cases(tmp_path, [gold], [found])[0]


def test_an_error_has_the_first_cause_that_applies(case):
    missed, spurious = unmatched(case.gold, case.systems[0]), unmatched(case.systems[0], case.gold)
    assert {q[:2]: c for q, c in missed.items()} == {(0, 2): "type", (0, 3): "link", (4, 5): "stance", (6, 7): "claim"}
    assert {q[:2]: c for q, c in spurious.items()} == {
        (0, 2): "type",
        (0, 0): "link",
        (4, 5): "stance",
        (7, 6): "claim",
    }
    found = tally([case.gold], case.systems)
    assert (found.f1(), found.f1("type")) == (0.2, 0.4)


def test_confusions_count_claims_and_links(case):
    stance, kind = (matrix.counts for matrix in confusions([case], 0, VIEWS["quadruplet"]).values())
    assert stance == {("Support", "Support"): 1, ("Support", "Against"): 1, ("Support", None): 1, (None, "Support"): 1}
    assert kind == {("Case", "Case"): 1, ("Case", "Expert"): 2, ("Case", None): 2, (None, "Case"): 2}


def test_the_curve_has_a_point_for_each_score(case):
    points = [point[:3] for point in precision_against_recall([case], 0)]
    assert points == [(0.9, 1, 0.2), (0.8, 1 / 3, 0.2), (0.4, 0.25, 0.2), (0.2, 0.2, 0.2)]


def test_distances_are_signed(case):
    *_, (_, slices) = label_slices([case], VIEWS["quadruplet"], 0)
    gold = {one.name: one.counts[0][1] for one in slices}
    assert gold == {"1 before": 0, "the claim itself": 0, "1 after": 3, "2 after": 1, "3 to 5 after": 1}


def test_each_metadata_column_is_a_breakdown(tmp_path):
    gold = [document(str(n), length=str(5 * n + 5), paper="Post" if n < 12 else None) for n in range(20)]
    found = [document(str(n), links=[(0, 1 + n % 2, "Case")]) for n in range(20)]
    slices = dict(document_slices(cases(tmp_path, gold, found), ["length", "paper"], 0))
    assert [one.name for one in slices["length"]] == ["5 to 20", "25 to 40", "45 to 60", "65 to 80", "85 to 100"]
    post, without = slices["paper"]
    assert (post.name, post.counts, without.name, without.documents) == ("Post", [[12, 12, 6]], "(not given)", 8)
    assert post.interval[0] < post.f1[0] == 0.5 < post.interval[1]
