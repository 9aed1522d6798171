"""Find the documents in files, folders, tables and corpora, for `qam import` and `qam extract`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qam.corpus.entries import fold_keys
from qam.corpus.folders import SPLITS, UNSPLIT, document_file
from qam.corpus.schemes import SCHEME_FILE
from qam.corpus.splits import read_documents
from qam.errors import QamError
from qam.importing.tables import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    Columns,
    document_rows,
    json_entries,
    json_table,
    open_tables,
)
from qam.schema import Document
from qam.text.blocks import Prose
from qam.text.formats import SUFFIXES, read_prose
from qam.text.sentences import check_length
from qam.text.splitting import prose_document

METADATA_FILE = "metadata.csv"
# What brat, qam's export and file managers keep beside the texts.
_COMPANION_ENDINGS = (".conf", "~")
_COMPANION_NAMES = (METADATA_FILE, SCHEME_FILE, "thumbs.db", "desktop.ini", "__macosx")


@dataclass(frozen=True)
class Source:
    """`content` is a text, the file that holds one, or a document that is split already.

    `columns` are the user's own. `place` locates a table's row in a message.
    """

    id: str
    topic: str
    content: str | Path | Document
    columns: Mapping[str, Any] = field(default_factory=dict)
    place: str = ""

    def read(self) -> Prose:
        if not self.topic.strip():
            raise QamError("The topic is empty. Fill it in.")
        if isinstance(self.content, Document):
            return Prose(self.content.text)
        if isinstance(self.content, str) and not self.content.strip():
            raise QamError("The text is empty.")
        prose = Prose(self.content) if isinstance(self.content, str) else _read_file(self.content)
        check_length(prose.text)
        return prose

    def document(self, prose: Prose, *, lines: bool = False) -> Document:
        """`prose` is what `read` gave. Reading is a step of its own, since splitting takes far longer."""
        found = self.content
        if not isinstance(found, Document):
            found = prose_document(self.id, self.topic, prose, lines=lines)
        return replace(found, id=self.id, topic=self.topic.strip(), metadata=self.columns)


def _read_file(path: Path) -> Prose:
    suffix = path.suffix.lower()
    if not path.is_file() and path.exists():
        if path.is_dir():
            raise QamError(f"{path} is a link to a folder, or is locked. Name it itself, or check its permissions.")
        raise QamError(f"{path} is a pipe or a device. Save its text to a file.")
    if suffix in TABLE_SUFFIXES:
        raise QamError(f"{path} is a table inside a folder. To read its rows, name it itself.")
    if suffix not in SUFFIXES:
        raise QamError(f"{path} is not text, Markdown, HTML, Word or PDF. Save it as .txt, .md, .html, .docx or .pdf.")
    return read_prose(path)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and path.is_file()


def check_sources(paths: Sequence[Path], topic: str | None, columns: Columns, *, has_table: bool = False) -> None:
    """Mistakes in the command itself, which stop it. `has_table` is whether another table has the columns."""
    if not paths:
        raise QamError("Name a file, a folder or a table to read.")
    if (topic is not None and columns.topic is not None) or any(n and not n.strip() for n in (topic, columns.topic)):
        raise QamError("Give either --topic TEXT, or --topic-column with a table.")
    for path in paths:
        if not path.exists():
            raise QamError(f"{path}: no such file or folder. Check the path.")
        if has_table or is_table(path) or _is_corpus(path, topic):
            continue
        if any(columns) and not (topic and any(map(is_table, paths))):
            raise QamError(f"{path} is not a table, so it has no columns. Give --topic, and no column.")
        if not topic:
            raise QamError(f'{path} needs a topic. Give one, such as: --topic "Should we ban cars in city centres?"')


def list_sources(paths: Sequence[Path], output: Path, topic: str | None, columns: Columns) -> list[Source]:
    """Files are only listed here, so that a bad one is that document's error and no more."""
    check_sources(paths, topic, columns)
    sources = [source for path in paths for source in sources_in(path, output, topic, columns, alone=len(paths) == 1)]
    if not sources:
        raise QamError(f"{', '.join(map(str, paths))} holds no documents. Check the path.")
    return sources


def sources_in(path: Path, output: Path, topic: str | None, columns: Columns, *, alone: bool) -> list[Source]:
    """A file's id is its path as it was typed. In a folder that is named `alone`, it is the path from there."""
    entries = json_entries(path) if is_table(path) and path.suffix.lower() in JSON_SUFFIXES else None
    if _is_corpus(path, topic) or (entries and _is_split_already(fold_keys(entries[0])) and not columns.text):
        return [Source(d.id, topic or d.topic, d, d.metadata, f"{path} ({d.id})") for d in read_documents(path)]
    if is_table(path):
        tables = open_tables(path, columns) if entries is None else [json_table(path, entries)]
        rows = document_rows(tables, columns, needs_topic=topic is None)
        return [Source(row.id, topic or row.topic, row.text, row.others, row.place) for row in rows]
    if not path.is_dir():
        # A shell's `folder/*` names the companions too.
        return [] if not alone and _is_companion(path) else [Source(path_id(path), topic or "", path)]
    if output.resolve() == path.resolve():
        raise QamError(f"{path} holds the documents. Write the output to another folder.")
    prefix = "" if alone else f"{path_id(path)}/"
    return [Source(prefix + name, topic or "", file) for name, file in _files(path, output)]


def home_folder() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111  Path.home() raises for a user who has none.


def path_id(path: Path) -> str:
    """Annotators and colleagues see ids, and the path of a home folder has its owner's name."""
    home = home_folder()
    return (Path("~", path.relative_to(home)) if home.name and path.is_relative_to(home) else path).as_posix()


def _is_corpus(path: Path, topic: str | None) -> bool:
    """Texts need a topic, so without one a folder with `dev.json` is no folder of texts."""
    names = [*map(document_file, (*SPLITS, UNSPLIT)), *(() if topic else (f"{split}.json" for split in SPLITS))]
    return path.is_dir() and any((path / name).is_file() for name in names)


def _is_split_already(entry: dict[str, Any]) -> bool:
    """A user's own table may have a column "sentences" too."""
    sentences = entry.get("sentences")
    has_offsets = isinstance(sentences, list) and all(isinstance(s, dict) and "start" in s for s in sentences)
    is_document = has_offsets and ("format_version" in entry or {"id", "topic", "text"} <= entry.keys())
    return is_document or ("sents" in entry and "text" not in entry)


def _is_companion(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith((".", "~$")) or name.endswith(_COMPANION_ENDINGS) or name in _COMPANION_NAMES:
        return True
    if name.endswith(".ann"):
        return any(path.with_suffix(suffix).exists() for suffix in (".txt", ".TXT"))
    # A browser saves a page's pictures and scripts in a folder beside it.
    pages = (path.with_name(path.name.removesuffix("_files") + suffix) for suffix in (".html", ".htm"))
    return name.endswith("_files") and path.is_dir() and any(page.exists() for page in pages)


def _files(folder: Path, output: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Each file with its path from the folder. A subfolder that is not entered comes too, so that it is reported."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if _is_companion(path) or (entry.is_dir() and path.resolve() == output.resolve()):
            continue
        if entry.is_dir(follow_symlinks=False) and os.access(path, os.R_OK | os.X_OK):
            yield from _files(path, output, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, path
