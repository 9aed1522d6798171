"""The one table of ratings that feeds every agreement statistic."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from qam.errors import QamError
from qam.metrics.agreement.labels import MOST_LABELS, commonest_spellings, label_order, resolve_labels
from qam.schema import Scheme, fold

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)

PILOT, MAIN = "pilot", "main"


class Rating(NamedTuple):
    """A label as it was written, and where."""

    item: str
    annotator: str
    label: str
    where: str
    article: str = ""
    text: str = ""
    claim: str = ""
    note: str = ""


class ReadAs(TypedDict):
    """How one table was read. Without `item_columns`, each row is an item.

    A corpus has the same keys, with its annotated documents as `rows`.
    """

    file: str
    tab: str | None
    layout: str
    rows: int
    item_columns: list[str]
    annotator_column: str | None
    label_columns: list[str]
    annotators: list[str]
    columns_left_out: list[str]
    tabs_left_out: list[str]
    shared_documents: NotRequired[int]
    divided_by: NotRequired[list[str]]


@dataclass
class Ratings:
    """`items` maps item to annotator to label. `labels` are the categories, used or only declared.

    `claims` and `notes` (by annotator) explain a disputed item. `changed_after_ruling` counts a campaign's answers
    that were changed once their item had been ruled on: `items` has them as they were before. `read_as` says how each
    file was read. With `anonymous`, no digit of a figure depends on what the annotators are called.
    """

    labels: list[str]
    items: dict[str, dict[str, str]] = field(default_factory=dict)
    articles: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    claims: dict[str, list[str]] = field(default_factory=dict)
    notes: dict[str, dict[str, str]] = field(default_factory=dict)
    changed_after_ruling: int = 0
    read_as: list[ReadAs] = field(default_factory=list)
    anonymous: bool = False

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each label that was given, with the columns item, annotator and label.

        Where items belong to articles, `article` follows, so that the intervals of `agreement` are over those.

        >>> Ratings(["Case", "Expert"], {"s1": {"ann": "Case", "bo": "Expert"}}).to_pandas()
          item annotator   label
        0   s1       ann    Case
        1   s1        bo  Expert
        """
        import pandas

        rows = [(item, name, label) for item, given in self.items.items() for name, label in given.items()]
        frame = pandas.DataFrame(rows, columns=["item", "annotator", "label"])
        return frame.assign(article=frame["item"].map(self.articles)) if self.articles else frame


def collect(written: Iterable[Rating], scheme: Scheme | None = None) -> Ratings:
    """Join ratings by item. Missing labels are left out; a contradiction is an error."""
    rows = list(written)
    labels = resolve_labels(Counter(row.label for row in rows), scheme)
    rows = [row for row in rows if row.label in labels]
    names = list(scheme.names) if scheme else sorted(set(labels.values()), key=label_order)
    if not scheme and len(names) > MOST_LABELS:
        raise QamError(
            f"The ratings hold {len(names)} different labels. Is a column of text being read as labels? "
            "Name the right one with --label-column or --raters, or list the labels in a --scheme file."
        )
    people = Counter(row.annotator for row in rows)
    annotators = commonest_spellings(people, {name: fold(name).removesuffix(".") for name in people}, "annotator")

    ratings = Ratings(names)
    other_texts: dict[str, str] = {}
    for row in rows:
        label, annotator = labels[row.label], annotators[row.annotator]
        if scheme and label not in scheme.names:
            raise QamError(f"{row.where}: {scheme.complaint(row.label)}")
        earlier = ratings.items.setdefault(row.item, {}).setdefault(annotator, label)
        if earlier != label:
            raise QamError(
                f"{row.where}: {annotator} gave item {row.item[:80]!r} both {earlier!r} and {label!r}. Keep one. If "
                "these are different items, name the columns that tell them apart with --item-column (row, file and "
                "tab are columns too); if they are different people, name their column with --annotator-column."
            )
        if row.article:
            ratings.articles[row.item] = row.article
        if row.text and (text := ratings.texts.setdefault(row.item, row.text)) != row.text:
            other_texts |= {row.item: row.where} if fold(text) != fold(row.text) else {}
        if row.claim:
            ratings.claims[row.item] = row.claim.splitlines()
        if row.note:
            ratings.notes.setdefault(row.item, {})[annotator] = row.note
    if other_texts:
        log.warning(
            "%d item(s) have another text for one annotator than for the next, first at %s. If the ids do not match, "
            "join by the text with --item-column.",
            *(len(other_texts), next(iter(other_texts.values()))),
        )
    return ratings
