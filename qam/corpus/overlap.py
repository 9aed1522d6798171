"""Find articles that two sets of windows share, by id or by text."""

import re
from collections import defaultdict
from collections.abc import Iterable

from qam.schema import Window

_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
# Headings and stock phrases recur in unrelated articles, so only sentences of some length count.
_MIN_WORDS = 6
# Chinese and Japanese have no spaces, and about two characters to a word.
_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]")


def text_key(text: str) -> str:
    """A text without its case, spaces and punctuation."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", text.casefold())


def _long_sentences(window: Window) -> dict[str, str]:
    """By their keys."""
    keyed = {text_key(s): s for s in window.sentences if len(s.split()) + len(_IDEOGRAPH.findall(s)) / 2 >= _MIN_WORDS}
    keyed.pop("", None)
    return keyed


def recurring_sentences(windows: Iterable[Window]) -> dict[str, set[tuple[str, str]]]:
    """The sentences that stand in several documents, each as it is first spelled, with the keys of those documents."""
    first: dict[str, tuple[str, tuple[str, str]]] = {}
    holders: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for window in windows:
        for key, sentence in _long_sentences(window).items():
            spelling, first_holder = first.setdefault(key, (sentence, window.key))
            if first_holder != window.key:
                holders[spelling] |= {first_holder, window.key}
    return holders


def shared_sentences(windows: Iterable[Window], others: Iterable[Window]) -> dict[str, int]:
    """Per article of `windows`, how many of its sentences occur in `others`, ignoring case, spaces and punctuation."""
    known = {key for window in others for key in _long_sentences(window)}
    shared: dict[str, set[str]] = defaultdict(set)
    for window in windows:
        shared[window.doc_id] |= {key for key in _long_sentences(window) if key in known}
    return {doc_id: len(keys) for doc_id, keys in shared.items() if keys}


def without_overlap(windows: list[Window], held_out: list[Window]) -> tuple[list[Window], list[str]]:
    """The windows of articles that share neither id nor text with `held_out`, and the ids of the rest."""
    overlapping = shared_sentences(windows, held_out).keys() | {window.doc_id for window in held_out}
    left_out = sorted({window.doc_id for window in windows} & overlapping)
    return [window for window in windows if window.doc_id not in overlapping], left_out
