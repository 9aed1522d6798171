"""The present state of a campaign, derived from the workspace's rows."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from qam.annotation.history import Answer as Answer, Entry, History, shown_text
from qam.annotation.items import Item
from qam.annotation.workspace import DATABASE_FILE, Workspace, open_workspace
from qam.corpus.schemes import parse_scheme
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.schema import fold

ANNOTATOR, ADJUDICATOR = "annotator", "adjudicator"
PILOT, MAIN = "pilot", "main"


class State(StrEnum):
    AGREED = "agreed"
    DISPUTED = "disputed"
    ADJUDICATED = "adjudicated"
    WAITING = "waiting"


class Task(NamedTuple):
    """An item as one person gets it. Only the adjudicator's has `shown` labels and `notes`, and those have no names.

    `shown` differs whenever a new ruling is needed, so with the item's id it tells one task from another.
    """

    item: Item
    shown: str = ""
    notes: str = ""


class Campaign:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        with workspace.transaction():
            self.id, settings = workspace.rows("campaign", "id", "settings")[0]
            self.scheme_version, scheme = workspace.rows("schemes", "version", "content")[-1]
            items = workspace.rows("items", "id", "round", "content")
            people = workspace.rows("people", "name", "role", "active")
            assignments = workspace.rows("assignments", "item", "person", "active")
            self.referred: set[str] = {item for (item,) in workspace.rows("referrals", "item")}
            answers = workspace.rows("answers", "seq", "batch", "weighed", *Answer._fields)
            self.projects = {p: (url, n) for p, url, n in workspace.rows("projects", "person", "url", "project_id")}
        self.settings = json.loads(settings)
        self.scheme = parse_scheme(json.loads(scheme), workspace.folder / DATABASE_FILE)
        self.items: dict[str, Item] = {item: Item(**json.loads(content)) for item, _, content in items}
        self.rounds: dict[str, str] = {item: name for item, name, _ in items}
        self.roles: dict[str, str] = {name: role for name, role, _ in people}
        self.active: list[str] = [name for name, on in {name: on for name, _, on in people}.items() if on]
        self.adjudicator = next(name for name in self.active if self.roles[name] == ADJUDICATOR)
        self.annotators = [name for name in self.active if self.roles[name] == ANNOTATOR]
        self._adjudicators = {name for name, role in self.roles.items() if role == ADJUDICATOR}
        self._assignments: dict[tuple[str, str], bool] = {(item, person): on for item, person, on in assignments}
        self.raters: dict[str, list[str]] = {item: [] for item in self.items}
        for (item, person), on in self._assignments.items():
            if on:
                self.raters[item].append(person)
        self.histories = {item: History(raters) for item, raters in self.raters.items()}
        self.last_row = 0
        for row, batch, weighed, *fields in answers:
            answer = Answer._make(fields)
            # Format 1 recorded neither, so they are worked out from the rows before.
            rows = self._weighs(answer) if weighed is None else tuple(json.loads(weighed))
            self._add(Entry(row, answer, batch or row, rows))

    def _add(self, entry: Entry) -> None:
        self.histories[entry.answer.item].entries.append(entry)
        self.last_row = entry.row

    def _weighs(self, answer: Answer) -> tuple[int, ...] | None:
        is_ruling = answer.label and answer.person in self._adjudicators
        return self.histories[answer.item].rows_behind(answer.shown) if is_ruling else None

    def person(self, typed: str) -> str:
        name = next((name for name in self.roles if fold(name) == fold(typed)), None)
        if name is None:
            raise QamError(f"{typed!r} is not in this campaign. {suggest(typed, self.roles)}")
        return name

    def item(self, typed: str) -> Item:
        if fold(typed) not in self.items:
            raise QamError(
                f"There is no item {typed!r}. Ids look like {next(iter(self.items))}; sheets and tasks show them."
            )
        return self.items[fold(typed)]

    def may_answer(self, item: str, person: str) -> bool:
        return item in self.items and (self.roles[person] == ADJUDICATOR or (item, person) in self._assignments)

    def history(self, item: str, person: str | None = None) -> list[Answer]:
        return [entry.answer for entry in self.histories[item].entries if person in (None, entry.answer.person)]

    def answer(self, item: str, person: str) -> Answer | None:
        """The person's last real answer. A later skip or deletion does not take it away."""
        return self.histories[item].answer(person)

    def labels(self, item: str) -> dict[str, str]:
        """The labels that count: those of the annotators to whom the item is assigned now."""
        return self.histories[item].labels()

    def independent_labels(self, item: str) -> dict[str, str]:
        """The labels as they were when the item was first ruled on. A later change may only follow the ruling."""
        history = self.histories[item]
        rulings = history.rulings(self._adjudicators)
        return history.labels_before(rulings[0]) if rulings else history.labels()

    def notes(self, item: str) -> dict[str, str]:
        """By annotator, including one who left a note and whose work then moved on."""
        return self.histories[item].notes(self.roles.keys() - self._adjudicators)

    def shown(self, item: str) -> str:
        """The present labels as the adjudicator gets them."""
        history, labels = self.histories[item], self.labels(item)
        rulings = history.rulings(self._adjudicators)
        if rulings and history.labels_weighed(rulings[-1]) == labels:
            return rulings[-1].answer.shown
        answered = {entry.answer.shown for entry in history.decisions(self._adjudicators)}
        return next(text for request in count(1) if (text := shown_text(labels.values(), request)) not in answered)

    def verdict(self, item: str) -> tuple[State, str | None]:
        """The item's state, and its final label if it has one.

        Only the last ruling counts, and it holds while the answers that it weighed do. When one changes the dispute
        is open again, unless the annotators now all agree with the ruling.
        """
        history, labels = self.histories[item], self.labels(item)
        rulings = history.rulings(self._adjudicators)
        if rulings and history.labels_weighed(rulings[-1]).items() <= labels.items():
            return State.ADJUDICATED, rulings[-1].answer.label
        if len(labels) < len(self.raters[item]):
            return State.WAITING, None
        label, *others = set(labels.values())
        unopposed = rulings[-1].answer.label == label if rulings else item not in self.referred
        return (State.AGREED, label) if not others and unopposed else (State.DISPUTED, None)

    def task(self, item: str, person: str) -> Task:
        if self.roles[person] == ANNOTATOR:
            return Task(self.items[item])
        return Task(self.items[item], self.shown(item), "\n".join(sorted(self.notes(item).values())))

    def open_items(self, person: str) -> list[str]:
        """What the person still has to answer, in reading order."""
        if self.roles[person] == ANNOTATOR:
            return [item for item, raters in self.raters.items() if person in raters and not self.answer(item, person)]
        return [item for item in self.items if person == self.adjudicator and self.verdict(item)[0] == State.DISPUTED]

    def is_new(self, answer: Answer) -> bool:
        """Whether it differs from what the same source said last.

        Sources are compared with themselves only, so an untouched sheet cannot undo a change made in Label Studio.
        """
        for known in reversed(self.history(answer.item, answer.person)):
            if (known.source, known.shown) == (answer.source, answer.shown):
                return (known.label, known.problem, known.note) != (answer.label, answer.problem, answer.note)
        return True

    def stands(self, answer: Answer) -> bool:
        """Whether it only restates the person's answer, as when a label that was cleared is back."""
        known = self.answer(answer.item, answer.person)
        compared = attrgetter("source", "shown", "label", "note")
        return known is not None and compared(known) == compared(answer)

    def store(self, answers: Sequence[Answer]) -> None:
        """Add one person's rows to the history, all or none."""
        batch = self.last_row + 1
        entries = [Entry(row, answer, batch, self._weighs(answer)) for row, answer in enumerate(answers, batch)]
        rows = (
            {
                **answer._asdict(),
                "seq": row,
                "batch": batch,
                "weighed": None if weighed is None else json.dumps(weighed),
                "round": self.rounds[answer.item],
                "scheme_version": self.scheme_version,
            }
            for row, answer, _, weighed in entries
        )
        with self.workspace.transaction():
            self.workspace.append("answers", rows)
        for entry in entries:
            self._add(entry)


@contextmanager
def open_campaign(workspace: PathLike, *, writing: bool = False) -> Iterator[Campaign]:
    with open_workspace(workspace, writing=writing) as opened:
        yield Campaign(opened)
