"""Split files: QAM's published JSON, a list of windows."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qam.corpus.entries import (
    are_documents,
    fold_keys,
    numbered,
    parse_given_stance,
    parse_index,
    parse_type,
    read_entries,
)
from qam.corpus.schemes import scheme_for
from qam.errors import QamError
from qam.files.atomic import refuse_existing, write_bytes
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.schema import Quadruplet, Stance, Window

_STANCE_CODES = {Stance.SUPPORT: "1", Stance.AGAINST: "-1", None: None}


def parse_labels(labels: Any, sentence_count: int, scheme: Scheme, where: str) -> tuple[Quadruplet, ...]:
    """Labels in file form. A type takes the scheme's spelling; one outside the scheme is kept as written."""
    if not isinstance(labels, list):
        raise QamError(f"{where}: 'labels' must be a list of [claim, evidence, stance, type].")
    return tuple(
        _parse_label(label, sentence_count, scheme, f"{where}, label {n}") for n, label in enumerate(labels, 1)
    )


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


def read_split(path: PathLike, *, labelled: bool = True, scheme: Scheme | None = None) -> list[Window]:
    """Read a split file. With `labelled=False`, its labels are ignored and may be absent.

    >>> import qam
    >>> window = qam.read_split("data/qam/dev.json")[0]
    >>> claim, evidence, stance, kind = window.labels[0]
    >>> claim_text = window.sentences[claim]
    """
    entries, scheme = read_entries(Path(path)), scheme or scheme_for(path)
    if are_documents(entries):
        raise QamError(
            f"{path} holds documents, and windows are needed. Write them with `qam export --format windows`."
        )
    windows = numbered(entries, Path(path), "window")
    return [parse_window(entry, scheme, where, labelled=labelled) for where, entry in windows]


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
