"""Which columns of a wide table are annotators'."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise

from qam.errors import QamError
from qam.metrics.agreement.labels import label_key
from qam.metrics.agreement.ratings import Ratings
from qam.metrics.agreement.tables.names import Role, names_a_rater, words
from qam.metrics.agreement.tables.sources import Column, Source, listed

log = logging.getLogger(__name__)

_REMEDY = "Name the annotators' columns with --raters a,b."
_NOT_COUNTS = "qam needs to know who gave which label to each item. If the columns are annotators, use --raters."
# With fewer rows, equal sums are too often chance.
_ROWS_FOR_COUNTS = 5
_UNLIKELY = 0.1


def counts_rows(column: Column) -> bool:
    """Whether it runs 1, 2, 3."""
    numbers = [int(label) for label in column.labels if label.isdecimal() and len(label) < 19]
    return len(numbers) == len(column.labels) > 2 and all(b == a + 1 for a, b in pairwise(numbers))


def sharing_labels(columns: list[Column]) -> list[list[Column]]:
    """Groups of columns that draw on the same labels. Ids may hit on a few labels, so they must mostly do so."""
    users = Counter(value for column in columns for value in column.values)
    groups: list[tuple[set[str], list[Column]]] = []
    for column in columns:
        shared = sum(users[label] > 1 for label in column.labels)
        if 2 * shared >= column.filled or (shared and column.repeats and len(column.values) <= 10):
            met = [group for group in groups if group[0] & column.values]
            groups = [group for group in groups if group not in met]
            values = column.values.union(*(values for values, _ in met))
            groups.append((values, [*(other for _, others in met for other in others), column]))
    found = [sorted(group, key=columns.index) for _, group in groups if len(group) > 1]
    # Two copies of a text share their values too.
    return [group for group in found if any(column.repeats for column in group)] or found


def rater_columns(source: Source, candidates: list[Column]) -> list[Column]:
    """Two or more columns, or none. A doubt gets a warning, and a likely misreading is refused."""
    _refuse_counts(source, candidates)
    groups = sharing_labels(candidates)
    if len(groups) > 1:
        groups = [group for group in groups if all(names_a_rater(column.name) for column in group)] or groups
    if len(groups) > 1:
        raise QamError(f"{source} seems to answer several questions: {'; '.join(map(listed, groups))}. {_REMEDY}")
    if not groups:
        return []
    by_name = [column for column in groups[0] if names_a_rater(column.name)]
    raters = by_name if len(by_name) > 1 else groups[0]
    # Beside `ann`, a column `ann_sure` is something else of hers, though `ann2` may be another person.
    names = {words(column.name) for column in raters}
    main = [c for c in raters if words(c.name)[:-1] not in names or c.name[-1:].isdecimal()]
    raters = main if len(main) > 1 else raters
    if is_a_grid(column.name for column in raters):
        raise QamError(f"{source} seems to have several columns for each annotator: {listed(raters)}. {_REMEDY}")
    if len({column.key for column in raters}) < len(raters):
        raise QamError(f"{source}: each annotator's column needs a name of its own in the header.")
    # Ids and texts fill their column, and do not repeat.
    could_be = [c for c in candidates if c in groups[0] or c.repeats or 2 * c.filled < len(c.cells)]
    if doubtful := [column for column in could_be if column not in raters]:
        log.warning("%s: reading %s as annotators, and not %s. %s", source, listed(raters), listed(doubtful), _REMEDY)
    return raters


def _refuse_counts(source: Source, columns: list[Column]) -> None:
    numeric = [column for column in columns if all(value.isdecimal() and len(value) < 9 for value in column.values)]
    if len(numeric) < 2 or all(names_a_rater(column.name) for column in numeric):
        return
    if sum(label_key(column.name) in source.columns[0].values for column in numeric) == len(source.row_numbers) > 1:
        raise QamError(f"{source} has the same names across and down, like a confusion matrix. {_NOT_COUNTS}")
    totals = {sum(int(label or 0) for label in row) for row in zip(*(c.labels for c in numeric), strict=True)}
    cells = {label or "0" for column in numeric for label in column.labels}
    # Two annotators who always differ on 0 and 1 have equal sums too.
    could_be_counts = "0" in cells and len(cells) > (2 if len(numeric) == 2 else 1)
    if could_be_counts and len(totals) == 1 and len(source.row_numbers) >= _ROWS_FOR_COUNTS:
        raise QamError(
            f"{source}: {listed(numeric)} add up to {totals.pop()} in every row, so they seem to be counts for each "
            f"label. {_NOT_COUNTS}"
        )


def is_a_grid(names: Iterable[str]) -> bool:
    """As in `ann_stance`, `bo_stance`, `ann_type`, `bo_type`: two beginnings have the same two endings."""
    endings = defaultdict(set)
    for name in map(words, names):
        for cut in range(1, len(name)):
            endings[name[:cut]].add(name[cut:])
    several = [found for found in endings.values() if len(found) > 1]
    return any(len(one & other) > 1 for one, other in combinations(several, 2))


def refuse_an_adjudicator(ratings: Ratings) -> None:
    """One who is never alone against the rest, or who labels only where the rest differ, would raise the agreement."""
    alone: Counter[str] = Counter()
    others_differ: Counter[str] = Counter()
    # That an annotator like the rest would never be the one who stands alone.
    chance: dict[str, float] = defaultdict(lambda: 1.0)
    for pattern, copies in Counter(tuple(given.items()) for given in ratings.items.values()).items():
        votes = Counter(label for _, label in pattern)
        for name, label in pattern if len(pattern) > 2 else ():
            others_differ[name] += copies * (len(votes) - (votes[label] == 1) > 1)
            if len(votes) == 2 and 1 in votes.values():
                alone[name] += copies * (votes[label] == 1)
                chance[name] *= (1 - 1 / len(pattern)) ** copies
    never = [name for name in alone if not alone[name]]
    is_odd = len(never) == 1 and len(alone) * chance[never[0]] < _UNLIKELY
    signs = {never[0]: "is never alone against the rest"} if is_odd else {}
    compared = [given for given in ratings.items.values() if len(given) > 1]
    disputed = sum(len(set(given.values())) > 1 for given in compared) / max(1, len(compared))
    labelled = Counter(name for given in compared for name in given)
    for name, ruled in others_differ.items():
        if ruled == labelled[name] and len(labelled) * disputed**ruled < _UNLIKELY:
            signs[name] = "labels only items on which the others differ"
    for name, sign in signs.items():
        raise QamError(
            f"{name!r} {sign}, as an adjudicator does, whose labels must not count. Name the annotators with --raters "
            f"a,b, with or without {name!r}."
        )


def refuse_annotators_in_rows(source: Source, raters: list[Column]) -> None:
    """More columns of labels than rows, beside a first column of names."""
    first = source.columns[0]
    if (
        len(raters) > len(source.row_numbers) > 1
        and first not in raters
        and first.role in (Role.UNKNOWN, Role.ROW_NUMBER)
        and not all(value.isdecimal() for value in first.values)
        and not all(names_a_rater(column.name) for column in raters)
    ):
        raise QamError(
            f"{source} has more columns of labels than rows. If each row is an annotator, say so with "
            f"--annotator-column {first.name!r}; if each is an item, with --item-column {first.name!r}."
        )
