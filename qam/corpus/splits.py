"""What a file of a corpus holds, be it windows or documents."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from qam.corpus.document_files import parse_documents
from qam.corpus.schemes import scheme_for
from qam.corpus.window_files import are_documents, numbered, parse_window, read_entries, split_files
from qam.corpus.windows import cut
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Document, Scheme, Window


@dataclass(frozen=True)
class Content:
    """One of the two lists is empty."""

    windows: list[Window]
    documents: list[Document]

    @cached_property
    def texts(self) -> list[Window]:
        """The windows, or each document as one long window: for what needs only sentences and links."""
        return self.windows or cut(self.documents, whole=True)[0]


def one_file(corpus_or_file: PathLike) -> Path:
    """A corpus that is not split may stand for its one file."""
    first, *others = split_files(corpus_or_file).values()
    if others:
        raise QamError(f"{corpus_or_file} has several splits. Name one file, such as {others[-1]}.")
    return first


def read_content(corpus_or_file: PathLike, *, labelled: bool = True, scheme: Scheme | None = None) -> Content:
    """With `labelled=False`, labels are ignored and may be absent."""
    path = one_file(corpus_or_file)
    entries, scheme = read_entries(path), scheme or scheme_for(path)
    if are_documents(entries):
        return Content([], parse_documents(entries, scheme, path, labelled=labelled))
    windows = numbered(entries, path, "window")
    return Content([parse_window(entry, scheme, where, labelled=labelled) for where, entry in windows], [])


def read_contents(corpus_or_file: PathLike) -> Mapping[str, Content]:
    """Of each split."""
    return {split: read_content(path) for split, path in split_files(corpus_or_file).items()}
