"""Each annotator's labels as a table in which nothing follows from a name: no pseudonym, no id and no order."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Sequence

from qam.annotation.ratings import RATING_COLUMNS
from qam.files.csv_output import protect
from qam.publishing.campaigns import SENTENCE_COLUMN, Rating
from qam.publishing.ids import PublicIds
from qam.publishing.offsets import sha256


def _places(ratings: Sequence[Rating], ids: PublicIds) -> dict[str, int]:
    """Of each item, from 1. A document's items keep their order."""
    in_order = sorted(ratings, key=lambda row: ids.numbers.get(row["document"], 0))
    return {item: place for place, item in enumerate(dict.fromkeys(row["item"] for row in in_order), 1)}


def _pseudonyms(ratings: Sequence[Rating], places: dict[str, int]) -> dict[str, str]:
    """Numbered by a hash of each person's published labels. The names play no part, so no guess can be checked."""
    work = defaultdict(list)
    for row in ratings:
        work[row["annotator"]].append((places[row["item"]], row["layer"], row["label"]))
    shuffled = sorted(work, key=lambda name: sha256(json.dumps(sorted(work[name]))))
    return {name: f"annotator-{number}" for number, name in enumerate(shuffled, 1)}


def ratings_bytes(ratings: Sequence[Rating], ids: PublicIds) -> bytes:
    """An item's id is a hash of its document's, against which a guess could be checked. So it may become a number."""
    places = _places(ratings, ids)
    pseudonyms, digits = _pseudonyms(ratings, places), len(str(len(places)))
    hides_ids = any(ids.of[row["document"]] != row["document"] for row in ratings)
    rows = [
        row
        | {"annotator": pseudonyms[row["annotator"]], "document": ids.of[row["document"]]}
        | ({"item": f"item-{places[row['item']]:0{digits}}"} if hides_ids else {})
        # Within an item by pseudonym, or the rows would follow the names, or who answered first.
        for row in sorted(ratings, key=lambda row: (places[row["item"]], row["layer"], pseudonyms[row["annotator"]]))
    ]
    columns = [name for name in (*RATING_COLUMNS, "topic", SENTENCE_COLUMN) if any(row.get(name) for row in rows)]
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([columns, *([protect(row[c]) for c in columns] for row in rows)])
    return table.getvalue().encode()
