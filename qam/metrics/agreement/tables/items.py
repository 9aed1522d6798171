"""What the labels are of: the columns that name an item, chosen for all tables together so that they join."""

import logging
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from qam.errors import QamError
from qam.metrics.agreement.tables.layouts import Layout
from qam.metrics.agreement.tables.names import Role
from qam.metrics.agreement.tables.sources import Column, Options, listed

log = logging.getLogger(__name__)

ROW, FILE, TAB = "row", "file", "tab"
_NAMING = (Role.ITEM, Role.OTHER_ID, Role.TEXT, Role.ARTICLE, Role.CONTEXT)
# An unknown column joins the item's name only if this share of the joined rows stays joined.
_STAYS_JOINED = 0.9
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")

# For each table, the columns that name its items.
_Naming = dict[Layout, list[Column]]


class Items(NamedTuple):
    """The columns that name a table's items, and each row's item. That is empty where the row names none."""

    columns: list[Column]
    of_rows: list[str]


def find_items(layouts: list[Layout], options: Options) -> dict[Layout, Items]:
    if options.item_columns:
        naming = {layout: [_named(layout, name) for name in options.item_columns] for layout in layouts}
        return {layout: Items(naming[layout], names) for layout, names in _names(naming).items()}
    choices = _choices(layouts)
    first = _first_choice(choices)
    if first is None:
        return _by_order(layouts)
    naming, repeats = first, _repeats(first)
    for choice in sorted((choice for choice in choices if choice is not first), key=_is_unknown):
        if _tells_apart(naming, repeats, choice):
            naming = {layout: choice[layout] + naming[layout] for layout in layouts}
            repeats = _repeats(naming)
            if _is_unknown(choice):
                columns = listed(naming[layouts[0]])
                log.warning("%s: reading an item as named by %s. --item-column overrules that.", _all(layouts), columns)
    names = _names(naming)
    if repeats and not _has_role(first, Role.ITEM, Role.OTHER_ID):
        names = {layout: _numbered(layout, naming[layout], names[layout]) for layout in layouts}
    return {layout: Items(naming[layout], names[layout]) for layout in layouts}


def _first_choice(choices: list[_Naming]) -> _Naming | None:
    """The likeliest column that joins annotators. An id that joins none is the rating's own, or one project's."""
    if not choices:
        return None
    layouts = list(choices[0])
    rows = sum(len(layout.source.row_numbers) for layout in layouts)
    # Only a long table cannot do without names, so only there will a coarse column do for a start.
    is_sure = _has_role(choices[0], Role.ITEM, Role.OTHER_ID, Role.TEXT) or any(map(_has_several_people, layouts))
    if is_sure and _joined(choices[0]):
        return choices[0]
    fine = [choice for choice in choices if (is_sure and choice is choices[0]) or 2 * _repeats(choice) < rows]
    # Row numbers would join any tables.
    fine = [choice for choice in fine if not _has_role(choice, Role.ROW_NUMBER)] or fine
    found = next(filter(_joined, fine), fine[0] if fine else None)
    if found and found is not fine[0]:
        columns = (listed(choice[layouts[0]]) for choice in (fine[0], found))
        log.warning("%s: %s joins no items, so %s names them. --item-column overrules that.", _all(layouts), *columns)
    return found


def _has_several_people(layout: Layout) -> bool:
    return layout.annotator is not None and len(layout.annotator.values) > 1


def _has_role(choice: _Naming, *roles: Role) -> bool:
    return all(columns[0].role in roles for columns in choice.values())


def _all(layouts: list[Layout]) -> str:
    return f"{layouts[0].source}{' and the other tables' if len(layouts) > 1 else ''}"


def _named(layout: Layout, name: str) -> Column:
    """Any table also has the columns row, file and tab."""
    source, rows = layout.source, len(layout.source.row_numbers)
    implicit = {ROW: [str(n + 1) for n in range(rows)], FILE: [str(source.path)] * rows, TAB: [source.tab] * rows}
    if source.tasks and name == source.tasks.name and not source.find(name):
        return source.tasks
    return Column(name, implicit[name]) if name in implicit and not source.find(name) else source.named(name)


def _choices(layouts: list[Layout]) -> list[_Naming]:
    """Each column that all tables have and that could name an item, the likeliest first."""

    def offered(layout: Layout) -> dict[str, Column]:
        source = layout.source
        item = source.first(Role.ITEM)
        ids = source.having(Role.ITEM, Role.OTHER_ID)
        unknown = [c for c in source.having(Role.UNKNOWN, Role.LABEL) if all(c.cells) or c is source.columns[0]]
        unknown.sort(key=lambda column: -len(column.values))
        # A task's number means nothing in another project.
        tasks = [source.tasks] if source.tasks and len(layouts) == 1 else []
        found = [*filter(None, [item]), *tasks, *ids, *source.having(Role.TEXT, Role.ARTICLE)]
        found += [*unknown, *source.having(Role.ROW_NUMBER, Role.CONTEXT)]
        usable = (c for c in found if c not in layout.labels and c is not layout.annotator and any(c.cells))
        return {"item" if column is item else f"column {column.key}": column for column in usable}

    offers = {layout: offered(layout) for layout in layouts}
    shared = [key for key in offers[layouts[0]] if all(key in offer for offer in offers.values())]
    choices = [{layout: [offer[key]] for layout, offer in offers.items()} for key in shared]
    # Each person may have called the column something else.
    if all(offers.values()) and len({next(iter(offer)) for offer in offers.values()}) > 1:
        choices.append({layout: [next(iter(offer.values()))] for layout, offer in offers.items()})
    return choices


