"""Read and check what a run trains and selects on."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from qam.corpus.content import Content, one_file, read_content
from qam.corpus.fragments import Fragments, read_fragments
from qam.corpus.overlap import without_overlap
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import UNSPLIT, split_files
from qam.errors import QamError
from qam.files.text import PathLike
from qam.models.reading import Parts
from qam.models.training.gold import Gold
from qam.schema import Scheme, Window

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    train: Gold
    dev: Gold
    scheme: Scheme
    left_out: list[str] = field(default_factory=list)
    extra: Fragments = field(default_factory=Fragments)

    @cached_property
    def parts(self) -> Parts:
        labels = [label for window in self.train.windows for label in window.labels]
        return Parts(
            stance=any(row.stance for rows in (labels, self.extra.sentences, self.extra.pairs) for row in rows),
            type=any(row.type for rows in (labels, self.extra.pairs) for row in rows),
        )

    def fingerprints(self) -> dict[str, dict[str, int | str]]:
        prints = {name: gold.fingerprint() for name, gold in (("train", self.train), ("dev", self.dev)) if gold}
        if self.extra:
            content = json.dumps([self.extra.sentences, self.extra.pairs]).encode()
            prints["extra"] = {"rows": len(self.extra), "sha256": hashlib.sha256(content).hexdigest()}
        return prints


def _read_gold(path: Path, scheme: Scheme) -> Gold:
    content = read_content(path, scheme=scheme)
    annotated = [document for document in content.documents if document.argument is not None]
    if content.documents and not annotated:
        raise QamError(f"No document of {path} is annotated yet. Annotate them first, with `qam annotate`.")
    if waiting := len(content.documents) - len(annotated):
        log.warning(
            "%s: %d of %d documents are not annotated, and are left out.", path, waiting, len(content.documents)
        )
    gold = Gold(Content(content.windows, annotated))
    for text in gold.texts:
        for kind in (label.type for label in text.labels if label.type and label.type not in scheme.names):
            remedy = "For a taxonomy of your own, pass --scheme."
            raise QamError(f"{path}, article {text.doc_id}: {scheme.complaint(kind)} {remedy}")
    return gold


def _say_what_is_missing(gold: Gold, path: Path) -> None:
    labels = [label for text in gold.texts for label in text.labels]
    for part in Parts._fields:
        missing = sum(getattr(label, part) is None for label in labels)
        if missing == len(labels):
            log.warning("%s: none of the %d labels has a %s, so it cannot teach or measure that.", path, missing, part)
        elif missing:
            log.warning("%s: %d of %d labels have no %s. Their other parts are used.", path, missing, len(labels), part)


def _files(data: PathLike | None, train: PathLike | None, dev: PathLike | None) -> dict[str, Path]:
    if (data is None) == (train is None) or (data is not None and dev is not None):
        raise QamError("Give either --data CORPUS, or --train FILE with an optional --dev FILE.")
    if data is None:
        return {name: one_file(path) for name, path in (("train", train), ("dev", dev)) if path is not None}
    files = split_files(data)
    if files.keys() == {UNSPLIT}:
        return {"train": files[UNSPLIT]}
    if "train" not in files:
        raise QamError(f"{data} has no train.json. Make one with `qam split`, or name a file with --train.")
    if UNSPLIT in files:
        log.warning("%s belongs to no split, and is left out. To use it, run `qam split` again.", files[UNSPLIT])
    return files


def read_extra(places: Sequence[PathLike], scheme: Scheme, unseen: Sequence[Window]) -> Fragments:
    """The rows of the extra files that share nothing with the windows that are to stay `unseen`."""
    if not places:
        return Fragments()
    fragments = read_fragments(places, scheme)
    kept = fragments.without(unseen)
    log.info("Extra rows: %d, and %d left out that overlap dev or test.", len(kept), len(fragments) - len(kept))
    return kept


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
    splits = {name: _read_gold(files[name], label_scheme) for name in ("train", "dev") if name in files}
    left_out: list[str] = []
    held = [] if hold_out is None else read_content(hold_out, labelled=False).texts
    test = read_content(files["test"], labelled=False).texts if "test" in files else []
    if held:
        for name, gold in splits.items():
            clean, articles = without_overlap(gold.texts, held)
            splits[name] = gold.only({text.doc_id for text in clean})
            left_out += articles
            if not clean:
                raise QamError(f"Every article of {files[name]} overlaps {hold_out}. Hold out another file.")
        log.info("Left out %d articles that overlap %s: %s", len(left_out), hold_out, ", ".join(left_out) or "none")
    for name, gold in splits.items():
        if not any(window.labels for window in gold.windows):
            raise QamError(
                f"{files[name]} has no labels that link a claim to evidence, so nothing can be learned or measured "
                "on it. Use a labelled split."
            )
        _say_what_is_missing(gold, files[name])
    _, leaking = without_overlap([text for gold in splits.values() for text in gold.texts], test)
    if leaking:
        log.warning(
            "%d articles of train or dev share an id or text with test. To leave them out, add --hold-out %s",
            len(leaking),
            files["test"],
        )
    dev_gold = splits.get("dev", Gold())
    fragments = read_extra(extra, label_scheme, [*held, *test, *dev_gold.texts])
    return TrainingData(splits["train"], dev_gold, label_scheme, left_out, fragments)
