"""Pull and push by themselves while the workspace's own server runs.

A round reads the pages on which the gate saw a change, and sends those whose state moved with them. Rounds store
nothing of their own. The first is a whole pull and push, so a kill at any point leaves nothing behind.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.studio.client import Client
from qam.annotation.studio.links import update_links
from qam.annotation.studio.projects import Projects
from qam.annotation.studio.server_folder import Access
from qam.annotation.transport import receive_all, send_all, take_answers
from qam.annotation.workspace import DATABASE_FILE, Workspace, open_workspace, writing_lock
from qam.errors import QamError

log = logging.getLogger(__name__)

# In one request, whose address must stay short.
_PAGES_AT_ONCE = 40
# The lead's own commands get the workspace in this time.
_PAUSE_SECONDS = 0.2
_SECONDS_AFTER_AN_ERROR = 5
# So that a link leads to a page at once, unless the campaign is large.
_SECONDS_FOR_THE_FIRST = 30
_SECONDS_BETWEEN_REPORTS = 15
# Time alone can make someone stuck.
_LONGEST_WITHOUT_REPORT = 3600
# With more, one listing of a whole project is the quicker.
_MOST_PAGES = 400


class _State(NamedTuple):
    """All that the projects follow from. Answers are only ever added, so their number stands for them."""

    settings: object
    # By person and page.
    work: dict[str, dict[str, object]]

    @classmethod
    def of(cls, campaign: Campaign) -> "_State":
        pages = {}
        for name, page in campaign.pages.items():
            histories = map(campaign.histories.__getitem__, page.items)
            pages[name] = campaign.raters[name], sum([len(its.steps) + its.is_referred for its in histories])
        settings = campaign.scheme_version, list(campaign.questions), campaign.active, campaign.redone
        return cls(
            settings, {name: {page.id: pages[page.id] for page in campaign.work_of(name)} for name in campaign.roles}
        )


def _batches(pages: list[str]) -> Iterator[list[str]]:
    rest = iter(pages)
    while batch := list(islice(rest, _PAGES_AT_ONCE)):
        yield batch


class Rounds:
    """`report` is given the campaign from time to time. Without `sync`, only that and the links are kept up."""

    def __init__(
        self, store: Workspace, server: Path, client: Client, report: Callable[[Campaign], None], *, sync: bool
    ) -> None:
        self._store, self._server, self._client, self._report, self._sync = store, server, client, report, sync
        self._campaign: Campaign | None = None
        self._outside_changes = self._changes_seen = 0
        self._sent = _State(None, {})
        self._reported_at, self._is_reported = -float(_LONGEST_WITHOUT_REPORT), False

    def run_one(self) -> None:
        """It waits up to a second for a change."""
        changes = self._client.changes(self._changes_seen)
        is_stale = self._campaign is None or self._store.outside_changes() != self._outside_changes
        if is_stale or (changes and self._sync):
            with writing_lock(self._store.folder):
                self._catch_up(changes)
            self._is_reported = False
        self._changes_seen += len(changes)
        wait = _LONGEST_WITHOUT_REPORT if self._is_reported else _SECONDS_BETWEEN_REPORTS
        if self._campaign and time.monotonic() - self._reported_at > wait:
            self._report(self._campaign)
            self._reported_at, self._is_reported = time.monotonic(), True

    def _catch_up(self, changes: list[tuple[int, str]]) -> None:
        campaign, is_first = self._campaign, self._campaign is None
        if campaign is None or self._store.outside_changes() != self._outside_changes:
            self._outside_changes = self._store.outside_changes()
            self._campaign = campaign = Campaign(self._store)
            update_links(self._server, campaign)
        if not self._sync:
            return
        projects = Projects(campaign, self._client, is_automatic=True)
        if is_first:
            receive_all(campaign, projects)
        else:
            self._pull(campaign, projects, changes)
        self._push(campaign, projects)

    def _pull(self, campaign: Campaign, projects: Projects, changes: list[tuple[int, str]]) -> None:
        pages: dict[int, list[str]] = defaultdict(list)
        for project, page in dict.fromkeys(changes):
            pages[project] += [page] * (page in campaign.pages)
        for person, (_, project) in campaign.projects.items():
            for batch in _batches(pages[project]):
                take_answers(campaign, person, projects.receive_pages(person, batch))

    def _push(self, campaign: Campaign, projects: Projects) -> None:
        before, self._sent = self._sent, _State.of(campaign)
        if before.settings != self._sent.settings:
            send_all(campaign, projects)
            return
        for person, now in self._sent.work.items():
            moved = [page for page in now | before.work[person] if now.get(page) != before.work[person].get(page)]
            if len(moved) > _MOST_PAGES:
                projects.send(person)
                continue
            for batch in _batches(moved):
                projects.send_pages(person, batch)


@contextmanager
def running_rounds(
    workspace: Path, server: Path, access: Access, report: Callable[[Campaign], None], *, sync: bool
) -> Iterator[None]:
    """They begin once the workspace has a campaign, and begin anew after an error."""
    stop, begun = threading.Event(), threading.Event()

    def run() -> None:
        told = ""
        while not stop.wait(_SECONDS_AFTER_AN_ERROR if told else _PAUSE_SECONDS):
            try:
                if (workspace / DATABASE_FILE).exists():
                    with open_workspace(workspace, writing=True, keep_lock=False) as store:
                        rounds = Rounds(store, server, Client(access.url, access.token), report, sync=sync)
                        while not stop.wait(_PAUSE_SECONDS):
                            rounds.run_one()
                            told = ""
                            begun.set()
            # Whatever it was, the team must not be left waiting without a word.
            except Exception as error:
                cause = str(error) if isinstance(error, QamError | OSError) else type(error).__name__
                if cause != told and not stop.is_set():
                    log.warning("A round failed, and is tried again. %s", cause)
                told = cause
            begun.set()

    thread = threading.Thread(target=run, name="qam rounds", daemon=True)
    thread.start()
    try:
        begun.wait(_SECONDS_FOR_THE_FIRST)
        yield
    finally:
        stop.set()
        thread.join()
