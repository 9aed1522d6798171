"""Tables whose rows belong to layers and rounds, as those of a released corpus do. Each part is measured apart."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field, replace

from qam.errors import QamError, suggest
from qam.labels import fold
from qam.metrics.agreement.layers import LAYERS
from qam.metrics.agreement.ratings import MAIN, PILOT, is_pilot
from qam.metrics.agreement.tables.names import name_key
from qam.metrics.agreement.tables.sources import Column, Options, Source

log = logging.getLogger(__name__)

LAYER, ROUND, CHOICES, CHANGED = "layer", "round", "choices", "changed_after_ruling"
CHOICE_SEPARATOR = " | "


@dataclass
class Part:
    """The rows of one layer in one round. `choices` are the labels that people chose from, if the table says."""

    sources: list[Source] = field(default_factory=list)
    divided_by: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    changed_after_ruling: int = 0


def _dividing(source: Source, name: str, values: tuple[str, ...], options: Options) -> Column | None:
    """The column of this name, unless it holds something else, such as rounds 1 and 2."""
    chosen = (*options.item_columns, options.annotator_column, options.label_column, *options.raters)
    column = next((column for column in source.columns if column.key == name), None)
    if column is None or source.tasks or name in {name_key(option) for option in chosen if option}:
        return None
    written = {cell: fold(cell) for cell in set(column.cells)}
    if set(values).isdisjoint(written.values()):
        if name == LAYER and len(written) > 1:
            log.warning("%s: its layers are none of %s, so they are measured together.", source, ", ".join(values))
        return None
    for number, cell, *others in zip(source.row_numbers, column.cells, *(c.cells for c in source.columns), strict=True):
        if written[cell] not in values and not (name == ROUND and is_pilot(written[cell])) and any(others):
            raise QamError(
                f"{source}, {source.row_word} {number}: the {name} is {cell!r}. {suggest(cell, values)} To measure "
                f"all rows together, add --item-column {name} to the columns that name an item."
            )
    return Column(column.name, [written[cell] for cell in column.cells])


def divide(sources: list[Source], options: Options) -> dict[tuple[str, str], Part]:
    """By round and layer. Both are empty for a table that names neither."""
    parts: dict[tuple[str, str], Part] = defaultdict(Part)
    for source in sources:
        rounds, layers = _dividing(source, ROUND, (MAIN, PILOT), options), _dividing(source, LAYER, LAYERS, options)
        if not (rounds or layers):
            parts["", ""].sources.append(source)
            continue
        rows_of = defaultdict(list)
        for row in range(len(source.row_numbers)):
            rows_of[rounds.cells[row] if rounds else MAIN, layers.cells[row] if layers else ""].append(row)
        choices, changed = source.find(CHOICES), source.find(CHANGED)
        taken = {column.name for column in (rounds, layers, choices, changed) if column}
        for key, rows in rows_of.items():
            kept = [Column(c.name, [c.cells[row] for row in rows]) for c in source.columns if c.name not in taken]
            part = parts[key]
            part.sources.append(replace(source, columns=kept, row_numbers=[source.row_numbers[row] for row in rows]))
            part.divided_by = [column.name for column in (layers, rounds) if column]
            if choices:
                cells = dict.fromkeys(choices.cells[row] for row in rows)
                listed = (label for cell in cells for label in cell.split(CHOICE_SEPARATOR) if label)
                part.choices = list(dict.fromkeys([*part.choices, *listed]))
            if changed:
                part.changed_after_ruling += sum(changed.labels[row] == "1" for row in rows)
    _refuse_a_mix(parts)
    return dict(parts)


def _refuse_a_mix(parts: dict[tuple[str, str], Part]) -> None:
    for position, name in ((1, LAYER), (0, ROUND)):
        by_presence = {bool(key[position]): part.sources[0] for key, part in parts.items()}
        if len(by_presence) > 1:
            raise QamError(
                f"{by_presence[True]} says which {name} each rating belongs to, and {by_presence[False]} does not. "
                f"Give both a column {name!r}, or measure them apart."
            )
