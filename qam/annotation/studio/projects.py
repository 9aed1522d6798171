"""The Label Studio transport: a project for each person, since in a shared one people see each other's answers."""

import hashlib
import logging
from collections.abc import Collection
from functools import cached_property
from typing import Any

from qam.annotation.campaign import ADJUDICATOR, Campaign
from qam.annotation.history import Answer
from qam.annotation.studio.annotations import parse_tasks
from qam.annotation.studio.answers import SOURCE, pulled_from
from qam.annotation.studio.client import Client, Project, StoredTask
from qam.annotation.studio.forms import Form, Key, form_of
from qam.annotation.studio.page import guidelines_html, is_earlier_page
from qam.annotation.studio.task_list import TaskList
from qam.annotation.transport import PersonError
from qam.errors import QamError
from qam.labels import fold
from qam.progress import progress

log = logging.getLogger(__name__)

_LONGEST_TITLE = 50
_ATTEMPTS = 4


class Projects:
    def __init__(self, campaign: Campaign, client: Client) -> None:
        self._campaign = campaign
        self._client = client
        self._listed = self._client.projects()
        self._emails = self._client.accounts()

    def _remember_account(self, person: str) -> None:
        """For reading exports. A server may have many other people's addresses, which are not the workspace's."""
        store, url = self._campaign.workspace, self._client.url
        known = store.rows("accounts", "url", "account_id", "email")
        for number, email in self._emails.items():
            if fold(email) == fold(person) and (url, number, email) not in known:
                store.append("accounts", [{"url": url, "account_id": number, "email": email}])

    def _marked(self, person: str) -> list[Project]:
        return [p for p in self._listed if self._marker(person) in p.description + p.label_config]

    def are_there(self) -> bool:
        """Whether the campaign was pushed to this server."""
        return any(map(self._marked, self._campaign.roles))

    def _marker(self, person: str) -> str:
        return f"qam-{self._campaign.id}-{hashlib.sha256(person.encode()).hexdigest()[:8]}"

    def _find(self, person: str) -> Project | None:
        """By the stored id, if that project still bears the person's marker: a reset server reuses ids.

        Failing that, by the marker alone, which finds a project whose id a killed push never stored.
        """
        _, stored = self._campaign.projects.get(person, ("", None))
        project = min(self._marked(person), key=lambda project: (project.id != stored, project.id), default=None)
        if project:
            self._remember(person, project.id)
        elif stored is not None:
            log.warning(
                "%s's project %d is not on %s: it was deleted, or the server is a new one. Pulled answers are kept, "
                "and push restores what is still open.",
                *(person, stored, self._client.url),
            )
        return project

    def _remember(self, person: str, project: int) -> None:
        self._remember_account(person)
        if self._campaign.projects.get(person) != (self._client.url, project):
            with self._campaign.workspace.transaction():
                self._campaign.workspace.append(
                    "projects", [{"person": person, "url": self._client.url, "project_id": project}]
                )
            self._campaign.projects[person] = self._client.url, project

    def _prepare(self, person: str, form: Form) -> int | None:
        """The person's project, created if need be and showing the present scheme. None for one who has left."""
        campaign, project = self._campaign, self._find(person)
        edition = f"{self._marker(person)}, scheme {campaign.scheme_version}."
        if person not in campaign.active:
            return project.id if project else None
        adjudicating = campaign.roles[person] == ADJUDICATOR
        page = form.label_config(self._marker(person))
        if project and edition in project.description:
            if is_earlier_page(project.label_config):
                self._renew_page(project.id, page)
            return project.id
        settings = {
            "description": f"For {person} only. Managed by qam: {edition}",
            "label_config": page,
            "expert_instruction": guidelines_html(question.marks for question in campaign.questions.values()),
        }
        if project:
            self._client.update_project(project.id, **settings)
            return project.id
        title = f"{'Adjudication' if adjudicating else 'Annotation'}: {person}"[:_LONGEST_TITLE]
        created = self._client.create_project(title=title, enable_empty_annotation=form.allows_empty, **settings)
        self._remember(person, created)
        return created

    def _renew_page(self, project: int, page: str) -> None:
        """The server refuses it if an answer uses a control that it lacks. Then the old page goes on working."""
        try:
            self._client.update_project(project, label_config=page)
        except QamError as error:
            log.warning("Project %d keeps the page of an earlier qam. %s", project, error)

    def _tidy_task_list(self, project: int, columns: TaskList) -> None:
        tabs = self._client.tabs(project)
        if not tabs:
            self._client.save_tab(project, None, columns.first_tab())
        for tab, settings in tabs.items():
            if columns.without_html(settings) != settings:
                self._client.save_tab(project, tab, columns.without_html(settings))

    def _refresh(self, person: str, form: Form, stored: list[StoredTask]) -> None:
        """A note or a new label may come after a task was pushed. It is changed in place, so work on it stays."""
        ours = (task for task in stored if task.item in self._campaign.pages)
        outdated = {task.id: data for task in ours if (data := form.refreshed(task)) != task.data}
        if outdated:
            with progress(f"Updating {person}'s tasks", len(outdated)) as advance:
                for task, data in outdated.items():
                    self._client.update_task(task, data)
                    advance()

    def _surplus(self, person: str, stored: list[StoredTask], wanted: Collection[Key]) -> list[int]:
        """Second copies, and work that has moved or been done elsewhere. Never a task that someone has worked on.

        That includes one whose pulled answer was deleted: only that task can tell the next pull.
        """
        campaign, seen, surplus = self._campaign, set(), []
        for task in sorted(stored, key=lambda task: not task.touched):
            key, page = (task.item, task.shown), campaign.pages.get(task.item)
            is_needless = page and not task.touched and (key in seen or key not in wanted)
            if page and is_needless and not any(pulled_from(campaign, item, person, task.id) for item in page.items):
                surplus.append(task.id)
            seen.add(key)
        return surplus

    def send(self, person: str) -> dict[str, Any]:
        form = form_of(self._campaign, person)
        project = self._prepare(person, form)
        if project is None:
            return {"added": 0, "removed": 0, "where": None}
        self._tidy_task_list(project, form.task_list)
        result: dict[str, Any] = {"added": 0, "removed": 0, "where": f"{self._client.url}/projects/{project}/data"}
        imported: set[Key] = set()
        # Import is not idempotent, and one from a killed push may still land after our listing. The count shows that.
        for _ in range(_ATTEMPTS):
            stored = self._client.tasks(project)
            self._refresh(person, form, stored)
            wanted = form.open_tasks(stored)
            # What the server has acknowledged is not sent again, even if its listing lags.
            present = imported | {(task.item, task.shown) for task in stored}
            missing = [data for key, data in wanted.items() if key not in present]
            surplus = self._surplus(person, stored, wanted)
            self._client.import_tasks(project, missing)
            imported |= wanted.keys() - present
            self._client.delete_unanswered(project, surplus)
            result["added"] += len(missing)
            result["removed"] += len(surplus)
            if self._client.task_count(project) == len(stored) + len(missing) - len(surplus):
                return result
        raise PersonError(f"{person}'s project {project} keeps changing. Push again when nobody adds or deletes tasks.")

    @cached_property
    def _open_before_pull(self) -> dict[str, set[str]]:
        """First read before any answer is stored. One person's answers open pages for the next, which no push sent."""
        campaign = self._campaign
        return {name: {page.id for page in campaign.open_pages(name)} for name in campaign.annotators}

    def receive(self, person: str) -> list[Answer]:
        project = self._find(person)
        if project is None:
            return []
        exported = self._client.export(project.id)
        tasks = parse_tasks(exported, self._emails, f"Project {project.id}") if exported else []
        self._notice_deletions(person, {task.data.get("item") for task in tasks})
        return form_of(self._campaign, person).answers(tasks)

    def _notice_deletions(self, person: str, present: set[str | None]) -> None:
        campaign = self._campaign
        # An adjudicator's page may have been ruled on any of its rows.
        absent = (page for page in campaign.pages.values() if page.id not in present)
        said = ([campaign.answer(item, person) for item in page.items] for page in absent)
        if answered := sum(any(answer and answer.source == SOURCE for answer in answers) for answers in said):
            log.warning(
                "%s: %d answered task(s) were deleted on the server. The pulled answers are kept.", person, answered
            )
        if unsent := len(self._open_before_pull.get(person, set()) - present):
            log.warning("%s: %d open task(s) are not on the server, deleted or never sent. Run push.", person, unsent)
