"""The records of experiments: `<profile>/<run>/record.json`, with predictions that hold no corpus text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qam.corpus.splits import Split
from qam.errors import QamError, check_format_version
from qam.files.atomic import json_bytes, write_bytes
from qam.files.text import read_json
from qam.metrics.intervals import Floats
from qam.metrics.scoring.cases import VIEWS, Matching
from qam.models.base.registry import SYSTEMS

FORMAT_VERSION = 1
RECORD_FILE = "record.json"
CORPUS_FILE = "corpus.json"
TSNE_FILE = "tsne.json"
# Of the experiments that only try a learning rate.
SEARCH_PREFIX = "search-"
# Ends the name of an experiment with extra rows.
WITH_EXTRA = "-extra"

_INTERVAL_KEYS = ("f1_interval", "interval_reason")
_SEED_SUFFIX = re.compile(r"[-_]seed[-_]?\d+$")


def only_types(system: str) -> bool:
    """A user's record may name a system of their own."""
    return system in SYSTEMS and SYSTEMS[system].only_types


def predictions_file(system: str, split: str) -> str:
    """A classifier is given the pairs, so its output must never be scored as an extraction."""
    return f"{split}-types.json" if only_types(system) else f"{split}-predictions.json"


def stored_counts(gold: Split, predicted: Split) -> dict[str, Any]:
    matching = Matching.of(gold, predicted)
    counts = {unit: {view: matching.counts(unit, view) for view in VIEWS} for unit in matching.units}
    rows = {
        unit: {view: None if its is None else its[0].astype(int).tolist() for view, its in views.items()}
        for unit, views in counts.items()
    }
    return {"articles": matching.ids, **rows}


def checkable(stored: dict[str, Any], computed: dict[str, Any]) -> dict[str, Any]:
    """What stored scores must equal of those computed anew. An older record's intervals came from a bootstrap."""
    ignored = {"signature"} if "|jackknife:" in str(stored.get("signature")) else {"signature", *_INTERVAL_KEYS}

    def kept(scores: dict[str, Any]) -> dict[str, Any]:
        return {key: kept(its) if isinstance(its, dict) else its for key, its in scores.items() if key not in ignored}

    return kept(computed)


def write_stored(path: Path, values: dict[str, Any]) -> None:
    """A key on each line: indented in full, the counts would fill thousands."""
    entries = ({"format_version": FORMAT_VERSION} | values).items()
    lines = (json_bytes({key: value}, indent=None).strip()[1:-1] for key, value in entries)
    write_bytes(path, b"{\n" + b",\n".join(lines) + b"\n}\n")


def read_stored(path: Path) -> dict[str, Any]:
    values = read_json(path)
    if not isinstance(values, dict):
        raise QamError(f"{path} was not written by qam. Move it out of the results.")
    check_format_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
    return values


@dataclass(frozen=True)
class Record:
    folder: Path
    values: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Record":
        record = cls(folder, read_stored(folder / RECORD_FILE))
        try:
            for scores in filter(None, map(record.values.get, ("dev", "test"))):
                if "document" in scores:  # A run on documents has no row in the paper's tables.
                    continue
                parts = scores["types"].values() if only_types(record.system) else [scores["window"][v] for v in VIEWS]
                sum(
                    part["precision"] + part["recall"] + part["f1"] + sum(part["f1_interval"] or ())
                    for part in parts
                    if part is not None
                )
            str(record.system)
        except (AttributeError, KeyError, TypeError):
            raise QamError(
                f"{folder / RECORD_FILE} is not a whole record. It needs 'system', and under 'test' what "
                "`qam evaluate --json` prints."
            ) from None
        return record

    @property
    def system(self) -> str:
        return str(self.values["system"])

    @property
    def experiment(self) -> str:
        """The name that the seeds of one set-up share."""
        return str(self.values.get("experiment") or _SEED_SUFFIX.sub("", self.folder.name))

    def articles(self, split: str) -> list[str] | None:
        articles: list[str] | None = self.values.get("counts", {}).get(split, {}).get("articles")
        return articles

    def counts(self, split: str, view: str) -> Floats | None:
        """By window, for each article."""
        rows = self.values.get("counts", {}).get(split, {}).get("window", {}).get(view)
        return np.array(rows, dtype=np.float64) if rows else None


@dataclass
class Profile:
    """The records of one protocol."""

    name: str
    folder: Path
    experiments: dict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))

    @property
    def records(self) -> Iterator[Record]:
        return (record for records in self.experiments.values() for record in records)

    @property
    def protocol(self) -> str:
        return next((str(r.values["protocol"]) for r in self.records if "protocol" in r.values), "")

    def stored(self, name: str) -> dict[str, Any] | None:
        return read_stored(self.folder / name) if (self.folder / name).is_file() else None


def read_profiles(folders: Iterable[Path]) -> list[Profile]:
    """Runs that share a parent folder are one profile. Profiles of one name in two places are never pooled."""
    profiles: dict[Path, Profile] = {}
    for folder in folders:
        paths = [path for name in (RECORD_FILE, CORPUS_FILE, TSNE_FILE) for path in sorted(folder.rglob(name))]
        if not paths:
            raise QamError(f"{folder} has no {RECORD_FILE}. Name the results of `qam experiments`, or a training run.")
        for path in map(Path.resolve, paths):
            home = path.parent.parent if path.name == RECORD_FILE else path.parent
            if home not in profiles:
                name, taken = home.name, {profile.name for profile in profiles.values()}
                name = f"{name} in {home.parent.name}" if name in taken else name
                profiles[home] = Profile(f"{name} {len(profiles) + 1}" if name in taken else name, home)
            if path.name == RECORD_FILE and all(record.folder != path.parent for record in profiles[home].records):
                record = Record.read(path.parent)
                profiles[home].experiments[record.experiment].append(record)
    return list(profiles.values())
