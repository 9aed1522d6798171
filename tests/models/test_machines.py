"""Other machines: one without the backbone, with a GPU that torch cannot use, or with another version of torch."""

import logging
import random
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants

import qam
from qam.corpus.schemes import default_scheme
from qam.models.base import downloads
from qam.models.base.hardware import choose_device, compute_dtype, has_fast_fused_attention
from qam.models.base.linear import has_fast_int8, in_floats, in_int8, pack_frozen_layers
from qam.models.base.loading import open_run
from qam.models.base.recipes import load_recipe
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from tests.helpers import ROOT, SAMPLE, cli, refused

CPU = torch.device("cpu")
EXTRACT = ("extract", SAMPLE / "essay.txt", "--topic", "Should we ban cars?")
ADVICE = "hf download cross-encoder/nli-deberta-v3-xsmall --revision a150876415327c80daeff35ca6f68f5ed8cf5c24"
PRIVATE = [
    "cpu._is_avx512_bf16_supported",
    "cpu._is_amx_tile_supported",
    "cpu._is_vnni_supported",
    "ops.mkldnn._linear_pointwise",
    "ops.mkldnn._reorder_linear_weight",
    "ops.onednn.qlinear_prepack",
    "ops.onednn.qlinear_pointwise",
    "ops.aten._embedding_bag_per_sample_weights_backward",
    "ops.aten.native_layer_norm_backward",
]


@pytest.mark.slow
def test_a_download_says_its_size_and_its_progress_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("qam.progress._SECONDS_BETWEEN_LINES", 0)
    with caplog.at_level(logging.INFO, "qam"):
        for _ in range(2):
            downloads.fetch_weights("sentence-transformers/all-MiniLM-L6-v2", None)
    assert caplog.text.count("all-MiniLM-L6-v2 from Hugging Face: 91 MB") == 1
    assert re.search(r"Downloading, MB: \d+/91", caplog.text)


@pytest.mark.slow
def test_the_advice_on_a_backbone_names_it_and_its_revision(tmp_path, tiny_deberta, monkeypatch):
    (tmp_path / "empty").mkdir()
    for copy in (tmp_path / "empty", tmp_path / "absent", tiny_deberta):
        assert ADVICE in refused(*EXTRACT, "--model", "fast", "--backbone", copy)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert ADVICE in refused(*EXTRACT, "--model", "fast")


def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu(tmp_path, recipe, few, monkeypatch):
    """No build of torch can run on a GPU that is only said to be there."""
    if torch.cuda.is_available():
        pytest.skip("needs a machine without CUDA")
    monkeypatch.setattr(
        "qam.models.base.hardware.torch", Without(torch, "", cuda=Without(torch.cuda, "", is_available=lambda: True))
    )
    command = "train", "tagging", "--train", few, "--recipe", recipe(steps=1), "-o", tmp_path / "run"
    assert "Give --device cpu" in refused(*command, "--device", "cuda")
    result = cli(*command)
    assert (result.exit_code, result.stderr.count("Using the CPU")) == (0, 1)


def test_a_mac_uses_its_gpu_only_when_asked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (choose_device().type, choose_device("mps").type) == ("cpu", "mps")


class Without:
    """An object, less one attribute, which may lie deep inside it."""

    def __init__(self, whole, dotted, **others):
        self._whole, (self._first, _, self._rest) = whole, dotted.partition(".")
        vars(self).update(others)

    def __getattr__(self, name):
        if name == self._first and not self._rest:
            raise AttributeError(name)
        value = getattr(self._whole, name)
        return Without(value, self._rest) if name == self._first else value


def test_one_module_holds_every_private_operator():
    used = {
        path.name: set(re.findall(r"\btorch\.((?:ops\.\w+\.\w+|(?:\w+\.)*_[A-Za-z]\w+))", path.read_text()))
        for path in (ROOT / "qam").rglob("*.py")
    }
    assert {name for name, operators in used.items() if operators} == {"private_torch.py"}
    assert used["private_torch.py"] <= set(PRIVATE)


@pytest.fixture(scope="module")
def workout(tiny_t5, windows):
    """Each path that has a private operator: a T5's gradients, frozen layers, and a reader's layers."""
    t5 = QuadTag(load_recipe(backbone=tiny_t5, dropout=0), default_scheme())
    example = WindowTask(t5, [replace(windows[0], sentences=("a b", "c d"), labels=())]).example(0, random.Random(0))

    def run():
        torch.manual_seed(0)
        t5.zero_grad()
        sum(t5([example], torch.float32)).backward()
        layer, values = torch.nn.Linear(32, 8).requires_grad_(False), torch.randn(4, 32, requires_grad=True)
        pack_frozen_layers(layer)
        layer(values).square().sum().backward()
        exact = [values.grad, *(weight.grad for weight in t5.parameters() if weight.grad is not None)]
        make = in_int8 if has_fast_int8(CPU) else partial(in_floats, dtype=compute_dtype("auto", CPU))
        has_fast_fused_attention(CPU, torch.bfloat16)
        rounded = make(layer.weight, layer.bias, False)(values.detach())
        return exact, rounded, in_floats(layer.weight, layer.bias, False, torch.float32)(values.detach())

    return run, run()


@pytest.mark.parametrize("operator", PRIVATE)
def test_a_torch_without_a_private_operator_gives_the_same(workout, monkeypatch, operator):
    run, expected = workout
    monkeypatch.setattr("qam.models.base.hardware._is_amd_with_avx512", lambda: True)
    monkeypatch.setattr("qam.models.base.private_torch.torch", Without(torch, operator))
    for found, wanted, tolerance in zip(run(), expected, (1e-3, 0.05, 1e-5), strict=True):
        torch.testing.assert_close(found, wanted, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("system", ["tagging", "extractor"])
def test_a_run_does_not_name_its_user(tmp_path, few, recipe, tiny_t5, tiny_encoder, monkeypatch, system):
    home = tmp_path / "maria-garcia"
    backbone = shutil.copytree(tiny_t5 if system == "tagging" else tiny_encoder, home / "models" / "tiny")
    monkeypatch.setenv("HOME", str(home))
    options = {"train": shutil.copy(few, home), "backbone": str(backbone), "recipe": recipe(steps=1)}
    record = qam.train(system, home / "run", **options)
    assert record["recipe"]["backbone"] == "tiny"
    assert not [path for path in (home / "run").rglob("*") if path.is_file() and b"maria-garcia" in path.read_bytes()]
    assert qam.train(system, home / "run", **options) == record
    assert Path(open_run(home / "run").recipe.backbone) == backbone
