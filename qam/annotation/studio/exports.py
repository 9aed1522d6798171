"""Label Studio's JSON export files as answers for a campaign."""

import logging
from pathlib import Path

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer
from qam.annotation.studio.accounts import accounts_in, shared_accounts
from qam.annotation.studio.annotations import Account, ExportedTask, read_export
from qam.annotation.studio.answers import SOURCE
from qam.annotation.studio.forms import form_of
from qam.annotation.studio.server_folder import server_folder
from qam.errors import QamError
from qam.labels import fold

log = logging.getLogger(__name__)


class ExportFile:
    """A source of answers for `pull --export`."""

    def __init__(self, campaign: Campaign, path: Path) -> None:
        self._campaign = campaign
        self._path = path
        servers = {url for url, _ in campaign.projects.values()}
        accounts = campaign.workspace.rows("accounts", "url", "account_id", "email")
        self._emails = {number: email for url, number, email in accounts if url in servers}
        self._tasks = read_export(path, self._emails)
        if not any(
            t.data.get("person") in campaign.roles and t.data.get("item") in campaign.pages for t in self._tasks
        ):
            raise QamError(f"{path} holds no task of this campaign. Export a project that `qam annotate push` made.")
        # Only its owner can answer for others on the server that `serve` runs.
        self._doubts = {} if server_folder(campaign.workspace.folder) else shared_accounts(self._accounts())

    def _tasks_of(self, person: str) -> list[ExportedTask]:
        return [task for task in self._tasks if task.data.get("person") == person]

    def _accounts(self) -> dict[str, set[Account]]:
        """A file has one project. For the others, the answers that stand tell."""
        campaign = self._campaign
        accounts = {person: accounts_in(self._tasks_of(person)) for person in campaign.roles}
        absent = {person for person in campaign.roles if not self._tasks_of(person)}
        for item, history in campaign.histories.items():
            for person in history.answered_by & absent:
                if (answer := campaign.answer(item, person)) and answer.account is not None:
                    accounts[person].add(Account(answer.account, self._emails.get(answer.account, "")))
        return accounts

    def receive(self, person: str) -> list[Answer]:
        tasks = self._tasks_of(person)
        is_unknown = "@" in person and fold(person) not in map(fold, self._emails.values())
        if is_unknown and any(not a.made_by.email for task in tasks for a in task.annotations):
            log.warning("%s names accounts by number. To learn whose they are, pull from the server once.", self._path)
        answers = form_of(self._campaign, person).answers(tasks, self._doubts.get(person, {}))
        return [answer for answer in answers if not self._is_outdated(answer)]

    def _is_outdated(self, answer: Answer) -> bool:
        """An old export must not undo what was pulled since."""
        known = self._campaign.history(answer.item, answer.person)
        return any(a.changed_at > answer.changed_at for a in known if (a.source, a.shown) == (SOURCE, answer.shown))
