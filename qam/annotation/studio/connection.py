"""Which Label Studio a campaign talks to, and with which token.

The variables may be set for another project. Its server must not get these texts, nor this server its token.
"""

import os
from urllib.parse import urlsplit

from qam.annotation.campaign import Campaign
from qam.annotation.studio.address import server_address
from qam.annotation.studio.client import Client
from qam.annotation.studio.server_folder import is_served, local_access, server_folder
from qam.errors import QamError

_URL, _KEY = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"


def _is_same(one: str, other: str) -> bool:
    return one.replace("//localhost", "//127.0.0.1") == other.replace("//localhost", "//127.0.0.1")


def _host(address: str) -> str:
    return f"//{urlsplit(address).hostname}"


def _named_address() -> str | None:
    return server_address(os.environ[_URL]) if os.environ.get(_URL) else None


def _usual_address(campaign: Campaign) -> str:
    """For a workspace without a server of its own."""
    named = _named_address()
    used = next((address for address, _ in reversed(campaign.workspace.rows("projects", "url", "project_id"))), None)
    if named and used and not _is_same(named, used):
        raise QamError(
            f"This campaign was pushed to {used}, and {_URL} names {named}. Nothing was sent. Set that variable and "
            f"{_KEY} for {used}; or, if the campaign is to move, give --url {named} once."
        )
    if address := named or used:
        return address
    raise QamError("No Label Studio is known. Run `qam annotate serve`, give --url, or work in sheets with --sheets.")


def _token_for(address: str) -> str:
    if not os.environ.get(_KEY):
        raise QamError(f"No token for {address}. Create one under Account & Settings, and put it in {_KEY}.")
    if (named := _named_address()) and not _is_same(_host(named), _host(address)):
        raise QamError(
            f"No token for {address}: {_KEY} goes with {_URL}, which names {named}. Set both for this server."
        )
    return os.environ[_KEY]


def connect(campaign: Campaign, url: str | None, token: str | None) -> Client:
    workspace = campaign.workspace.folder
    folder = server_folder(workspace)
    # While it is stopped, another program may listen on its port.
    own = local_access(workspace) if folder and is_served(folder) else None
    if own and (not url or _is_same(server_address(url), own.url)):
        return Client(own.url, token or own.token)
    if folder and not url:
        raise QamError(
            f"The Label Studio of {workspace} is not running. Start it with `qam annotate serve`, or name another "
            "server with --url."
        )
    address = server_address(url) if url else _usual_address(campaign)
    return Client(address, token or _token_for(address))
