"""A local Label Studio for a workspace."""

import logging
import os
import secrets
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from qam.annotation.campaign import open_campaign
from qam.annotation.studio.address import server_address
from qam.annotation.studio.client import Client
from qam.annotation.studio.installation import install
from qam.annotation.studio.links import update_links
from qam.annotation.studio.process import running, wait_until_up
from qam.annotation.studio.projects import Projects
from qam.annotation.studio.server_folder import ACCESS_FILE, Access, local_access, prepare_folder, write_access
from qam.annotation.transport import receive_all
from qam.annotation.workspace import DATABASE_FILE
from qam.errors import QamError
from qam.files.atomic import exclusive
from qam.files.text import PathLike
from qam.resources import resource

log = logging.getLogger(__name__)

STATUS_PAGE = "status.html"


@dataclass(frozen=True)
class Server:
    """A running Label Studio. `status_page` is the lead's, and is kept up to date."""

    access: Access
    access_file: Path
    log_file: Path
    public_url: str
    status_page: Path
    process: subprocess.Popen[bytes] = field(repr=False)


def _free_port(wanted: int) -> int:
    """Label Studio would silently take the next port, and we would talk to whatever holds this one."""
    with socket.socket() as visitor:
        # On macOS and Windows, binding 127.0.0.1 succeeds although another program listens on 0.0.0.0.
        visitor.settimeout(1)
        if wanted and visitor.connect_ex(("127.0.0.1", wanted)) == 0:
            raise QamError(f"Port {wanted} cannot be used: another program listens there. Choose another with --port.")
    with socket.socket() as probe:
        if os.name != "nt":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError as error:
            raise QamError(f"Port {wanted} cannot be used: {error.strerror}. Choose another with --port.") from None
        return int(probe.getsockname()[1])


def server_settings(folder: Path, access: Access, public_url: str | None = None) -> dict[str, str]:
    settings = {
        "BASE_DATA_DIR": str(folder.resolve()),
        "USERNAME": access.email,
        "PASSWORD": access.password,
        "USER_TOKEN": access.token,
        "HOST": public_url or "",
        "DEBUG": "false",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "FEATURE_FLAGS_OFFLINE": "true",
    }
    if public_url:
        parts = urlsplit(public_url)
        settings["CSRF_TRUSTED_ORIGINS"] = f"{parts.scheme}://{parts.netloc}"
        settings["SESSION_COOKIE_SECURE"] = str(int(parts.scheme == "https"))
    return {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}


def _gate_settings(workspace: Path) -> dict[str, str]:
    return {
        "DJANGO_SETTINGS_MODULE": "qam_gate.settings",
        "PYTHONPATH": str(resource("annotation", "gate")),
        "LABEL_STUDIO_QAM_STATUS_PAGE": str(workspace / STATUS_PAGE),
    }


def start_command(port: int) -> list[str]:
    options = ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
    return [str(install()), "start", *options]


def _pull_before_stopping(workspace: Path, access: Access) -> None:
    """The server's database stays on this machine, so a copy of the workspace has only what was pulled."""
    if not (workspace / DATABASE_FILE).exists():
        return
    try:
        with open_campaign(workspace, writing=True) as campaign:
            projects = Projects(campaign, Client(access.url, access.token), is_automatic=True)
            if projects.are_there():
                log.info("Pulling the last answers. Ctrl-C skips this, and they stay on the server.")
                receive_all(campaign, projects)
    except QamError as error:
        log.warning("The last answers were not pulled, and stay on the server. %s", error)


@contextmanager
def own_server(workspace: PathLike, port: int, public_url: str | None) -> Iterator[Server]:
    """Run it behind the gate during the block, and pull at its end."""
    public_url = server_address(public_url) if public_url else None
    install()
    busy = f"Label Studio is already running for {workspace}, or for a copy of it. Use that one, or stop it first."
    workspace = Path(workspace).absolute()
    folder = prepare_folder(workspace, busy)
    with exclusive(folder, busy):
        port = _free_port(port)
        url, before = f"http://127.0.0.1:{port}", local_access(workspace)
        secret = (before.password, before.token) if before else (secrets.token_urlsafe(12), secrets.token_hex(20))
        access = Access(url, "owner@qam.localhost", *secret)
        write_access(folder, access)
        first = "" if before else " The first start takes a minute or more."
        log.info("Starting Label Studio, with its data in %s.%s", folder, first)
        log_file = folder / "server.log"
        # Before the server listens, so that the link of someone who has left since its last run opens nothing.
        with open_campaign(workspace) if (workspace / DATABASE_FILE).exists() else nullcontext() as campaign:
            update_links(folder, campaign, address=public_url or url)
        settings = server_settings(folder, access, public_url) | _gate_settings(workspace)
        with running(start_command(port), settings, log_file) as process:
            wait_until_up(process, url, log_file)
            try:
                yield Server(
                    access, folder / ACCESS_FILE, log_file, public_url or url, workspace / STATUS_PAGE, process
                )
            finally:
                if process.poll() is None:
                    _pull_before_stopping(workspace, access)
