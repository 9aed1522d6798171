"""The two forms that a project can have: a task is one item, or it is a page of sentences."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, ClassVar, cast

from qam.annotation.campaign import Campaign
from qam.annotation.history import BLANK, Answer, renamed_shown
from qam.annotation.pages import ItemPage, Page
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.studio.accounts import Doubts
from qam.annotation.studio.annotations import ExportedTask
from qam.annotation.studio.answers import SOURCE, answers_of
from qam.annotation.studio.client import StoredTask
from qam.annotation.studio.page import label_config, task_data
from qam.annotation.studio.row_answers import item_tasks
from qam.annotation.studio.rows import (
    FEEDBACK,
    asked_rows,
    difference_text,
    feedback_data,
    page_data,
    rows_config,
)
from qam.annotation.studio.task_list import ITEM_LIST, PAGE_LIST, TaskList
from qam.annotation.views import most_lines

# A task's `item` and `answers`, which tell it from any other in the project.
Key = tuple[str, str]
Data = dict[str, Any]


class Form(ABC):
    """Of one person's project."""

    task_list: ClassVar[TaskList]

    def __init__(self, campaign: Campaign, person: str) -> None:
        self._campaign, self._person = campaign, person
        self._adjudicating = campaign.roles[person] == ADJUDICATOR
        self._differences = campaign.checks.differences(person)
        # Whether a task may be submitted untouched.
        self.allows_empty = campaign.first_question.has_rows and not self._adjudicating

    @abstractmethod
    def label_config(self, marker: str) -> str: ...

    @abstractmethod
    def _asked(self, task: StoredTask) -> Mapping[str, str]:
        """Its items, for the adjudicator each with the labels to rule on."""

    @abstractmethod
    def _task(self, page: Page, asked: Mapping[str, str]) -> Data: ...

    @abstractmethod
    def _feedback(self, page: Page) -> Data: ...

    @abstractmethod
    def answers(self, tasks: Sequence[ExportedTask], doubts: Doubts) -> list[Answer]: ...

    def _said(self, item: str, shown: str) -> list[Answer]:
        return [a for a in self._campaign.history(item, self._person) if (a.source, a.shown) == (SOURCE, shown)]

    def _is_pulled(self, item: str, shown: str) -> bool:
        decided = [answer for answer in self._said(item, shown) if answer.label or answer.withdraws]
        return bool(decided and decided[-1].label)

    def _was_left_blank(self, task: StoredTask, item: str, shown: str) -> bool:
        """In this task or in a later one, as far as was pulled."""
        places = (answer.place.removeprefix("task ") for answer in self._said(item, shown) if answer.problem == BLANK)
        return any(place.isdecimal() and int(place) >= task.id for place in places)

    def is_spent(self, task: StoredTask) -> bool:
        """Whether it was submitted without a label that it needs. Nobody is led to it again, so a new task must ask."""
        return task.touched and any(self._was_left_blank(task, *asked) for asked in self._asked(task).items())

    def _in_hand(self, stored: Sequence[StoredTask]) -> set[tuple[str, str]]:
        """The rows of tasks that the person has begun, which a new task for the same page must not ask again.

        Once a task is spent, or a label has been pulled from it, a row that it left blank is free to come again. One
        whose correction waits there is not.
        """
        in_hand = set()
        for task in stored:
            if task.touched:
                asked = self._asked(task).items()
                pulled = [row for row in asked if self._is_pulled(*row)]
                in_hand |= set(pulled if pulled or self.is_spent(task) else asked)
        return in_hand

    def open_tasks(self, pages: Sequence[Page], stored: Sequence[StoredTask]) -> dict[Key, Data]:
        """The tasks that the project should hold for these pages, beside those of `stored` that have been worked on."""
        campaign, tasks = self._campaign, list[Data]()
        still_open = {page.id: items for page in pages if (items := campaign.asked_on(page, self._person))}
        in_hand = self._in_hand([task for task in stored if task.item in still_open])
        for page in pages:
            if not self._differences.keys().isdisjoint(page.items):
                tasks.append(self._feedback(page))
            items = still_open.get(page.id, [])
            if items and not self._adjudicating and campaign.questions[page.question].unmarked:
                tasks.append(self._task(page, dict.fromkeys(page.items, "")))
                continue
            rows = ((item, campaign.shown(item) if self._adjudicating else "") for item in items)
            if asked := dict(row for row in rows if row not in in_hand):
                tasks.append(self._task(page, asked))
        return {(data["item"], data.get("answers", "")): data for data in tasks}

    def refreshed(self, task: StoredTask) -> Data:
        """The data that a stored task of this campaign should have now. It asks the same as before."""
        asked = self._asked(task)
        return task.data | self._task(self._campaign.pages[task.item], asked) if asked else task.data


class _ItemForm(Form):
    task_list = ITEM_LIST

    def label_config(self, marker: str) -> str:
        return label_config(self._campaign.scheme, marker, adjudicating=self._adjudicating)

    def _asked(self, task: StoredTask) -> Mapping[str, str]:
        is_asking = task.item in self._campaign.pages and task.shown != FEEDBACK
        return {task.item: renamed_shown(task.shown, self._campaign.former)} if is_asking else {}

    def _task(self, page: Page, asked: Mapping[str, str]) -> Data:
        notes = self._campaign.their_notes(page.id) if self._adjudicating else ""
        return task_data(cast(ItemPage, page).item, self._person, asked[page.id], notes)

    def _feedback(self, page: Page) -> Data:
        data = self._task(page, {page.id: ""})
        remark = f"{difference_text(*self._differences[page.id])} Choose that, and submit."
        return data | {"context": f'{data["context"]}<p class="qam-known">{escape(remark)}</p>', "answers": FEEDBACK}

    def answers(self, tasks: Sequence[ExportedTask], doubts: Doubts) -> list[Answer]:
        asking = [task for task in tasks if task.data.get("answers") != FEEDBACK]
        return answers_of(self._campaign, self._person, asking, doubts)


class _PageForm(Form):
    task_list = PAGE_LIST

    def label_config(self, marker: str) -> str:
        return rows_config(most_lines(self._campaign), marker, adjudicating=self._adjudicating)

    def _asked(self, task: StoredTask) -> Mapping[str, str]:
        page, former = self._campaign.pages.get(task.item), self._campaign.former
        return {
            row.item: renamed_shown(row.shown, former)
            for row in asked_rows(task.data)
            if page and row.item in page.items
        }

    def _task(self, page: Page, asked: Mapping[str, str]) -> Data:
        return page_data(self._campaign, page, self._person, asked)

    def _feedback(self, page: Page) -> Data:
        return feedback_data(self._campaign, page, self._person, self._differences)

    def answers(self, tasks: Sequence[ExportedTask], doubts: Doubts) -> list[Answer]:
        return answers_of(self._campaign, self._person, item_tasks(self._campaign, self._person, tasks), doubts)


def form_of(campaign: Campaign, person: str) -> Form:
    return (_PageForm if campaign.first_question.has_rows else _ItemForm)(campaign, person)
