"""The process of a Label Studio server: what it inherits, when it is up, and that it never outlives qam."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from qam.errors import QamError

_QUIET_SECONDS = 600
# Label Studio takes hundreds of plain names as settings, such as DATABASE_NAME and HOST. So it gets only these, which
# any program needs in order to run.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|(DY)?LD_\w+|SSL_CERT_\w+|CONDA_\w+|PYENV_\w+"
    r"|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|PROGRAMDATA"
)
# Its input ends when qam does, however that happens and on any system.
_WATCHER = """
import sys, psutil
server = psutil.Process(int(sys.argv[1]))
sys.stdin.read()
for process in [*server.children(recursive=True), server]:
    process.kill()
"""


def _start_apart(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: int, output: int
) -> subprocess.Popen[bytes]:
    """Out of reach of Ctrl-C, so that the server is still there for the last pull."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=stdin,
        stdout=output,
        stderr=output,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


@contextmanager
def running(command: Sequence[str], settings: Mapping[str, str], log_file: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Secrets travel in `settings`, not on the command line, which every user of the machine can read."""
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    # Windows would write the log, and read Label Studio's own files, in a local code page.
    environment = inherited | {"PYTHONUTF8": "1", **settings}
    with log_file.open("wb") as output:
        server = _start_apart(command, log_file.parent, environment, subprocess.DEVNULL, output.fileno())
    watch = [sys.executable, "-P", "-c", _WATCHER, str(server.pid)]
    with server, _start_apart(watch, log_file.parent, os.environ, subprocess.PIPE, subprocess.DEVNULL) as watcher:
        try:
            yield server
        finally:
            with suppress(subprocess.TimeoutExpired):
                watcher.communicate(timeout=10)
            watcher.kill()
            server.kill()


def _signs_of_work(server: subprocess.Popen[bytes], folder: Path) -> object:
    """Migrations print nothing, but they take processor time and write to the database."""
    with suppress(psutil.Error, OSError):
        return psutil.Process(server.pid).cpu_times()[:2], [path.stat().st_mtime_ns for path in folder.iterdir()]
    return None


def wait_until_up(server: subprocess.Popen[bytes], url: str, log_file: Path) -> None:
    """For as long as it makes progress: on a busy laptop, a first start can take a quarter of an hour."""
    signs, last_progress = None, time.monotonic()
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() - last_progress < _QUIET_SECONDS:
            try:
                if client.get(f"{url}/health/").is_success:
                    return
            # Once it listens, answering these requests is no progress.
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if signs != (signs := _signs_of_work(server, log_file.parent)):
                    last_progress = time.monotonic()
            except httpx.HTTPError:
                pass
            time.sleep(0.3)
    raise QamError(f"Label Studio did not start. Its log says why: {log_file}")
