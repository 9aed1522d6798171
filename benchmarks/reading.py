"""How time and memory grow on awkward files: each at one size, and at four times that."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.processes import run_module
from qam.errors import QamError
from qam.files.tables import read_table
from qam.files.text import read_text, read_toml
from qam.text.sentences import split_sentences

_RUNS = ["![", "<!--", "\r", "[", ">", "*", '"', ".", "?", "> # a\nb\n", "Cars pollute the air. "]
_READERS: dict[str, Callable[[Path], object]] = {
    ".md": lambda path: split_sentences(path.read_bytes().decode()),
    ".txt": read_text,
    ".toml": read_toml,
    ".csv": lambda path: read_table(path, ["id", "text"]),
    ".xlsx": lambda path: read_table(path, ["id", "text"]),
}
# The title, the suffix, and the content at about that many bytes.
_TEXTS: list[tuple[str, str, Callable[[int], str]]] = [
    ("Line ends of carriage returns", ".txt", lambda size: "a" + "\r" * size),
    ("A dotted TOML key", ".toml", lambda size: "a." * (size // 2) + "a = 1"),
    ("CSV with one large cell", ".csv", lambda size: 'id;text\n1;"' + "a, b; c\n" * (size // 8) + '"\n'),
    ("CSV with many rows", ".csv", lambda size: "id;text\n" + "1;a, b\n" * (size // 7)),
]
_SIZES = (200_000, 800_000)


def measure(scratch: Path) -> list[str]:
    lines = []
    for run in _RUNS:
        lines.append(_growth(f"Sentences of {run!r}", scratch / "a.md", [run * (size // len(run)) for size in _SIZES]))
    for title, suffix, content in _TEXTS:
        lines.append(_growth(title, scratch / f"a{suffix}", [content(size) for size in _SIZES]))
    strays = [f"in {cell} {_read(_with_stray_cell(scratch, cell))}" for cell in ("Z262144", "Z1048576", "XFD1048576")]
    return [*lines, f"A workbook of ten rows and a space: {'; '.join(strays)}"]


def _growth(title: str, path: Path, contents: list[str]) -> str:
    results = []
    for content in contents:
        path.write_bytes(content.encode())
        results.append(f"{round(len(content) / 1000)} KB {_read(path)}")
    return f"{title}: {'; '.join(results)}"


def _with_stray_cell(scratch: Path, cell: str) -> Path:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.worksheets[0]
    for row in [["id", "text"], *([str(number), "a"] for number in range(10))]:
        sheet.append(row)
    sheet[cell] = " "
    book.save(scratch / "stray.xlsx")
    return scratch / "stray.xlsx"


def _read(path: Path) -> str:
    finished = run_module("benchmarks.reading", path)
    seconds, outcome = finished.printed
    return f"{outcome} in {seconds:.2f} s, {finished.peak_gib * 1024:.0f} MiB"


def _main(path: Path) -> None:
    """Processor time, with the libraries that the reader imports."""
    started, outcome = time.process_time(), "read"
    try:
        _READERS[path.suffix](path)
    except QamError:
        outcome = "refused"
    print(json.dumps([time.process_time() - started, outcome]))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
