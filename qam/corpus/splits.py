"""One file of a corpus, as documents. Behind this edge, hardly anything needs to know that the file lists windows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from qam.corpus.document_files import document_line, document_to_json, parse_document, warn_of_edited_texts
from qam.corpus.entries import are_documents, numbered, read_entries
from qam.corpus.folders import (
    CORPUS_FILES,
    MANIFEST_FILE,
    MANIFEST_VERSION,
    SPLITS,
    UNSPLIT,
    document_file,
    one_file,
    split_files,
)
from qam.corpus.schemes import SCHEME_FILE, scheme_for, scheme_to_json
from qam.corpus.window_files import parse_window, split_bytes, window_to_json
from qam.corpus.windows import Place, as_document, cut, join
from qam.errors import QamError
from qam.files.atomic import json_bytes, write_folder
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.schema import Argument, Document, Quadruplet, Window
from qam.version import __version__


@dataclass(frozen=True)
class Split:
    """The entries of a document file. Its `texts`, `documents` and `passages` are all the same."""

    entries: Sequence[Any] = ()
    unit: ClassVar[str] = "documents"
    # Whether each text is a whole document, with its paragraphs, its metadata and its claims without evidence.
    is_whole: ClassVar[bool] = True

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def texts(self) -> Sequence[Document]:
        """One for each entry."""
        return self.entries

    @property
    def documents(self) -> Sequence[Document]:
        """One for each id and topic."""
        return self.entries

    @property
    def passages(self) -> Sequence[Document]:
        """One for each stretch of running text."""
        return self.entries

    @property
    def places(self) -> Sequence[Place]:
        """Of each text, in the passages."""
        return [Place(number, 0) for number in range(len(self))]

    @cached_property
    def excerpts(self) -> Sequence[Document]:
        """Short enough for a system that reads all its sentences at once."""
        return cut(self.entries)[0]

    def sentence_names(self) -> Iterable[Sequence[Hashable]]:
        """For each text, what tells its sentences from all others when they are counted."""
        return ([(number, n) for n in range(len(text.sentences))] for number, text in enumerate(self.texts))

    def where(self, is_wanted: Callable[[Document], object]) -> Self:
        return type(self)([entry for entry, text in zip(self.entries, self.texts, strict=True) if is_wanted(text)])

    def in_order(self, key: Callable[[Document], int]) -> Self:
        pairs = sorted(zip(self.entries, self.texts, strict=True), key=lambda pair: key(pair[1]))
        return type(self)([entry for entry, _ in pairs])

    def rewritten(self, change: Callable[[Document], Document]) -> Self:
        return type(self)(list(map(change, self.texts)))

    def by_text(self, arguments: Sequence[Argument]) -> Sequence[Argument]:
        """From an argument for each passage to one for each text."""
        return arguments

    def with_arguments(self, arguments: Sequence[Argument]) -> Self:
        """There is one for each passage."""
        return type(self)([replace(text, argument=its) for text, its in zip(self.texts, arguments, strict=True)])

    def usual_name(self, name: str) -> str:
        """A corpus finds its files by name, so a lone file of any other name needs one."""
        return name if name in SPLITS else UNSPLIT

    def file_name(self, name: str) -> str:
        return document_file(self.usual_name(name))

    def to_json(self) -> list[dict[str, Any]]:
        return list(map(document_to_json, self.entries))

    def to_bytes(self) -> bytes:
        return b"".join(map(document_line, self.entries))


class WindowSplit(Split):
    """The entries of QAM's kind of file: overlapping windows, which are written back just as they were read."""

    entries: Sequence[Window]
    unit = "windows"
    is_whole = False

    @cached_property
    def texts(self) -> Sequence[Document]:
        return list(map(as_document, self.entries))

    @cached_property
    def documents(self) -> Sequence[Document]:
        return join(self.texts)[0]

    @cached_property
    def _joined(self) -> tuple[list[Document], list[Place]]:
        return join(self.texts, apart=True)

    @property
    def passages(self) -> Sequence[Document]:
        return self._joined[0]

    @property
    def places(self) -> Sequence[Place]:
        return self._joined[1]

    @cached_property
    def excerpts(self) -> Sequence[Document]:
        return self.texts

    def sentence_names(self) -> Iterable[Sequence[Hashable]]:
        """The paper counts a text once, whatever its article. It counts again only under an article's further topic."""
        topics: dict[str, list[str]] = {}
        for name, topic in sorted({text.key for text in self.texts}):
            topics.setdefault(name, []).append(topic)
        return ([(topics[text.id].index(text.topic), plain) for plain in text.plain] for text in self.texts)

    def rewritten(self, change: Callable[[Document], Document]) -> Self:
        """Only the id and the types can change."""
        windows = []
        for window, text in zip(self.entries, self.texts, strict=True):
            changed, labels = change(text), window.labels
            if changed.argument and changed.argument != text.argument:
                labels = tuple(q._replace(type=changed.argument.links[q.claim, q.evidence]) for q in labels)
            windows.append(replace(window, doc_id=changed.id, labels=labels))
        return type(self)(windows)

    def by_text(self, arguments: Sequence[Argument]) -> Sequence[Argument]:
        return [
            arguments[passage].renumbered({start + n: n for n in range(len(window.sentences))})
            for window, (passage, start) in zip(self.entries, self.places, strict=True)
        ]

    def with_arguments(self, arguments: Sequence[Argument]) -> Self:
        return self.with_labels(argument.quadruplets for argument in self.by_text(arguments))

    def with_labels(self, labels: Iterable[Iterable[Quadruplet]]) -> Self:
        return type(self)([replace(w, labels=tuple(its)) for w, its in zip(self.entries, labels, strict=True)])

    def usual_name(self, name: str) -> str:
        return name if name in SPLITS else "train"

    def file_name(self, name: str) -> str:
        return f"{self.usual_name(name)}.json"

    def to_json(self) -> list[dict[str, Any]]:
        return list(map(window_to_json, self.entries))

    def to_bytes(self) -> bytes:
        return split_bytes(self.entries)


