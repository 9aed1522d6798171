"""Ratings from a table: long, wide, or one annotator's own sheet."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from qam.errors import QamError
from qam.files.tables import Table, column_key, read_table
from qam.metrics.ratings import Rating, label_key

log = logging.getLogger(__name__)

_ITEM = ("item", "item_id", "task", "task_id", "unit", "sentence_id", "id")
_ANNOTATOR = ("annotator", "annotator_id", "rater", "rater_id", "coder", "worker", "worker_id")
_LABEL = ("label", "rating", "category", "type", "answer")
_ARTICLE = ("article", "article_id", "doc_id", "document")
_TEXT = ("evidence", "text", "sentence")
_DESCRIPTIVE = ("topic", "claim", "context", "note", "notes", "comment", "comments", "remark", "remarks")
_KNOWN = (*_ITEM, *_ANNOTATOR, *_LABEL, *_ARTICLE, *_TEXT, *_DESCRIPTIVE)
_ROW_NUMBERS = re.compile(r"(unnamed:_\d+)?")
_SHAPES = "A long table has the columns item, annotator and label; a wide one has item, then one for each annotator."


def read_rating_table(path: Path) -> Iterator[Rating]:
    table = read_table(path, _KNOWN)
    annotator, label = table.column(*_ANNOTATOR), table.column(*_LABEL)
    article, text = table.column(*_ARTICLE), table.column(*_TEXT)
    item = table.column(*_ITEM)
    if item is None:
        item = 0 if text is None else text
    if len(table.header) < 2 or item in (annotator, label) or (annotator is not None and label is None):
        raise QamError(f"{path}: the header is {', '.join(table.header)[:200]}. {_SHAPES}")
    if not table.rows:
        raise QamError(f"{path} has a header but no ratings. Check that it was saved whole.")
    if label is None:
        columns = _annotator_columns(table, item)
    elif annotator is None and table.column("answers") is not None:
        log.warning("%s is an adjudicator's sheet, so it is left out.", path)
        return
    else:
        columns = {label: path.stem}
    for number, cells in table.rows:
        where = f"{path}, row {number}"
        for column, name in columns.items():
            who = name if annotator is None else cells[annotator]
            if cells[item] and who:
                about = (cells[n] if n is not None else "" for n in (article, text))
                yield Rating(cells[item], who, cells[column], where, *about)
            elif label_key(cells[column]):
                lacking = "annotator" if cells[item] else "item"
                raise QamError(f"{where}: the label {cells[column]!r} has no {lacking}. Fill it in, or remove the row.")


def _annotator_columns(table: Table, item: int) -> dict[int, str]:
    """The columns of a wide table that hold labels. Anything doubtful is refused, since a guess would skew kappa."""
    names = {n: name for n, name in enumerate(table.header) if n != item and column_key(name) not in _KNOWN}
    if 0 in names and _ROW_NUMBERS.fullmatch(column_key(names[0])):
        del names[0]
    keys = [column_key(name) for name in names.values()]
    if not names or "" in keys or len(set(keys)) < len(keys):
        raise QamError(f"{table.path}: each annotator's column needs a name of its own in the header. {_SHAPES}")
    labels = {n: {label_key(row.cells[n]) for row in table.rows} - {""} for n in names}
    if table.column(*_ITEM) is None and all(
        label_key(name) in set().union(*labels.values()) for name in names.values()
    ):
        raise QamError(f"{table.path}: the first row holds labels, so the header seems to be missing. {_SHAPES}")
    for n, name in names.items():
        others = set().union(*(found for other, found in labels.items() if other != n))
        if labels[n] and others and not labels[n] & others and (len(names) > 2 or len(labels[n]) > 1):
            raise QamError(
                f"{table.path}: the column {name!r} shares no label with the others, so it does not look like an "
                f"annotator's. Remove it, or call it 'note'. {_SHAPES}"
            )
    return names
