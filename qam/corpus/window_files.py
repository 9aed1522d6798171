"""Split files (QAM's published JSON) and corpus folders."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.corpus.other_formats import refuse_other_format
from qam.corpus.schemes import SCHEME_FILE, scheme_for, scheme_to_json
from qam.errors import QamError
from qam.files.atomic import json_bytes, refuse_existing, remove_abandoned_drafts, write_bytes, write_folder
from qam.files.text import PathLike, read_json
from qam.schema import Quadruplet, Scheme, Stance, Window, fold
from qam.version import __version__

SPLITS = ("train", "dev", "test")
# The name under which documents stand before they are split.
UNSPLIT = "documents"
DOCUMENTS_FILE = "documents.jsonl"
CORPUS_FILES = (DOCUMENTS_FILE, *(f"{split}.{kind}" for split in SPLITS for kind in ("json", DOCUMENTS_FILE)))
MANIFEST_FILE = "manifest.json"
MANIFEST_VERSION = 1
RELEASE_FILE = "release.json"
RATINGS_FILE = "ratings.csv"

Corpus = dict[str, list[Window]]

_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,9})(?:\.0+)?\s*")
_STANCE_CODES = {Stance.SUPPORT: "1", Stance.AGAINST: "-1", None: None}
_STANCE_SPELLINGS = {
    **dict.fromkeys(("1", "+1", "1.0", "support"), Stance.SUPPORT),
    **dict.fromkeys(("-1", "-1.0", "\u22121", "against", "contest"), Stance.AGAINST),
}


def parse_stance(value: object) -> Stance | None:
    return _STANCE_SPELLINGS.get(fold(str(value)))


def parse_labels(labels: Any, sentence_count: int, scheme: Scheme, where: str) -> tuple[Quadruplet, ...]:
    """Labels in file form. A type takes the scheme's spelling; one outside the scheme is kept as written."""
    if not isinstance(labels, list):
        raise QamError(f"{where}: 'labels' must be a list of [claim, evidence, stance, type].")
    return tuple(
        _parse_label(label, sentence_count, scheme, f"{where}, label {n}") for n, label in enumerate(labels, 1)
    )


def as_whole_number(value: Any) -> Any:
    """A file that went through pandas or a spreadsheet has "3" or 3.0 for 3. Any other value stays as it is."""
    if type(value) in (str, float) and (match := _WHOLE_NUMBER.fullmatch(str(value))):
        return int(match[1])
    return value


def parse_index(value: Any, role: str, sentence_count: int, where: str) -> int:
    index = as_whole_number(value)
    if type(index) is not int:
        raise QamError(f"{where}: the {role} is {index!r}. Write the sentence's index, a whole number.")
    if not 0 <= index < sentence_count:
        raise QamError(
            f"{where}: {role} index {index} is out of range. There are {sentence_count} sentences, "
            f"and indices start at 0, so use 0 to {sentence_count - 1}."
        )
    return index


def parse_given_stance(value: object, where: str) -> Stance | None:
    """null is a stance that nobody gave."""
    stance = parse_stance(value)
    if stance is None and value is not None:
        raise QamError(f'{where}: the stance is {value!r}. Write "Support" or "1", "Against" or "-1", or null.')
    return stance


def parse_type(value: object, scheme: Scheme, where: str) -> str | None:
    if not isinstance(value, str | None):
        raise QamError(f"{where}: the type is {value!r}. Write a label's name in quotes, or null.")
    name = (value or "").strip()
    return scheme.find(name) or name or None


def _parse_label(label: Any, sentence_count: int, scheme: Scheme, where: str) -> Quadruplet:
    if not isinstance(label, list) or len(label) != 4:
        raise QamError(f"{where}: {json.dumps(label)[:60]} is not [claim, evidence, stance, type]. Mend the label.")
    claim, evidence, stance, kind = label
    return Quadruplet(
        parse_index(claim, "claim", sentence_count, where),
        parse_index(evidence, "evidence", sentence_count, where),
        parse_given_stance(stance, where),
        parse_type(kind, scheme, where),
    )


def fold_keys(entry: dict[str, Any]) -> dict[str, Any]:
    return {fold(key): value for key, value in entry.items()}


def parse_window(entry: Any, scheme: Scheme, where: str, *, labelled: bool = True) -> Window:
    if not isinstance(entry, dict):
        raise QamError(f"{where}: expected an object with doc_id, topic, sents and labels. Is this a split file?")
    entry = fold_keys(entry)
    for key in ("doc_id", "topic", "sents", *(["labels"] if labelled else [])):
        if key not in entry:
            raise QamError(f"{where}: {key!r} is missing. A window has doc_id, topic, sents and labels.")
    doc_id, topic, sentences = entry["doc_id"], entry["topic"], entry["sents"]
    if not isinstance(doc_id, str | int) or not isinstance(topic, str):
        raise QamError(f"{where}: 'doc_id' and 'topic' must be text. Put them in quotes.")
    doc_id = str(doc_id).strip()
    where = f"{where} (article {doc_id})"
    if not isinstance(sentences, list) or not sentences or not all(isinstance(s, str) for s in sentences):
        raise QamError(f"{where}: 'sents' must be a list of one or more sentences.")
    labels = parse_labels(entry["labels"], len(sentences), scheme, where) if labelled else ()
    return Window(doc_id, topic.strip(), tuple(sentence.strip() for sentence in sentences), labels)