# By the name of each split.
Corpus = Mapping[str, Split]


def pooled(splits: Iterable[Split]) -> Split:
    """They are all of one kind."""
    splits = list(splits)
    return type(splits[0])([entry for split in splits for entry in split.entries])


def parse_split(
    entries: Sequence[Any], path: Path, scheme: Scheme, *, labelled: bool = True, errors: list[str] | None = None
) -> Split:
    """With `errors`, a faulty entry is noted there and left out. A type that the scheme lacks is noted too."""
    kind, parse = (Split, parse_document) if are_documents(entries) else (WindowSplit, parse_window)
    parsed, keys = [], set()
    for where, entry in numbered(entries, path, kind.unit.removesuffix("s")):
        try:
            read = parse(entry, scheme, where, labelled=labelled)
            if isinstance(read, Document):
                if read.key in keys:
                    raise QamError(f"{where}: the id {read.id!r} occurs twice under one topic. Rename or remove one.")
                keys.add(read.key)
            parsed.append(read)
        except QamError as error:
            if errors is None:
                raise
            errors.append(str(error))
            continue
        if errors is not None:
            kinds = dict.fromkeys(label.type for label in read.labels if label.type and label.type not in scheme.names)
            errors += (f"{where}: {scheme.complaint(its)}" for its in kinds)
    return kind(parsed)


def load_split(corpus_or_file: PathLike, *, labelled: bool = True, scheme: Scheme | None = None) -> Split:
    """With `labelled=False`, labels are ignored and may be absent."""
    path = one_file(corpus_or_file)
    split = parse_split(read_entries(path), path, scheme or scheme_for(path), labelled=labelled)
    warn_of_edited_texts(split.texts, path)
    return split


def read_corpus(corpus_or_file: PathLike, scheme: Scheme | None = None) -> Corpus:
    corpus = {name: load_split(path, scheme=scheme) for name, path in split_files(corpus_or_file).items()}
    if len({split.unit for split in corpus.values()}) > 1:
        raise QamError(f"{corpus_or_file} holds both windows and documents. Convert one kind with `qam export`.")
    return corpus


def read_documents(corpus_or_file: PathLike) -> list[Document]:
    """The documents of a file, or of all the splits of a corpus. QAM's windows are joined into articles.

    >>> documents = qam.read_documents("sample/qam/test.json")
    >>> len(documents), documents[0].argument is not None
    (4, True)
    """
    return [document for split in read_corpus(corpus_or_file).values() for document in split.documents]


def corpus_files(corpus: Corpus, scheme: Scheme) -> dict[str, bytes]:
    files = {split.file_name(name): split.to_bytes() for name, split in corpus.items() if split}
    return files | {SCHEME_FILE: json_bytes(scheme_to_json(scheme))}


def write_corpus(
    folder: PathLike, corpus: Corpus, scheme: Scheme, origin: dict[str, Any], *, force: bool
) -> dict[str, Any]:
    """Write it with a manifest of its `origin`, which is returned. No file of an earlier corpus stays beside it."""
    manifest = {"format_version": MANIFEST_VERSION, "qam_version": __version__, **origin}
    files = corpus_files(corpus, scheme) | {MANIFEST_FILE: json_bytes(manifest)}
    write_folder(Path(folder), files, force=force, owned=(*files, *CORPUS_FILES))
    return manifest
