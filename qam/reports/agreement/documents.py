"""The documents on which annotators differ most, each sentence with their readings side by side."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qam.metrics.agreement.layers import CLAIM, LINK, STANCE, TYPE, Context, Place, Rated
from qam.schema import Document


class Row(NamedTuple):
    """A sentence as a claim, or as evidence for the sentence `claim`. `labels` and `notes` are by annotator."""

    claim: int | None
    labels: dict[str, str]
    differs: bool
    ruling: str | None
    notes: Mapping[str, str]


class SideBySide(NamedTuple):
    """`rows` are by sentence. In a campaign, one pair reads the claims and others each claim's evidence."""

    document: Document
    rows: dict[int, list[Row]]

    @property
    def teams(self) -> list[list[str]]:
        return sorted(map(list, {tuple(row.labels) for rows in self.rows.values() for row in rows}))

    @property
    def differences(self) -> int:
        return sum(row.differs for rows in self.rows.values() for row in rows)


def _row(item: str, place: Place, rated: Rated, context: Context) -> Row | None:
    """None for an item of another round."""
    whether, which = (CLAIM, STANCE) if place.claim is None else (LINK, TYPE)
    marks, kinds = (rated.complete_layers[layer].items.get(item, {}) for layer in (whether, which))
    marks = marks or dict.fromkeys(kinds, "")  # The claim or the link came with the document.
    if not marks:
        return None
    labels = {name: kinds.get(name, mark) for name, mark in sorted(marks.items())}
    # A stance or a type that one person left out is no disagreement.
    differs = len(set(marks.values())) > 1 or len(set(kinds.values())) > 1
    return Row(place.claim, labels, differs, context.rulings.get(item), context.notes.get(item, {}))


def side_by_side(ids: Sequence[str], rated: Rated, context: Context) -> list[SideBySide]:
    """In the order of `ids`. An id may stand for several documents, under different topics."""
    rank = {doc_id: n for n, doc_id in enumerate(ids)}
    texts: dict[tuple[str, str], SideBySide] = {}
    for item, place in context.places.items():
        if place.document.id in rank and (row := _row(item, place, rated, context)):
            text = texts.setdefault(place.document.key, SideBySide(place.document, defaultdict(list)))
            text.rows[place.sentence].append(row)
    for text in texts.values():
        for rows in text.rows.values():
            rows.sort(key=lambda row: -1 if row.claim is None else row.claim)
    return sorted((text for text in texts.values() if text.differences), key=lambda text: rank[text.document.id])
