"""A campaign that runs itself: its server, the rounds, and the lead's page."""

from collections.abc import Iterator
from contextlib import contextmanager

from qam.annotation.campaign import Campaign
from qam.annotation.status import status_of
from qam.annotation.studio.rounds import running_rounds
from qam.annotation.studio.server import Server, own_server
from qam.files.text import PathLike
from qam.reports.campaign.page import write_status_page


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

        with running_rounds(server.status_page.parent, server.access_file.parent, server.access, report, sync=sync):
            yield server
