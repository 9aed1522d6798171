import json
import random

import pytest

import qam
from qam.metrics.scoring.files import read_matching
from qam.templates import TEMPLATES
from tests.helpers import ROOT, SAMPLE, cli, cli_json, refused, window, write_json

GOLD = SAMPLE / "qam" / "dev.json"
LINKS = [[(0, 3), (0, 4)], [(0, 1), (0, 4)], [(0, 1), (0, 4)], [(0, 2), (0, 3)]]


@pytest.mark.parametrize(
    ("slip", "cause"),
    [(lambda c, e: (c + 1, e + 1), "8 would be if every index were 1 lower"), (lambda c, e: (e, c), "changed places")],
)
def test_a_slip_in_the_indices_gets_the_score_and_its_likely_cause(tmp_path, slip, cause):
    gold = [window(str(n), "abcdef", [(*link, "1", "Case") for link in links]) for n, links in enumerate(LINKS)]
    found = [[(*slip(*link), "1", "Case") for link in links] for links in LINKS]
    paths = write_json(tmp_path / "gold.json", gold), write_json(tmp_path / "found.json", found)
    assert cli_json("evaluate", *paths)["window"]["quadruplet"]["f1"] == 0
    assert cause in cli("evaluate", *paths).stderr


def test_a_few_generations_in_another_order_are_noticed(tmp_path):
    strings = [TEMPLATES["default"].render(w.labels) for w in qam.read_split(GOLD)]
    assert cli("evaluate", GOLD, write_json(tmp_path / "p.json", strings)).stderr == ""
    assert "another order" in cli("evaluate", GOLD, write_json(tmp_path / "p.json", strings[::-1])).stderr


def test_a_real_models_generations_in_another_order_are_noticed(tmp_path, data):
    gold, generations = data / "qam" / "dev.json", data / "predictions" / "dev-quadtag-generations.json"
    assert cli("evaluate", gold, generations).stderr == ""
    strings = json.loads(generations.read_text())
    random.Random(0).shuffle(strings)
    assert "another order" in cli("evaluate", gold, write_json(tmp_path / "p.json", strings)).stderr


def test_no_shipped_record_raises_an_alarm(tmp_path, data):
    for split in ("dev", "test"):
        windows = json.loads((data / "qam" / f"{split}.json").read_text())
        paths = sorted(ROOT.glob(f"results/*/*/{split}-predictions.json"))
        assert paths
        for path in paths:
            articles = json.loads(path.with_name("record.json").read_text())["counts"][split]["articles"]
            gold = write_json(tmp_path / "gold.json", [w for w in windows if w["doc_id"] in articles])
            assert read_matching(gold, [path], "default", None).warnings == []


def test_windows_of_one_text_under_two_topics_cannot_change_places(tmp_path):
    gold = [window(), window(topic="Another")]
    paths = write_json(tmp_path / "g.json", gold), write_json(tmp_path / "p.json", gold[::-1])
    assert "in the same order" in refused("evaluate", *paths)
