"""Do long pieces of work that have no result yet, and say how long they will take. Several processes may share them."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from qam.progress import duration

log = logging.getLogger(__name__)


class Item(NamedTuple):
    """It is done when `result` exists. `minutes` is a guess, and `extra` names the further data that it needs."""

    name: str
    minutes: float
    result: Path
    work: Callable[[], None]
    extra: tuple[str, ...] = ()


def perform(item: Item, locks: Path, *, wait: bool = False) -> bool:
    """False if another process has it in hand, or has done it."""
    try:
        with FileLock(locks / f".{item.name}.lock", timeout=-1 if wait else 0):
            if item.result.exists():
                return False
            item.work()
            return True
    except Timeout:
        return False


def perform_all(to_do: Sequence[Item], total: int, locks: Path) -> list[Item]:
    """Returns those that this process did. `total` counts those that were done before too."""
    ran: list[Item] = []
    seconds = 0.0
    for position, item in enumerate(to_do):
        left = [other for other in to_do[position:] if not other.result.exists()]
        if item not in left:
            continue
        # The guesses are corrected by how long the finished ones took.
        guessed = sum(other.minutes for other in ran)
        pace = seconds / guessed if guessed > 1 else 60
        time_left = duration(pace * sum(other.minutes for other in left))
        log.info("%s: %d of %d to go, about %s left.", item.name, len(left), total, time_left)
        started = time.monotonic()
        if perform(item, locks):
            ran.append(item)
            seconds += time.monotonic() - started
    return ran
