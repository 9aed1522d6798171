"""The present state of a campaign, derived from the workspace's rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from itertools import chain, count
from operator import attrgetter
from typing import Any, NamedTuple

from qam.annotation.corpora import stored_documents
from qam.annotation.history import Answer as Answer, Entry, History, shown_text
from qam.annotation.items import Item
from qam.annotation.pages import Page, evidence_page
from qam.annotation.pairing import next_pairs
from qam.annotation.questions import CLAIMS, EVIDENCE, NO, Question, argument_questions, typing_question
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace, open_workspace
from qam.corpus.schemes import parse_scheme
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.metrics.agreement.ratings import MAIN as MAIN, PILOT as PILOT
from qam.schema import Document, fold

ANNOTATOR, ADJUDICATOR = "annotator", "adjudicator"
_CONTENT = attrgetter("label", "problem", "note", "draft")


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
            self.settings = json.loads(settings)
            # How far from a claim evidence is sought. None in a campaign that only types given evidence.
            self.reach: int | None = self.settings.get("reach")
            self._read_scheme()
            self._read_people()
            self._read_pages()
            self._read_answers()
            referrals = workspace.rows("referrals", "item", "by_audit")
            self.referred: set[str] = {item for item, _ in referrals}
            self.referred_by_audit: set[str] = {item for item, by_audit in referrals if by_audit}
            self.projects = {p: (url, n) for p, url, n in workspace.rows("projects", "person", "url", "project_id")}
        self._verdicts: dict[str, tuple[State, str | None]] = {}
        self._open_evidence(self.page_of)

    def _read_scheme(self) -> None:
        self.scheme_version, scheme, guidelines = self.workspace.rows("schemes", "version", "content", "guidelines")[-1]
        self.scheme = parse_scheme(json.loads(scheme), self.workspace.folder / DATABASE_FILE)
        self.guidelines: dict[str, str] = json.loads(guidelines)
        self.questions = (
            typing_question(self.scheme) if self.reach is None else argument_questions(self.scheme, self.guidelines)
        )

    def _read_people(self) -> None:
        people = self.workspace.rows("people", "name", "role", "active")
        self.roles: dict[str, str] = {name: role for name, role, _ in people}
        self.active: list[str] = [name for name, on in {name: on for name, _, on in people}.items() if on]
        self.adjudicator = next(name for name in self.active if self.roles[name] == ADJUDICATOR)
        self.annotators = [name for name in self.active if self.roles[name] == ANNOTATOR]
        self._adjudicators = {name for name, role in self.roles.items() if role == ADJUDICATOR}

    def _read_pages(self) -> None:
        # By page.
        self.pages: dict[str, Page] = {}
        self.rounds: dict[str, str] = {}
        self.raters: dict[str, list[str]] = {}
        # By item. Only the items of a typing campaign have a text of their own.
        self.page_of: dict[str, Page] = {}
        self.histories: dict[str, History] = {}
        self.items: dict[str, Item] = {}
        for question, round_name, content in self.workspace.each_row("items", "kind", "round", "content"):
            self._add_page(Page.stored(question, content), round_name)
        assignments = self.workspace.each_row("assignments", "item", "person", "active")
        self._assignments: dict[tuple[str, str], bool] = {(page, person): on for page, person, on in assignments}
        for (page, person), on in self._assignments.items():
            if on:
                self.raters[page].append(person)

    def _add_page(self, page: Page, round_name: str) -> None:
        self.pages[page.id], self.rounds[page.id], self.raters[page.id] = page, round_name, []
        for item in page.items:
            self.page_of[item], self.histories[item] = page, History(self.raters[page.id])
        if page.item:
            self.items[page.id] = page.item

    def _read_answers(self) -> None:
        self.last_row = 0
        # Most of an answer's texts recur in thousands of others, and are kept once.
        known: dict[object, Any] = {}
        for row, batch, weighed, *fields in self.workspace.each_row(
            "answers", "seq", "batch", "weighed", *Answer._fields
        ):
            answer = Answer._make(map(known.setdefault, fields, fields))
            # Format 1 recorded neither, so they are worked out from the rows before.
            rows = self._weighs(answer) if weighed is None else tuple(json.loads(weighed))
            self.histories[answer.item].entries.append(Entry(row, answer, batch or row, rows))
            self.last_row = row

    @cached_property
    def documents(self) -> dict[tuple[str, str], Document]:
        return {d.key: d for d in chain(*stored_documents(self.workspace, self.scheme).values())}

    def assign(self, dealt: Sequence[tuple[Page, Sequence[str]]], round_name: str) -> None:
        """Add pages, each with its annotators. A command that only reads keeps them in memory."""
        shared = {"round": round_name, "format_version": FORMAT_VERSION}
        if self.workspace.writing and dealt:
            with self.workspace.transaction():
                pages = (
                    {"id": page.id, "kind": page.question, "content": page.content(), **shared} for page, _ in dealt
                )
                self.workspace.append("items", pages)
                given = ({"item": page.id, "person": name, "active": True} for page, names in dealt for name in names)
                self.workspace.append("assignments", given)
        for page, names in dealt:
            self._add_page(page, round_name)
            self.raters[page.id] += names
            self._assignments |= {(page.id, name): True for name in names}

    def _open_evidence(self, items: Iterable[str]) -> None:
        """Ask for the evidence of each of these items that is newly settled as a claim.

        It follows from the stored rows alone, so the next command opens what a killed one did not. The pages may then
        go to other pairs, with loads as even.
        """
        if self.reach is None:
            return
        new: dict[str, list[Page]] = {PILOT: [], MAIN: []}
        for item in dict.fromkeys(items):
            found_on = self.page_of[item]
            if found_on.question == CLAIMS and self.is_claim(item):
                page = evidence_page(found_on, found_on.number_of(item), self.reach)
                if page.id not in self.pages:
                    new[self.rounds[found_on.id]].append(page)
        self.assign([(page, self.annotators) for page in new[PILOT]], PILOT)
        if new[MAIN]:
            self.assign(list(zip(new[MAIN], self.next_pairs(EVIDENCE, len(new[MAIN])), strict=True)), MAIN)

    def next_pairs(self, question: str, count: int) -> list[tuple[str, str]]:
        dealt = sum(page.question == question and self.rounds[page.id] == MAIN for page in self.pages.values())
        return next_pairs(self.annotators, f"{question} {self.settings['seed']}", dealt, count)

    def is_claim(self, item: str) -> bool:
        """A correction that only waits takes no page of evidence away from people."""
        return self._by_answers(item)[1] not in (None, NO)

    def counts(self, page: Page) -> bool:
        """While a claim is withdrawn or in dispute, the answers on its evidence are kept, and do not count."""
        return page.claim_item is None or self.is_claim(page.claim_item)

    def counted_pages(self, question: str | None = None) -> list[Page]:
        return [page for page in self.pages.values() if question in (None, page.question) and self.counts(page)]

    def question(self, item: str) -> Question:
        return self.questions[self.page_of[item].question]

    def _weighs(self, answer: Answer) -> tuple[int, ...] | None:
        is_ruling = answer.label and answer.person in self._adjudicators
        return self.histories[answer.item].rows_behind(answer.shown) if is_ruling else None

    def person(self, typed: str) -> str:
        name = next((name for name in self.roles if fold(name) == fold(typed)), None)
        if name is None:
            raise QamError(f"{typed!r} is not in this campaign. {suggest(typed, self.roles)}")
        return name

    def item(self, typed: str) -> str:
        if fold(typed) not in self.page_of:
            raise QamError(
                f"There is no item {typed!r}. Ids look like {next(iter(self.page_of))}; sheets and tasks show them."
            )
        return fold(typed)

    def may_answer(self, item: str, person: str) -> bool:
        page = self.page_of.get(item)
        return page is not None and (self.roles[person] == ADJUDICATOR or (page.id, person) in self._assignments)

    def history(self, item: str, person: str | None = None) -> list[Answer]:
        return [entry.answer for entry in self.histories[item].entries if person in (None, entry.answer.person)]

    def answer(self, item: str, person: str) -> Answer | None:
        """The person's last real answer, unless they withdrew it. A skip or a lost task does not take it away."""
        return self.histories[item].answer(person)

    def labels(self, item: str) -> dict[str, str]:
        """The labels that count: those of the annotators to whom the item is assigned now."""
        return self.histories[item].labels()

    def independent_labels(self, item: str) -> dict[str, str]:
        """The labels as they were when the item was first ruled on. A later change may only follow the ruling."""
        return self.histories[item].independent_labels(self._adjudicators)

    def notes(self, item: str) -> dict[str, str]:
        """By annotator, including one who left a note and whose work then moved on."""
        return self.histories[item].notes(self.roles.keys() - self._adjudicators)

    def shown(self, item: str) -> str:
        """The present labels as the adjudicator gets them."""
        history, labels = self.histories[item], self.labels(item)
        rulings = history.rulings(self._adjudicators)
        if rulings and history.labels_weighed(rulings[-1]) == labels:
            return rulings[-1].answer.shown
        last = {entry.answer.asked_in: entry.answer for entry in history.decisions(self._adjudicators)}
        answered = {ruling.shown for ruling in last.values() if ruling.label}
        return next(text for request in count(1) if (text := shown_text(labels.values(), request)) not in answered)

    def verdict(self, item: str) -> tuple[State, str | None]:
        """The item's state, and its final label if it has one.

        Only the last ruling counts, and it holds while the answers that it weighed do. When one changes the dispute
        is open again, unless the annotators now all agree with the ruling. Nothing is final while a correction waits.
        """
        state, label = self._by_answers(item)
        history = self.histories[item]
        if label and not all(entry.answer.label for entry in history.entries):
            if any(map(history.waiting_correction, history.raters)):
                return State.WAITING, None
            if (ruling := self._last_ruling(item)) and history.waiting_correction(ruling.person):
                return State.DISPUTED, None
        return state, label

    def _last_ruling(self, item: str) -> Answer | None:
        return next((entry.answer for entry in reversed(self.histories[item].rulings(self._adjudicators))), None)

    def _by_answers(self, item: str) -> tuple[State, str | None]:
        if item not in self._verdicts:
            self._verdicts[item] = self._verdict(item)
        return self._verdicts[item]

    def _verdict(self, item: str) -> tuple[State, str | None]:
        history, labels = self.histories[item], self.labels(item)
        rulings = history.rulings(self._adjudicators)
        if rulings and history.labels_weighed(rulings[-1]).items() <= labels.items():
            return State.ADJUDICATED, rulings[-1].answer.label
        if len(labels) < len(history.raters):
            return State.WAITING, None
        label, *others = set(labels.values())
        unopposed = rulings[-1].answer.label == label if rulings else item not in self.referred
        return (State.AGREED, label) if not others and unopposed else (State.DISPUTED, None)

    def task(self, item: str, person: str) -> Task:
        if self.roles[person] == ANNOTATOR:
            return Task(self.items[item])
        return Task(self.items[item], self.shown(item), self.their_notes(item))

    def their_notes(self, item: str) -> str:
        """As the adjudicator gets them. Sorted, so that their order does not tell who wrote which."""
        return "\n".join(sorted(self.notes(item).values()))

    def asked_on(self, page: Page, person: str) -> list[str]:
        """The page's items that the person still has to answer, or to finish correcting, if the page counts."""
        if self.roles[person] == ADJUDICATOR:
            disputed = (item for item in page.items if self.verdict(item)[0] == State.DISPUTED)
            return list(disputed) if person == self.adjudicator else []
        if person not in self.raters[page.id]:
            return []
        histories = ((item, self.histories[item]) for item in page.items)
        return [item for item, its in histories if not its.is_answered_by(person) or its.waiting_correction(person)]

    def open_pages(self, person: str) -> list[Page]:
        return [page for page in self.counted_pages() if self.asked_on(page, person)]

    def open_items(self, person: str) -> list[str]:
        """What the person still has to answer, in reading order."""
        return [item for page in self.counted_pages() for item in self.asked_on(page, person)]

    def is_new(self, answer: Answer) -> bool:
        """Whether it differs from what the same source said last.

        Sources are compared with themselves only, so an untouched sheet cannot undo a change made in Label Studio.
        Only once that change is withdrawn does the sheet's label count again.
        """
        if answer.withdraws:
            is_ruling = answer.person in self._adjudicators
            standing = self._last_ruling(answer.item) if is_ruling else self.answer(answer.item, answer.person)
            if standing:  # An answer that was given elsewhere since is not this one's to take back.
                return standing.asked_in == answer.asked_in
        for known in reversed(self.history(answer.item, answer.person)):
            if known.shown == answer.shown and (known.source == answer.source or (known.withdraws and answer.label)):
                return _CONTENT(known) != _CONTENT(answer)
        return True

    def stands(self, answer: Answer) -> bool:
        """Whether it only restates the person's answer, as when a draft that changed it is gone."""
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
                "round": self.rounds[self.page_of[answer.item].id],
                "scheme_version": self.scheme_version,
            }
            for row, answer, _, weighed in entries
        )
        with self.workspace.transaction():
            self.workspace.append("answers", rows)
        for entry in entries:
            self.histories[entry.answer.item].entries.append(entry)
            self._verdicts.pop(entry.answer.item, None)
            self.last_row = entry.row
        self._open_evidence(answer.item for answer in answers)


@contextmanager
def open_campaign(workspace: PathLike, *, writing: bool = False) -> Iterator[Campaign]:
    with open_workspace(workspace, writing=writing) as opened:
        yield Campaign(opened)
