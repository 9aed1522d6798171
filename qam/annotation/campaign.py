"""The present state of a campaign, derived from the workspace's rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from qam.annotation.items import Item
from qam.annotation.workspace import DATABASE_FILE, Workspace, open_workspace
from qam.corpus.schemes import parse_scheme
from qam.corpus.splits import Corpus, parse_window
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.schema import fold

ANNOTATOR, ADJUDICATOR = "annotator", "adjudicator"
PILOT, MAIN = "pilot", "main"
SHOWN_SEPARATOR = " | "


class State(StrEnum):
    AGREED = "agreed"
    DISPUTED = "disputed"
    ADJUDICATED = "adjudicated"
    WAITING = "waiting"


class Answer(NamedTuple):
    """What came back from a person about an item. Without a `label` it is no answer, and `problem` says why."""

    item: str
    person: str
    source: str
    label: str | None
    problem: str = ""
    note: str = ""
    # For a ruling: the annotators' labels that the adjudicator saw.
    shown: str = ""
    place: str = ""
    changed_at: str = ""


class Task(NamedTuple):
    """An item as one person gets it. Only the adjudicator's has `shown` labels and `notes`, and those have no names."""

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
            answers = workspace.rows("answers", *Answer._fields)
            self.projects = {p: (url, n) for p, url, n in workspace.rows("projects", "person", "url", "project_id")}
        self.settings = json.loads(settings)
        self.scheme = parse_scheme(json.loads(scheme), workspace.folder / DATABASE_FILE)
        self.items: dict[str, Item] = {item: Item(**json.loads(content)) for item, _, content in items}
        self.rounds: dict[str, str] = {item: name for item, name, _ in items}
        self.roles: dict[str, str] = {name: role for name, role, _ in people}
        self.active: list[str] = [name for name, on in {name: on for name, _, on in people}.items() if on]
        self.adjudicator = next(name for name in self.active if self.roles[name] == ADJUDICATOR)
        self.annotators = [name for name in self.active if self.roles[name] == ANNOTATOR]
        self._assignments: dict[tuple[str, str], bool] = {(item, person): on for item, person, on in assignments}
        self.raters: dict[str, list[str]] = {item: [] for item in self.items}
        for (item, person), on in self._assignments.items():
            if on:
                self.raters[item].append(person)
        self._history: dict[str, list[Answer]] = defaultdict(list)
        for answer in map(Answer._make, answers):
            self._history[answer.item].append(answer)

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
        return [answer for answer in self._history.get(item, ()) if person in (None, answer.person)]

    def answer(self, item: str, person: str) -> Answer | None:
        """The person's last real answer. A later skip or deletion does not take it away."""
        return next((answer for answer in reversed(self.history(item, person)) if answer.label), None)

    def labels(self, item: str) -> dict[str, str]:
        """The labels that count: those of the annotators to whom the item is assigned now."""
        raters = self.raters[item]
        return {a.person: a.label for a in self._history.get(item, ()) if a.label and a.person in raters}

    def shown(self, item: str) -> str:
        """Sorted, so that their order does not tell who gave which."""
        return SHOWN_SEPARATOR.join(sorted(self.labels(item).values()))

    def verdict(self, item: str) -> tuple[State, str | None]:
        """The item's state, and its final label if it has one.

        A ruling holds while the labels that it weighed do. When one changes the dispute is open again,
        unless the annotators now all agree with the ruling.
        """
        labels = Counter(self.labels(item).values())
        rulings = [a for a in self._history.get(item, ()) if a.label and self.roles[a.person] == ADJUDICATOR]
        for ruling in reversed(rulings):
            if Counter(filter(None, ruling.shown.split(SHOWN_SEPARATOR))) <= labels:
                return State.ADJUDICATED, ruling.label
        if labels.total() < len(self.raters[item]):
            return State.WAITING, None
        label = next(iter(labels))
        unopposed = rulings[-1].label == label if rulings else item not in self.referred
        return (State.AGREED, label) if len(labels) == 1 and unopposed else (State.DISPUTED, None)

    def task(self, item: str, person: str) -> Task:
        if self.roles[person] == ANNOTATOR:
            return Task(self.items[item])
        notes = [answer.note for rater in self.raters[item] if (answer := self.answer(item, rater)) and answer.note]
        return Task(self.items[item], self.shown(item), "\n".join(sorted(notes)))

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

    def store(self, answers: Sequence[Answer]) -> None:
        """Add rows to the history, all or none."""
        with self.workspace.transaction():
            self.workspace.append(
                "answers",
                ({**a._asdict(), "round": self.rounds[a.item], "scheme_version": self.scheme_version} for a in answers),
            )
        for answer in answers:
            self._history[answer.item].append(answer)

    def corpus(self) -> Corpus:
        """Every corpus that was added. Where two hold the same article, the later one's windows stand."""
        corpus: Corpus = {}
        for (content,) in self.workspace.rows("corpora", "content"):
            added = {
                split: [parse_window(entry, self.scheme, str(self.workspace.folder)) for entry in entries]
                for split, entries in json.loads(content).items()
            }
            replaced = {window.doc_id for windows in added.values() for window in windows}
            corpus = {split: [w for w in windows if w.doc_id not in replaced] for split, windows in corpus.items()}
            for split, windows in added.items():
                corpus.setdefault(split, []).extend(windows)
        return corpus


@contextmanager
def open_campaign(workspace: PathLike, *, writing: bool = False) -> Iterator[Campaign]:
    with open_workspace(workspace, writing=writing) as opened:
        yield Campaign(opened)