def read_entries(path: Path, *, advice: str | None = None) -> list[Any]:
    """The windows, documents or predictions of a file, as JSON has them. `advice` is for a file of another format."""
    try:
        entries = read_json(path)
    except QamError:
        refuse_other_format(path, advice)
        raise
    if isinstance(entries, dict) and {"sents", "sentences", "text"} & fold_keys(entries).keys():
        entries = [entries]  # JSON Lines with one line
    if not isinstance(entries, list) or not entries:
        raise QamError(f"{path} holds no windows and no documents. docs/formats.md describes both kinds of file.")
    if isinstance(entries[0], dict) and {"data", "annotations"} <= entries[0].keys():
        raise QamError(f"{path} is an export of Label Studio. `qam iaa` and `qam annotate pull --export` read those.")
    return entries


def are_documents(entries: Sequence[Any]) -> bool:
    """Told by the content, since predictions may have any name."""
    keys = fold_keys(entries[0]).keys() if isinstance(entries[0], dict) else set()
    if "sents" in keys or ("labels" in keys and not {"text", "sentences"} <= keys):
        return False
    return "text" in keys or "sentences" in keys


def numbered(entries: Iterable[Any], path: Path, what: str) -> Iterator[tuple[str, Any]]:
    """Each entry, with the words that locate it in a message."""
    return ((f"{path}, {what} {number}", entry) for number, entry in enumerate(entries, 1))


def window_entries(path: Path) -> Iterator[tuple[str, Any]]:
    entries = read_entries(path)
    if are_documents(entries):
        raise QamError(
            f"{path} holds documents, and windows are needed. Write them with `qam export --format windows`."
        )
    return numbered(entries, path, "window")


def read_split(path: PathLike, *, labelled: bool = True, scheme: Scheme | None = None) -> list[Window]:
    """Read a split file. With `labelled=False`, its labels are ignored and may be absent.

    >>> import qam
    >>> window = qam.read_split("data/qam/dev.json")[0]
    >>> claim, evidence, stance, kind = window.labels[0]
    >>> claim_text = window.sentences[claim]
    """
    scheme = scheme or scheme_for(path)
    return [parse_window(entry, scheme, where, labelled=labelled) for where, entry in window_entries(Path(path))]


def document_file(split: str) -> str:
    return DOCUMENTS_FILE if split == UNSPLIT else f"{split}.{DOCUMENTS_FILE}"


def split_files(corpus_or_file: PathLike) -> dict[str, Path]:
    """The split files or the document files of a corpus folder; or a lone file, under its own name."""
    path = Path(corpus_or_file)
    if not path.exists():
        raise QamError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return {path.stem.removesuffix(".documents"): path}
    remove_abandoned_drafts(path)  # A killed command may have left some of its files in place, and not the rest.
    of_windows = {split: file for split in SPLITS if (file := path / f"{split}.json").exists()}
    of_documents = {split: file for split in (*SPLITS, UNSPLIT) if (file := path / document_file(split)).exists()}
    if not (of_windows or of_documents) and (path / RELEASE_FILE).exists():
        raise QamError(f"{path} is a release without its text. Make a corpus of it with `qam restore`.")
    if not (of_windows or of_documents):
        raise QamError(
            f"{path} has no {DOCUMENTS_FILE}, and no train.json, dev.json or test.json. "
            "Make a corpus with `qam import` or `qam build-from-iam`."
        )
    if of_windows and of_documents:
        names = " and ".join(next(iter(files.values())).name for files in (of_windows, of_documents))
        raise QamError(f"{path} has both windows and documents ({names}). Name one file, or keep them in two folders.")
    return of_windows or of_documents


def read_corpus(corpus_or_file: PathLike) -> Corpus:
    """The windows of each split."""
    return {split: read_split(path) for split, path in split_files(corpus_or_file).items()}


def labels_to_json(labels: Iterable[Quadruplet]) -> list[list[Any]]:
    return [[q.claim, q.evidence, _STANCE_CODES[q.stance], q.type] for q in labels]


def window_to_json(window: Window) -> dict[str, Any]:
    return {
        "doc_id": window.doc_id,
        "topic": window.topic,
        "sents": list(window.sentences),
        "labels": labels_to_json(window.labels),
    }


def split_bytes(windows: Iterable[Window]) -> bytes:
    """A JSON list with a window on each line, so that diffs and error positions mean something."""
    lines = (json.dumps(window_to_json(window), ensure_ascii=False) for window in windows)
    return ("[\n" + ",\n".join(lines) + "\n]\n").encode()


def write_split(path: PathLike, windows: Iterable[Window], *, force: bool = False) -> None:
    """Write a split file. One that exists is replaced only with `force`.

    >>> import qam
    >>> qam.write_split("first-two.json", qam.read_split("data/qam/dev.json")[:2])
    >>> len(qam.read_split("first-two.json"))
    2
    """
    refuse_existing(Path(path), force)
    write_bytes(Path(path), split_bytes(windows))


def write_corpus(
    folder: PathLike, corpus: Mapping[str, Sequence[Window]], scheme: Scheme, origin: dict[str, Any], *, force: bool
) -> dict[str, Any]:
    """Write the splits that have windows, the scheme, and a manifest of their `origin`. Returns the manifest."""
    files = {f"{split}.json": split_bytes(windows) for split, windows in corpus.items() if windows}
    return write_corpus_files(folder, files, scheme, origin, force=force)


def write_corpus_files(
    folder: PathLike, splits: Mapping[str, bytes], scheme: Scheme, origin: dict[str, Any], *, force: bool
) -> dict[str, Any]:
    """The same for files of either kind, by name. With `force`, no file of an earlier corpus stays beside them."""
    manifest = {"format_version": MANIFEST_VERSION, "qam_version": __version__, **origin}
    files = {**splits, SCHEME_FILE: json_bytes(scheme_to_json(scheme)), MANIFEST_FILE: json_bytes(manifest)}
    write_folder(Path(folder), files, force=force, owned=(*files, *CORPUS_FILES))
    return manifest
