"""The Label Studio transport: a project for each person, since in a shared one people see each other's answers."""

import hashlib
import logging
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer
from qam.annotation.items import EVIDENCE_TYPE
from qam.annotation.question import CLAIMS, EVIDENCE
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.studio.accounts import Doubts, accounts_in, shared_accounts
from qam.annotation.studio.annotations import ExportedTask, parse_tasks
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
_USUAL = ([CLAIMS, EVIDENCE], [EVIDENCE_TYPE])
# A skipped page comes again after the others.
_SKIP_QUEUE = "REQUEUE_FOR_ME"


def marker_of(campaign: Campaign, person: str) -> str:
    """It stands in the person's project."""
    return f"qam-{campaign.id}-{hashlib.sha256(person.encode()).hexdigest()[:8]}"


class Projects:
    """Where it `is_automatic`, nobody needs to be told to push."""

    def __init__(self, campaign: Campaign, client: Client, *, is_automatic: bool = False) -> None:
        self._campaign = campaign
        self._client = client
        self._is_automatic = is_automatic
        self._emails = self._client.accounts()

    @cached_property
    def _listed(self) -> list[Project]:
        return self._client.projects()

    def _remember_account(self, person: str) -> None:
        """For reading exports. A server may have many other people's addresses, which are not the workspace's."""
        store, url = self._campaign.workspace, self._client.url
        known = store.rows("accounts", "url", "account_id", "email")
        for number, email in self._emails.items():
            if fold(email) == fold(person) and (url, number, email) not in known:
                store.append("accounts", [{"url": url, "account_id": number, "email": email}])

    def _marked(self, person: str) -> list[Project]:
        return [p for p in self._listed if marker_of(self._campaign, person) in p.description + p.label_config]

    def are_there(self) -> bool:
        """Whether the campaign was pushed to this server."""
        return any(map(self._marked, self._campaign.roles))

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
        edition = f"{marker_of(self._campaign, person)}, scheme {campaign.scheme_version}."
        # A further corpus may bring a question, and with it more instructions.
        edition += f" It asks for {', '.join(campaign.questions)}." if list(campaign.questions) not in _USUAL else ""
        if person not in campaign.active:
            return project.id if project else None
        adjudicating = campaign.roles[person] == ADJUDICATOR
        page = form.label_config(marker_of(self._campaign, person))
        if project and self._client.has_gate and project.skip_queue != _SKIP_QUEUE:
            self._client.update_project(project.id, skip_queue=_SKIP_QUEUE)
        if project and edition in project.description:
            if is_earlier_page(project.label_config):
                self._renew_page(project.id, page)
            return project.id
        settings = {
            "description": f"For {person} only. Managed by qam: {edition}",
            "label_config": page,
            "expert_instruction": guidelines_html(dict.fromkeys(its.marks for its in campaign.questions.values())),
        }
        if project:
            self._client.update_project(project.id, **settings)
            return project.id
        title = f"{'Adjudication' if adjudicating else 'Annotation'}: {person}"[:_LONGEST_TITLE]
        created = self._client.create_project(
            title=title, enable_empty_annotation=form.allows_empty, skip_queue=_SKIP_QUEUE, **settings
        )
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

    def _refreshed(self, person: str, form: Form, stored: list[StoredTask]) -> list[StoredTask]:
        """A note or a new label may come after a task was pushed. It is changed in place, so work on it stays."""
        outdated = {task.id: data for task in stored if (data := form.refreshed(task)) != task.data}
        if outdated:
            with progress(f"Updating {person}'s tasks", len(outdated)) as advance:
                for task, data in outdated.items():
                    self._client.update_task(task, data)
                    advance()
        return [task._replace(shown=outdated.get(task.id, task.data).get("answers", "")) for task in stored]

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
        return self._fill(person, form, project, None) | {"where": f"{self._client.url}/projects/{project}/data"}

    def send_pages(self, person: str, pages: Collection[str]) -> None:
        """After a `send`, bring only the tasks for these few pages up to date."""
        if person in self._campaign.projects:
            self._fill(person, form_of(self._campaign, person), self._campaign.projects[person][1], pages)

    def _fill(self, person: str, form: Form, project: int, pages: Collection[str] | None) -> dict[str, Any]:
        work = [page for page in self._campaign.work_of(person) if pages is None or page.id in pages]
        result = {"added": 0, "removed": 0}
        imported: set[Key] = set()
        # Import is not idempotent, and one from a killed push may still land after our listing. The count shows that.
        for _ in range(_ATTEMPTS):
            stored = self._refreshed(person, form, self._client.tasks(project, pages))
            wanted = form.open_tasks(work, stored) if person in self._campaign.active else {}
            open_pages = {item for item, _ in wanted}
            usable = [task for task in stored if not (task.item in open_pages and form.is_spent(task))]
            # What the server has acknowledged is not sent again, even if its listing lags.
            present = imported | {(task.item, task.shown) for task in usable}
            missing = [data for key, data in wanted.items() if key not in present]
            self._client.import_tasks(project, missing)
            imported |= wanted.keys() - present
            removed = self._client.delete_unanswered(project, self._surplus(person, usable, wanted))
            result["added"] += len(missing)
            result["removed"] += removed
            if pages is None or missing:  # Label Studio drops the list's settings with a project's last task.
                self._tidy_task_list(project, form.task_list)
            is_untouched = pages is not None and not (missing or removed)
            if is_untouched or self._client.task_count(project, pages) == len(stored) + len(missing) - removed:
                return result
        raise PersonError(f"{person}'s project {project} keeps changing. Push again when nobody adds or deletes tasks.")

    @cached_property
    def _open_before_pull(self) -> dict[str, set[str]]:
        """First read before any answer is stored. One person's answers open pages for the next, which no push sent."""
        campaign = self._campaign
        return {name: {page.id for page in campaign.open_pages(name)} for name in campaign.annotators}

    def _export(self, project: int, tasks: Sequence[int] | None = None) -> list[ExportedTask]:
        exported = self._client.export(project, tasks)
        return parse_tasks(exported, self._emails, f"Project {project}") if exported else []

    @cached_property
    def _all_tasks(self) -> dict[str, list[ExportedTask]]:
        found = {person: self._find(person) for person in self._campaign.roles}
        return {person: self._export(project.id) for person, project in found.items() if project}

    @cached_property
    def _doubts(self) -> Mapping[str, Doubts]:
        return shared_accounts({person: accounts_in(tasks) for person, tasks in self._all_tasks.items()})

    def receive(self, person: str) -> list[Answer]:
        # Behind the gate only the owner can answer for others, so each project is judged alone.
        if self._client.has_gate:
            tasks = self._export(project.id) if (project := self._find(person)) else None
        else:
            tasks = self._all_tasks.get(person)
        if tasks is None:
            return []
        self._notice_deletions(person, {task.data.get("item") for task in tasks})
        return form_of(self._campaign, person).answers(tasks, {} if self._client.has_gate else self._doubts[person])

    def receive_pages(self, person: str, pages: Collection[str]) -> list[Answer]:
        """Behind the gate, what the tasks for these few pages say."""
        _, project = self._campaign.projects[person]
        tasks = self._export(project, [task.id for task in self._client.tasks(project, pages)])
        return form_of(self._campaign, person).answers(tasks, {})

    def _notice_deletions(self, person: str, present: set[str | None]) -> None:
        campaign = self._campaign
        # An adjudicator's page may have been ruled on any of its rows.
        absent = (page for page in campaign.pages.values() if page.id not in present)
        said = ([campaign.answer(item, person) for item in page.items] for page in absent)
        if answered := sum(any(answer and answer.source == SOURCE for answer in answers) for answers in said):
            log.warning(
                "%s: %d answered task(s) were deleted on the server. The pulled answers are kept.", person, answered
            )
        if not self._is_automatic and (unsent := len(self._open_before_pull.get(person, set()) - present)):
            log.warning("%s: %d open task(s) are not on the server, deleted or never sent. Run push.", person, unsent)
