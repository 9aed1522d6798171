"""Label Studio's JSON export files as answers for a campaign."""

import logging
from pathlib import Path

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer
from qam.annotation.studio.annotations import read_export
from qam.annotation.studio.answers import SOURCE
from qam.annotation.studio.forms import form_of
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

    def receive(self, person: str) -> list[Answer]:
        tasks = [task for task in self._tasks if task.data.get("person") == person]
        is_unknown = "@" in person and fold(person) not in map(fold, self._emails.values())
        if is_unknown and any(not a.made_by.email for task in tasks for a in task.annotations):
            log.warning("%s names accounts by number. To learn whose they are, pull from the server once.", self._path)
        return [answer for answer in form_of(self._campaign, person).answers(tasks) if not self._is_outdated(answer)]

    def _is_outdated(self, answer: Answer) -> bool:
        """An old export must not undo what was pulled since."""
        known = self._campaign.history(answer.item, answer.person)
        return any(a.changed_at > answer.changed_at for a in known if (a.source, a.shown) == (SOURCE, answer.shown))
