"""Find articles that two sets of windows share, by id or by text."""

import re
from collections import defaultdict
from collections.abc import Iterable

from qam.schema import Window

_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
# Headings and stock phrases recur in unrelated articles, so only sentences of some length count.
_MIN_WORDS = 6


def text_key(text: str) -> str:
    """A text without its case, spaces and punctuation."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", text.casefold())


def _keys(window: Window) -> set[str]:
    return {text_key(s) for s in window.sentences if len(s.split()) >= _MIN_WORDS}


def shared_sentences(windows: Iterable[Window], others: Iterable[Window]) -> dict[str, int]:
    """Per article of `windows`, how many of its sentences occur in `others`, ignoring case, spaces and punctuation."""
    known = {key for window in others for key in _keys(window)}
    shared: dict[str, set[str]] = defaultdict(set)
    for window in windows:
        shared[window.doc_id] |= _keys(window) & known
    return {doc_id: len(keys) for doc_id, keys in shared.items() if keys}


def without_overlap(windows: list[Window], held_out: list[Window]) -> tuple[list[Window], list[str]]:
    """The windows of articles that share neither id nor text with `held_out`, and the ids of the rest."""
    overlapping = shared_sentences(windows, held_out).keys() | {window.doc_id for window in held_out}
    left_out = sorted({window.doc_id for window in windows} & overlapping)
    return [window for window in windows if window.doc_id not in overlapping], left_out
