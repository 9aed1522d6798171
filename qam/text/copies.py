"""Find form letters: texts that repeat an earlier one, whole or nearly. The time grows linearly with their number."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from datasketch import MinHash

from qam.labels import fold
from qam.text.languages import UNSPACED_LETTER, word_count

# Many people type "I oppose this" by themselves.
LEAST_WORDS = 8
# Of the runs of three words in either text, so many must be in both.
LEAST_LIKENESS = 0.6
# Short texts differ in their point by one word.
_LEAST_RUNS = 12
# Two texts are compared if their signatures agree on a whole band. At the least likeness, 98% of pairs do.
_BANDS, _BAND_WIDTH = 16, 3
# These bound the work for a text that shares a header with thousands of others.
_MOST_IN_A_BAND, _MOST_COMPARED = 8, 3
_WORD = re.compile(r"\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(UNSPACED_LETTER.sub(r" \g<0> ", fold(text)))


def _runs(words: Sequence[str]) -> set[bytes]:
    return {" ".join(run).encode(errors="replace") for run in zip(words, words[1:], words[2:], strict=False)}


def originals(texts: Sequence[str], topic: str, may_repeat: Callable[[int, int], bool]) -> list[int | None]:
    """For each text, the number of the first that it repeats. `may_repeat` is asked about those that only nearly do.

    Words that quote the topic are no sign of a copy.
    """
    quoted, blank = _runs(_words(topic)), MinHash(_BANDS * _BAND_WIDTH, hashfunc=zlib.crc32)
    first_with: dict[str, int] = {}
    in_band: dict[int, list[int]] = defaultdict(list)
    found: list[int | None] = []

    def nearly_repeated(number: int, runs: set[bytes]) -> int | None:
        signature = blank.copy()
        signature.update_batch(runs)
        values = signature.hashvalues.tolist()
        bands = [hash((band, *values[band::_BANDS])) for band in range(_BANDS)]
        candidates = Counter(other for band in bands for other in in_band.get(band, ()) if may_repeat(number, other))
        for other in sorted(dict(candidates.most_common(_MOST_COMPARED))):
            theirs = _runs(_words(texts[other])) - quoted
            if len(runs & theirs) >= LEAST_LIKENESS * len(runs | theirs):
                return other
        for band in bands:
            if len(in_band[band]) < _MOST_IN_A_BAND:
                in_band[band].append(number)
        return None

    for number, text in enumerate(texts):
        words = _words(text)
        if word_count(text) < LEAST_WORDS or not words:
            found.append(None)
        elif (same := first_with.setdefault(" ".join(words), number)) != number:
            found.append(same if found[same] is None else found[same])
        else:
            runs = _runs(words) - quoted
            found.append(nearly_repeated(number, runs) if len(runs) >= _LEAST_RUNS else None)
    return found
