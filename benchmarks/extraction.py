"""The shipped extractor on raw text: beside T5-base, and as the text grows."""

from itertools import cycle, islice
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import run_module
from qam.corpus.windows import WINDOW_SIZE, cut, join
from qam.files.atomic import write_json

_LENGTHS = (100, 1_000, 10_000)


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


def by_length(data: Path, scratch: Path) -> list[str]:
    sentences = [sentence for passage in _passages(data) for sentence in passage.sentences]
    lines = ["extract, whole process"]
    for length in _LENGTHS:
        # Every length draws from all articles alike. A repeat would be read only once, so each sentence is numbered.
        chosen = islice(cycle(sentences[:: max(1, len(sentences) // length)]), length)
        (scratch / "text.txt").write_text(
            "\n\n".join(f"{n:05} {text}" for n, text in enumerate(chosen)), encoding="utf-8"
        )
        run = run_module("qam", "extract", scratch / "text.txt", "--topic", "Should we ban cars?", "--json")
        lines.append(f"    {len(run.printed['sentences']):6,} sentences {run.seconds:8.1f} s  {run.peak_gib:.2f} GiB")
    return ["\n".join(lines)]
