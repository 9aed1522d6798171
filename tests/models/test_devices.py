"""The GPU paths, without a GPU: each system runs on torch's `meta` device, under the rule that a GPU enforces."""

from dataclasses import replace

import pytest
import torch
from accelerate import PartialState
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import qam
from qam.corpus.fragments import fragments_of
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import WindowSplit
from qam.models.base import runs
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.recipes import load_recipe
from qam.models.base.registry import SYSTEMS
from qam.models.seq2seq import t5
from qam.models.seq2seq.decoding import generate
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.training.loop import Trainer
from tests.helpers import SAMPLE, refused

META = torch.device("meta")
aten = torch.ops.aten


class AsOnAGpu(TorchDispatchMode):
    """Refuses tensors of two devices in one operation. Meta tensors hold no values, so what is read back is zero."""

    def __init__(self):
        super().__init__()
        self.on_the_device = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # CUDA too accepts a copy, a CPU scalar, and CPU indices into a tensor of its own.
        indexing = operation in (aten.index.Tensor, aten.index_put_.default, aten.index_put.default) and args[0].is_meta
        checked = (args[0], *args[2:]) if indexing else (args, kwargs)
        tensors = [leaf for leaf in tree_leaves(checked) if isinstance(leaf, torch.Tensor)]
        devices = {tensor.device.type for tensor in tensors if tensor.dim() or tensor.is_meta}
        assert len(devices) < 2 or operation is aten.copy_.default, f"{operation} mixes {devices}"
        self.on_the_device += "meta" in devices
        if operation is aten._local_scalar_dense.default and args[0].is_meta:
            return torch.zeros((), dtype=args[0].dtype).item()
        if operation is aten._to_copy.default and args[0].is_meta and kwargs.get("device", META) != META:
            return torch.zeros(args[0].shape, dtype=kwargs.get("dtype") or args[0].dtype)
        return operation(*args, **kwargs)


@pytest.fixture(autouse=True)
def parameters_move_in_place():
    """As they do on their way to a GPU, where tied weights stay tied."""
    torch.__future__.set_swap_module_params_on_conversion(True)
    yield
    torch.__future__.set_swap_module_params_on_conversion(False)


def test_the_rule_catches_mixed_devices():
    with AsOnAGpu(), pytest.raises(AssertionError, match="mixes"):
        functional.embedding(torch.tensor([0]), torch.ones(2, 2, device=META))


@pytest.mark.parametrize(("system", "int8"), [*((name, False) for name in SYSTEMS), ("extractor", True)])
def test_a_step_and_a_prediction_keep_to_one_device(
    tmp_path, recipe, few, tiny_encoder, tiny_deberta, monkeypatch, system, int8
):
    stepped, fit = [], Trainer.fit

    def fit_then_step_on_the_device(trainer, folder, state):
        fit(trainer, folder, state)
        with AsOnAGpu() as mode:
            moved = Trainer(trainer.task, 0, PartialState(cpu=True), META)
            assert runs.load_checkpoint(folder, moved.model, moved.optimizer).steps == 1
            moved.accumulate_gradients(moved.batch(0))
            moved.task.validate(moved.dtype)
        assert all(parameter.grad.is_meta for parameter in runs.trained_parameters(moved.model).values())
        assert all(value.is_meta for moments in moved.optimizer.state.values() for value in moments.values())
        stepped.append(mode.on_the_device)

    monkeypatch.setattr(Trainer, "fit", fit_then_step_on_the_device)
    backbone = {} if SYSTEMS[system].uses_t5 else {"backbone": tiny_deberta if system == "extractor" else tiny_encoder}
    plan = recipe(steps=1, attention_dropout=0.1, max_target_tokens=4, evidence_threshold=0, int8=int8, **backbone)
    qam.train(system, tmp_path / "run", train=few, recipe=plan)
    assert stepped and min(stepped) > 100

    windows = WindowSplit(qam.read_split(few)[:2])
    with AsOnAGpu() as mode:
        predictor = load_predictor(replace(open_run(tmp_path / "run"), device=META))
        assert len(predictor.predict(windows)) == len(windows)
        assert mode.on_the_device > 100
        assert predictor.vectors(fragments_of(windows.texts).pairs).device.type == "cpu"


