"""Which written labels are the same label, and which mean that there is none."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from qam.labels import Scheme, fold

log = logging.getLogger(__name__)

MOST_LABELS = 200

# "None" is absent on purpose: it is a label in many schemes.
_MISSING = frozenset({"", "na", "#n/a", "<na>", "nan", "null", "\\n"})
_DOUBTFUL = frozenset({"n/a", "-", "skip", "skipped", "#div/0!", "#ref!", "#value!"})
_MINUS = str.maketrans(dict.fromkeys("\u2013\u2014\u2212", "-"))
_WHOLE_NUMBER = re.compile(r"^(?:\+|(-))?(\d+)(?:[.,]0+)?$")
# As numpy.savetxt writes every number.
_WITH_EXPONENT = re.compile(r"-?\d(\.\d+)?e[+-]\d+")
_TRUTH = {"true": "1", "false": "0"}


@lru_cache(maxsize=2**16)
def _plain(label: str) -> str:
    """pandas writes 1 as 1.0 in a column with gaps, and spreadsheets write +1 as 1 and may write TRUE as 1."""
    key = fold(label).translate(_MINUS).removesuffix(".")
    key = _WHOLE_NUMBER.sub(r"\1\2", str(float(key)) if _WITH_EXPONENT.fullmatch(key) else key)
    return _TRUTH.get(key, key)


def label_key(label: str) -> str:
    """Empty for a missing label."""
    key = _plain(label)
    return "" if key in _MISSING or key in _DOUBTFUL else key


def label_order(label: str) -> tuple[bool, float, str]:
    """Numbers by value, then words by the alphabet, with C2 before C10."""
    number = re.match(r"[+-]?\d{1,300}(\.\d+)?", label)
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), fold(label))
    return not number, float(number[0]) if number else 0, padded


def commonest_spellings(counts: Mapping[str, int], keys: Mapping[str, str], what: str) -> dict[str, str]:
    """For each spelling, the commonest with the same key. There is a warning where there are several."""
    spellings = defaultdict(list)
    for written in sorted(counts):
        spellings[keys[written]].append(written)
    chosen: dict[str, str] = {}
    for key, found in spellings.items():
        # 1.0 is nobody's spelling, so it needs no warning.
        shown = {written: key if re.fullmatch(r"-?\d+[.,]0*", written) else written for written in found}
        best = " ".join(shown[max(found, key=counts.__getitem__)].split())
        if len(distinct := sorted(set(shown.values()))) > 1:
            log.warning("Reading %s as one %s, %r.", " and ".join(map(repr, distinct)), what, best)
        chosen |= dict.fromkeys(found, best)
    return chosen


def resolve_labels(counts: Mapping[str, int], scheme: Scheme | None) -> dict[str, str]:
    """The label that each written one stands for. Those that mean a missing label are absent."""
    keys = {written: _plain(written) for written in counts}
    if scheme:
        # A scheme may declare a label, such as "NA", that would otherwise mean missing.
        by_key = {_plain(name): name for name in scheme.names}
        found = {written: scheme.find(written) or by_key.get(key) for written, key in keys.items()}
        keys = {written: name or label_key(written) for written, name in found.items()}
        kept = {written: count for written, count in counts.items() if keys[written]}
        commonest_spellings(kept, keys, "label")
        return {written: found[written] or written for written in kept}
    # Beside +, a minus is a label too.
    signs = {"-"} if "+" in keys.values() else set()
    kept = {written: count for written, count in counts.items() if label_key(written) or keys[written] in signs}
    if doubtful := sorted(written for written in counts if written not in kept and keys[written] in _DOUBTFUL):
        marks = " and ".join(map(repr, doubtful))
        log.warning("Reading %s as no label. If it is a label, list it with the others in a --scheme file.", marks)
    sets = _label_sets({keys[written] for written in kept})
    if sets:
        log.warning(
            "Some answers hold several labels, such as %r. Each combination counts as one label, in any order, so a "
            "partial match is a disagreement. To measure one label, give it a column of its own (--label-column).",
            min(written for written in kept if keys[written] in sets),
        )
    return commonest_spellings(kept, {written: sets.get(keys[written], keys[written]) for written in kept}, "label")


def _label_sets(keys: Collection[str]) -> dict[str, str]:
    """The answers that list labels, each in one order. A label's own comma, as in "Hard fact, checked", is no list."""
    parts = {key: sorted({part.strip(" '\"[]") for part in re.split("[;,|]", key)}) for key in keys}
    orders = Counter(tuple(found) for found in parts.values())
    single = {found[0] for found in parts.values() if len(found) == 1}
    return {
        key: "; ".join(found)
        for key, found in parts.items()
        if len(found) > 1 and (orders[tuple(found)] > 1 or single.issuperset(found))
    }
