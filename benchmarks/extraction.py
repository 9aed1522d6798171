"""The shipped extractors: beside T5-base, on short texts, and as a text grows."""

import json
from collections.abc import Sequence
from itertools import cycle, islice, product
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import Finished, run_module
from qam.corpus.splits import load_split
from qam.corpus.windows import WINDOW_SIZE
from qam.files.atomic import write_json

_MODELS = ("shipped", "fast")
_LENGTHS = (100, 1_000, 10_000)
_POSTS, _SENTENCES_PER_POST = 1_000, 3
_TOPIC = "Should we ban cars?"


def _passages(data: Path) -> Sequence[qam.Document]:
    return load_split(data / "qam" / "dev.json").passages


def against_t5_base(data: Path, scratch: Path, repeats: int) -> list[Line]:
    """The baseline's best case: its windows are full, and none overlaps."""
    size = 2 * WINDOW_SIZE
    articles = [[p.topic, p.plain[:size]] for p in _passages(data) if len(p.sentences) >= size][:repeats]
    write_json(scratch / "articles.json", articles)
    theirs, ours = zip(
        *run_module("benchmarks.workers", "extract_articles", scratch / "articles.json").printed, strict=True
    )
    baseline = "T5-base with generate: two windows, 54 tokens for each"
    return [Line(f"extract, an article of {size} sentences", baseline, list(theirs), list(ours))]


def _numbered_sentences(data: Path, count: int) -> list[str]:
    """They are drawn from all articles alike. A repeat would be read only once, so each has a number."""
    sentences = [sentence for passage in _passages(data) for sentence in passage.plain]
    chosen = islice(cycle(sentences[:: max(1, len(sentences) // count)]), count)
    return [f"{n:05} {text}" for n, text in enumerate(chosen)]


def _extract(source: Path, model: str, *options: object) -> Finished:
    return run_module("qam", "extract", source, "--topic", _TOPIC, "--model", model, "--json", *options)


def short_posts(data: Path, scratch: Path, repeats: int) -> list[Line]:
    sentences = _numbered_sentences(data, _POSTS * _SENTENCES_PER_POST)
    posts = ("\n\n".join(sentences[n : n + _SENTENCES_PER_POST]) for n in range(0, len(sentences), _SENTENCES_PER_POST))
    table, text = scratch / "posts.jsonl", scratch / "text.txt"
    table.write_text("".join(f"{json.dumps({'id': n, 'text': post})}\n" for n, post in enumerate(posts)))
    text.write_text("\n\n".join(sentences), encoding="utf-8")
    lines = []
    for model in _MODELS:
        whole, apart = [], []
        for number in range(repeats):
            whole.append(_extract(text, model))
            apart.append(_extract(table, model, "-o", scratch / f"posts-{model}-{number}"))
        title = f"extract --model {model}, {_POSTS:,} posts of {_SENTENCES_PER_POST} sentences, whole process"
        lines.append(Line.of(title, "the same sentences as one text", whole, apart))
    return lines


def by_length(data: Path, scratch: Path) -> list[str]:
    lines = ["extract, whole process"]
    for model, length in product(_MODELS, _LENGTHS):
        (scratch / "text.txt").write_text("\n\n".join(_numbered_sentences(data, length)), encoding="utf-8")
        run = _extract(scratch / "text.txt", model)
        count = len(run.printed["sentences"])
        lines.append(f"    {model:8}{count:6,} sentences {run.seconds:8.1f} s  {run.peak_gib:.2f} GiB")
    return ["\n".join(lines)]
