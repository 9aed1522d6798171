"""The label-studio program. It pins its own dependencies, so it gets an environment of its own."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from qam.errors import QamError

log = logging.getLogger(__name__)

VERSION = "1.23.2"
# Its metadata admits 3.14 too, but there the django-environ that it pins fails to import.
_PYTHONS = ("3.13", "3.12", "3.11", "3.10")
_PRINT_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"
_OWN_PROGRAM = "or point QAM_LABEL_STUDIO at a label-studio program"


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def _is_supported(python: list[str]) -> bool:
    """It is asked, since a name on PATH proves little: pyenv has shims for versions that it will not run."""
    try:
        return _run(*python, "-I", "-c", _PRINT_VERSION).stdout.strip() in _PYTHONS
    except OSError:
        return False


def _supported_python() -> list[str]:
    """The command of a Python on which Label Studio runs: qam's own if that will do."""
    ours = "{}.{}".format(*sys.version_info)
    if ours in _PYTHONS:
        return [sys.executable]
    # Windows has the launcher `py` in place of a name for each version.
    others = (command for version in _PYTHONS for command in ([f"python{version}"], ["py", f"-{version}"]))
    if found := next(filter(_is_supported, others), None):
        return found
    raise QamError(
        f"Label Studio {VERSION} needs Python {_PYTHONS[-1]} to {_PYTHONS[0]}. This is Python {ours}, and PATH has "
        f"no other that will do. Install one beside it (`uv python install {_PYTHONS[0]}` does), {_OWN_PROGRAM}."
    )


def _step(command: list[str], remedy: str) -> None:
    done = _run(*command)
    if done.returncode:
        said = [line for line in (done.stderr or done.stdout).splitlines() if line.strip() and "[notice]" not in line]
        raise QamError("\n".join(["Label Studio could not be installed:", *said[-3:], f"{remedy}, {_OWN_PROGRAM}."]))


def install() -> Path:
    """The program's path. The first use installs it."""
    if chosen := os.environ.get("QAM_LABEL_STUDIO"):
        if found := shutil.which(chosen):
            return Path(found).absolute()
        raise QamError(f"QAM_LABEL_STUDIO names {chosen}, which is not a program. Mend or unset it.")
    home = user_cache_path("qam") / f"label-studio-{VERSION}"
    scripts = home / ("Scripts" if os.name == "nt" else "bin")
    python = str(scripts / "python")
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{home}.lock"):
            if not ((home / "installed").exists() and _is_supported([python])):
                _make_environment(home, python)
    except OSError as error:
        raise QamError(
            f"Label Studio cannot be installed in {home}: {error.strerror}. Make that writable, {_OWN_PROGRAM}."
        ) from None
    return scripts / "label-studio"


def _make_environment(home: Path, python: str) -> None:
    maker = _supported_python()
    log.info("Installing Label Studio %s in %s. This happens once: about 1 GB and a few minutes.", VERSION, home)
    _step([*maker, "-m", "venv", "--clear", str(home)], "Check that Python has venv (on Debian, python3-venv)")
    # Without -I, pip would count what is on PYTHONPATH as installed. And its settings may ask for --user.
    _step(
        [python, "-I", "-m", "pip", "install", "--quiet", "--no-user", f"label-studio=={VERSION}"],
        "Check the network (pip takes an HTTP proxy, but no SOCKS proxy) and the free space, and run this again",
    )
    (home / "installed").touch()
