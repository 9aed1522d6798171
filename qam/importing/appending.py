"""A corpus that is being added to. Its lines are kept as bytes, so that only those of replaced documents change."""

import hashlib
import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from qam.corpus.document_files import document_line, parse_document
from qam.corpus.entries import fold_keys
from qam.corpus.folders import DOCUMENTS_FILE, SPLITS, UNSPLIT, document_file
from qam.corpus.schemes import scheme_for
from qam.errors import QamError
from qam.files.atomic import replacing
from qam.files.text import check_size, read_bytes
from qam.schema import Document


class Stored(NamedTuple):
    """Where a document's line is, and what an import must know of it."""

    file: Path
    line: int
    text_hash: bytes
    is_annotated: bool
    metadata: dict[str, Any]


def text_hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


class GrowingCorpus:
    """Only for a folder whose lock is held. New documents go to documents.jsonl, also once the others are split."""

    def __init__(self, folder: Path) -> None:
        if windows := [file.name for split in SPLITS if (file := folder / f"{split}.json").exists()]:
            raise QamError(
                f"{folder} is a corpus of windows ({windows[0]}). Import into another folder, or first make documents "
                "of it with `qam export --format documents`."
            )
        self._scheme = scheme_for(folder)
        self._unsplit = folder / DOCUMENTS_FILE
        self._lines: dict[Path, list[bytes]] = {self._unsplit: []}
        self._changed: set[Path] = set()
        self._first_ids: dict[bytes, str] = {}
        self.stored: dict[tuple[str, str], Stored] = {}
        for split in (*SPLITS, UNSPLIT):
            if (file := folder / document_file(split)).exists():
                self._read(file)

    @property
    def is_split(self) -> bool:
        return len(self._lines) > 1

    def _read(self, file: Path) -> None:
        self._lines[file] = read_bytes(file).splitlines(keepends=True)
        for number, line in enumerate(self._lines[file]):
            if not line.strip():
                continue
            where = f"{file}, line {number + 1}"
            try:
                entry = json.loads(line.decode("utf-8-sig"))
            except (ValueError, RecursionError):
                raise QamError(
                    f"{where} is not valid JSON in UTF-8, so nothing can be added. Restore the file, with a document "
                    "on each line."
                ) from None
            if isinstance(entry, dict) and "sentences" in fold_keys(entry):  # They take long, and play no part here.
                entry = {key: [] if key == "sentences" else value for key, value in entry.items()}
            document = parse_document(entry, self._scheme, where, labelled=False)
            self._note(document, file, number, fold_keys(entry).get("claims") is not None)

    def _note(self, document: Document, file: Path, line: int, is_annotated: bool) -> None:
        digest = text_hash(document.text)
        self.stored[document.key] = Stored(file, line, digest, is_annotated, dict(document.metadata))
        self._first_ids.setdefault(digest, document.id)

    def document(self, stored: Stored) -> Document:
        entry = json.loads(self._lines[stored.file][stored.line])
        return parse_document(entry, self._scheme, f"{stored.file}, line {stored.line + 1}")

    def twin_of(self, document: Document) -> str | None:
        """Another id under which the corpus has the text of this one of its documents."""
        first = self._first_ids.get(self.stored[document.key].text_hash)
        return None if first == document.id else first

    def put(self, document: Document) -> None:
        """Add the document, or replace the one with its key where that stands."""
        line, old = document_line(document), self.stored.get(document.key)
        file = old.file if old else self._unsplit
        lines = self._lines[file]
        if old is None:
            if lines and not lines[-1].endswith(b"\n"):
                lines[-1] += b"\n"
            lines.append(line)
        else:
            lines[old.line] = line
            if self._first_ids.get(old.text_hash) == document.id:
                del self._first_ids[old.text_hash]
        self._changed.add(file)
        self._note(document, file, old.line if old else len(lines) - 1, document.argument is not None)

    def move(self, key: tuple[str, str], topic: str) -> None:
        """Give a document another topic, in its split. If it stands under both, the annotated one is kept."""
        old, twin = self.stored[key], self.stored.get((key[0], topic))
        document = replace(self.document(old), topic=topic)
        if twin:
            other = self.document(twin)
            if old.is_annotated and twin.is_annotated and replace(other, metadata=document.metadata) != document:
                raise QamError(f"{key[0]!r} is annotated under both topics, and not alike. So it stays under both.")
            kept = document if old.is_annotated else other
            document = replace(kept, metadata={**document.metadata, **other.metadata})
            old, twin = (twin, old) if old.file == self._unsplit != twin.file else (old, twin)
            self._lines[twin.file][twin.line] = b""
            self._changed.add(twin.file)
        self._lines[old.file][old.line] = document_line(document)
        self._changed.add(old.file)
        del self.stored[key]
        self._note(document, old.file, old.line, document.argument is not None)

    def save(self) -> None:
        for file in self._changed:
            check_size(sum(map(len, self._lines[file])), f"With these documents, {file}")
        # All are written before any takes its place, so that a full disk changes none.
        with ExitStack() as drafts:
            for file in sorted(self._changed):
                with drafts.enter_context(replacing(file)).open("wb") as written:
                    written.writelines(self._lines[file])
        # A file without a document is no document file.
        for file in self._changed:
            if not any(map(bytes.strip, self._lines[file])):
                file.unlink()
