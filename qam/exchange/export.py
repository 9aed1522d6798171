"""Write a corpus or predictions in another format. docs/exchange.md describes each."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from qam.corpus.folders import CORPUS_FILES, DOCUMENTS_FILE, MANIFEST_FILE, split_files
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, corpus_files, pooled, read_corpus
from qam.errors import QamError, suggest
from qam.exchange.brat.companion import SUFFIX as COMPANION_SUFFIX
from qam.exchange.brat.writing import brat_files
from qam.exchange.conversion import as_documents, as_windows
from qam.exchange.flat import write_flat
from qam.exchange.xaif import xaif_files
from qam.files.atomic import refuse_existing, write_bytes, write_folder
from qam.files.text import PathLike
from qam.labels import Scheme

log = logging.getLogger(__name__)

Format = Literal["jsonl", "csv", "xlsx", "brat", "xaif", "documents", "windows"]
_OWN_XAIF = re.compile(rb'"qam":\s*\{\s*"format_version"')
_FLAT = ("jsonl", "csv", "xlsx")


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
    corpus, scheme = read_corpus(corpus_or_file), scheme_for(corpus_or_file)
    if not is_flat:
        convert = as_windows if kind == "windows" else as_documents
        corpus = {name: convert(name, split) for name, split in corpus.items()}
    if is_flat:
        write_flat(output, corpus, kind)
    elif kind in ("documents", "windows"):
        _write_corpus(output, corpus, scheme, is_file, force)
    else:
        documents = {name: split.documents for name, split in corpus.items()}
        _write_collection(output, brat_files(documents, scheme) if kind == "brat" else xaif_files(documents), force)
    whole = pooled(corpus.values())
    claims = (
        {"claims": sum(len(text.argument.claims) for text in whole.texts if text.argument)} if whole.is_whole else {}
    )
    return {whole.unit: len(whole), **claims, "quadruplets": sum(len(text.labels) for text in whole.texts)}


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


def _write_corpus(output: Path, corpus: Corpus, scheme: Scheme, is_file: bool, force: bool) -> None:
    if not any(corpus.values()):
        raise QamError("No document has a sentence, so there is nothing to write. Import the texts with `qam import`.")
    if is_file:
        write_bytes(output, pooled(corpus.values()).to_bytes())
        if scheme_for(output).names != scheme.names:
            log.warning("%s lacks the scheme of the input. To keep it, name a folder as the output.", output)
        return
    # Documents that belong to no split are train, as windows.
    by_name = defaultdict(list)
    for name, split in corpus.items():
        by_name[split.usual_name(name)].append(split)
    files = corpus_files({name: pooled(splits) for name, splits in by_name.items()}, scheme)
    write_folder(output, files, force=force, owned=(*files, *CORPUS_FILES, MANIFEST_FILE))


def _write_collection(output: Path, files: Mapping[str, bytes], force: bool) -> None:
    """An earlier export's documents go, since they may have been taken out of the corpus."""
    stems = [path.name.removesuffix(COMPANION_SUFFIX) for path in output.glob(f"*{COMPANION_SUFFIX}")]
    earlier = [stem + suffix for stem in stems for suffix in (".txt", ".ann", COMPANION_SUFFIX)]
    earlier += [path.name for path in output.glob("*.json") if _OWN_XAIF.search(path.read_bytes())]
    write_folder(output, files, force=force, owned=tuple(earlier))
