"""Who gives a T5 system no settings gets the best recipe, and each option changes one thing in it."""

import pytest
from accelerate import PartialState

import qam
from qam.corpus.schemes import default_scheme
from qam.models.base import runs
from qam.models.base.recipes import load_recipe
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.training.loop import Trainer
from tests.helpers import write_json


@pytest.fixture
def train(tmp_path, few, tiny_t5):
    return lambda name, **options: qam.train("tagging", tmp_path / name, train=few, backbone=tiny_t5, **options)


def test_the_default_goes_further_as_if_in_one_go(tmp_path, train):
    assert train("further")["recipe"]["relative_rates"]
    assert train("further", epochs=4)["windows_seen"] == train("whole", epochs=4)["windows_seen"] == 16
    further, whole = ((tmp_path / name / runs.WEIGHTS_FILE).read_bytes() for name in ("further", "whole"))
    assert further == whole


@pytest.mark.parametrize("option", [{"learning_rate": 1e-4}, {"epochs": 1}, {"batch_size": 2}], ids=str)
def test_an_option_changes_only_its_own_key(train, option):
    usual = load_recipe("t5").model_dump()
    assert train("run", **option)["recipe"] | {"backbone": usual["backbone"]} == usual | option


def test_a_learning_rate_leaves_the_backbone_alone(tmp_path, few, monkeypatch):
    monkeypatch.setattr("qam.models.train.train_on", lambda corpus, system, run, plan, **_: plan)
    assert qam.train("quadtag", tmp_path / "run", train=few, learning_rate=1e-4).backbone == "google/flan-t5-small"


def test_a_run_goes_on_with_its_own_recipe(tmp_path, few, train, recipe):
    before = train("run", recipe=recipe(learning_rate=2e-4), epochs=1)["recipe"]
    assert (before["learning_rate"], before["relative_rates"]) == (2e-4, False)
    assert qam.train("tagging", tmp_path / "run", train=few, epochs=2)["recipe"] == before | {"epochs": 2}
    with pytest.raises(qam.QamError, match=r"learning_rate 0\.0002, not 0\.1"):
        train("run", learning_rate=0.1)


def test_extra_rows_bring_their_own_recipe(tmp_path, train):
    row = {"topic": "T", "claim": "Cars must go.", "evidence": "They are loud.", "stance": "1"}
    record = train("run", extra=[write_json(tmp_path / "rows.json", [row])])
    recipe = load_recipe("t5-extra", "tagging")
    assert record["windows_seen"] == 4 * recipe.real_passes + recipe.link_passes + recipe.stance_passes


def test_each_cycle_is_the_reduced_run(tiny_t5, windows):
    def rates(name, count, **changes):
        model = QuadTag(load_recipe(name, backbone=tiny_t5, **changes), default_scheme())
        trainer = Trainer(WindowTask(model, [windows[0]] * 20), 0, PartialState(cpu=True))
        return [trainer.learning_rate(step) for step in range(1, count + 1)]

    assert rates("t5", 120) == 2 * rates("reduced", 60, epochs=3)
