"""The texts that a reader has: whatever `qam import` reads, and QAM's and IAM's files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from qam.corpus.iam.files import read_blocks, read_claim_rows
from qam.corpus.splits import load_split, read_documents
from qam.errors import QamError
from qam.files.text import read_text
from qam.importing.sources import Source, is_table, sources_in
from qam.importing.tables import ID_COLUMNS, JSON_SUFFIXES, TABLE_SUFFIXES, Columns, json_entries, open_tables
from qam.progress import progress
from qam.text.stray_html import without_html

log = logging.getLogger(__name__)

# The topic plays no part in a text's hash, but a source must have one.
_ANY_TOPIC = "any"


class Copy(NamedTuple):
    """A file, a row or an article. `texts` may each be what is sought, and `names` may each be its id."""

    place: str
    names: Sequence[str]
    texts: Sequence[str]


def _has_windows(path: Path) -> bool:
    return path.suffix.lower() in JSON_SUFFIXES and any("sents" in entry for entry in json_entries(path))


def _rows(path: Path) -> Iterator[Copy]:
    """The hashes tell which column has the text, so the reader need not."""
    for table in open_tables(path, Columns()):
        id_at = table.column(*ID_COLUMNS)
        for count, (number, cells) in enumerate(table.rows, 1):
            # Without a column of ids, `qam import` counts the rows.
            names = [str(count), *cells] if id_at is None else [cells[id_at]]
            texts = list(dict.fromkeys([*cells, *map(without_html, cells)]))
            yield Copy(f"{table.place}, row {number}", [name.strip() for name in names], texts)


def texts_in(source: Source) -> Iterator[Copy]:
    """Whole documents."""
    file = source.content
    if not (isinstance(file, Path) and is_table(file)):
        yield Copy(source.place or str(file), [source.id], [source.read().text])
    elif _has_windows(file):
        yield from (Copy(f"{file} ({d.id})", [d.id], [d.text]) for d in read_documents(file))
    else:
        yield from _rows(file)


def _iam_sentences(path: Path) -> Iterator[Copy]:
    try:
        blocks = read_blocks(path)
    except QamError as error:
        if "\t" not in read_text(path):
            raise QamError(f"{path} is not a file of QAM or IAM, which a release of windows needs.") from None
        try:
            rows = list(read_claim_rows(path))
        except QamError:
            raise error from None
        yield from (Copy(str(path), [doc_id], [sentence]) for _, sentence, _, _, doc_id in rows)
        return
    for block in blocks:
        sentences = [sentence.text for sentence in block.sentences]
        # In a few places, QAM has joined two of IAM's sentences.
        yield Copy(str(path), [block.doc_id], [*sentences, *map(" ".join, pairwise(sentences))])


def sentences_in(source: Source) -> Iterator[Copy]:
    """Sentences that are stored as such. Raw text has none, since a splitter may change."""
    file = source.content
    if not isinstance(file, Path):
        yield Copy(source.place, [source.id], [s.plain for s in source.document(source.read()).sentences])
    elif file.suffix.lower() in JSON_SUFFIXES:
        yield from (Copy(str(file), [text.id], text.plain) for text in load_split(file, labelled=False).texts)
    else:
        yield from _iam_sentences(file)


def read_copies(
    paths: Sequence[Path], output: Path, read: Callable[[Source], Iterator[Copy]], unread: list[str]
) -> Iterator[Copy]:
    """One at a time, so that a reader's whole archive need not fit in memory. What cannot be read joins `unread`."""
    sources: list[Source] = []
    for path in paths:
        if not path.exists():
            raise QamError(f"{path}: no such file or folder. Check the path.")
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            sources.append(Source(path.as_posix(), _ANY_TOPIC, path))
        else:
            sources += sources_in(path, output, _ANY_TOPIC, Columns(), alone=len(paths) == 1)
    with progress("Copies", len(sources)) as advance:
        for source in sources:
            try:
                yield from read(source)
            except QamError as error:
                unread.append(str(error))
            advance()
