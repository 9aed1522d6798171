"""The two forms that a project can have: a task is one item, or it is a page of sentences."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast

from qam.annotation.campaign import ADJUDICATOR, Campaign
from qam.annotation.history import Answer
from qam.annotation.pages import ItemPage
from qam.annotation.studio.annotations import ExportedTask
from qam.annotation.studio.answers import SOURCE, answers_of
from qam.annotation.studio.client import StoredTask
from qam.annotation.studio.page import label_config, task_data
from qam.annotation.studio.row_answers import item_tasks
from qam.annotation.studio.rows import asked_rows, disputes_text, page_data, rows_config
from qam.annotation.studio.task_list import ITEM_LIST, PAGE_LIST, TaskList
from qam.annotation.views import most_lines

# A task's `item` and `answers`, which tell it from any other in the project.
Key = tuple[str, str]
Data = dict[str, Any]


class Form(Protocol):
    """Of one person's project."""

    task_list: TaskList
    # Whether a task may be submitted untouched.
    allows_empty: bool

    def label_config(self, marker: str) -> str: ...

    def open_tasks(self, stored: Sequence[StoredTask]) -> dict[Key, Data]:
        """The tasks that the project should hold, beside those of `stored` that have been worked on."""

    def refreshed(self, task: StoredTask) -> Data:
        """The data that a stored task of this campaign should have now. It asks the same as before."""

    def answers(self, tasks: Sequence[ExportedTask]) -> list[Answer]: ...


class _ItemForm:
    task_list = ITEM_LIST
    allows_empty = False

    def __init__(self, campaign: Campaign, person: str) -> None:
        self._campaign, self._person = campaign, person
        self._adjudicating = campaign.roles[person] == ADJUDICATOR

    def label_config(self, marker: str) -> str:
        return label_config(self._campaign.scheme, marker, adjudicating=self._adjudicating)

    def open_tasks(self, stored: Sequence[StoredTask]) -> dict[Key, Data]:
        campaign, tasks = self._campaign, {}
        for page in campaign.open_pages(self._person):
            shown, notes = (campaign.shown(page.id), campaign.their_notes(page.id)) if self._adjudicating else ("", "")
            tasks[page.id, shown] = task_data(cast(ItemPage, page).item, self._person, shown, notes)
        return tasks

    def refreshed(self, task: StoredTask) -> Data:
        return task.data | {"their_notes": self._campaign.their_notes(task.item)} if self._adjudicating else task.data

    def answers(self, tasks: Sequence[ExportedTask]) -> list[Answer]:
        return answers_of(self._campaign, self._person, tasks)


class _PageForm:
    task_list = PAGE_LIST

    def __init__(self, campaign: Campaign, person: str) -> None:
        self._campaign, self._person = campaign, person
        self._adjudicating = campaign.roles[person] == ADJUDICATOR
        self.allows_empty = not self._adjudicating

    def label_config(self, marker: str) -> str:
        return rows_config(most_lines(self._campaign), marker, adjudicating=self._adjudicating)

    def open_tasks(self, stored: Sequence[StoredTask]) -> dict[Key, Data]:
        campaign, person = self._campaign, self._person
        in_hand = self._disputes_in_hand(stored) if self._adjudicating else set()
        tasks = {}
        for page in campaign.open_pages(person):
            asked = {
                item: campaign.shown(item) if self._adjudicating else "" for item in campaign.asked_on(page, person)
            }
            if asked := {item: shown for item, shown in asked.items() if (item, shown) not in in_hand}:
                tasks[page.id, disputes_text(page, asked)] = page_data(campaign, page, person, asked)
        return tasks

    def _disputes_in_hand(self, stored: Sequence[StoredTask]) -> set[tuple[str, str]]:
        """Those of tasks that the adjudicator has begun, which a new task for the same page must not ask again.

        Once a ruling has been pulled from a task, it is finished, and a row that it left blank is free to come again.
        One whose correction waits there is not.
        """
        in_hand = set()
        for asked in (self._asked(task) for task in stored if task.touched):
            pulled = [dispute for dispute in asked.items() if self._is_pulled(*dispute)]
            in_hand |= set(pulled or asked.items())
        return in_hand

    def _is_pulled(self, item: str, shown: str) -> bool:
        history = self._campaign.history(item, self._person)
        said = [a for a in history if (a.label or a.withdraws) and (a.source, a.shown) == (SOURCE, shown)]
        return bool(said and said[-1].label)

    def _asked(self, task: StoredTask) -> Mapping[str, str]:
        page = self._campaign.pages.get(task.item)
        return {row.item: row.shown for row in asked_rows(task.data) if page and row.item in page.items}

    def refreshed(self, task: StoredTask) -> Data:
        asked = self._asked(task)
        if not asked:
            return task.data
        return task.data | page_data(self._campaign, self._campaign.pages[task.item], self._person, asked)

    def answers(self, tasks: Sequence[ExportedTask]) -> list[Answer]:
        return answers_of(self._campaign, self._person, item_tasks(self._campaign, self._person, tasks))


def form_of(campaign: Campaign, person: str) -> Form:
    return (_PageForm if campaign.first_question.unmarked else _ItemForm)(campaign, person)
