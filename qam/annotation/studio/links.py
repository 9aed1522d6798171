"""Each person's link to the workspace's own server. The keys stay in the server's folder, where the gate reads them."""

import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Any

from filelock import FileLock

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.studio.projects import marker_of
from qam.annotation.studio.server_folder import is_served, server_folder
from qam.errors import QamError, check_format_version
from qam.files.atomic import write_json
from qam.files.text import PathLike, read_json

FORMAT_VERSION = 1
LINKS_FILE = "links.json"


def update_links(
    folder: Path, campaign: Campaign | None, *, address: str = "", renewed: Collection[str] = ()
) -> dict[str, str]:
    """Everyone in the campaign has a link, and someone who has left has none. `address` is where people reach it."""
    path = folder / LINKS_FILE
    with FileLock(folder / "links.lock"):
        stored: dict[str, Any] = read_json(path) if path.exists() else {"format_version": FORMAT_VERSION, "people": {}}
        check_format_version(stored["format_version"], FORMAT_VERSION, str(path))
        people = {}
        markers = {name: marker_of(campaign, name) for name in campaign.active} if campaign else {}
        for name, marker in markers.items():
            known = stored["people"].get(name, {})
            is_kept = known.get("marker") == marker and name not in renewed
            people[name] = known if is_kept else {"key": secrets.token_hex(16), "marker": marker}
        new = stored | {"address": address or stored.get("address"), "people": people}
        if new != stored:
            write_json(path, new)
            path.chmod(0o600)
    return {name: f"{new['address']}/qam/enter/?key={entry['key']}" for name, entry in people.items()}


def links(workspace: PathLike, *, renew: str | None = None) -> dict[str, str]:
    """Each person's link to the running server. It signs them in and opens their next page, so it is their password.

    `renew` gives a person a new link, which ends the old one and every session that began with it.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> with qam.serve("campaign", port=0):
    ...     list(qam.links("campaign"))
    ['ana', 'ben', 'eva']
    """
    with open_campaign(workspace) as campaign:
        folder = server_folder(campaign.workspace.folder)
        if not (folder and is_served(folder)):
            raise QamError(f"The Label Studio of {workspace} is not running. Start it with `qam annotate serve`.")
        return update_links(folder, campaign, renewed=[campaign.person(renew)] if renew else ())
