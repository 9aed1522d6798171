"""Timed work, each kind in a process of its own so that peak memory can be told apart. Prints one JSON value."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from accelerate import PartialState

from benchmarks.plain import plain_generate, plain_steps
from qam.cli.process import keep_freed_memory
from qam.corpus.schemes import default_scheme
from qam.corpus.window_files import read_split
from qam.corpus.windows import WINDOW_SIZE
from qam.files.text import read_json
from qam.models.base.hardware import has_fast_bf16, processor_name
from qam.models.base.linear import product
from qam.models.base.recipes import load_recipe
from qam.models.base.runs import Progress
from qam.models.extract import Extractor
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.training.loop import Trainer
from qam.schema import Window

AUTHORS_LENGTH = 2496
AVERAGE_TARGET = 54


def _model(**changes: object) -> QuadTag:
    torch.manual_seed(0)
    return QuadTag(load_recipe("default", "quadtag", **changes), default_scheme())


def _timed(step: Callable[[], object], count: int) -> list[float]:
    """After one untimed call, which allocates the optimiser's state and warms the caches."""
    step()
    seconds = []
    for _ in range(count):
        started = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - started)
    return seconds


def plain_epoch(split: str, output: str, backbone: str) -> int:
    model, windows = _model(backbone=backbone), read_split(split)
    steps = sum(1 for _ in islice(plain_steps(model, windows, 0), len(windows)))
    model.t5.save_pretrained(output)
    return steps


def padded_steps(split: str, count: str) -> list[float]:
    return _timed(partial(next, plain_steps(_model(), read_split(split), 0, AUTHORS_LENGTH)), int(count))


def fast_steps(split: str, count: str) -> list[float]:
    keep_freed_memory()
    trainer = Trainer(WindowTask(_model(batch_size=1), read_split(split)), 0, PartialState(cpu=True))
    return _timed(partial(trainer.step, Progress()), int(count))


def plain_predict(split: str, run: str) -> list[str]:
    model = _model(backbone=run).eval()
    return [model.codec.text(plain_generate(model, window)) for window in read_split(split)]


def extract_articles(path: str) -> list[list[float]]:
    """Seconds for T5-base and for the extractor on each article, back to back. Both are loaded and warm."""
    keep_freed_memory()
    base, extractor = _model(backbone="google-t5/t5-base").eval(), Extractor.load()

    @torch.no_grad()
    def generate(topic: str, sentences: list[str], tokens: int) -> None:
        starts = range(0, len(sentences), WINDOW_SIZE)
        for source in base.codec.sources([Window("", topic, tuple(sentences[n : n + WINDOW_SIZE])) for n in starts]):
            base.t5.generate(torch.tensor([source.tokens]), min_new_tokens=tokens, max_new_tokens=tokens)

    generate("Warm", ["A first call allocates memory."], 2)
    extractor.extract("A first call allocates memory.", topic="Warm")
    seconds = []
    for topic, sentences in read_json(Path(path)):
        started = time.perf_counter()
        generate(topic, sentences, AVERAGE_TARGET)
        middle = time.perf_counter()
        extractor.extract("\n\n".join(sentences), topic=topic)
        seconds.append([middle - started, time.perf_counter() - middle])
    return seconds


def machine() -> dict[str, object]:
    """The processor, and its best matrix-multiply rate in each precision that it has hardware for."""
    keep_freed_memory()
    cpu, rates = torch.device("cpu"), {}
    dtypes = {"fp32": torch.float32} | ({"bf16": torch.bfloat16} if has_fast_bf16(cpu) else {})
    for precision, dtype in dtypes.items():
        square = torch.randn(2048, 2048).to(dtype)
        rates[precision] = 2 * 2048**3 / min(_timed(partial(product, square, square), 20))
    return {"processor": f"{processor_name(cpu)}, {torch.get_num_threads()} threads", "rates": rates}


def operations(split: str, backbone: str) -> int:
    """In the matrix products of an epoch."""
    model, windows = _model(backbone=backbone), read_split(split)
    config, products = model.t5.config, 0
    width, inner = config.d_model, config.num_heads * config.d_kv
    feed_forward = (3 if config.is_gated_act else 2) * width * config.d_ff
    for window, source in zip(windows, model.codec.sources(windows), strict=True):
        read, written = len(source.tokens), len(model.codec.target(window.labels))
        in_encoder_layer = read * (4 * width * inner + 2 * read * inner + feed_forward)
        in_decoder_layer = written * (6 * width * inner + 2 * (written + read) * inner + feed_forward)
        keys_and_values = 2 * read * width * inner
        products += config.num_layers * in_encoder_layer
        products += config.num_decoder_layers * (in_decoder_layer + keys_and_values)
        products += written * width * config.vocab_size
    # Two operations for each product, and the backward pass takes twice the forward.
    return 6 * products


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
