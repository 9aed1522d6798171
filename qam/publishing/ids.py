"""The ids under which documents are published. A file's name, or any other word, may be a pupil's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from qam.exchange.file_names import distinct
from qam.labels import fold
from qam.publishing.offsets import sha256
from qam.publishing.privacy import HOME
from qam.schema import Document

# Too few letters for a name: 4_11, r17, doc-3.
_CODE = re.compile(r"[\d\W_]*(?:[a-z]|article|comment|doc|document|essay|id|item|row|text)?[\d\W_]*", re.IGNORECASE)
# A path may follow the prefix that `qam import` was given.
_LOCAL_PATH = re.compile(rf"(?!https?://)(?:{HOME}|/|[^:]*//|.*\b(?:home|Users)[/\\].+[/\\])")


class PublicIds(NamedTuple):
    """Both are by the corpus's id. `numbers` has those documents that got one."""

    of: dict[str, str]
    numbers: dict[str, int]


def file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _fingerprints(texts: Iterable[Document]) -> Mapping[str, list[tuple[str, ...]]]:
    """An order for the ids in which they play no part: in a class list's, the first essay is Abel's."""
    found = defaultdict(list)
    for text in texts:
        found[text.id].append((sha256(text.text), text.topic, str(text.argument)))
    return {name: sorted(its) for name, its in found.items()}


def _without_local_folders(names: Sequence[str], hidden: Sequence[str]) -> dict[str, str]:
    # Those that stay come first, so that the others get the endings that tell them apart.
    stay = sorted(set(names) - set(hidden))
    short = distinct([*stay, *(file_name(name) or "document" for name in hidden)])[len(stay) :]
    return dict(zip(hidden, short, strict=True))


def public_ids(texts: Iterable[Document], *, keep_all: bool, keep: Sequence[str]) -> PublicIds:
    """With `keep_all`, only a local path changes: it becomes its file's name. What starts with one of `keep` stays."""
    fingerprints, kept = _fingerprints(texts), tuple(map(fold, keep))
    same = {name: name for name in fingerprints}
    open_ids = [name for name in same if not fold(name).startswith(kept)]
    if keep_all:
        return PublicIds(same | _without_local_folders(list(same), list(filter(_LOCAL_PATH.match, open_ids))), {})
    hidden = sorted((name for name in open_ids if not _CODE.fullmatch(name)), key=fingerprints.__getitem__)
    numbers = dict(zip(hidden, (number for number in count(1) if str(number) not in same), strict=False))
    return PublicIds(same | {name: str(number) for name, number in numbers.items()}, numbers)
