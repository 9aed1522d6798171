import json

import pytest
import torch

import qam
from qam.models.base.private_torch import has_onednn
from tests.helpers import SAMPLE


@pytest.fixture(scope="session")
def windows():
    return qam.read_split(SAMPLE / "qam" / "dev.json")


@pytest.fixture(params=["as torch chooses", "by oneDNN"])
def either_product(request, monkeypatch):
    """fp32 is multiplied one way on a recent AMD processor and another way elsewhere, and any x86 can do both."""
    on_amd = request.param == "by oneDNN"
    if on_amd and not has_onednn():
        pytest.skip("oneDNN is for x86 processors")
    monkeypatch.setattr("qam.models.base.hardware._is_amd_with_avx512", lambda: on_amd)


@pytest.fixture
def few(tmp_path, windows):
    qam.write_split(tmp_path / "few.json", windows[:8:2])
    return tmp_path / "few.json"


@pytest.fixture
def recipe(tmp_path, tiny_t5):
    """Write a recipe for the tiny model, with these changes."""

    def write(**changes):
        values = {"backbone": tiny_t5, "precision": "fp32", "max_target_tokens": 48, "table_width": 16, **changes}
        path = tmp_path / f"recipe-{len(list(tmp_path.glob('recipe-*')))}.toml"
        path.write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in values.items()))
        return path

    return write


@pytest.fixture(scope="session")
def tiny_deberta(tmp_path_factory):
    """The extractor's architecture. Its weights are large, so that a mistake in attention shows."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    folder, name = tmp_path_factory.mktemp("tiny-deberta"), "cross-encoder/nli-deberta-v3-xsmall"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(name, **sizes, position_buckets=16, initializer_range=0.3)
    AutoModel.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return str(folder)
