"""A small reader learns from a teacher, and reads without transformers, in int8 where it may."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

import qam
from qam.models.base import linear, runs
from qam.models.base.loading import open_run
from qam.models.base.names import SHIPPED
from qam.models.base.recipes import load_recipe
from qam.models.extractor.reader import reader_input
from qam.models.extractor.system import load_reader
from qam.models.sentence import int8_reader
from qam.models.sentence.batches import Reader
from qam.models.sentence.model import SentenceModel
from qam.models.training.loop import Trainer
from tests.helpers import SAMPLE, cli, refused, write_json
from tests.models.test_backbones import EXTRACT, copy_with

DEV = SAMPLE / "qam" / "dev.json"
CPU = torch.device("cpu")
# The last is cut, and reaches the distances that share a row.
TEXTS = [
    ("Cars are loud.", "We should ban cars."),
    ("A [SEP] typed … ½ 中文", "T."),
    ("so very long " * 60, "A topic."),
]
needs_int8 = pytest.mark.skipif(not linear.has_fast_int8(CPU), reason="the processor lacks AVX2")


def sample_texts():
    return [reader_input(window.topic, sentence) for window in qam.read_split(DEV) for sentence in window.sentences]


def odds(run, texts):
    logits = load_reader(run).read(texts, run.dtype).logits
    return torch.stack([values[:, 1] - values[:, 0] for values in logits.values()])


def correlation(first, second):
    return float(torch.corrcoef(torch.stack([first.flatten(), second.flatten()]))[0, 1])


@pytest.fixture(scope="module")
def small(tmp_path_factory, tiny_deberta):
    """The options that train a small reader in a moment."""
    recipe = tmp_path_factory.mktemp("small") / "recipe.toml"
    recipe.write_text("int8 = true\nlinker_articles = 1\nwarmup_steps = 0\nlearning_rate = 3e-3\nepochs = 1")
    return {"train": DEV, "backbone": tiny_deberta, "recipe": recipe}


@pytest.fixture(scope="module")
def quick_run(tmp_path_factory, small):
    run = tmp_path_factory.mktemp("quick") / "run"
    qam.train("extractor", run, **small)
    return run


@pytest.mark.parametrize("model", ["tiny", "fast"])
@pytest.mark.slow
def test_it_reads_as_transformers_does(quick_run, model):
    run = open_run(quick_run if model == "tiny" else model, precision="fp32")
    ours, theirs = load_reader(run), SentenceModel.load(run.folder / "reader", run)
    assert isinstance(ours, int8_reader.Int8Reader)
    texts = TEXTS + sample_texts()[:20]
    assert [its["input_ids"] for its in ours.tokenize(texts)] == [its["input_ids"] for its in theirs.tokenize(texts)]
    assert_close(ours.read(texts, run.dtype), theirs.read(texts, run.dtype), atol=1e-4, rtol=1e-4)


@needs_int8
@pytest.mark.parametrize("after_gelu", [False, True])
def test_a_huge_token_costs_the_others_no_precision(after_gelu):
    torch.manual_seed(0)
    values, weight, bias = torch.randn(40, 64), torch.randn(32, 64), torch.randn(32)
    values[0] *= 1000
    values[1] = 0
    values = torch.nn.functional.gelu(values) if after_gelu else values
    exact, rounded = values @ weight.T + bias, linear.in_int8(weight, bias, after_gelu)(values)
    assert ((rounded - exact).norm(dim=1) / exact.norm(dim=1)).max() < (0.02 if linear._largest_weight() > 64 else 0.03)


@needs_int8
@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.slow
def test_the_shipped_verdicts_stay_close_in_int8(model):
    exact, rounded = (odds(open_run(model, precision=name), sample_texts()[:30]) for name in ("fp32", None))
    assert 0.98 < correlation(exact, rounded) < 0.99999


def test_int8_needs_the_runs_word_and_the_processors(quick_run, tiny_extractor, monkeypatch):
    def uses_int8(run, **options):
        return linear.uses_int8(open_run(run, **options).recipe, CPU)

    monkeypatch.setattr(linear, "has_fast_int8", lambda device: True)
    assert uses_int8(quick_run)
    assert not uses_int8(quick_run, precision="bf16")
    assert not uses_int8(tiny_extractor)
    monkeypatch.undo()
    monkeypatch.setattr(torch.cpu, "_is_avx2_supported", lambda: False)
    assert not uses_int8(quick_run)


def test_another_backbone_is_refused(tmp_path, quick_run, tiny_deberta, tiny_encoder):
    command = (*EXTRACT, "--model", quick_run, "--threshold", 0, "--json", "--backbone")
    copy = copy_with(tiny_deberta, tmp_path / "copy", dict)
    assert cli(*command, copy).stdout == cli(*command[:-1]).stdout != ""
    tuned = copy_with(tiny_deberta, tmp_path / "tuned", lambda all: {name: w + 1e-4 for name, w in all.items()})
    assert all("was not trained on the weights" in refused(*command, other) for other in (tuned, tiny_encoder))
    (copy / "tokenizer.json").unlink()
    assert "has no tokenizer.json" in refused(*command, copy)


def test_int8_on_another_architecture_is_refused_before_training(tmp_path, small, tiny_encoder):
    with pytest.raises(qam.QamError, match="Set int8 = false"):
        qam.train("extractor", tmp_path / "run", **small | {"backbone": tiny_encoder})
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_fast_model_starts_without_transformers(tmp_path):
    script = f"""
