"""`qam import` of many text files, beside the sentence splitter alone."""

import json
import random
import sys
from pathlib import Path

from benchmarks.processes import run_module

_COUNTS = (1_000, 10_000)
_PARAGRAPHS, _SENTENCES_IN_EACH = 12, 5


def _write_texts(data: Path, folder: Path, count: int) -> None:
    """QAM dev's sentences, drawn at random."""
    from qam import read_split

    sentences = sorted({sentence for window in read_split(data / "qam" / "dev.json") for sentence in window.sentences})
    chance = random.Random(0)
    folder.mkdir(parents=True)
    for number in range(count):
        paragraphs = (" ".join(chance.choices(sentences, k=_SENTENCES_IN_EACH)) for _ in range(_PARAGRAPHS))
        (folder / f"{number}.txt").write_text("\n\n".join(paragraphs), "utf-8")


def _split_only(folder: Path) -> int:
    from qam.text.sentences import split_sentences

    return sum(len(split_sentences(path.read_text("utf-8"))) for path in folder.iterdir())


def measure(data: Path, scratch: Path) -> list[str]:
    lines = [f"import of texts of {_PARAGRAPHS * _SENTENCES_IN_EACH} sentences, CPU time of the whole process"]
    for count in _COUNTS:
        texts, corpus = scratch / f"texts-{count}", scratch / f"imported-{count}"
        _write_texts(data, texts, count)
        splitter = run_module("benchmarks.importing", texts)
        run = run_module("qam", "import", texts, "-o", corpus, "--topic", "Any", "--json")
        if run.printed["sentences"] != splitter.printed:
            raise RuntimeError("The import and the splitter found different sentences.")
        ratio = run.cpu_seconds / splitter.cpu_seconds
        lines.append(
            f"    {count:6,} documents {run.cpu_seconds:7.1f} s {run.peak_gib:5.2f} GiB; "
            f"splitter {splitter.cpu_seconds:7.1f} s; {ratio:.2f} times as long"
        )
    return ["\n".join(lines)]


if __name__ == "__main__":
    print(json.dumps(_split_only(Path(sys.argv[1]))))
