"""The tables of `qam extract -o DIR`. They replace only tables that qam wrote, of documents that they hold too."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qam.corpus.document_files import document_line
from qam.errors import QamError, check_format_version, suggest
from qam.files.atomic import json_bytes, write_folder
from qam.files.csv_output import protect, unprotect
from qam.files.text import read_json
from qam.files.workbook_output import workbook_bytes
from qam.importing.sources import Source
from qam.schema import Document

FORMAT_VERSION = 1
STORE_FILE = ".extractions.sqlite"
# What the tables hold, in hashes, and which model found it.
_CONTENTS_FILE = ".tables.json"
REPLACED_FOLDER = "replaced"
# Each document that was read, whole, with what was found in it.
PREDICTIONS_FILE = "predictions.jsonl"

Rows = Iterable[Sequence[object]]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _name_and_text(source: Source) -> tuple[str, str]:
    content, topic = source.content, source.topic.strip()
    text = file_digest(content) if isinstance(content, Path) else getattr(content, "text", content)
    return digest(source.id, topic), digest(text, topic)


def csv_bytes(rows: Rows) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([protect(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


FORMATS = ("csv", "xlsx")


def read_contents(folder: Path) -> dict[str, Any]:
    """What `qam extract` noted of its tables. Empty if it wrote none there."""
    path = folder / _CONTENTS_FILE
    if not path.exists():
        return {}
    contents = read_json(path)
    if not isinstance(contents, dict) or not {"format_version", "tables", "inputs", "documents"} <= contents.keys():
        raise QamError(f"{path} is damaged. Delete it, and run `qam extract` again.")
    check_format_version(contents["format_version"], FORMAT_VERSION, str(path))
    return contents


class StudyFolder:
    """`headers` has the columns of each table, by its name. `inputs` are the paths that the `documents` came from."""

    def __init__(
        self,
        path: Path,
        headers: Mapping[str, Sequence[str]],
        format: str,
        inputs: Sequence[Path],
        documents: Sequence[Source],
        force: bool,
    ) -> None:
        if format not in FORMATS:
            raise QamError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
        self.tables = {name: path / f"{name}.{format}" for name in headers}
        self._own = [*self.tables.values(), path / PREDICTIONS_FILE]
        if path.is_file():
            raise QamError(f"{path} is a file, and the output is a folder. Choose another path.")
        if {table.resolve() for table in self._own} & {source.resolve() for source in inputs}:
            raise QamError(f"The tables in {path} would replace the input. Choose another folder.")
        self._path, self._headers, self._format, self._force = path, headers, format, force
        self._ids = {(source.id, source.topic) for source in documents}
        self._inputs = [digest(str(source.resolve())) for source in inputs]
        self._documents = list(map(_name_and_text, documents))

    def _standing(self, contents: Mapping[str, Any]) -> list[Path]:
        """Those of the other format go too, since they would be out of date."""
        known = [*(self._path / f"{name}.{format}" for name in self.tables for format in FORMATS), self._own[-1]]
        written = contents.get("tables") or [
            f"{name}.csv" for name in self.tables if (self._path / STORE_FILE).exists()
        ]
        return [path for path in known if path.exists() and (path in self._own or path.name in written)]

    def check(self) -> None:
        """Refuse to lose what someone put into the tables, or what they say of other documents."""
        contents = read_contents(self._path)
        if self._force or not (standing := self._standing(contents)):
            return
        if loss := self._loss(standing, contents) if contents else self._loss_in_unrecorded(standing):
            raise QamError(f"{loss} Choose another folder, or replace the tables with --force.")

    def _loss(self, standing: list[Path], contents: Mapping[str, Any]) -> str:
        for table in standing:
            if file_digest(table) != contents["tables"].get(table.name):
                return f"{table} has been edited, or was not written by qam."
        names, texts = (set(column) for column in zip(*self._documents, strict=True))
        gone = [name for name, text in contents["documents"] if text not in texts]
        # A few texts may have been corrected. Where most differ, another batch has the same file names or row numbers.
        are_few = len(gone) <= max(1, len(contents["documents"]) / 2)
        if gone and not (are_few and names.issuperset(gone) and set(contents["inputs"]) <= set(self._inputs)):
            return self._of_others(len(gone))
        return ""

    def _of_others(self, count: int) -> str:
        return f"The tables in {self._path} have results that would be lost: of other texts or topics, {count} in all."

    def _loss_in_unrecorded(self, standing: list[Path]) -> str:
        """qam 0.2 and earlier did not record what they wrote, so the tables themselves must tell."""
        for table in standing:
            if table.name == PREDICTIONS_FILE:  # It is kept among those that are replaced.
                continue
            if table.suffix != ".csv" or not (self._path / STORE_FILE).exists():
                return f"{table} was not written by qam."
            with table.open(encoding="utf-8", errors="replace", newline="") as file, suppress(csv.Error):
                rows = (list(map(unprotect, row)) for row in csv.reader(file))
                if not {*next(rows, ())} <= {*self._headers[table.stem]}:
                    return f"{table} has been edited, or has the columns of other documents."
                if others := {tuple(row[:2]) for row in rows if row} - self._ids:
                    return self._of_others(len(others))
        return ""

    def write(self, rows: Mapping[str, Rows], read: Mapping[int, Document], about: Mapping[str, Any]) -> None:
        """`read` has the documents with results, by number. `about` is what a study's report says of the model."""
        self.check()
        before = read_contents(self._path)
        standing = self._standing(before)
        tables = {name: [self._headers[name], *rows[name]] for name in self.tables}
        files = {
            path.name: csv_bytes(tables[name]) if self._format == "csv" else workbook_bytes({name: tables[name]})
            for name, path in self.tables.items()
        }
        files[PREDICTIONS_FILE] = b"".join(map(document_line, read.values()))
        contents = {
            "format_version": FORMAT_VERSION,
            "tables": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
            "inputs": self._inputs,
            "documents": [self._documents[number] for number in read],
            "about": about,
        }
        files[_CONTENTS_FILE] = json_bytes(contents, None)
        if not before and not self._force:  # Nothing tells whether a cell was edited.
            files |= {f"{REPLACED_FOLDER}/{table.name}": table.read_bytes() for table in standing}
        write_folder(self._path, files, force=True, owned=tuple(table.name for table in standing))
