"""A file name for each document, whatever its id holds."""

import re
from collections import Counter
from collections.abc import Iterable

from qam.labels import fold

_MOST_BYTES = 120
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)


def distinct(names: Iterable[str]) -> list[str]:
    """A name that an earlier one has, in any letter case, gets a number."""
    names = list(names)
    wanted = set(map(fold, names))
    uses: Counter[str] = Counter()
    result = []
    for name in names:
        key, numbered = fold(name), name
        uses[key] += 1
        if uses[key] > 1:
            while fold(numbered := f"{name}-{uses[key]}") in wanted:
                uses[key] += 1
        result.append(numbered)
    return result


def _safe(document_id: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", document_id.removesuffix(".txt"))
    name = name.lstrip(".-").encode()[:_MOST_BYTES].decode(errors="ignore").rstrip(".")
    return f"_{name}" if not name or _WINDOWS_DEVICE.match(name) else name


def file_stems(ids: Iterable[str]) -> list[str]:
    """Names without a suffix that are valid on every system, not hidden, and not in another folder."""
    return distinct(map(_safe, ids))
