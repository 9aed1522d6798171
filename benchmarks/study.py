"""A study of many short comments from their table to its page, and the search for copies as the comments grow."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.other_topics import read_rows
from benchmarks.processes import run_module
from benchmarks.side_examples import key_point_arguments
from qam.files.csv_output import write_csv
from qam.text.copies import originals

_COMMENTS = 10_000
_SIZES = (10_000, 100_000)


def comments(data: Path) -> dict[str, str]:
    """Real short arguments, each with its topic. None repeats, since a repeat would be read only once."""
    rated = {row["sentence"]: row["topic"] for row in read_rows(data, "arguments")}
    return {example.text: example.topic for example in key_point_arguments(data, "train")} | rated


def whole_study(data: Path, scratch: Path) -> Iterator[str]:
    rows = list(comments(data).items())[:_COMMENTS]
    write_csv(table := scratch / "comments.csv", ("text", "topic"), rows)
    folder = scratch / "study"
    read = run_module("qam", "extract", table, "-o", folder, "--topic-column", "topic", "--model", "fast", "--json")
    studied = run_module("qam", "study", folder, "--html", scratch / "study.html", "--json")
    yield (
        f"{len(rows):,} short comments: {read.seconds + studied.seconds:.0f} s\n"
        f"    extract --model fast {read.seconds:6.1f} s, {read.peak_gib:.2f} GiB\n"
        f"    study --html         {studied.seconds:6.1f} s, {studied.peak_gib:.2f} GiB"
    )


def copies(data: Path) -> Iterator[str]:
    """Each text has three arguments, and half of them begin with one header. One in five is a signed form letter."""
    generator, texts = random.Random(0), list(comments(data))
    header, letters = " ".join(texts[:2]), [" ".join(generator.sample(texts, 3)) for _ in range(20)]
    for size in _SIZES:
        made = [
            f"{generator.choice(letters)} Signed, number {n}."
            if n % 5 == 0
            else " ".join([header] * (n % 2) + generator.sample(texts, 3))
            for n in range(size)
        ]
        started = time.perf_counter()
        found = [n for n, first in enumerate(originals(made, "", lambda one, other: True)) if first is not None]
        right = sum(n % 5 == 0 for n in found)
        yield (
            f"Copies among {size:,} texts: {time.perf_counter() - started:.1f} s; found {right:,} of "
            f"{size // 5 - len(letters):,}, and {len(found) - right} others"
        )
