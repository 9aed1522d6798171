"""The one table of ratings that feeds every agreement statistic."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from qam.errors import QamError
from qam.schema import Scheme, fold

log = logging.getLogger(__name__)

# "None" is absent on purpose: it is a label in many schemes.
_MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "-", "\u2013", "\u2014", "skip", "skipped"}
)
_MOST_LABELS = 200


class Rating(NamedTuple):
    """A label as it was written, and where."""

    item: str
    annotator: str
    label: str
    where: str
    article: str = ""
    text: str = ""


@dataclass
class Ratings:
    """`items` maps item to annotator to label. `labels` are the categories, used or only declared.

    `claims` and `notes` (by annotator) explain a disputed item. `changed_after_ruling` counts a campaign's answers
    that were changed once their item had been ruled on: `items` has them as they were before.
    """

    labels: list[str]
    items: dict[str, dict[str, str]] = field(default_factory=dict)
    articles: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    claims: dict[str, list[str]] = field(default_factory=dict)
    notes: dict[str, dict[str, str]] = field(default_factory=dict)
    changed_after_ruling: int = 0


def label_key(label: str) -> str:
    """Empty for a missing label. pandas writes 1 as 1.0 in a column with gaps, so those are one label."""
    key = re.sub(r"^(-?\d+)[.,]0+$", r"\1", fold(label).removesuffix("."))
    return "" if key in _MISSING else key


def _spellings(written: Iterable[tuple[str, str]], what: str) -> dict[str, str]:
    """The commonest spelling of each key, with a warning where there are several."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key, spelling in written:
        counts[key][key if key.lstrip("-").isdigit() else spelling] += 1
    chosen = {key: " ".join(max(sorted(found), key=found.__getitem__).split()) for key, found in counts.items()}
    for key, found in counts.items():
        if len(found) > 1:
            log.warning("Reading %s as one %s, %r.", " and ".join(map(repr, sorted(found))), what, chosen[key])
    return chosen


def collect(written: Iterable[Rating], scheme: Scheme | None = None, adjudicator: str | None = None) -> Ratings:
    """Join ratings by item. Missing labels and the adjudicator's are left out; a contradiction is an error."""
    rows = list(written)
    if adjudicator is not None:
        if fold(adjudicator) not in {fold(row.annotator) for row in rows}:
            known = ", ".join(sorted({row.annotator for row in rows}))
            raise QamError(f"The adjudicator {adjudicator!r} is not in the ratings. They are by: {known}.")
        rows = [row for row in rows if fold(row.annotator) != fold(adjudicator)]
    # A scheme may declare a label, such as "NA", that would otherwise mean missing.
    keys = {text: (scheme and scheme.find(text)) or label_key(text) for text in {row.label for row in rows}}
    if scheme:
        keys = {text: scheme.find(key) or key for text, key in keys.items()}
    rows = [row for row in rows if keys[row.label]]
    labels = _spellings(((keys[row.label], row.label) for row in rows), "label")
    if scheme:
        for row in rows:
            if keys[row.label] not in scheme.names:
                raise QamError(f"{row.where}: {scheme.complaint(row.label)}")
        labels = {name: name for name in scheme.names}
    elif len(labels) > _MOST_LABELS:
        raise QamError(f"The ratings hold {len(labels)} different labels. Is a column of text being read as labels?")
    annotators = _spellings(((fold(row.annotator), row.annotator) for row in rows), "annotator")

    ratings = Ratings(list(scheme.names) if scheme else sorted(labels.values(), key=fold))
    for row in rows:
        label, annotator = labels[keys[row.label]], annotators[fold(row.annotator)]
        earlier = ratings.items.setdefault(row.item, {}).setdefault(annotator, label)
        if earlier != label:
            raise QamError(f"{row.where}: {annotator} gave item {row.item!r} both {earlier!r} and {label!r}. Keep one.")
        if row.article:
            ratings.articles[row.item] = row.article
        if row.text:
            ratings.texts[row.item] = row.text
    return ratings
