"""Read and check what a run trains and selects on."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qam.corpus.fragments import Fragments, read_fragments
from qam.corpus.overlap import without_overlap
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import read_split, split_bytes, split_files
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Scheme, Window

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    train: list[Window]
    dev: list[Window]
    scheme: Scheme
    left_out: list[str]
    extra: Fragments = field(default_factory=Fragments)

    def fingerprints(self) -> dict[str, dict[str, int | str]]:
        """Hashes of the content, so that a file may move or be reformatted between two parts of a run."""
        prints: dict[str, dict[str, int | str]] = {
            name: {"windows": len(windows), "sha256": hashlib.sha256(split_bytes(windows)).hexdigest()}
            for name, windows in (("train", self.train), ("dev", self.dev))
            if windows
        }
        if self.extra:
            content = json.dumps([self.extra.sentences, self.extra.pairs]).encode()
            prints["extra"] = {"rows": len(self.extra), "sha256": hashlib.sha256(content).hexdigest()}
        return prints


def _typed_windows(path: Path, scheme: Scheme) -> list[Window]:
    windows = read_split(path, scheme=scheme)
    for number, window in enumerate(windows, 1):
        where = f"{path}, window {number} (article {window.doc_id})"
        for label in window.labels:
            if label.type is None:
                raise QamError(
                    f"{where}: a label has no evidence type yet. Annotate the corpus (`qam annotate`), "
                    "or build it with --types-from."
                )
            if label.type not in scheme.names:
                raise QamError(f"{where}: {scheme.complaint(label.type)} For a taxonomy of your own, pass --scheme.")
    if not any(window.labels for window in windows):
        raise QamError(f"{path} has no labels, so nothing can be learned or measured on it. Use a labelled split.")
    return windows


def _files(data: PathLike | None, train: PathLike | None, dev: PathLike | None) -> dict[str, Path]:
    if (data is None) == (train is None) or (data is not None and dev is not None):
        raise QamError("Give either --data CORPUS, or --train FILE with an optional --dev FILE.")
    if data is None:
        return {name: Path(path) for name, path in (("train", train), ("dev", dev)) if path is not None}
    files = split_files(data)
    if "train" not in files:
        raise QamError(f"{data} has no train.json. Make one with `qam split`, or name a file with --train.")
    return files


def load_training_data(
    data: PathLike | None,
    train: PathLike | None,
    dev: PathLike | None,
    scheme: PathLike | None,
    hold_out: PathLike | None,
    extra: Sequence[PathLike] = (),
) -> TrainingData:
    files = _files(data, train, dev)
    label_scheme = scheme_for(files["train"], scheme)
    splits = {name: _typed_windows(files[name], label_scheme) for name in ("train", "dev") if name in files}
    left_out: list[str] = []
    held = [] if hold_out is None else read_split(hold_out, labelled=False)
    test = read_split(files["test"], labelled=False) if "test" in files else []
    if held:
        for name in splits:
            splits[name], articles = without_overlap(splits[name], held)
            left_out += articles
            if not splits[name]:
                raise QamError(f"Every article of {files[name]} overlaps {hold_out}. Hold out another file.")
        log.info("Left out %d articles that overlap %s: %s", len(left_out), hold_out, ", ".join(left_out) or "none")
    if test:
        seen = [window for windows in splits.values() for window in windows]
        _, leaking = without_overlap(seen, test)
        if leaking:
            log.warning(
                "%d articles of train or dev share an id or text with test. To leave them out, add --hold-out %s",
                len(leaking),
                files["test"],
            )
    fragments = read_fragments(extra, label_scheme)
    unseen = fragments.without([*held, *test, *splits.get("dev", [])]) if extra else fragments
    if extra:
        log.info("Extra rows: %d, and %d left out that overlap dev or test.", len(unseen), len(fragments) - len(unseen))
    return TrainingData(splits["train"], splits.get("dev", []), label_scheme, left_out, unseen)