def test_free_decoding_in_bf16_keeps_to_one_device(tiny_t5, windows):
    model = QuadTag(load_recipe(backbone=tiny_t5), default_scheme()).to(META)
    with AsOnAGpu():
        found = generate(t5.PackedT5(model.t5, torch.bfloat16), model.codec, windows[:2], limit=3, constrain=False)
    assert [generation.finished for generation in found] == [False, False]


def test_each_bias_lies_where_cudas_fused_attention_can_read_it(tiny_t5, windows, monkeypatch):
    attend, biases = functional.scaled_dot_product_attention, []

    def watched(query, key, value, mask=None, **options):
        if mask is not None and mask.is_floating_point():
            biases.append((mask.data_ptr() % 16, mask.is_contiguous()))
        return attend(query, key, value, mask, **options)

    monkeypatch.setattr(functional, "scaled_dot_product_attention", watched)
    for module in ("attention", "decoding"):
        monkeypatch.setattr(f"qam.models.seq2seq.{module}.has_fast_fused_attention", lambda *_: True)
    model = QuadTag(load_recipe(backbone=tiny_t5), default_scheme())
    generate(t5.PackedT5(model.t5, torch.bfloat16), model.codec, windows[:2], limit=12, constrain=False)
    assert len(biases) > 20
    assert set(biases) == {(0, True)}


@pytest.mark.parametrize(("device", "recomputes"), [("cuda", True), ("mps", False)])
def test_attention_is_not_recomputed_where_its_dropout_would_differ(tiny_t5, monkeypatch, device, recomputes):
    calls = []
    monkeypatch.setattr(t5, "checkpoint", lambda mix, *tensors, use_reentrant: calls.append(1) or mix(*tensors))
    packed = t5.PackedT5(QuadTag(load_recipe(backbone=tiny_t5), default_scheme()).t5, torch.float32, 0, 0.1)
    packed.device = torch.device(device)
    states = torch.randn(5, 48)
    packed._attend(packed.t5.encoder.block[0].layer[0].SelfAttention, states, [5], states, [5], None)
    assert bool(calls) == recomputes


@pytest.mark.parametrize("command", ["train", "predict", "extract", "study", "tsne", "experiments", "demo"])
def test_a_device_that_the_machine_lacks_is_refused(tmp_path, few, monkeypatch, command):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    output = ("-o", tmp_path / "out.png")
    arguments = {
        "train": ("train", "quadtag", "--train", few, *output),
        "predict": ("predict", few, *output),
        "extract": ("extract", SAMPLE / "essay.txt", "--topic", "T"),
        "study": ("extract", SAMPLE / "essay.txt", "--topic", "T", *output),
        "tsne": ("analyze", "tsne", SAMPLE / "qam", *output),
        "experiments": ("experiments", "--data", SAMPLE, "--results", tmp_path, "--work", tmp_path, "--only", "tsne"),
        "demo": ("demo", *output),
    }
    assert "finds no mps device" in refused(*arguments[command], "--device", "mps")


def test_the_cpu_can_be_chosen_on_a_machine_with_a_gpu(tmp_path, recipe, few, monkeypatch):
    monkeypatch.setattr("qam.models.base.hardware.has_fast_bf16", lambda device: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    record = qam.train("tagging", tmp_path / "run", train=few, dev=few, recipe=recipe(steps=1), device="cpu")
    assert record["hardware"]["device"] == "cpu"
    assert len(qam.predict(few, tmp_path / "found.json", model=tmp_path / "run", device="cpu")) == 4
