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
from qam.corpus.splits import read_split
from qam.corpus.windows import WINDOW_SIZE
from qam.files.text import read_json
from qam.models.extract import Extractor
from qam.models.hardware import compute_dtype, processor_name
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.training.loop import Trainer
from qam.models.training.recipes import load_recipe
from qam.models.training.runs import Progress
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


def plain_epoch(split: str, output: str) -> int:
    model, windows = _model(), read_split(split)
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


def machine(split: str) -> dict[str, object]:
    """The processor, its best matrix-multiply rate, and the operations that an epoch over `split` needs."""
    keep_freed_memory()
    cpu, model, windows = torch.device("cpu"), _model(), read_split(split)
    dtype, config = compute_dtype("auto", cpu), model.t5.config
    square = torch.randn(2048, 2048).to(dtype)
    width, inner = config.d_model, config.d_ff
    products = feed_forward = 0
    for window, source in zip(windows, model.codec.sources(windows), strict=True):
        s, t = len(source.tokens), len(model.codec.target(window.labels))
        products += config.num_layers * s * width * (4 * width + 2 * inner + 2 * s)
        products += config.num_decoder_layers * width * (t * (6 * width + 2 * inner + 2 * t + 2 * s) + 2 * s * width)
        products += t * width * config.vocab_size
        feed_forward += (config.num_layers * s + config.num_decoder_layers * t) * 2 * width * inner
    return {
        "processor": f"{processor_name(cpu)}, {torch.get_num_threads()} threads, {str(dtype).removeprefix('torch.')}",
        "bf16": dtype == torch.bfloat16,
        "rate": 2 * 2048**3 / min(_timed(lambda: square @ square, 20)),
        # Two operations for each product, and the backward pass takes twice the forward.
        "operations": 6 * products,
        # Five of a feed-forward layer's six products are sparse.
        "dense_operations": 6 * products - 5 * feed_forward,
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
