"""A sheet as a file: which texts it can hold, when it was saved, and the copies of those that are replaced."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path

from qam.errors import check_format_version
from qam.files.atomic import write_bytes
from qam.files.tables import column_key
from qam.files.tabs import trim
from qam.files.text import read_bytes

FORMAT_VERSION = 2

# A workbook's cell holds 32,767 UTF-16 units. That is room for so many characters, even as emoji or with escapes.
PIECE = 10_000
# What XML cannot hold, or makes a CSV file look binary.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(rb'<(?:\w+:)?f[\s/>]|<(?:\w+:)?c\s[^<>]*\bt="e"')
_SAVED = re.compile(rb"<(?:\w+:)?modified\b[^<>]*>(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)")


def check_version(written: str, path: Path) -> None:
    """A sheet without a `qam_format` column has version 1."""
    check_format_version(written if written.isdecimal() else 1, FORMAT_VERSION, f"The sheet {path}")


def writable(text: str) -> str:
    """A control character is shown as its Unicode picture, such as ␀."""
    return _UNWRITABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def likeness_key(text: str) -> str:
    """The same for a text and for the cell that it became, whichever program saved that since."""
    return " ".join(writable(text[:PIECE]).split()).lstrip("'")


def is_written_as(text: str, cell: str) -> bool:
    """Whether nobody has edited the cell that `text` was written to."""
    if len(cell) > PIECE:
        return writable(text).lstrip("'").split() == writable(cell).lstrip("'").split()
    return likeness_key(trim(text)) == likeness_key(cell)


def saved_at(path: Path) -> str:
    """When a workbook says that it was saved, which copying it does not change. Empty for any other file."""
    with suppress(zipfile.BadZipFile, zlib.error, KeyError), zipfile.ZipFile(path) as archive:
        with archive.open("docProps/core.xml") as properties:
            found = _SAVED.search(properties.read(1 << 16))
        return found[1].decode() if found else ""
    return ""


def uncomputed_labels(path: Path, tab: str) -> dict[int, str]:
    """By row, each formula under `label` that has an error or no stored value, as when a script wrote it.

    Such a cell is read as blank, like one whose formula gives an empty text.
    """
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        tabs = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(_FORMULA.search(archive.read(name)) for name in tabs):
            return {}
    from openpyxl import load_workbook

    content, found = read_bytes(path), {}
    formulas, values = (load_workbook(io.BytesIO(content), read_only=True, data_only=it)[tab] for it in (False, True))
    for read in (formulas, values):
        read.reset_dimensions()
    columns: set[int] = set()
    for number, (typed, computed) in enumerate(zip(formulas.rows, values.rows, strict=True), 1):
        for formula, value in (cells for n, cells in enumerate(zip(typed, computed, strict=True)) if n in columns):
            if value.data_type == "e" or (formula.data_type == "f" and value.data_type == "n" and value.value is None):
                found[number] = str(value.value or getattr(formula.value, "text", formula.value))
        columns |= {n for n, cell in enumerate(computed) if column_key(str(cell.value)) == "label"}
    return found


def keep_copy(path: Path, folder: Path) -> Path:
    """Copies are numbered from 1. A push that is repeated after a kill adds no second one."""
    content = read_bytes(path)
    names = (folder / f"{path.stem}-{number}{path.suffix}" for number in count(1))
    copy = next(name for name in names if not name.exists() or read_bytes(name) == content)
    write_bytes(copy, content)
    return copy
