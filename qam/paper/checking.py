"""From records to the paper's tables and figures."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, WindowSplit, pooled, read_corpus
from qam.corpus.stats import corpus_stats
from qam.errors import QamError
from qam.files.text import PathLike, as_paths
from qam.labels import Scheme
from qam.metrics.scoring.classification import type_scores
from qam.metrics.scoring.files import read_predictions
from qam.metrics.scoring.scores import score
from qam.paper import records
from qam.paper.writing import write_report
from qam.resources import resource
from qam.templates import TEMPLATES


def _first_difference(stored: Any, computed: Any, place: str) -> str | None:
    if isinstance(computed, list) and isinstance(stored, list) and len(stored) == len(computed):
        stored, computed = dict(enumerate(stored)), dict(enumerate(computed))
    if isinstance(computed, dict) and isinstance(stored, dict):
        found = (_first_difference(stored.get(key), value, f"{place}.{key}") for key, value in computed.items())
        return next(filter(None, found), None)
    close = (
        isinstance(computed, float) and isinstance(stored, int | float) and math.isclose(stored, computed, abs_tol=1e-9)
    )
    return (
        None
        if close or stored == computed
        else f"{place} is {str(stored)[:60]}, and the data gives {str(computed)[:60]}"
    )


def _check(record: records.Record, corpus: Corpus, scheme: Scheme) -> int:
    """Returns the number of splits that were scored anew. A training run has no predictions, and no test score."""
    checked = 0
    for split in ("dev", "test"):
        path, stored = record.folder / records.predictions_file(record.system, split), record.values.get(split)
        if not stored or (split == "dev" and not path.exists() and not record.articles(split)):
            continue
        if split not in corpus:
            raise QamError(f"The data has no {split}.json, so {path} cannot be checked. Get it with `qam data fetch`.")
        articles = record.articles(split) if split == "dev" else None
        names = ("train", "dev") if split == "dev" and record.values.get("cross_validated") else (split,)
        windows = pooled(corpus[name] for name in names if name in corpus).entries
        gold = WindowSplit([window for window in windows if articles is None or window.doc_id in articles])
        parsed = read_predictions(path, gold.entries, scheme, TEMPLATES["default"])
        labels = gold.with_labels(its.quadruplets for its in parsed)
        if records.only_types(record.system):
            scores = type_scores(gold, labels, scheme.names)
            difference = _first_difference(stored, records.checkable(stored, scores), split)
        else:
            seed = str(stored.get("signature", "")).rpartition("seed:")[2]
            scores = score(gold, labels, seed=int(seed) if seed.isdecimal() else 0)
            del scores["malformed"]  # Only generated text can tell.
            difference = _first_difference(stored, records.checkable(stored, scores), split)
            if record.articles(split):
                counts = records.stored_counts(gold, labels)
                difference = difference or _first_difference(record.values["counts"][split], counts, f"counts.{split}")
        if difference:
            raise QamError(
                f"{record.folder / records.RECORD_FILE} does not match {path.name}: {difference}. "
                "Delete the run's folder, and run it again."
            )
        checked += 1
    return checked


def write_tables(
    output: PathLike, *, results: Sequence[PathLike] = (), data: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Write the paper's tables and figures, from the records that ship with qam and those in `results`.

    With `data`, every score is first computed anew from the stored predictions, and a mismatch is an error.
    It replaces the files that it wrote before. One that is yours, or that you have edited, needs `force`.

    >>> "table3.tex" in qam.write_tables("tables")["files"]
    True
    """
    profiles = records.read_profiles([resource("results"), *as_paths(results)])
    checked = 0
    if data is not None:
        published = Path(data) / "qam"
        corpus, scheme, stats = read_corpus(published), scheme_for(published), corpus_stats(published)
        for profile in profiles:
            checked += sum(_check(record, corpus, scheme) for record in profile.records)
            stored = (profile.stored(records.CORPUS_FILE) or {}).get("splits", {})
            if difference := _first_difference(
                stored,
                {s: {k: v for k, v in stats[s].items() if k in stored[s]} for s in stats if s in stored},
                "splits",
            ):
                raise QamError(f"{profile.folder / records.CORPUS_FILE}: {difference}. Is this the same corpus?")
    files = write_report(Path(output), profiles, force)
    return {"files": files, "records": sum(len(list(profile.records)) for profile in profiles), "checked": checked}
