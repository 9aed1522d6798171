"""Write CSV that no spreadsheet program takes for formulas."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from qam.files.atomic import replacing

_FORMULA_START = re.compile(r"'*[=+\-@]")
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")


def protect(text: str) -> str:
    """CSV has no cell types, so a leading apostrophe is the only way to mark text. A number stays a number."""
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text


def unprotect(text: str) -> str:
    return text.removeprefix("'") if _FORMULA_START.match(text) else text


@contextmanager
def csv_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes a row. The file appears when the block ends."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)

        def write(cells: Iterable[object]) -> None:
            writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)

        write(header)
        yield write


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with csv_writer(path, header) as write:
        for row in rows:
            write(row)
