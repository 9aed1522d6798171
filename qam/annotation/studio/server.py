"""A local Label Studio for a workspace."""

import ctypes
import json
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from qam.annotation.studio.address import server_address
from qam.annotation.studio.client import Client
from qam.annotation.studio.installation import install
from qam.errors import QamError, check_format_version
from qam.files.atomic import exclusive, replacing
from qam.files.text import PathLike, read_json

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_FOLDER = "label-studio"
_ACCESS_FILE = "access.json"
_START_SECONDS = 600
_PR_SET_PDEATHSIG = 1
_NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME", "DJANGO_SETTINGS_MODULE")


@dataclass(frozen=True)
class Access:
    """How to reach the workspace's server as its owner."""

    url: str
    email: str
    password: str = field(repr=False)
    token: str = field(repr=False)


@dataclass(frozen=True)
class Server:
    """A running Label Studio. `sign_up_url` is the link to give to annotators."""

    access: Access
    access_file: Path
    log_file: Path
    public_url: str
    sign_up_url: str = field(repr=False)
    process: subprocess.Popen[bytes] = field(repr=False)


def local_access(workspace: Path) -> Access | None:
    path = workspace / _FOLDER / _ACCESS_FILE
    if not path.exists():
        return None
    stored = read_json(path)
    check_format_version(stored.pop("format_version", None), FORMAT_VERSION, str(path))
    return Access(**stored)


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


def _environment(folder: Path, access: Access, public_url: str | None) -> dict[str, str]:
    """Secrets travel here, not on the command line, which every user of the machine can read."""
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
        settings["DISABLE_SIGNUP_WITHOUT_LINK"] = "true"
        settings["SESSION_COOKIE_SECURE"] = str(int(parts.scheme == "https"))
    inherited = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
    # Windows would write the log, and read Label Studio's own files, in a local code page.
    return inherited | {"PYTHONUTF8": "1"} | {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _wait_until_up(process: subprocess.Popen[bytes], url: str, log_file: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if httpx.get(f"{url}/health/", trust_env=False).is_success:
                return
        time.sleep(0.3)
    raise QamError(f"Label Studio did not start. Its log says why: {log_file}")


@contextmanager
def serve(workspace: PathLike, *, port: int = 8080, public_url: str | None = None) -> Iterator[Server]:
    """Run Label Studio on loopback during the block, with its data in the workspace. Port 0 picks a free one.

    `public_url` is where a proxy or tunnel makes it reachable. Sign-up then needs the invitation link.

    >>> with qam.serve("campaign", port=0) as server:
    ...     print(server.sign_up_url)
    http://127.0.0.1:.../user/signup/
    """
    folder = Path(workspace) / _FOLDER
    public_url = server_address(public_url) if public_url else None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with exclusive(folder, f"Label Studio is already running for {workspace}. Use that one, or stop it first."):
        program = install()
        port = _free_port(port)
        url, before = f"http://127.0.0.1:{port}", local_access(Path(workspace))
        secret = (before.password, before.token) if before else (secrets.token_urlsafe(12), secrets.token_hex(20))
        access = Access(url, "owner@qam.localhost", *secret)
        with replacing(folder / _ACCESS_FILE) as draft:
            draft.touch(mode=0o600)
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **vars(access)}, indent=2))
        log.info("Starting Label Studio%s.", "" if before else "; the first start takes about a minute")
        log_file = folder / "server.log"
        options = ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
        with log_file.open("wb") as output:
            process = subprocess.Popen(
                [program, "start", *options],
                env=_environment(folder, access, public_url),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )
        try:
            _wait_until_up(process, url, log_file)
            sign_up = public_url + Client(url, access.token).invitation() if public_url else f"{url}/user/signup/"
            yield Server(access, folder / _ACCESS_FILE, log_file, public_url or url, sign_up, process)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            process.wait()
