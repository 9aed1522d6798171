"""Progress on stderr: a bar in a terminal, an occasional log line elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30
_showing = ContextVar("showing", default=False)


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str = "") -> None: ...


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Advance]:
    """Yield a function to call as work completes. Silent unless the `qam` logger shows INFO.

    Of nested tasks, only the outermost shows.
    """
    if _showing.get():
        yield lambda steps=1, note="": None
        return
    token = _showing.set(True)
    try:
        with _display(title, total, done) as advance:
            yield advance
    finally:
        _showing.reset(token)


@contextmanager
def _display(title: str, total: int, done: int) -> Iterator[Advance]:
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(title, total=total, completed=done, note="")
            yield lambda steps=1, note="": bar.update(task, advance=steps, note=note)
        return

    started = last_line = time.monotonic()
    done_before = done

    def advance(steps: int = 1, note: str = "") -> None:
        nonlocal done, last_line
        done += steps
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LINES and done_before < done < total:
            last_line = now
            left = (now - started) / (done - done_before) * (total - done)
            log.info("%s: %d/%d, %s left%s", title, done, total, duration(left), note and f", {note}")

    yield advance


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 90:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
