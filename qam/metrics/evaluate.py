"""Score and compare files of predictions against a split file."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qam.corpus.schemes import scheme_for
from qam.corpus.splits import fold_keys, parse_labels, parse_window, read_split, window_entries
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.metrics.comparison import paired_difference
from qam.metrics.extraction import article_counts, score, signature
from qam.schema import Scheme, Window
from qam.templates import TEMPLATES, Parsed, Template

log = logging.getLogger(__name__)


def read_predictions(path: Path, gold: Sequence[Window], scheme: Scheme, template: Template) -> list[Parsed]:
    """One entry per gold window: a window object, a bare list of labels, or a generated string."""
    entries = list(window_entries(path))
    if len(entries) != len(gold):
        raise QamError(f"{path} has {len(entries)} entries for {len(gold)} gold windows. Predict on the same split.")
    types = list(dict.fromkeys([*scheme.names, *(q.type for window in gold for q in window.labels if q.type)]))
    predictions = []
    for (where, entry), window in zip(entries, gold, strict=True):
        if isinstance(entry, str):
            predictions.append(template.parse(entry, len(window.sentences), types))
        elif isinstance(entry, dict) and len(entry) > 1:
            found = parse_window(entry, scheme, where)
            if (found.doc_id, found.sentences) != (window.doc_id, window.sentences):
                raise QamError(
                    f"{where} is not the gold file's window in that place (article {window.doc_id}): its id or "
                    "sentences differ. Predict on the same split, in the same order."
                )
            predictions.append(Parsed(found.labels, 0))
        else:
            labels = fold_keys(entry).get("labels") if isinstance(entry, dict) else entry
            predictions.append(Parsed(parse_labels(labels, len(window.sentences), scheme, where), 0))
    strangers = {q.type for parsed in predictions for q in parsed.quadruplets if q.type} - set(types)
    if strangers:
        log.warning("%s has types that neither scheme nor gold has; they count as wrong: %s", path, sorted(strangers))
    return predictions


def _read(
    gold: PathLike, files: Sequence[PathLike], template: str, scheme: PathLike | None
) -> tuple[list[Window], list[list[Parsed]]]:
    if template not in TEMPLATES:
        raise QamError(f"There is no template {template!r}. {suggest(template, TEMPLATES)}")
    label_scheme = scheme_for(gold, scheme)
    windows = read_split(gold, scheme=label_scheme)
    untyped = sum(q.type is None for window in windows for q in window.labels)
    if untyped:
        log.warning("%s has %d labels without a type, so the views that need types mean little.", gold, untyped)
    return windows, [read_predictions(Path(file), windows, label_scheme, TEMPLATES[template]) for file in files]


def evaluate(
    gold: PathLike, predictions: PathLike, *, template: str = "default", scheme: PathLike | None = None, seed: int = 0
) -> dict[str, Any]:
    """What `qam evaluate --json` prints. `template` says how to read generated strings."""
    windows, (parsed,) = _read(gold, [predictions], template, scheme)
    return score(windows, [p.quadruplets for p in parsed], malformed=sum(p.malformed for p in parsed), seed=seed)


def compare(
    gold: PathLike,
    predictions_a: PathLike,
    predictions_b: PathLike,
    *,
    template: str = "default",
    scheme: PathLike | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """F1 of A minus F1 of B, by paired bootstrap over articles: for quadruplets by window, then in every view."""
    windows, parsed = _read(gold, [predictions_a, predictions_b], template, scheme)
    a, b = (article_counts(windows, [p.quadruplets for p in entries]) for entries in parsed)
    views = {unit: {view: paired_difference([a[unit][view]], [b[unit][view]], seed) for view in a[unit]} for unit in a}
    return {"signature": signature(seed), **views["window"]["quadruplet"], **views}
