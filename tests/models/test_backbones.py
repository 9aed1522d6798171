"""A model is never wrong in silence, and loading one leaves the caller's process alone."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer, T5Config, T5ForConditionalGeneration

import qam
from qam.labels import Label, Scheme
from qam.models.base import downloads
from qam.models.base.backbones import revision_of
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.recipes import load_recipe
from qam.models.seq2seq.quadtag import QuadTag
from tests.helpers import SAMPLE, cli, refused

EXTRACT = ("extract", SAMPLE / "essay.txt", "--topic", "Should we ban cars?")


def copy_with(source, target, change):
    shutil.copytree(source, target)
    save_file(change(load_file(target / "model.safetensors")), target / "model.safetensors")
    return target


def test_a_true_copy_of_the_backbone_is_accepted_and_no_other(tmp_path, tiny_extractor, tiny_encoder, tiny_t5):
    command = (*EXTRACT, "--model", tiny_extractor, "--threshold", 0, "--json", "--backbone")
    copy = copy_with(tiny_encoder, tmp_path / "copy", dict)
    assert cli(*command, copy).stdout == cli(*command[:-1]).stdout != ""

    tuned = copy_with(tiny_encoder, tmp_path / "tuned", lambda all: {name: w + 1e-4 for name, w in all.items()})
    assert "was not trained on the weights" in refused(*command, tuned)
    cut = copy_with(tiny_encoder, tmp_path / "cut", lambda all: {n: w for n, w in all.items() if "layer.1" not in n})
    assert "of the model's weights, such as encoder.layer.1" in refused(*command, cut)
    AutoTokenizer.from_pretrained(tiny_t5).save_pretrained(copy)
    assert "weights and tokenizer" in refused(*command, copy)


@pytest.mark.parametrize("system", ["quadtag", "classifier"])
def test_a_backbone_without_its_tokenizer_is_refused(tmp_path, few, tiny_t5, tiny_encoder, system):
    source = tiny_t5 if system == "quadtag" else tiny_encoder
    bare = shutil.copytree(source, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*", "*.model"))
    assert "has no tokenizer files" in refused(
        "train", system, "--train", few, "-o", tmp_path / "r", "--backbone", bare
    )


@pytest.mark.parametrize(
    ("model", "revision"),
    [("shipped", "6c749ce3425cd33b46d187e45b92bbf96ee12ec7"), ("fast", "a150876415327c80daeff35ca6f68f5ed8cf5c24")],
)
@pytest.mark.slow
def test_the_shipped_backbones_are_pinned(monkeypatch, model, revision):
    asked, download = [], downloads.hf_hub_download
    monkeypatch.setattr(downloads, "hf_hub_download", lambda *what, **how: asked.append(how) or download(*what, **how))
    qam.Extractor.load(model)
    assert {how["revision"] for how in asked} == {revision}


def test_a_run_loads_its_backbone_at_the_revision_that_it_records(tmp_path, tiny_extractor, monkeypatch):
    path = shutil.copytree(tiny_extractor, tmp_path / "run") / "reader" / "backbone.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"revision": "abc"}))
    asked, load = [], AutoModel.from_pretrained
    monkeypatch.setattr(AutoModel, "from_pretrained", lambda name, **how: asked.append(how) or load(name, **how))
    qam.Extractor.load(tmp_path / "run")
    assert [how["revision"] for how in asked] == ["abc"]


def test_a_backbone_from_the_hub_has_a_revision_to_record(tiny_encoder):
    name = "FacebookAI/roberta-base"
    AutoConfig.from_pretrained(name)
    assert (len(revision_of(name)), revision_of(tiny_encoder)) == (40, None)


def test_a_run_that_does_not_record_its_backbone_warns_of_a_copy(tmp_path, tiny_extractor, tiny_encoder):
    run = shutil.copytree(tiny_extractor, tmp_path / "run", ignore=shutil.ignore_patterns("backbone.json"))
    copy = copy_with(tiny_encoder, tmp_path / "copy", dict)
    assert "cannot be checked" not in cli(*EXTRACT, "--model", run).stderr
    assert "cannot be checked" in cli(*EXTRACT, "--model", run, "--backbone", copy).stderr


def test_the_fingerprint_follows_the_backbone_and_the_version(tmp_path, tiny_extractor, tiny_encoder, monkeypatch):
    copy = str(copy_with(tiny_encoder, tmp_path / "copy", dict))
    prints = [qam.Extractor.load(tiny_extractor, backbone=name).fingerprint for name in (None, None, copy)]
    monkeypatch.setattr("qam.models.extract.__version__", "99")
    assert len({*prints, qam.Extractor.load(tiny_extractor).fingerprint}) == 3


def test_options_that_do_nothing_say_so(tmp_path, recipe, few, tiny_encoder):
    def warnings(system, name, *options, **changes):
        result = cli("train", system, "--train", few, "-o", tmp_path / name, "--recipe", recipe(**changes), *options)
        assert result.exit_code == 0
        return "\n".join(line for line in result.stderr.splitlines() if line.startswith("Warning"))

    assert warnings("tagging", "t5", steps=1) == ""
    assert "after 1 steps, within a warm-up of 5" in warnings("tagging", "short", steps=1, warmup_steps=5)
    assert "the tagging system has none" in warnings("tagging", "again", "--reuse", tmp_path / "t5", steps=1)
    staged = {"steps": 1, "warmup_steps": 0, "backbone": tiny_encoder}
    assert "none was trained alike" in warnings("extractor", "first", "--reuse", tmp_path / "t5", **staged)
    assert warnings("extractor", "second", "--reuse", tmp_path / "first", **staged) == ""
    predicted = cli("predict", few, "--model", tmp_path / "t5", "-o", tmp_path / "p.json", "--backbone", tiny_encoder)
    assert (predicted.exit_code, "--backbone is ignored" in predicted.stderr) == (0, True)


@pytest.mark.parametrize("tied", [False, True])
def test_an_output_head_survives_a_growing_vocabulary(tmp_path, tiny_t5, recipe, tied):
    """Flan-T5 has a head of its own; T5's is its embeddings."""
    config = T5Config.from_pretrained(tiny_t5)
    original = T5ForConditionalGeneration(config)
    if not tied:
        original.lm_head.weight = torch.nn.Parameter(torch.randn_like(original.shared.weight))
    original.save_pretrained(tmp_path / "t5")
    AutoTokenizer.from_pretrained(tiny_t5).save_pretrained(tmp_path / "t5")
    names = [chr(0x4E00 + n) for n in range(40)]
    grown = QuadTag(load_recipe(backbone=str(tmp_path / "t5")), Scheme("many", tuple(map(Label, names)))).t5
    assert len(grown.lm_head.weight) == len(grown.shared.weight) > 32128
    assert torch.equal(grown.lm_head.weight[:32128], original.lm_head.weight)

    (tmp_path / "scheme.json").write_text(json.dumps(names))
    qam.write_split(
        tmp_path / "one.json", [qam.Window("1", "T", ("a", "b"), (qam.Quadruplet(0, 1, "Support", names[0]),))]
    )
    qam.train(
        "generative",
        tmp_path / "run",
        train=tmp_path / "one.json",
        recipe=recipe(steps=1, backbone=str(tmp_path / "t5")),
    )
    trained = load_predictor(open_run(tmp_path / "run"))._model.t5
    assert (trained.lm_head.weight is trained.shared.weight) == tied
    assert torch.allclose(trained.lm_head.weight[:32128], original.lm_head.weight, atol=0.01)


def test_only_the_command_changes_the_process(tiny_extractor):
    script = f"""
import ctypes, os, qam
from transformers.utils import logging
opened, CDLL = [], ctypes.CDLL.__getitem__
ctypes.CDLL.__getitem__ = lambda library, name: opened.append(name) or CDLL(library, name)
qam.Extractor.load({str(tiny_extractor)!r})
assert logging.is_progress_bar_enabled() and "mallopt" not in opened
from qam.cli import main
main({[*map(str, EXTRACT), "--model", str(tiny_extractor)]!r}, standalone_mode=False)
assert os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] and ("mallopt" in opened) == ({sys.platform!r} == "linux")
"""
    environment = {key: value for key, value in os.environ.items() if key != "HF_HUB_DISABLE_PROGRESS_BARS"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
