"""The default reader's encoder beside plain transformers and OpenVINO, on each instruction set that the processor has.

    python -m benchmarks.runtimes DATA

OpenVINO is timed only if it is installed. Install it with --no-deps, which leaves out its package for telemetry.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from timeit import timeit
from typing import Any
from unittest.mock import patch

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, logging

from benchmarks.processes import run_module
from qam.cli.process import prepare_for_models
from qam.corpus.splits import load_split
from qam.models.base.loading import open_run
from qam.models.extractor.features import inputs_of
from qam.models.extractor.system import load_reader
from qam.models.sentence.batches import batches_by_length

Inputs = dict[str, torch.Tensor]

_SENTENCES, _PASSES = 150, 3
# What the processor must have, and the caps for oneDNN and for torch's own kernels.
_INSTRUCTION_SETS = {
    "AVX-512 with VNNI": ("avx512_vnni", "DEFAULT", "avx512"),
    "AVX2 with AVX-VNNI": ("avx_vnni", "AVX2_VNNI", "avx2"),
    "AVX2": ("avx2", "AVX2", "avx2"),
}


def _has_bf16() -> bool:
    """It needs AVX-512, and neither torch's test for it nor OpenVINO's notices a cap."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and os.getenv("ATEN_CPU_CAPABILITY") != "avx2"


class _WithInt8Weights(nn.Module):
    """The form in which OpenVINO's own tools leave a layer. It then quantises the inputs as it runs."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        low, high = layer.weight.aminmax(dim=1, keepdim=True)
        self.scales, self.bias = nn.Buffer((high - low) / 255), layer.bias
        self.zeros = nn.Buffer((-low / self.scales).round().to(torch.uint8))
        self.weight = nn.Buffer((layer.weight / self.scales + self.zeros).round().clamp(0, 255).to(torch.uint8))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(values, (self.weight.float() - self.zeros.float()) * self.scales, self.bias)


def _in_openvino(plain: nn.Module, example: Inputs) -> Iterator[tuple[str, Any]]:
    import openvino

    compressed = deepcopy(plain)
    for name, part in plain.named_modules():
        if isinstance(part, nn.Linear):
            compressed.set_submodule(name, _WithInt8Weights(part))
    for weights, model in (("", plain), (", int8 weights", compressed)):
        converted = openvino.convert_model(model, example_input=example)
        for precision in ("f32", "bf16") if _has_bf16() else ("f32",):
            name = f"OpenVINO, {precision}{weights}"
            try:
                compiled = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": precision})
                compiled(example)
            except RuntimeError:
                print(f"{name} does not run with these instructions.", file=sys.stderr)
            else:
                yield name, compiled


def _read_by(model: Any, batches: Sequence[Inputs]) -> None:
    for batch in batches:
        model(**batch) if isinstance(model, nn.Module) else model(batch)


@torch.no_grad()
def _rates(data: Path) -> dict[str, float]:
    """Each one's best pass. They take turns, so that a slow minute of the machine harms none alone."""
    every = list(dict.fromkeys(inputs_of(load_split(data / "qam" / "dev.json").passages)))
    texts = every[:: len(every) // _SENTENCES][:_SENTENCES]
    passes: dict[str, Callable[[], object]] = {}
    for name, run in (("qam, fp32", open_run(None, precision="fp32")), ("qam, int8", open_run(None))):
        reader = load_reader(run)
        passes[name] = partial(reader.read, texts, run.dtype if _has_bf16() else torch.float32)
    rows = [torch.tensor(its["input_ids"]) for its in reader.tokenize(texts)]
    padded = (
        pad_sequence([rows[n] for n in batch], batch_first=True)
        for batch in batches_by_length(list(map(len, rows)), reader.tokens_per_batch)
    )
    batches = [{"input_ids": tokens, "attention_mask": (tokens > 0).long()} for tokens in padded]
    others = {"transformers, fp32": (plain := AutoModel.from_pretrained(run.recipe.backbone, return_dict=False).eval())}
    if find_spec("openvino") and not find_spec("openvino_telemetry"):
        others.update(_in_openvino(plain, batches[-2]))
    passes |= {name: partial(_read_by, model, batches) for name, model in others.items()}
    seconds = [[timeit(one_pass, number=1) for one_pass in passes.values()] for _ in range(_PASSES)]
    return {name: _SENTENCES / min(its) for name, *its in zip(passes, *seconds, strict=True)}


def measure(data: Path) -> Iterator[str]:
    for name, (needed, for_onednn, for_torch) in _INSTRUCTION_SETS.items():
        if torch.cpu.get_capabilities().get(needed):
            with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA=for_onednn, ATEN_CPU_CAPABILITY=for_torch):
                rates = run_module("benchmarks.runtimes", data).printed
            yield "\n".join(
                [f"The reader with {name}, sentences a second", *(f"    {n:30}{r:6.1f}" for n, r in rates.items())]
            )


if __name__ == "__main__":
    prepare_for_models()
    warnings.simplefilter("ignore")  # Tracing a model gives dozens.
    logging.set_verbosity_error()
    print(json.dumps(_rates(Path(sys.argv[1]))))
