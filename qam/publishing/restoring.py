"""Put the text back into a release that has none."""

import logging
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from qam.corpus.entries import numbered
from qam.corpus.folders import CORPUS_FILES, RELEASE_FILE, SPLITS, UNSPLIT
from qam.corpus.origins import credit_in
from qam.corpus.schemes import SCHEME_FILE, read_scheme
from qam.corpus.splits import parse_split, write_corpus
from qam.errors import QamError
from qam.files.text import PathLike, as_paths
from qam.importing.tables import json_entries
from qam.publishing.copies import Copy, read_copies, sentences_in, texts_in
from qam.publishing.folder import offsets_file, read_manifest, verify
from qam.publishing.offsets import Entry, bare, document_with_text, sha256, window_with_text
from qam.version import __version__

log = logging.getLogger(__name__)

_MOST_LISTED = 20


class Difference(TypedDict):
    id: str
    copy: str


class RestoreSummary(TypedDict):
    """`restored` and `total` count in `unit`: documents, or windows. `unread` says why a source could not be read.

    `unmatched` are the copies that have no text of the release, where documents are missing that have only a number.
    """

    unit: str
    restored: int
    total: int
    differing: list[Difference]
    missing: list[str]
    unmatched: list[str]
    unread: list[str]


def _spellings(text: str) -> set[str]:
    """Some systems store an accent apart from its letter."""
    return {text} if text.isascii() else {text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))}


def _file_name(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).stem.casefold()


class _Finds:
    """The texts that the release asks for, by their hash; and where the reader has something under each of `ids`."""

    def __init__(self, copies: Iterable[Copy], hashes: Collection[str], ids: Collection[str], of_windows: bool) -> None:
        self.texts: dict[str, str] = {}
        self.unmatched: list[str] = []
        self._places: dict[str, str] = {}
        self._places_by_file_name: dict[str, str] = {}
        file_names = set(map(_file_name, ids))
        for copy in copies:
            spellings = (form for text in copy.texts for form in _spellings(text if of_windows else bare(text)))
            found = {digest: text for text in spellings if (digest := sha256(text)) in hashes}
            self.texts |= found
            if not found:
                self.unmatched.append(copy.place)
            # One document's text is no differing copy of another, unless its file has that very name. An article may
            # be right in part.
            for name in copy.names:
                if name in ids and (of_windows or not found or Path(copy.place).name == Path(name).name):
                    self._places.setdefault(name, copy.place)
                elif not (of_windows or found) and _file_name(name) in file_names:
                    self._places_by_file_name.setdefault(_file_name(name), copy.place)

    def place_of(self, name: str) -> str | None:
        return self._places.get(name) or self._places_by_file_name.get(_file_name(name))


@contextmanager
def _sound(where: object) -> Iterator[None]:
    """Only a release that was rewritten together with its checksums gets this far with a fault."""
    try:
        yield
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise QamError(f"{where} is not as `qam release` wrote it ({error}). Get the release anew.") from None


def _read_offsets(folder: Path, manifest: Mapping[str, Any]) -> tuple[bool, dict[str, list[Entry]]]:
    """Whether it has windows, and the entries of each split."""
    if manifest.get("text"):
        raise QamError(f"{folder} has its text, so there is nothing to restore. Use it as a corpus, as it is.")
    verify(folder, [RELEASE_FILE, SCHEME_FILE])
    with _sound(folder / RELEASE_FILE):
        of_windows, splits = manifest["unit"] == "windows", list(manifest["splits"])
    if not set(splits) <= {*SPLITS, UNSPLIT}:
        raise QamError(f"{folder / RELEASE_FILE} lists splits that a corpus cannot have. Get the release anew.")
    verify(folder, list(map(offsets_file, splits)))
    return of_windows, {split: json_entries(folder / offsets_file(split)) for split in splits}


def _spare_the_inputs(release: Path, sources: Sequence[Path], output: Path) -> None:
    homes = [release, *(path.parent if path.name in CORPUS_FILES else path for path in sources)]
    if output.resolve() in map(Path.resolve, homes):
        raise QamError(f"{output} holds the release or its sources. Write the corpus to another folder.")


