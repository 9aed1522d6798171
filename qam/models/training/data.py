"""Read and check what a run trains and selects on."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from qam.corpus.folders import UNSPLIT, one_file, split_files
from qam.corpus.fragments import Fragments, read_fragments
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Split, load_split
from qam.errors import QamError
from qam.files.text import PathLike
from qam.labels import Scheme
from qam.models.base.reading import Parts
from qam.models.training.gold import Gold
from qam.schema import Document
from qam.text.languages import languages_among

log = logging.getLogger(__name__)

_SAMPLE = 1000
_IDS_SHOWN = 10


@dataclass(frozen=True)
class TrainingData:
    train: Gold
    dev: Gold
    scheme: Scheme
    left_out: list[str] = field(default_factory=list)
    extra: Fragments = field(default_factory=Fragments)

    @cached_property
    def parts(self) -> Parts:
        labels = [label for text in self.train.read.excerpts for label in text.labels]
        return Parts(
            stance=any(row.stance for rows in (labels, self.extra.sentences, self.extra.pairs) for row in rows),
            type=any(row.type for rows in (labels, self.extra.pairs) for row in rows),
        )

    @cached_property
    def languages(self) -> set[str]:
        sentences = [row.text for row in self.extra.sentences] + [pair.sentence for pair in self.extra.pairs]
        samples = ([" ".join(text.plain) for text in self.train.texts], sentences)
        return {code for texts in samples for code in languages_among(texts[:: len(texts) // _SAMPLE + 1])}

    def fingerprints(self) -> dict[str, dict[str, int | str]]:
        prints = {name: gold.fingerprint() for name, gold in (("train", self.train), ("dev", self.dev)) if gold}
        if self.extra:
            content = json.dumps([self.extra.sentences, self.extra.pairs]).encode()
            prints["extra"] = {"rows": len(self.extra), "sha256": hashlib.sha256(content).hexdigest()}
        return prints


def _read_gold(path: Path, scheme: Scheme) -> Gold:
    split = load_split(path, scheme=scheme)
    gold = Gold(split.where(lambda text: text.argument))
    if not gold:
        raise QamError(f"No document of {path} is annotated yet. Annotate them first, with `qam annotate`.")
    if waiting := len(split) - len(gold):
        log.warning("%s: %d of %d documents are not annotated, and are left out.", path, waiting, len(split))
    for text in gold.texts:
        for kind in (label.type for label in text.labels if label.type and label.type not in scheme.names):
            remedy = "For a taxonomy of your own, pass --scheme."
            raise QamError(f"{path}, article {text.id}: {scheme.complaint(kind)} {remedy}")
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


def read_extra(places: Sequence[PathLike], scheme: Scheme, unseen: Sequence[Document]) -> Fragments:
    """The rows of the extra files that share nothing with the texts that are to stay `unseen`."""
    if not places:
        return Fragments()
    fragments = read_fragments(places, scheme)
    kept = fragments.without(unseen)
    log.info("Extra rows: %d, and %d left out that overlap dev or test.", len(kept), len(fragments) - len(kept))
    return kept


def _apart(
    splits: Mapping[str, Gold], files: Mapping[str, Path], unseen: Mapping[Path, Split], *, strictly: bool = False
) -> tuple[dict[str, Gold], list[str]]:
    """The splits without the articles that overlap what is to stay `unseen`, and their ids."""
    kept, left_out = dict(splits), []
    for path, split in unseen.items():
        for name, gold in kept.items():
            if articles := sorted(gold.overlapping(split, strictly=strictly)):
                kept[name] = gold.without(articles)
                if not kept[name]:
                    raise QamError(f"Every article of {files[name]} overlaps {path}. Split them anew with `qam split`.")
                shown = ", ".join(articles[:_IDS_SHOWN]) + (", …" if len(articles) > _IDS_SHOWN else "")
                log.info("Left out %d articles of %s that overlap %s: %s", len(articles), files[name], path, shown)
                left_out += articles
    return kept, left_out


def load_training_data(
    data: PathLike | None,
    train: PathLike | None,
    dev: PathLike | None,
    scheme: PathLike | None,
    hold_out: PathLike | None,
    extra: Sequence[PathLike] = (),
    begun_with: Mapping[str, object] | None = None,
) -> TrainingData:
    """`begun_with` has the fingerprints of the data of a run that is to go on."""
    files = _files(data, train, dev)
    label_scheme = scheme_for(files["train"], scheme)
    splits: dict[str, Gold] = {
        name: _read_gold(files[name], label_scheme) for name in ("train", "dev") if name in files
    }
    held, test = (_unlabelled(path) for path in (hold_out, files.get("test")))
    splits, left_out = _apart(splits, files, held, strictly=True)
    dev_texts = splits.get("dev", Gold()).texts
    if begun_with and all(gold.fingerprint() == begun_with.get(name) for name, gold in splits.items()):
        # A run cannot unlearn what an earlier qam gave it.
        _warn_of_overlap(splits, test)
    else:
        splits, overlap_test = _apart(splits, files, test)
        if "dev" in splits and files["dev"].samefile(files["train"]):
            log.warning("%s is both train and dev, so the dev score tells nothing of other texts.", files["dev"])
        elif "dev" in splits:
            clean, overlap_dev = _apart({"train": splits["train"]}, files, {files["dev"]: splits["dev"].split})
            splits, left_out = splits | clean, left_out + overlap_dev
        left_out += overlap_test
    for name, gold in splits.items():
        if not any(text.labels for text in gold.read.excerpts):
            raise QamError(
                f"{files[name]} has no labels that link a claim to evidence, so nothing can be learned or measured "
                "on it. Use a labelled split."
            )
        _say_what_is_missing(gold, files[name])
    unseen = [text for split in (held | test).values() for text in split.texts]
    fragments = read_extra(extra, label_scheme, [*unseen, *dev_texts])
    return TrainingData(splits["train"], splits.get("dev", Gold()), label_scheme, left_out, fragments)


def _unlabelled(path: PathLike | None) -> dict[Path, Split]:
    return {} if path is None else {Path(path): load_split(path, labelled=False)}


def _warn_of_overlap(splits: Mapping[str, Gold], test: Mapping[Path, Split]) -> None:
    seen = {article for gold in splits.values() for split in test.values() for article in gold.overlapping(split)}
    if seen:
        log.warning("This run began with %d articles that overlap test. To leave them out, train anew.", len(seen))
