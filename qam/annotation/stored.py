"""A workspace's rows in memory: its people, its pages, and each item's history."""

import json
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

from qam.annotation.checks import CHECK, Checks
from qam.annotation.corpora import StoredCorpus, stored_corpus
from qam.annotation.history import SAID, Answer, Entry, History, renamed_shown
from qam.annotation.items import EVIDENCE_TYPE
from qam.annotation.pages import Page
from qam.annotation.pairing import Dealt, Team
from qam.annotation.question import CLAIMS, EVIDENCE
from qam.annotation.questions import questions_of
from qam.annotation.workspace import DATABASE_FILE, FORMAT_VERSION, Workspace
from qam.corpus.document_files import parse_document
from qam.corpus.schemes import parse_scheme
from qam.schema import Document, Key

ANNOTATOR, ADJUDICATOR = "annotator", "adjudicator"
# The roles of models. The first only answers for comparison.
MODEL, SECOND_READER = MODEL_ROLES = "model", "second reader"
_SAID = attrgetter(*SAID)


class StoredCampaign:
    """Its corpus and its `entries` are read when they are first needed, so ask for them while it is open."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        with workspace.transaction():
            self.id, settings = workspace.rows("campaign", "id", "settings")[0]
            self.settings = json.loads(settings)
            self._read_scheme()
            self._read_people()
            referrals = workspace.rows("referrals", "item", "by_audit")
            self.referred: set[str] = {item for item, _ in referrals}
            self.referred_by_audit: set[str] = {item for item, by_audit in referrals if by_audit}
            self._read_pages()
            self._read_checks()
            self._read_answers()
            self.projects = {p: (url, n) for p, url, n in workspace.rows("projects", "person", "url", "project_id")}

    def _read_scheme(self) -> None:
        store = self.workspace
        self.scheme_version, scheme, guidelines, former = store.rows(
            "schemes", "version", "content", "guidelines", "former"
        )[-1]
        self.former: dict[str, str] = json.loads(former)
        self.scheme = replace(
            parse_scheme(json.loads(scheme), store.folder / DATABASE_FILE), former=tuple(self.former.items())
        )
        self.guidelines: dict[str, str] = json.loads(guidelines)
        # How far from a claim evidence is sought, where pages have sentences as their rows.
        self.reach: int | None = self.settings.get("reach")
        before_format_4 = [EVIDENCE_TYPE] if self.reach is None else [CLAIMS, EVIDENCE]
        asks: dict[str, set[Key]] = defaultdict(set)
        for (stored,) in store.rows("corpora", "asks"):
            for name, keys in (json.loads(stored) if stored else dict.fromkeys(before_format_4, ())).items():
                asks[name].update(map(tuple, keys))
        questions = questions_of(self.scheme, self.guidelines, asks, self.reach or 0, self.settings["seed"])
        self.questions = {question.name: question for question in questions}
        self.first_question = questions[0]
        self.layers = [layer for question in questions for layer in (question.whether, question.which) if layer]

    def _read_people(self) -> None:
        everyone = self.workspace.rows("people", "name", "role", "active", "redone")
        # By name, the role of each. No transport, link or figure of the people's knows them.
        self.models: dict[str, str] = {name: role for name, role, _, _ in everyone if role in MODEL_ROLES}
        self.second_reader = next((name for name, role in self.models.items() if role == SECOND_READER), None)
        # Whether it still gets pages.
        self.has_second_reader = any([on for name, _, on, _ in everyone if name == self.second_reader][-1:])
        people = [row for row in everyone if row[0] not in self.models]
        self.roles: dict[str, str] = {name: role for name, role, _, _ in people}
        self.active: list[str] = [name for name, on in {name: on for name, _, on, _ in people}.items() if on]
        # Their answers count no more.
        self.redone: set[str] = {name for name, _, _, redone in people if redone}
        self.adjudicator = next((name for name in self.active if self.roles[name] == ADJUDICATOR), None)
        self.annotators = [name for name in self.active if self.roles[name] == ANNOTATOR]
        self.team = Team(self.annotators, min(2, len(self.settings["annotators"])))
        self._adjudicators = frozenset(name for name, role in self.roles.items() if role == ADJUDICATOR) - self.redone

    def _read_pages(self) -> None:
        # By page.
        self.pages: dict[str, Page] = {}
        self.rounds: dict[str, str] = {}
        # Everyone to whom it was ever assigned, with whether it still is.
        self._assigned: dict[str, dict[str, bool]] = defaultdict(dict)
        self.raters: dict[str, tuple[str, ...]] = {}
        # By item.
        self.histories: dict[str, History] = {}
        self._blank_history = cache(
            lambda raters, *rest: History(raters, self._adjudicators, self.second_reader, *rest)
        )
        # The documents of which the second reader was ever given a page.
        self.shared_with_model: set[Key] = set()
        for page, person, on in self.workspace.each_row("assignments", "item", "person", "active"):
            self._assigned[page][person] = on
        for question, round_name, content in self.workspace.each_row("items", "kind", "round", "content"):
            self._add_page(self.questions[question].stored_page(content), round_name)

    def _add_page(self, page: Page, round_name: str) -> None:
        if round_name == CHECK:
            self._assigned[page.id] = {
                name: name in self.active for name, its in self.roles.items() if its == ANNOTATOR
            }
        raters = tuple(person for person, on in self._assigned[page.id].items() if on)
        self.pages[page.id], self.rounds[page.id], self.raters[page.id] = page, round_name, raters
        if self.was_given(page, self.second_reader):
            self.shared_with_model.add(page.key)
        self.histories.update(dict.fromkeys(page.items, self._blank_history(raters, False)))
        for item in self.referred.intersection(page.items):
            self.histories[item] = self._blank_history(raters, True)

    def _read_checks(self) -> None:
        known = (
            parse_document(entry, self.scheme, str(self.workspace.folder)) for entry in self.settings.get("known", ())
        )
        self.known = {document.key: document for document in known}
        pages = [page for page in self.pages.values() if self.rounds[page.id] == CHECK]
        labels = {
            item: self.questions[page.question].known_label(self.known[page.key], page, item)
            for page in pages
            for item in page.items
        }
        self.checks = Checks(pages, labels, self.histories)

    def _renamed(self, answer: Answer) -> Answer:
        label, draft = (self.former.get(name or "", name) for name in (answer.label, answer.draft))
        return answer._replace(label=label, draft=draft or "", shown=renamed_shown(answer.shown, self.former))

    def _said(self, packed: str) -> tuple[Any, ...]:
        said: tuple[Any, ...] = _SAID(
            self._renamed(Answer(item="", **dict(zip(SAID, json.loads(packed), strict=True))))
        )
        return said

    def _read_answers(self) -> None:
        self.last_row = self.workspace.last_row("answers")
        # Of each row, among the answers on its item.
        histories, positions = self.histories, array("I", [0]) * (self.last_row + 1)
        # By model and item.
        self.model_labels: dict[str, dict[str, str]] = {name: {} for name in self.models}
        # Few answers differ in what they say, so SQLite hands that over as one text, which is unpacked once.
        unpacked, said_as_one = cache(self._said), f"json_array({', '.join(SAID)})"
        for row, item, weighed, packed in self.workspace.each_row("answers", "seq", "item", "weighed", said_as_one):
            said = unpacked(packed)
            if said[0] in self.model_labels:
                person, _, label, *_ = said
                self.model_labels[person][item] = label
                if self._is_aside(item, person):
                    continue
            history = histories[item]
            positions[row] = len(history.steps)
            # Format 1 did not record what a ruling weighed.
            histories[item] = history.then(said, weighed and tuple(map(positions.__getitem__, json.loads(weighed))))

    def was_given(self, page: Page, name: str | None) -> bool:
        """Now, or earlier."""
        return name in self._assigned[page.id]

    def _is_aside(self, item: str, name: str) -> bool:
        """A model's answer on a page that it was not given is in no history, and so can sway nothing."""
        return name in self.models and not self.was_given(self.page_of[item], name)

    @cached_property
    def page_of(self) -> dict[str, Page]:
        return {item: page for page in self.pages.values() for item in page.items}

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """By item, each answer whole, with where and when it was given. Each is the same step of the item's history."""
        entries = defaultdict(list)
        # Most of an answer's texts recur in thousands of others, and are kept once.
        known: dict[object, object] = {}
        for row, batch, *fields in self.workspace.each_row("answers", "seq", "batch", *Answer._fields):
            if row <= self.last_row and not self._is_aside(*fields[:2]):
                answer = Answer._make(map(known.setdefault, fields, fields))
                entries[answer.item].append(Entry(row, self._renamed(answer) if self.former else answer, batch or row))
        return entries

    @cached_property
    def corpus(self) -> StoredCorpus:
        return stored_corpus(self.workspace, self.scheme, only_types=not self.first_question.has_rows)

    @cached_property
    def documents(self) -> dict[Key, Document]:
        """Those of the checks too."""
        return {text.key: text for split in self.corpus.splits.values() for text in split.documents} | self.known

    def assign(self, dealt: Sequence[Dealt], round_name: str) -> None:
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
            self._assigned[page.id] = dict.fromkeys(names, True)
            self._add_page(page, round_name)
            self.page_of.update(dict.fromkeys(page.items, page))

    def store(self, answers: Sequence[Answer]) -> None:
        """Add one person's rows to the history, all or none."""
        batch, entries = self.last_row + 1, self.entries

        def row_of(row: int, answer: Answer) -> dict[str, object]:
            weighed = self.histories[answer.item].then(_SAID(answer)).steps[-1].weighed
            return {
                **answer._asdict(),
                "seq": row,
                "batch": batch,
                "weighed": None if weighed is None else json.dumps([entries[answer.item][n].row for n in weighed]),
                "round": self.rounds[self.page_of[answer.item].id],
                "scheme_version": self.scheme_version,
            }

        with self.workspace.transaction():
            self.workspace.append("answers", (row_of(*numbered) for numbered in enumerate(answers, batch)))
        for row, answer in enumerate(answers, batch):
            if answer.person in self.models:
                self.model_labels[answer.person][answer.item] = str(answer.label)
                if self._is_aside(answer.item, answer.person):
                    continue
            self.histories[answer.item] = self.histories[answer.item].then(_SAID(answer))
            entries[answer.item].append(Entry(row, answer, batch))
        self.last_row += len(answers)