def _shortfall(summary: RestoreSummary, written_by: object) -> list[str]:
    def some(lines: list[str], kind: str) -> list[str]:
        more = len(lines) - _MOST_LISTED
        return lines[:_MOST_LISTED] + [f"{more:,} more {kind}."] * (more > 0)

    differing = [
        f"{entry['id']} differs from the released text: see {entry['copy']}." for entry in summary["differing"]
    ]
    missing = [f"{name} is missing: no source has its text." for name in summary["missing"]]
    unmatched = [f"{place} differs from every released text." for place in summary["unmatched"]]
    differing = [*some(differing, "differ"), *some(unmatched, "are no released text")]
    if differing and summary["unit"] == "documents" and written_by != __version__:
        differing.append(f"qam {written_by} wrote the release, and may read a web page, Word file or PDF otherwise.")
    return [*differing, *some(missing, "are missing"), *some(summary["unread"], "could not be read")]


def restore(
    release: PathLike, sources: PathLike | Sequence[PathLike], output: PathLike, *, force: bool = False
) -> RestoreSummary:
    """Rebuild the corpus of a release without text from your own copies, and return what was found.

    `sources` are what `import_documents` reads; for windows, QAM's or IAM's files. A text is known by its hash,
    whatever its name, encoding or white space. One that differs or is missing is named and left out; if all are, this
    raises `QamError`.

    >>> _ = qam.release("sample/qam", "labels-only", without_text=True)
    >>> summary = qam.restore("labels-only", "sample/qam", "restored")
    >>> summary["restored"] == summary["total"], summary["differing"], summary["missing"]
    (True, [], [])
    """
    folder, paths, output = Path(release), as_paths(sources), Path(output)
    manifest = read_manifest(folder)
    of_windows, splits = _read_offsets(folder, manifest)
    _spare_the_inputs(folder, paths, output)
    scheme, id_key = read_scheme(folder / SCHEME_FILE), "doc_id" if of_windows else "id"

    def needs(entry: Entry) -> list[str]:
        return list(entry["sha256"]) if of_windows else [entry["bare_sha256"]]

    entries, unread = [entry for its in splits.values() for entry in its], list[str]()
    with _sound(folder):
        hashes, ids = {digest for entry in entries for digest in needs(entry)}, {str(e[id_key]) for e in entries}
        # A number that the release gave says nothing of the reader's row 3, or of their file 3.txt.
        numbers = set(map(str, range(1, min(manifest.get("numbered_up_to", 0), len(ids)) + 1)))
    finds = _Finds(
        read_copies(paths, output, sentences_in if of_windows else texts_in, unread), hashes, ids - numbers, of_windows
    )

    corpus, lacking = {}, []
    for name, its in splits.items():
        whole = []
        for where, entry in numbered(its, folder / offsets_file(name), "line"):
            with _sound(where):
                if not all(digest in finds.texts for digest in needs(entry)):
                    lacking.append(str(entry[id_key]))
                elif of_windows:
                    whole.append(window_with_text(entry, finds.texts))
                else:
                    whole.append(document_with_text(entry, finds.texts[entry["bare_sha256"]]))
        if whole:
            corpus[name] = parse_split(whole, folder / offsets_file(name), scheme)

    places = {name: finds.place_of(name) for name in lacking}
    summary: RestoreSummary = {
        "unit": "windows" if of_windows else "documents",
        "restored": len(entries) - len(lacking),
        "total": len(entries),
        "differing": [{"id": name, "copy": place} for name, place in places.items() if place],
        "missing": [name for name, place in places.items() if not place],
        "unmatched": [] if numbers.isdisjoint(lacking) else list(dict.fromkeys(finds.unmatched)),
        "unread": unread,
    }
    shortfall = _shortfall(summary, manifest.get("qam_version"))
    if not corpus:
        raise QamError("\n".join([f"The sources have no text of {folder}. Its README.md says which.", *shortfall]))
    origin = {"made_by": "restore", "restored": summary["restored"], "total": len(entries), "left_out": list(places)}
    write_corpus(output, corpus, scheme, origin | credit_in(manifest), force=force)
    for line in shortfall if lacking else ():
        log.warning("%s", line)
    return summary
