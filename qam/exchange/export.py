"""Write a corpus or predictions in another format. docs/exchange.md describes each."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeVar, get_args

from qam.corpus.document_files import document_line
from qam.corpus.schemes import SCHEME_FILE, scheme_for, scheme_to_json
from qam.corpus.splits import read_contents
from qam.corpus.window_files import (
    DOCUMENTS_FILE,
    MANIFEST_FILE,
    SPLITS,
    UNSPLIT,
    document_file,
    split_bytes,
    split_files,
)
from qam.errors import QamError, suggest
from qam.exchange.brat.companion import SUFFIX as COMPANION_SUFFIX
from qam.exchange.brat.writing import brat_files
from qam.exchange.conversion import as_documents, as_windows
from qam.exchange.flat import write_flat_documents, write_flat_windows
from qam.exchange.xaif import xaif_files
from qam.files.atomic import json_bytes, refuse_existing, write_bytes, write_folder
from qam.files.text import PathLike
from qam.schema import Document, Scheme, Window

log = logging.getLogger(__name__)

_Text = TypeVar("_Text", Window, Document)

Format = Literal["jsonl", "csv", "xlsx", "brat", "xaif", "documents", "windows"]
_OWN_XAIF = re.compile(rb'"qam":\s*\{\s*"format_version"')
_FLAT = ("jsonl", "csv", "xlsx")
_CORPUS_FILES = (*(f"{split}.json" for split in SPLITS), *map(document_file, (*SPLITS, UNSPLIT)), MANIFEST_FILE)


def export(
    corpus_or_file: PathLike, output: PathLike, *, format: Format | None = None, force: bool = False
) -> dict[str, int]:
    """Write windows or documents in another format. Returns counts of what was written.

    "jsonl", "csv" and "xlsx" are one file, for `datasets`, pandas and Excel; without `format`, the output's suffix
    chooses among them. "brat" and "xaif" are folders. "documents" and "windows" are one file if the output ends in
    .json or .jsonl, and otherwise a corpus.

    >>> import qam
    >>> counts = qam.export("data/qam", "for-brat", format="brat")
    >>> counts["documents"] == len(qam.read_documents("data/qam"))
    True
    """
    output = Path(output)
    kind = _format_of(output, format)
    is_flat = kind in _FLAT
    is_file = is_flat or (kind in ("documents", "windows") and output.suffix.lower() in (".json", ".jsonl"))
    inputs = split_files(corpus_or_file)
    if output.resolve() in {place for path in inputs.values() for place in (path.resolve(), path.parent.resolve())}:
        raise QamError(f"{output} is the input, or holds it. Choose another output.")
    if is_file:
        refuse_existing(output, force)
    if is_file and not is_flat and len(inputs) > 1:
        raise QamError(f"{corpus_or_file} has several splits, which one file would mix. Name a folder, or one split.")
    contents, scheme = read_contents(corpus_or_file), scheme_for(corpus_or_file)

    if kind == "windows" or (is_flat and all(content.windows for content in contents.values())):
        windows = {split: as_windows(split, content) for split, content in contents.items()}
        if is_flat:
            write_flat_windows(output, windows, kind)
        else:
            files = {f"{split}.json": split_bytes(part) for split, part in _by_split(windows, "train").items()}
            _write_corpus(output, files, scheme, is_file, force)
        every_window = [window for part in windows.values() for window in part]
        return {"windows": len(every_window), "quadruplets": sum(len(window.labels) for window in every_window)}

    documents = {split: as_documents(split, content) for split, content in contents.items()}
    if is_flat:
        write_flat_documents(output, documents, kind)
    elif kind == "documents":
        parts = _by_split(documents, UNSPLIT).items()
        files = {document_file(split): b"".join(map(document_line, part)) for split, part in parts}
        _write_corpus(output, files, scheme, is_file, force)
    else:
        _write_collection(output, brat_files(documents, scheme) if kind == "brat" else xaif_files(documents), force)
    arguments = [document.argument for part in documents.values() for document in part]
    return {
        "documents": len(arguments),
        "claims": sum(len(argument.claims) for argument in arguments if argument),
        "quadruplets": sum(len(argument.links) for argument in arguments if argument),
    }


def _format_of(output: Path, asked: str | None) -> str:
    if asked and asked not in get_args(Format):
        raise QamError(f"{asked!r} is not a format. {suggest(asked, get_args(Format))}")
    kind = asked or output.suffix.lower().removeprefix(".")
    if not asked and kind not in _FLAT:
        raise QamError(f"{output} does not end in .jsonl, .csv or .xlsx. Name it so, or give --format.")
    if (kind == "xlsx") != (output.suffix.lower() == ".xlsx"):
        raise QamError(f"Excel could not open {output} in the format {kind}. Let the name and --format agree.")
    if kind == "jsonl" and output.name.endswith(DOCUMENTS_FILE):
        log.warning(
            "%s is named like a document file, but is for `datasets`. For one, give --format documents.", output
        )
    return kind


def _by_split(texts: Mapping[str, Sequence[_Text]], otherwise: str) -> dict[str, list[_Text]]:
    """A corpus finds its files by name, so a file of any other name goes under `otherwise`."""
    named: dict[str, list[_Text]] = defaultdict(list)
    for split, part in texts.items():
        if part:
            named[split if split in SPLITS else otherwise] += part
    if not named:
        raise QamError("No document has a sentence, so there is nothing to write. Import the texts with `qam import`.")
    return named


def _write_corpus(output: Path, files: dict[str, bytes], scheme: Scheme, is_file: bool, force: bool) -> None:
    if is_file:
        write_bytes(output, *files.values())
        if scheme_for(output).names != scheme.names:
            log.warning("%s lacks the scheme of the input. To keep it, name a folder as the output.", output)
    else:
        files[SCHEME_FILE] = json_bytes(scheme_to_json(scheme))
        write_folder(output, files, force=force, owned=(*files, *_CORPUS_FILES))


def _write_collection(output: Path, files: Mapping[str, bytes], force: bool) -> None:
    """An earlier export's documents go, since they may have been taken out of the corpus."""
    stems = [path.name.removesuffix(COMPANION_SUFFIX) for path in output.glob(f"*{COMPANION_SUFFIX}")]
    earlier = [stem + suffix for stem in stems for suffix in (".txt", ".ann", COMPANION_SUFFIX)]
    earlier += [path.name for path in output.glob("*.json") if _OWN_XAIF.search(path.read_bytes())]
    write_folder(output, files, force=force, owned=tuple(earlier))