def _is_unknown(choice: _Naming) -> bool:
    return not _has_role(choice, *_NAMING)


def _names(naming: _Naming) -> dict[Layout, list[str]]:
    parts: dict[Layout, list[list[str]]] = {layout: [] for layout in naming}
    for columns in zip(*naming.values(), strict=True):
        spelling = _one_spelling(dict(zip(naming, columns, strict=True)))
        for layout, column in zip(naming, columns, strict=True):
            parts[layout].append([spelling.get(cell, cell) for cell in column.cells])
    return {
        layout: found[0]
        if len(found) == 1
        else [" / ".join(row) if any(row) else "" for row in zip(*found, strict=True)]
        for layout, found in parts.items()
    }


def _one_spelling(columns: dict[Layout, Column]) -> dict[str, str]:
    """A spreadsheet saves 007 as 7, and pandas 7 as 7.0: these are one item, unless somebody labelled both."""
    first: dict[str, str] = {}
    spelling = {}
    for cell in sorted({cell for column in columns.values() for cell in column.cells}):
        number = _WHOLE_NUMBER.fullmatch(cell) if len(cell) < 40 else None
        spelling[cell] = first.setdefault(number[1] if number else " ".join(cell.split()), cell)
    for layout, column in columns.items() if len(first) < len(spelling) else ():
        written = set(zip(layout.annotators(layout.labels[0]), column.cells, strict=True))
        if len({(who, spelling[cell]) for who, cell in written}) < len(written):
            return {}
    return spelling


def _joined(naming: _Naming) -> int:
    """The number of rows whose item has two annotators."""
    first: dict[str, str] = {}
    rows: Counter[str] = Counter()
    shared = set()
    for layout, names in _names(naming).items():
        rows.update(names)
        for name, who in zip(names, layout.annotators(layout.labels[0]), strict=True):
            if len(layout.labels) > 1 or first.setdefault(name, who) != who:
                shared.add(name)
    return sum(rows[name] for name in shared if name)


def _occurrences(layout: Layout, names: list[str]) -> list[int]:
    """For each row, how often its annotator has met its item by then. In an export, tasks are counted."""
    if layout.source.tasks:
        tasks: dict[str, dict[str, int]] = defaultdict(dict)
        rows = zip(names, layout.source.tasks.cells, strict=True)
        return [tasks[name].setdefault(task, len(tasks[name]) + 1) for name, task in rows]
    met: Counter[tuple[str, str]] = Counter()
    counts = []
    for key in zip(names, layout.annotators(layout.labels[0]), strict=True):
        met[key] += 1
        counts.append(met[key] if key[0] else 1)
    return counts


def _repeats(naming: _Naming) -> int:
    return sum(count > 1 for layout, names in _names(naming).items() for count in _occurrences(layout, names))


def _tells_apart(naming: _Naming, repeats: int, choice: _Naming) -> bool:
    """Whether a further column is needed to name an item, as a document is where sentence numbers restart."""
    longer = {layout: naming[layout] + choice[layout] for layout in naming}
    if _has_role(choice, Role.ARTICLE) and all(all(columns[0].cells) for columns in choice.values()):
        before, after = ({name for names in _names(each).values() for name in names} for each in (naming, longer))
        return len(after) > len(before) and _joined(longer) > 0
    if not repeats or _repeats(longer) == repeats:
        return False
    return _joined(longer) > (_STAYS_JOINED * _joined(naming) if _is_unknown(choice) else 0)


def _numbered(layout: Layout, columns: list[Column], names: list[str]) -> list[str]:
    """A text that recurs is another item, and meets its second occurrence in the other tables."""
    counts = _occurrences(layout, names)
    if repeats := sum(count > 1 for count in counts):
        log.warning(
            "%s: %d row(s) repeat an earlier %s, and count as items of their own, in their order. "
            "--item-column overrules that, and --annotator-column if they are different people's.",
            *(layout.source, repeats, listed(columns)),
        )
    return [name if count == 1 else f"{name} #{count}" for name, count in zip(names, counts, strict=True)]


def _by_order(layouts: list[Layout]) -> dict[Layout, Items]:
    """Without names, a row is an item. Tables with the same annotators continue each other; others lie side by side."""
    items = {}
    rows_before: Counter[tuple[str, ...]] = Counter()
    spacings: dict[int, set[tuple[int, ...]]] = defaultdict(set)
    for layout in layouts:
        numbers = layout.source.row_numbers
        if _has_several_people(layout):
            raise QamError(f"{layout.source}: no column seems to name the items. Name it with --item-column.")
        people = tuple(sorted(layout.annotators(label)[0] for label in layout.labels))
        start = rows_before[people]
        rows_before[people] += len(numbers)
        spacings[start].add(tuple(number - numbers[0] for number in numbers))
        items[layout] = Items([], [str(start + n + 1) for n in range(len(numbers))])
    if any(len(found) > 1 for found in spacings.values()):
        raise QamError(
            f"{_all(layouts)} have no column that names the items, and their rows do not line up. Add such a column, "
            "name it with --item-column, or write NA where a label is missing."
        )
    if len(rows_before) > 1:
        log.warning("%s: no column names the items, so rows are joined in order. See --item-column.", _all(layouts))
    return items
