"""The one table of ratings that feeds every agreement statistic."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict

from qam.errors import QamError
from qam.labels import Scheme, fold
from qam.metrics.agreement.labels import MOST_LABELS, commonest_spellings, label_order, resolve_labels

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


# Each way in which items were labelled: who gave which label, and on how many items.
Answers = Sequence[tuple[Mapping[str, str], int]]


class Grouped(NamedTuple):
    """The items that have two or more labels, by what intervals are over: a document, or else the item alone.

    A cluster counts its items by their place among the `answers`, and comes with the number of clusters that it stands
    for. The last ones are the `documents`.
    """

    answers: Answers
    clusters: list[tuple[Mapping[int, int], int]]
    documents: list[str]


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

    @cached_property
    def grouped(self) -> Grouped:
        # A campaign's items share a few dictionaries, so they are counted by identity before they are compared.
        shared = {id(given): given for given in self.items.values() if len(given) > 1}
        places: dict[frozenset[tuple[str, str]], int] = {}
        place_of = {key: places.setdefault(frozenset(given.items()), len(places)) for key, given in shared.items()}
        by_document: dict[str | None, Counter[int]] = defaultdict(Counter)
        totals: Counter[int] = Counter()
        found = Counter(zip(map(self.articles.get, self.items), map(id, self.items.values()), strict=True))
        for (document, key), items in found.items():
            if key in place_of:
                by_document[document or None][place_of[key]] += items
                totals[place_of[key]] += items
        alone = [({place: 1}, items) for place, items in by_document.pop(None, Counter()).items()]
        return Grouped(
            [(dict(given), totals[place]) for given, place in places.items()],
            [*alone, *((members, 1) for members in by_document.values())],
            list(map(str, by_document)),
        )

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


def pilot_name(number: int) -> str:
    return PILOT if number == 1 else f"{PILOT}-{number}"


def is_pilot(round_name: str) -> bool:
    return bool(re.fullmatch(rf"{PILOT}(-[0-9]{{1,3}})?", round_name))


def round_title(round_name: str) -> str:
    return "Main round" if round_name == MAIN else round_name.replace("-", " ").capitalize()
