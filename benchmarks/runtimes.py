"""The default reader's encoder beside plain transformers and OpenVINO, on each instruction set that the processor has.

    python -m benchmarks.runtimes DATA

OpenVINO is timed only if it is installed. Install it with --no-deps, which leaves out its package for telemetry.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModel

from benchmarks.processes import run_module
from qam.corpus.splits import load_split
from qam.models.base.loading import open_run
from qam.models.extractor.features import inputs_of
from qam.models.extractor.system import load_reader
from qam.models.sentence.batches import batches_by_length

_SENTENCES, _WARM_UP = 150, 20
# What the processor must have, and the caps for oneDNN and for torch's own kernels.
_INSTRUCTION_SETS = {
    "AVX-512 with VNNI": ("avx512_vnni", "DEFAULT", "avx512"),
    "AVX2 with AVX-VNNI": ("avx_vnni", "AVX2_VNNI", "avx2"),
    "AVX2": ("avx2", "AVX2", "avx2"),
}


def _rate(read: Callable[[int], object]) -> float:
    read(_WARM_UP)
    started = time.perf_counter()
    read(_SENTENCES)
    return _SENTENCES / (time.perf_counter() - started)


@torch.no_grad()
def _rates(data: Path) -> Iterator[tuple[str, float]]:
    every = list(dict.fromkeys(inputs_of(load_split(data / "qam" / "dev.json").passages)))
    texts = every[:: len(every) // _SENTENCES][:_SENTENCES]
    for name, run in (("qam, fp32", open_run(None, precision="fp32")), ("qam, int8", open_run(None))):
        reader = load_reader(run)
        yield name, _rate(lambda count, reader=reader, run=run: reader.read(texts[:count], run.dtype))  # type: ignore[misc]

    def inputs(count: int) -> Iterator[dict[str, torch.Tensor]]:
        """In the reader's own batches."""
        rows = [torch.tensor(its["input_ids"]) for its in reader.tokenize(texts[:count])]
        for batch in batches_by_length(list(map(len, rows)), reader.tokens_per_batch):
            tokens = torch.nn.utils.rnn.pad_sequence([rows[n] for n in batch], batch_first=True)
            yield {"input_ids": tokens, "attention_mask": (tokens > 0).long()}

    plain = AutoModel.from_pretrained(run.recipe.backbone, return_dict=False).eval()
    yield "transformers, fp32", _rate(lambda count: [plain(**its) for its in inputs(count)])
    if find_spec("openvino") and not find_spec("openvino_telemetry"):
        import openvino

        converted = openvino.convert_model(plain, example_input=next(inputs(_WARM_UP)))
        # Its bf16 needs AVX-512, and it does not notice a cap.
        has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16") and os.getenv("ATEN_CPU_CAPABILITY") != "avx2"
        for name in ("f32", "bf16") if has_bf16 else ("f32",):
            compiled: Any = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": name})
            yield f"OpenVINO, {name}", _rate(lambda count, its=compiled: list(map(its, inputs(count))))  # type: ignore[misc]


def measure(data: Path) -> Iterator[str]:
    for name, (needed, for_onednn, for_torch) in _INSTRUCTION_SETS.items():
        if torch.cpu.get_capabilities().get(needed):
            with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA=for_onednn, ATEN_CPU_CAPABILITY=for_torch):
                rates = run_module("benchmarks.runtimes", data).printed
            yield "\n".join(
                [f"The reader with {name}, sentences a second", *(f"    {n:26}{r:6.1f}" for n, r in rates.items())]
            )


if __name__ == "__main__":
    print(json.dumps(dict(_rates(Path(sys.argv[1])))))
