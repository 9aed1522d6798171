"""Read tables together, and say how each was read."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from qam.errors import QamError
from qam.metrics.agreement.labels import label_key
from qam.metrics.agreement.ratings import Rating, ReadAs
from qam.metrics.agreement.tables.items import Items, find_items
from qam.metrics.agreement.tables.layouts import Layout, Shape, Tables
from qam.metrics.agreement.tables.names import Role, words
from qam.metrics.agreement.tables.raters import is_a_grid
from qam.metrics.agreement.tables.sources import Column, Options, Source, listed

log = logging.getLogger(__name__)


def read_tables(sources: list[Source], options: Options) -> tuple[Iterator[Rating], list[ReadAs]]:
    sources = [source for source in sources if not _is_an_adjudicators_sheet(source)]
    if not sources:
        raise QamError("Only an adjudicator's answers were given, and those never count. Add the annotators' files.")
    tables = Tables(sources, options)
    layouts = [tables.layout(source) for source in sources]
    _name_owners(layouts, tables)
    down = [layout for layout in layouts if layout.shape is not Shape.ACROSS]
    items = find_items(down, options) if down else {}
    for layout in layouts:
        if rivals := [column for column in layout.rivals if column not in items[layout].columns]:
            log.warning(
                "%s: reading %s as the labels, and not %s. --label-column overrules that.",
                *(layout.source, listed(layout.labels), listed(rivals)),
            )
    ratings = (_ratings(layout, items[layout]) if layout in items else _across(layout) for layout in layouts)
    return chain.from_iterable(ratings), [_reading(layout, items.get(layout)) for layout in layouts]


def _is_an_adjudicators_sheet(source: Source) -> bool:
    found = all(map(source.find, ("label", "answers"))) and (
        source.find("their_notes") or not source.first(Role.ANNOTATOR)
    )
    if found:
        log.warning("%s is an adjudicator's sheet, so it is left out.", source)
    return bool(found)


def _name_owners(layouts: list[Layout], tables: Tables) -> None:
    """One annotator's table is named after what tells it from the others: its tab, its file, or its folder."""
    # Where each person has a Label Studio of their own, each is account 1.
    lone = {x.source: x for x in layouts if x.source.tasks and x.annotator and len(x.annotator.values) < 2}
    accounts = {source: layout.annotator.values for source, layout in lone.items() if layout.annotator}
    if any(accounts.get(other) == accounts[source] for source in lone for other in tables.overlapping(source)):
        for layout in lone.values():
            layout.shape, layout.annotator = Shape.OWN, None
    own = [layout for layout in layouts if layout.shape is Shape.OWN and not layout.owner]
    paths = {layout.source.path for layout in own}
    one_name = len(paths) > 1 and len({path.stem for path in paths}) == 1
    for layout in own:
        source = layout.source
        if any(other.path == source.path and other.tab != source.tab for other in tables.overlapping(source)):
            layout.owner = source.tab
            if len(paths) > 1:
                log.warning("%s is read as an annotator of that name. Choose tabs with --tab.", source)
        else:
            layout.owner = str(source.path.with_suffix("")) if one_name else source.path.stem
    if is_a_grid(owners := sorted({layout.owner for layout in own})):
        log.warning(
            "Reading each of %s as an annotator. If some are one person's batches, give those the same file name, in a "
            "folder for each batch.",
            ", ".join(owners),
        )


def _note_column(layout: Layout, label: Column) -> Column | None:
    """In a wide table, an annotator's notes have that annotator's name in theirs."""
    notes = layout.source.having(Role.NOTE)
    if layout.shape is Shape.WIDE:
        notes = [column for column in notes if set(words(label.name)) - {"label"} <= set(words(column.name))]
    return notes[0] if notes else None


def _ratings(layout: Layout, items: Items) -> Iterator[Rating]:
    source = layout.source
    blank = Column("", [""] * len(source.row_numbers))
    articles, texts = (source.first(role) or blank for role in (Role.ARTICLE, Role.TEXT))
    claims = next((column for column in source.having(Role.CONTEXT) if column.key == "claim"), blank)
    places = [f"{source}, {source.row_word} {number}" for number in source.row_numbers]
    about = (places, articles.cells, texts.cells, claims.cells)
    rows_of: Counter[tuple[str, str]] = Counter()
    for label in layout.labels:
        notes = _note_column(layout, label) or blank
        cells = (items.of_rows, layout.annotators(label), label.cells, *about, notes.cells)
        for rating in map(Rating._make, zip(*cells, strict=True)):
            if rating.item and rating.annotator:
                yield rating
                if label is layout.labels[0] and rating.label:
                    rows_of[rating.item, rating.annotator] += 1
            elif label_key(rating.label):
                lacking = "annotator" if rating.item else "item"
                raise QamError(
                    f"{rating.where}: the label {rating.label!r} has no {lacking}. Fill it in, remove the row, or "
                    f"name another column with --{lacking}-column."
                )
    if repeats := rows_of.total() - len(rows_of):
        log.warning(
            "%s: %d row(s) repeat an earlier item and label, and count once. If they are other items, name the "
            "columns that tell them apart with --item-column.",
            *(source, repeats),
        )


def _across(layout: Layout) -> Iterator[Rating]:
    source = layout.source
    for column in layout.labels:
        for number, who, label in zip(source.row_numbers, layout.annotators(column), column.cells, strict=True):
            yield Rating(column.name, who, label, f"{source}, {source.row_word} {number}")


def _reading(layout: Layout, items: Items | None) -> ReadAs:
    source = layout.source
    naming = items.columns if items else []
    used = {*naming, *layout.labels, layout.annotator, source.first(Role.ARTICLE), source.first(Role.TEXT)}
    people = {who for label in layout.labels for who in set(layout.annotators(label))}
    return {
        "file": str(source.path),
        "tab": source.tab or None,
        "layout": layout.shape.value,
        "rows": len(source.row_numbers),
        "item_columns": [column.name for column in naming],
        "annotator_column": layout.annotator.name if layout.annotator else None,
        "label_columns": [column.name for column in layout.labels],
        "annotators": sorted(people - {""}),
        "columns_left_out": [column.name for column in source.columns if column not in used],
        "tabs_left_out": source.tabs_left_out,
    }
