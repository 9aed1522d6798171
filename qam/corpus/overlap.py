"""Find the documents that two sets share, by id or by text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from qam.schema import Document
from qam.text.languages import UNSPACED_LETTER

_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
# Headings and stock phrases recur in unrelated articles, so only sentences of some length count.
_MIN_WORDS = 6
# A sentence that this many documents have, and this share of them, is a formula.
_FORMULA_DOCUMENTS, _FORMULA_SHARE = 4, 0.2
# Other sentences tell too much if they are over this share of a document, or if this many have labels.
_TELLING_SHARE, _TELLING_LABELLED = 0.1, 3


def text_key(text: str) -> str:
    """A text without its case, spaces and punctuation."""
    return _NOT_A_LETTER_OR_DIGIT.sub("", text.casefold())


def _is_long(text: str) -> bool:
    """Where no spaces part the words, each has about two characters."""
    return len(text.split()) + len(UNSPACED_LETTER.findall(text)) / 2 >= _MIN_WORDS


def _long_sentences(text: Document) -> dict[str, str]:
    """By their keys."""
    keyed = {text_key(s): s for s in text.plain if _is_long(s)}
    keyed.pop("", None)
    return keyed


def recurring_sentences(texts: Iterable[Document]) -> dict[str, set[tuple[str, str]]]:
    """The sentences that stand in several documents, each as it is first spelled, with the keys of those documents."""
    first: dict[str, tuple[str, tuple[str, str]]] = {}
    holders: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for text in texts:
        for key, sentence in _long_sentences(text).items():
            spelling, first_holder = first.setdefault(key, (sentence, text.key))
            if first_holder != text.key:
                holders[spelling] |= {first_holder, text.key}
    return holders


def shared_sentences(texts: Iterable[Document], others: Iterable[Document]) -> dict[str, int]:
    """Per article of `texts`, how many of its sentences occur in `others`, ignoring case, spaces and punctuation."""
    known = {key for text in others for key in _long_sentences(text)}
    shared: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        shared[text.id] |= {key for key in _long_sentences(text) if key in known}
    return {doc_id: len(keys) for doc_id, keys in shared.items() if keys}


def overlapping(texts: Sequence[Document], held_out: Sequence[Document]) -> set[str]:
    """The ids of the `texts` that share their id or a sentence with `held_out`."""
    return shared_sentences(texts, held_out).keys() | ({text.id for text in texts} & {text.id for text in held_out})


def revealing_documents(texts: Sequence[Document], held_out: Sequence[Document]) -> set[str]:
    """The ids of the whole `texts` that would give part of `held_out` away, to a model that learns from them.

    People's own documents share more by chance than QAM's articles do: judgments have their formulas, essays their
    prompt, and any two tables a row 1. So neither an id nor just any sentence is enough.
    """
    known = {key for text in held_out for key in _long_sentences(text)}
    copies = set(map(_copy_key, held_out))
    everything = {(text.id, text.plain): text for text in (*texts, *held_out)}.values()
    holders = Counter(key for text in everything for key in _long_sentences(text).keys() & known)
    least_for_a_formula = max(_FORMULA_DOCUMENTS, _FORMULA_SHARE * len(everything))

    def reveals(text: Document) -> bool:
        own = _long_sentences(text).keys()
        telling = {key for key in own & known if holders[key] < least_for_a_formula}
        labelled = {text_key(text.plain[number]) for label in text.labels for number in label[:2]}
        # A form letter is all formulas, and still a copy.
        is_copy = _copy_key(text) in copies or len(own & known) > len(own) / 2
        return is_copy or len(telling & labelled) >= _TELLING_LABELLED or len(telling) > _TELLING_SHARE * len(own)

    return {text.id for text in texts if reveals(text)}


def _copy_key(text: Document) -> tuple[str, str]:
    """Many people write "I agree", so a short text is a copy only under the same id."""
    whole = " ".join(text.plain)
    return "" if _is_long(whole) else text.id, text_key(whole)
