"""A campaign that runs itself: its server, the rounds, and the lead's page."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from qam.annotation.campaign import Campaign
from qam.annotation.status import status_of
from qam.annotation.studio.rounds import running_rounds
from qam.annotation.studio.server import Server, own_server
from qam.annotation.workspace import DATABASE_FILE, open_workspace
from qam.errors import QamError
from qam.files.text import PathLike
from qam.reports.campaign.page import write_status_page
from qam.workflows.campaign.models import ModelAtWork

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1
_SECONDS_AFTER_AN_ERROR = 30
_SECONDS_TO_FINISH = 5
# A claim that is restored brings its page back without a new row.
_LONGEST_REST = 60


def _keep_answering(workspace: Path, stop: threading.Event) -> None:
    with open_workspace(workspace, writing=True, keep_lock=False) as store:
        at_work, seen, answered_at = ModelAtWork(store), 0, 0.0
        while not stop.wait(_PAUSE_SECONDS):
            if store.last_row("items") != seen or time.monotonic() - answered_at > _LONGEST_REST:
                seen = store.last_row("items")
                at_work.as_second_reader(stop)
                answered_at = time.monotonic()


@contextmanager
def _second_reader_at_work(workspace: Path) -> Iterator[None]:
    """Beside the rounds, so that no person's page waits while the model reads."""
    stop = threading.Event()

    def run() -> None:
        told = ""
        while not stop.wait(_SECONDS_AFTER_AN_ERROR if told else _PAUSE_SECONDS):
            try:
                if (workspace / DATABASE_FILE).exists():
                    _keep_answering(workspace, stop)
            except Exception as error:
                cause = str(error) if isinstance(error, QamError | OSError) else type(error).__name__
                if cause != told and not stop.is_set():
                    log.warning("The second reader could not answer, and is asked again. %s", cause)
                told = cause

    thread = threading.Thread(target=run, name="qam second reader", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_SECONDS_TO_FINISH)


@contextmanager
def serve(
    workspace: PathLike, *, port: int = 8080, public_url: str | None = None, sync: bool = True
) -> Iterator[Server]:
    """Run the workspace's Label Studio on loopback during the block. Port 0 picks a free one.

    People enter by their `links`, and reach only their own work. Answers are pulled and what follows from them is
    pushed, unless `sync` is off. Either way it pulls at the block's end. `public_url` is where a proxy or tunnel makes
    it reachable. The server's data and secrets are kept outside the workspace, beside `access_file`.

    >>> with qam.serve("campaign", port=0) as server:
    ...     print(server.public_url)
    http://127.0.0.1:...
    """
    with own_server(workspace, port, public_url) as server:

        def report(campaign: Campaign) -> None:
            write_status_page(server.status_page, status_of(campaign), is_live=True)

        folder = server.status_page.parent
        with (
            running_rounds(folder, server.access_file.parent, server.access, report, sync=sync),
            _second_reader_at_work(folder) if sync else nullcontext(),
        ):
            yield server
