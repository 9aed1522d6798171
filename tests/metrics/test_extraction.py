import json
import random

import pytest
from sklearn.metrics import f1_score

from qam.corpus.splits import load_split
from qam.metrics.scoring.classification import classification_scores, type_scores
from tests.helpers import SAMPLE, cli_json, refused, window, write_json

# Predicted, gold and correct: by window, then by article.
INDEPENDENT_RUN = {
    "quadruplet": ((2182, 2347, 487), (1331, 939, 233)),
    "claim": ((919, 917, 448), (473, 360, 200)),
    "claim_evidence": ((2182, 2347, 684), (1273, 939, 328)),
    "claim_stance": ((919, 917, 354), (488, 360, 160)),
    "claim_evidence_type": ((2182, 2347, 597), (1301, 939, 288)),
    "claim_evidence_stance": ((2182, 2347, 551), (1303, 939, 258)),
}


def counts(scores):
    return scores["predicted"], scores["gold"], scores["correct"]


def test_the_counts_of_an_independent_run_come_out_exactly(data):
    report = cli_json("evaluate", data / "qam" / "dev.json", data / "predictions" / "dev-quadtag-generations.json")
    assert {view: (counts(report["window"][view]), counts(report["article"][view])) for view in report["window"]} == (
        INDEPENDENT_RUN
    )
    assert report["malformed"] == 1
    low, high = report["window"]["quadruplet"]["f1_interval"]
    assert report["window"]["quadruplet"]["f1"] == pytest.approx(0.2151, abs=5e-5)
    assert low < 0.2151 < high


def test_overlapping_windows_count_twice_by_window_and_once_by_article(tmp_path):
    shifted = window(sentences=("Before.", "A claim.", "Its evidence."), labels=[(1, 2, "1", "Case")])
    gold = write_json(tmp_path / "gold.json", [window(), shifted, window("2_1")])
    entries = [window(), "#2 supports the topic : #3 Expert | #9 Case", [[0, 1, "-1", "case"]]]
    report = cli_json("evaluate", gold, write_json(tmp_path / "found.json", entries))
    assert counts(report["window"]["quadruplet"]) == (3, 3, 1)
    assert counts(report["window"]["claim_evidence_type"]) == (3, 3, 2)
    assert counts(report["article"]["quadruplet"]) == (3, 2, 1)
    assert counts(report["article"]["claim_evidence"]) == (2, 2, 2)
    assert (report["article"]["quadruplet"]["f1"], report["malformed"]) == (0.4, 1)


def test_predicting_nothing_scores_zero(tmp_path):
    report = cli_json("evaluate", write_json(tmp_path / "g.json", [window()]), write_json(tmp_path / "p.json", [[]]))
    assert [report["window"]["claim"][name] for name in ("precision", "recall", "f1")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries: entries[1:], "7 entries for 8 gold windows"),
        (lambda entries: entries[::-1], "window 1 is not the gold file's window"),
        (lambda entries: [[[0, 99, "1", "Case"]], *entries[1:]], "index 99 is out of range"),
    ],
)
def test_predictions_that_do_not_fit_the_gold_are_refused(tmp_path, change, message):
    gold = SAMPLE / "qam" / "test.json"
    assert message in refused("evaluate", gold, write_json(tmp_path / "p.json", change(json.loads(gold.read_text()))))


def test_compare_pairs_the_articles(tmp_path):
    """Articles differ so much that the two intervals overlap, yet A is ahead in every one."""
    labels = [[0, n, "1", "Case"] for n in range(10)]
    gold = write_json(tmp_path / "gold.json", [window(str(n), map(str, range(10)), labels) for n in range(9)])
    a, b = (write_json(tmp_path / f"{extra}.json", [labels[: n + extra] for n in range(9)]) for extra in (1, 0))
    alone = [cli_json("evaluate", gold, found)["window"]["quadruplet"] for found in (a, b)]
    assert alone[0]["f1_interval"][0] < alone[1]["f1_interval"][1]
    report = cli_json("compare", gold, a, b)
    assert report["difference"] == pytest.approx(alone[0]["f1"] - alone[1]["f1"])
    assert 0 < report["interval"][0] < report["difference"] < report["interval"][1]
    assert (report["p_value"] < 0.01, report["within_noise"]) == (True, False)
    same = cli_json("compare", gold, a, a)
    assert (same["difference"], sum(same["interval"]), same["p_value"], same["within_noise"]) == (0, 0, 1, True)


def test_classification_scores_match_scikit_learn():
    generator = random.Random(0)
    gold, found = generator.choices("abc", (6, 3, 1), k=200), generator.choices("abd", k=200)
    scores = classification_scores(gold, found, "abcde", [n // 5 for n in range(200)])
    for average in ("micro", "macro", "weighted"):
        assert scores[average]["f1"] == pytest.approx(f1_score(gold, found, average=average))
    assert [scores["types"][name]["f1"] for name in "abcd"] == pytest.approx(f1_score(gold, found, average=None))


def test_one_text_under_two_topics_is_two_articles(tmp_path):
    gold = write_json(tmp_path / "g.json", [window(), window(labels=[(0, 1, "-1", "Expert")], topic="The opposite")])
    swapped = write_json(tmp_path / "p.json", [[[0, 1, "-1", "Expert"]], [[0, 1, "1", "Case"]]])
    assert counts(cli_json("evaluate", gold, swapped)["article"]["quadruplet"]) == (2, 2, 0)
    windows = load_split(gold)
    types = type_scores(windows, windows, ["Case", "Expert"])["types"]
    assert [counts(scores) for scores in types.values()] == [(1, 1, 1), (1, 1, 1)]
