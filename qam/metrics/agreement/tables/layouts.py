"""Who gave which label: a table is long, wide, one annotator's own, or has a row for each annotator."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from itertools import islice

from qam.errors import QamError
from qam.labels import fold
from qam.metrics.agreement.labels import label_key
from qam.metrics.agreement.tables.names import Role, names_a_label, names_a_person
from qam.metrics.agreement.tables.raters import counts_rows, rater_columns, refuse_annotators_in_rows, sharing_labels
from qam.metrics.agreement.tables.sources import Column, Options, Source, listed

log = logging.getLogger(__name__)

_SHORT = 10
# Enough to see where people differ, so that time does not grow with the pairs of files.
_TABLES_COMPARED = 3
_SHAPES = "A long table has the columns item, annotator and label; a wide one has item, then one for each annotator."


class Shape(StrEnum):
    LONG = "long"
    WIDE = "wide"
    OWN = "one annotator"
    ACROSS = "annotators in rows"


@dataclass(eq=False)
class Layout:
    """`rivals` could have been the label column too. `owner` is the annotator of a table that does not name one."""

    source: Source
    shape: Shape
    labels: list[Column]
    annotator: Column | None = None
    rivals: list[Column] = field(default_factory=list)
    owner: str = ""

    def annotators(self, label: Column) -> list[str]:
        """Who gave each cell of a column of labels."""
        return self.annotator.cells if self.annotator else [self.owner or label.name] * len(label.cells)


def likely_item(source: Source, options: Options) -> Column:
    """A first guess, good enough to tell whether two tables are about the same items."""
    named = [column for name in options.item_columns if (column := source.find(name))]
    if not named and (item := source.first(Role.ITEM)):
        return item
    others = named or source.having(Role.OTHER_ID, Role.TEXT, Role.ARTICLE) or source.having(Role.UNKNOWN)
    return max(others or source.columns, key=lambda column: len(column.values))


class Tables:
    """All the tables of one measurement. What a table means depends on the others beside it."""

    def __init__(self, sources: list[Source], options: Options) -> None:
        self._sources, self._options = sources, options
        self._item = {source: likely_item(source, options) for source in sources}

    def overlapping(self, source: Source) -> Iterator[Source]:
        ours = self._item[source].values
        return (
            other for other in self._sources if other is not source and not ours.isdisjoint(self._item[other].values)
        )

    def layout(self, source: Source) -> Layout:
        """A model's column is never guessed at, since its labels need not look like a person's."""
        models = list(filter(None, map(source.find, self._options.models)))
        if models and not self._candidates(source):
            return Layout(source, Shape.WIDE, models)
        layout = self._of_people(source)
        if layout.shape is Shape.WIDE:
            layout.labels += [column for column in models if column not in layout.labels]
        return layout

    def _of_people(self, source: Source) -> Layout:
        options = self._options
        raters = list(dict.fromkeys(filter(None, map(source.find, options.raters))))
        if raters and not options.label_column:
            return Layout(source, Shape.WIDE, raters)
        if source.find("qam_format") and not source.tasks and not options.label_column:
            return _our_sheet(source)
        candidates = self._candidates(source)
        annotator = self._annotator_column(source, candidates)
        candidates = [column for column in candidates if column is not annotator]
        label = source.label or (source.named(options.label_column) if options.label_column else None)
        if label:
            return Layout(source, Shape.LONG if annotator else Shape.OWN, [label], annotator)
        self._refuse_missing_header(source, candidates)
        if annotator and self._has_a_row_for_each(source, annotator, candidates):
            return Layout(source, Shape.ACROSS, candidates, annotator)
        if annotator or self._is_one_of_a_set(source, candidates):
            return self._with_one_label(source, candidates, annotator)
        return self._wide(source, candidates)

    def _candidates(self, source: Source) -> list[Column]:
        """The columns that may hold labels."""
        options = self._options
        taken = [source.find(name) for name in (*options.item_columns, options.adjudicator, *options.models) if name]
        found = [column for column in source.columns if column.role in (Role.LABEL, Role.UNKNOWN)]
        # In a short table, labels may run 1, 2, 3 by chance.
        could_count = (
            found if len(source.row_numbers) > _SHORT else [] if source.first(Role.ITEM) else source.columns[:1]
        )
        found = [c for c in found if c not in taken and not (c in could_count and counts_rows(c))]
        # A column without a name is the index that pandas writes, or else an annotator's who would go unnoticed.
        for column in source.columns[1:]:
            if not column.name and len(sharing_labels([column, *source.having(Role.UNKNOWN)[-1:]])) == 1:
                log.warning("%s: a column without a name is left out. If it is an annotator's, name it.", source)
        # Mechanical Turk marks what the workers entered.
        answers = [column for column in found if column.name.startswith("Answer.")]
        return [column for column in answers or found if any(column.cells) or column.role is Role.LABEL]

    def _annotator_column(self, source: Source, candidates: list[Column]) -> Column | None:
        if self._options.annotator_column is not None and not source.tasks:
            return source.named(self._options.annotator_column)
        if named := source.first(Role.ANNOTATOR):
            return named
        # A `reviewer` or a `user` may as well be one annotator's labels, or the author of the text.
        people = [column for column in candidates if names_a_person(column.name)]
        items_recur = any(column.repeats for column in (self._item[source], *source.having(Role.OTHER_ID)))
        if len(people) != 1 or not items_recur or any(self.overlapping(source)):
            return None
        # People may be numbered as labels are, so it shows nothing that their column shares numbers with another.
        is_numbered = all(map(str.isdecimal, people[0].values))
        others = [column for column in candidates if not (is_numbered and column in people)]
        return None if sharing_labels(others) else people[0]

    def _refuse_missing_header(self, source: Source, candidates: list[Column]) -> None:
        labels = {value for column in candidates for value in column.values}
        repeating = [column for column in candidates if column.repeats] or candidates
        is_named = any(column.role is not Role.UNKNOWN for column in source.columns)
        if repeating and not is_named and all(label_key(column.name) in labels for column in repeating):
            raise QamError(
                f"{source}: the first row holds labels, so the header seems to be missing. Add one or, if that is the "
                f"header, name its columns with --raters or --label-column. {_SHAPES}"
            )

    def _has_a_row_for_each(self, source: Source, annotator: Column, candidates: list[Column]) -> bool:
        named = source.having(Role.ITEM, Role.LABEL, Role.TEXT, Role.OTHER_ID) or self._options.item_columns
        return not named and len(candidates) > 1 and len(annotator.values) == len(annotator.cells) > 1

    def _is_one_of_a_set(self, source: Source, candidates: list[Column]) -> bool:
        """Whether other tables give labels to the same items, in a column of the same name."""
        others = list(self.overlapping(source))
        if not others or not candidates or source.first(Role.LABEL):
            return bool(others)
        everywhere = [c for c in candidates if all((twin := o.find(c.name)) and twin.filled for o in others)]
        repeating = [column for column in everywhere if column.repeats] or everywhere
        is_wide = bool(sharing_labels(candidates))
        own = [column for column in candidates if column.repeats and column not in everywhere]
        return any(self._differs(source, column) for column in repeating) or bool(repeating and not (is_wide or own))

    def _differs(self, source: Source, column: Column, *, within: bool = False) -> bool:
        """Whether two tables, or two rows `within` one, differ here on an item. Only an answer does."""
        seen: dict[str, set[str]] = {}
        for table in (source, *islice(self.overlapping(source), _TABLES_COMPARED)):
            values = defaultdict(set)
            twin = next((other.labels for other in table.columns if other.key == column.key), ())
            for item, label in zip(self._item[table].labels, twin, strict=False):
                if label:
                    values[item].add(label)
            if any(seen.setdefault(item, x) != x or (within and len(x) > 1) for item, x in values.items()):
                return True
        return False

    def _with_one_label(self, source: Source, candidates: list[Column], annotator: Column | None) -> Layout:
        repeating = [column for column in candidates if column.repeats] or candidates
        # A topic or a claim usually describes the item, but it may be what people were asked for.
        unlikely = [column for column in source.having(Role.CONTEXT, Role.TEXT, Role.FINAL) if column.repeats]
        differs = partial(self._differs, source, within=annotator is not None)
        answers = list(filter(differs, repeating)) or list(filter(differs, unlikely)) or repeating
        called_so = [column for column in answers if names_a_label(column.name)]
        label = source.first(Role.LABEL)
        rivals = [label] if label and label not in answers else []
        # A `label` on which nobody differs may be perfect agreement. A `type` or an `answer` rather describes the item.
        if label is None or (rivals and answers and (called_so or label.key not in ("label", "rating"))):
            label = next((found[0] for found in (called_so, answers) if len(found) == 1), None)
        if label is None and not answers:
            raise self._no_labels(source)
        if label is None:
            option = "--control" if source.tasks else "--label-column"
            otherwise = "" if source.tasks else " If they are annotators, name them with --raters a,b."
            raise QamError(f"{source}: the labels could be in {listed(answers)}. Choose with {option}.{otherwise}")
        rivals = [column for column in answers + rivals if column is not label]
        return Layout(source, Shape.LONG if annotator else Shape.OWN, [label], annotator, rivals)

    def _wide(self, source: Source, candidates: list[Column]) -> Layout:
        finals = [c for c in source.having(Role.FINAL) if fold(c.name) != fold(self._options.adjudicator or "")]
        label = source.first(Role.LABEL)
        people = [column for column in candidates if column.role is not Role.LABEL]
        if raters := rater_columns(source, people):
            if not self._options.item_columns:
                refuse_annotators_in_rows(source, raters)
            if label and label.values & raters[0].values:
                log.warning("%s: %r is left out as a final label. --raters a,b overrules that.", source, label.name)
            return Layout(source, Shape.WIDE, raters)
        if len(self._sources) == 1 and (groups := sharing_labels(candidates + finals)) and len(groups[0]) == 2:
            log.warning("%s: reading %s as annotators. --raters a,b overrules that.", source, listed(groups[0]))
            return Layout(source, Shape.WIDE, groups[0])
        if label:
            return self._with_one_label(source, candidates, None)
        if len(people) > 1 and people[0] is source.columns[0] and not people[0].repeats:
            people = people[1:]  # The items' names.
        # What the other annotators' tables have too describes the items.
        others = list(self.overlapping(source))
        people = [column for column in people if not any(other.find(column.name) for other in others)] or people
        people = [column for column in people if column.repeats] or people
        if len(people) == 1 or (len(people) == 2 and _could_be_a_pair(*people)):
            return Layout(source, Shape.WIDE, people)
        if not people:
            raise self._no_labels(source)
        raise QamError(
            f"{source}: {listed(people)} share no label, so they do not look like annotators. Name the annotators' "
            "columns with --raters a,b, or the columns of a long table with --annotator-column and --label-column."
        )

    def _no_labels(self, source: Source) -> QamError:
        return QamError(
            f"{source}: none of {listed(source.columns)} seems to hold labels. Name the columns with --label-column "
            f"or --raters. {_SHAPES}"
        )


def _could_be_a_pair(one: Column, other: Column) -> bool:
    """In a few rows, two annotators may share hardly a label."""
    return bool(one.values & other.values) or len(one.values) == len(other.values) == 1


def _our_sheet(source: Source) -> Layout:
    """A sheet that `qam annotate push` wrote says whose it is, whatever the file is called by now."""
    person = source.find("person")
    return Layout(
        source, Shape.OWN, [source.named("label")], owner=next(filter(None, person.cells if person else ()), "")
    )
