"""Compare qam's reading of real web pages with that of trafilatura alone.

Run `python -m benchmarks.web_pages FOLDER`. The folder has the pages and `expected.json`, which lists for each file
the passages that must be kept (`with`) and left out (`without`), as in trafilatura's own evaluation.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import trafilatura

from qam.text.formats import read_prose

READERS: dict[str, Callable[[Path], str]] = {
    "qam": lambda page: read_prose(page).text,
    "trafilatura": lambda page: trafilatura.extract(page.read_bytes(), include_comments=False) or "",
}


class Kept(NamedTuple):
    """The passages that a reader kept, and the pages of which it kept none of the wanted ones."""

    wanted: int
    unwanted: int
    lost: list[str]


def kept_by(reader: str, folder: Path) -> Kept:
    wanted, unwanted = {}, {}
    for name, passages in _expected(folder).items():
        text = _spaced(READERS[reader](folder / name))
        wanted[name], unwanted[name] = (sum(_spaced(p) in text for p in passages[kind]) for kind in ("with", "without"))
    return Kept(sum(wanted.values()), sum(unwanted.values()), [name for name, count in wanted.items() if not count])


def measure(folder: Path) -> list[str]:
    pages = _expected(folder).values()
    wanted, unwanted = (sum(len(passages[kind]) for passages in pages) for kind in ("with", "without"))
    return [
        f"{reader}: {kept.wanted} of {wanted} wanted passages, {kept.unwanted} of {unwanted} unwanted, "
        f"{len(kept.lost)} of {len(pages)} articles lost"
        for reader in READERS
        for kept in [kept_by(reader, folder)]
    ]


def _expected(folder: Path) -> dict[str, dict[str, list[str]]]:
    return dict(json.loads((folder / "expected.json").read_text("utf-8")))


def _spaced(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    print("\n".join(measure(Path(sys.argv[1]))))
