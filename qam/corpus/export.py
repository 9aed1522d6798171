"""A corpus or predictions in the shapes that `datasets` and pandas read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from qam.corpus.splits import Corpus, read_corpus, split_files
from qam.errors import QamError
from qam.files.atomic import json_bytes, refuse_existing, write_bytes
from qam.files.csv_output import write_csv
from qam.files.text import PathLike

_COLUMNS = ("split", "doc_id", "article", "window", "topic", "claim", "evidence", "stance", "type")


def _windows(corpus: Corpus) -> Iterator[dict[str, Any]]:
    for split, windows in corpus.items():
        for number, window in enumerate(windows):
            yield {
                "split": split,
                "doc_id": window.doc_id,
                # pandas reads the ids 4_11 and 41_1 alike, as 411. It leaves one alone that starts with a letter.
                "article": f"doc-{window.doc_id}",
                "window": number,
                "topic": window.topic,
                "sentences": window.sentences,
                "quadruplets": [label._asdict() for label in window.labels],
            }


def export(
    corpus_or_file: PathLike, output: PathLike, *, format: Literal["jsonl", "csv"] | None = None, force: bool = False
) -> dict[str, int]:
    """Write one file: JSON Lines with a window on each line, or CSV with a quadruplet on each. Returns counts.

    Without `format`, the output's suffix decides.
    """
    output = Path(output)
    kind = format or output.suffix.lower().removeprefix(".")
    if kind not in ("jsonl", "csv"):
        raise QamError(f"{output} ends in neither .jsonl nor .csv. Name it so, or give --format.")
    if output.resolve() in {path.resolve() for path in split_files(corpus_or_file).values()}:
        raise QamError(f"{output} is the input. Choose another output.")
    refuse_existing(output, force)
    windows = list(_windows(read_corpus(corpus_or_file)))
    if kind == "jsonl":
        write_bytes(output, b"".join(json_bytes(window, indent=None) for window in windows))
    else:
        rows = (
            [
                *map((window | label).get, _COLUMNS),
                *(window["sentences"][label[part]] for part in ("claim", "evidence")),
            ]
            for window in windows
            for label in window["quadruplets"]
        )
        write_csv(output, (*_COLUMNS, "claim_text", "evidence_text"), rows)
    return {"windows": len(windows), "quadruplets": sum(len(window["quadruplets"]) for window in windows)}
