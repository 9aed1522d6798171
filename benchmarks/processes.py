"""Time a Python module in a process of its own, so that its peak memory can be told apart."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple


class Finished(NamedTuple):
    seconds: float
    peak_gib: float
    printed: Any
    cpu_seconds: float


def run_module(module: str, *arguments: object, folder: Path | None = None) -> Finished:
    """Time a whole process, from its start to its exit. A module in `folder` is found before an installed one."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "ACCELERATE_USE_CPU": "true"}
    with tempfile.TemporaryFile() as printed:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=printed, env=environment, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        printed.seek(0)
        peak_gib = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
        return Finished(seconds, peak_gib, json.load(printed), usage.ru_utime + usage.ru_stime)
