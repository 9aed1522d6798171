"""The shipped extractors: beside that of qam 0.1.0 and T5-base, on short texts, and as a text grows."""

import json
import subprocess
import tarfile
from itertools import cycle, islice, product
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import Finished, run_module
from qam.corpus.windows import WINDOW_SIZE, cut, join
from qam.files.atomic import write_json

_MODELS = ("shipped", "fast")
_LENGTHS = (100, 1_000, 10_000)
_FIRST_RELEASE = "7916633"
_POSTS, _SENTENCES_PER_POST = 1_000, 3
_TOPIC = "Should we ban cars?"


def _passages(data: Path) -> list[qam.Window]:
    return cut(join(qam.read_split(data / "qam" / "dev.json"), apart=True)[0], whole=True)[0]


def against_t5_base(data: Path, scratch: Path, repeats: int) -> list[Line]:
    """The baseline's best case: its windows are full, and none overlaps."""
    size = 2 * WINDOW_SIZE
    articles = [[p.topic, p.sentences[:size]] for p in _passages(data) if len(p.sentences) >= size][:repeats]
    write_json(scratch / "articles.json", articles)
    theirs, ours = zip(
        *run_module("benchmarks.workers", "extract_articles", scratch / "articles.json").printed, strict=True
    )
    baseline = "T5-base with generate: two windows, 54 tokens for each"
    return [Line(f"extract, an article of {size} sentences", baseline, list(theirs), list(ours))]


def against_the_first_release(data: Path, scratch: Path, repeats: int) -> list[Line]:
    """It needs the history of qam's repository."""
    archive, old = scratch.resolve() / "release.tar", scratch / "release"
    subprocess.run(["git", "archive", "-o", archive, _FIRST_RELEASE], cwd=Path(__file__).parents[1], check=True)
    with tarfile.open(archive) as files:
        files.extractall(old, filter="data")
    predict = ("qam", "predict", data.resolve() / "qam" / "test.json", "-o", archive.with_name("found.json"))
    theirs: list[Finished] = []
    ours: dict[str, list[Finished]] = {model: [] for model in _MODELS}
    for _ in range(repeats):
        theirs.append(run_module(*predict, "--force", "--json", folder=old))
        for model, runs in ours.items():
            runs.append(run_module(*predict, "--force", "--json", "--model", model))
    return [
        Line.of(f"predict --model {model} on QAM test, whole process", "the extractor of qam 0.1.0", theirs, runs)
        for model, runs in ours.items()
    ]


def _numbered_sentences(data: Path, count: int) -> list[str]:
    """They are drawn from all articles alike. A repeat would be read only once, so each has a number."""
    sentences = [sentence for passage in _passages(data) for sentence in passage.sentences]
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
