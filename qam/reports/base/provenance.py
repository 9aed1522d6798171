"""What a page says of how it was made: the warnings on the way, and its files, without the folders of this machine."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PureWindowsPath


class ShortNames:
    """Pages are passed on, so a path that starts outside the working folder keeps only the end that tells it apart.

    A document's id counts too, since a file's id is its path as it was typed.
    """

    def __init__(self, names: Iterable[str]) -> None:
        # Windows' rules know both kinds of slash, and a corpus may come from there.
        paths = {name: PureWindowsPath(name) for name in names}
        ends = Counter(parts[n:] for parts in {path.parts for path in paths.values()} for n in range(len(parts)))
        self._short = {}
        for name, path in paths.items():
            if path.name and (path.root or ".." in path.parts):
                length = next((n for n in range(1, len(path.parts)) if ends[path.parts[-n:]] == 1), len(path.parts))
                self._short[name] = "/".join(part for part in path.parts[-length:] if part != path.anchor)

    def __call__(self, name: str) -> str:
        return self._short.get(name, name)

    def within(self, text: str) -> str:
        for name in sorted(self._short, key=len, reverse=True):
            text = text.replace(name, self._short[name])
        return text


@contextmanager
def heard_warnings() -> Iterator[list[str]]:
    """Yield a list that gathers what qam warns of in the block. Each warning is still logged."""
    heard: list[str] = []

    def hear(record: logging.LogRecord) -> bool:
        if record.getMessage() not in heard:
            heard.append(record.getMessage())
        # Python prints a warning that no handler takes, and ours must not silence that.
        return not is_handled

    logger, handler = logging.getLogger("qam"), logging.StreamHandler()
    is_handled = logger.hasHandlers()
    handler.setLevel(logging.WARNING)
    handler.addFilter(hear)
    logger.addHandler(handler)
    try:
        yield heard
    finally:
        logger.removeHandler(handler)