import qam, sys
assert any(window.labels for window in qam.predict({str(DEV)!r}, "found.json", model="fast"))
assert "transformers" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", SHIPPED)
def test_a_run_folder_wins_over_a_shipped_name(tmp_path, monkeypatch, tiny_extractor, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    assert open_run(name).folder == SHIPPED[name].folder
    shutil.copytree(tiny_extractor, name, dirs_exist_ok=True)
    assert f"Using the run in the folder {name}" in cli(*EXTRACT, "--model", name).stderr


@pytest.mark.slow
def test_a_student_learns_its_teachers_verdicts_and_not_the_labels(tmp_path, small, quick_run):
    """This teacher says that everything is a claim, and Against."""
    teacher = shutil.copytree(quick_run, tmp_path / "teacher")
    heads = {name: 0 * values for name, values in load_file(teacher / "reader" / "heads.safetensors").items()}
    heads["claim.bias"][1] = heads["stance.bias"][1] = 2
    save_file(heads, teacher / "reader" / "heads.safetensors")
    qam.train("extractor", tmp_path / "run", **small, teacher=teacher, epochs=30)
    taught, wanted, untaught = (odds(open_run(run), sample_texts()) for run in (tmp_path / "run", teacher, quick_run))
    assert (taught - wanted).abs().mean() < 0.2 < (untaught - wanted).abs().mean()
    assert not list((tmp_path / "run" / "reader").glob(".*"))
    with pytest.raises(qam.QamError, match="another teacher"):
        qam.train("extractor", tmp_path / "run", **small, teacher=quick_run, epochs=30)


@pytest.mark.slow
def test_the_teacher_does_not_read_again_after_a_kill(tmp_path, small, quick_run, monkeypatch):
    titles, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda *given: titles.extend(given[3:]) or read(*given))
    with monkeypatch.context() as killing, pytest.raises(ZeroDivisionError):
        killing.setattr(Trainer, "step", lambda *_: 1 / 0)
        qam.train("extractor", tmp_path / "run", **small, teacher=quick_run)
    assert "teacher" in qam.train("extractor", tmp_path / "run", **small, teacher=quick_run)
    assert titles == ["The teacher reads"]


@pytest.mark.slow
def test_a_teacher_that_cannot_teach_is_refused(tmp_path, quick_run):
    command = ("--train", DEV, "-o", tmp_path / "run", "--teacher")
    assert "Leave out --teacher" in refused("train", "quadtag", *command, quick_run)
    assert "is the teacher" in refused("train", "extractor", "--train", DEV, "-o", quick_run, "--teacher", quick_run)
    other = shutil.copytree(quick_run, tmp_path / "other")
    settings = json.loads((other / "run.json").read_text())
    write_json(other / "run.json", settings | {"system": "pipeline"})
    assert "cannot teach" in refused("train", "extractor", *command, other)
    settings["scheme"]["labels"][0]["name"] = "Tale"
    write_json(other / "run.json", settings)
    assert "Adapt it to the corpus first" in refused("train", "extractor", *command, other)


@pytest.mark.slow
def test_the_fast_model_adapts_and_stays_fast(tmp_path):
    qam.train("extractor", tmp_path / "run", train=DEV, start_from="fast", folds=2)
    assert open_run(tmp_path / "run").recipe == open_run("fast").recipe
    assert any(window.labels for window in qam.predict(DEV, tmp_path / "found.json", model=tmp_path / "run"))


@needs_int8
def test_adapters_get_the_same_gradient_in_int8(tiny_deberta):
    """With adapters that are far from zero, so that they matter, in the table of distances too."""
    recipe = load_recipe("fast", "extractor", backbone=str(tiny_deberta), trained_layers=2)

    def gradients(precision):
        torch.manual_seed(0)
        model = SentenceModel.to_train(recipe.model_copy(update={"precision": precision}), {"claim": 2})
        trained = runs.trained_parameters(model)
        for weight in trained.values():
            torch.nn.init.normal_(weight, std=0.1)
        model(model.tokenize(TEXTS), torch.float32).logits["claim"].square().sum().backward()
        assert bool(model.in_int8) == (precision == "auto")
        return {name: weight.grad for name, weight in trained.items()}

    fast, exact = gradients("auto"), gradients("fp32")
    for name, wanted in exact.items():
        assert (fast[name] - wanted).norm() < 0.1 * wanted.norm(), name


@needs_int8
def test_a_run_that_reuses_its_reader_records_the_arithmetic_that_trained_it(tmp_path, small):
    recipe = load_recipe(small["recipe"], "extractor", dropout=0, attention_dropout=0)
    first, again = (qam.train("extractor", tmp_path / "run", **small | {"recipe": recipe}) for _ in range(2))
    assert first["hardware"]["precision"] == again["hardware"]["precision"] == "int8"
