"""Progress on stderr: a bar in a terminal, an occasional log line elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate
from typing import Protocol

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30
_showing = ContextVar("showing", default=False)


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str = "") -> None: ...


class _Clock:
    """Counts steps, and tells the time left from the pace so far."""

    def __init__(self, total: int, done: int, costs: Sequence[float]) -> None:
        self.total, self.done, self._done_before = total, done, done
        self._cost_up_to = list(accumulate(costs, initial=0)) if costs else range(total + 1)
        self._started = time.monotonic()

    @property
    def under_way(self) -> bool:
        return self._done_before < self.done < self.total

    def left(self) -> str:
        before, now, end = (self._cost_up_to[step] for step in (self._done_before, self.done, self.total))
        return f"{duration((time.monotonic() - self._started) / (now - before) * (end - now))} left"


@contextmanager
def progress(title: str, total: int, done: int = 0, costs: Sequence[float] = ()) -> Iterator[Advance]:
    """Yield a function to call as work completes. Silent unless the `qam` logger shows INFO.

    Where steps differ in size, `costs` gives that of each, in any unit. Of nested tasks, only the outermost shows.
    """
    if _showing.get():
        yield lambda steps=1, note="": None
        return
    token = _showing.set(True)
    try:
        with _display(title, _Clock(total, done, costs)) as advance:
            yield advance
    finally:
        _showing.reset(token)


@contextmanager
def _display(title: str, clock: _Clock) -> Iterator[Advance]:
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}", markup=False),
            TextColumn("{task.fields[note]}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(title, total=clock.total, completed=clock.done, left="", note="")

            def move_bar(steps: int = 1, note: str = "") -> None:
                clock.done += steps
                bar.update(task, advance=steps, left=clock.left() if clock.under_way else "", note=note)

            yield move_bar
        return

    last_line = time.monotonic()

    def advance(steps: int = 1, note: str = "") -> None:
        nonlocal last_line
        clock.done += steps
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES and clock.under_way:
            last_line = time.monotonic()
            log.info("%s: %d/%d, %s%s", title, clock.done, clock.total, clock.left(), note and f", {note}")

    yield advance


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 90:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
