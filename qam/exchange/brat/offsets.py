"""Where the spans of an .ann file are in their text. Each is checked against the words that it quotes."""

import logging
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, product
from pathlib import Path

from qam.errors import QamError
from qam.exchange.brat.standoff import Span

log = logging.getLogger(__name__)


def _ways_to_count(text: str) -> Iterator[Callable[[int], int]]:
    """Functions from an offset to an index of `text`, one for each way in which programs count.

    They count characters, UTF-16 units or bytes; a line end as one or two; and a byte-order mark or not.
    """
    yield lambda offset: offset  # Nearly always right, and it needs no table.
    units = [("utf-32-le", 4)] if text.isascii() else [("utf-32-le", 4), ("utf-16-le", 2), ("utf-8", 1)]
    line_ends = [{}, {"\r": 0}] if "\r" in text else [{}, {"\n": 2}]
    for (encoding, unit), line_end in product(units, line_ends):
        widths = {character: len(character.encode(encoding)) // unit for character in set(text)} | line_end
        starts = array("q", accumulate(map(widths.__getitem__, text), initial=0))
        for mark_width in (0, 1, 3):
            yield partial(_index_at, starts, mark_width)


def _index_at(starts: Sequence[int], mark_width: int, offset: int) -> int:
    return bisect_left(starts, offset - mark_width)


def _covered(span: Span, text: str) -> str:
    return " ".join(text[start:end] for start, end in span.fragments)


def _essence(text: str) -> str:
    """Without what editors change unasked: white space, and how accents are encoded."""
    return "".join(unicodedata.normalize("NFD", text).split())


def _fits(span: Span, text: str) -> bool:
    if not all(start <= end and start <= len(text) for start, end in span.fragments):
        return False
    if not span.quote:
        return all(end <= len(text) for _, end in span.fragments)
    return _essence(_covered(span, text)) == _essence(span.quote)


def locate(spans: Sequence[Span], text: str, path: Path) -> list[Span]:
    """The spans with indices of `text` for offsets, counted in the way that finds most of what they quote."""
    best, most = list(spans), -1
    for index_of in _ways_to_count(text):
        moved = [s._replace(fragments=tuple((index_of(a), index_of(b)) for a, b in s.fragments)) for s in spans]
        fitting = sum(_fits(span, text) for span in moved)
        if fitting == len(spans):
            return moved
        if fitting > most:
            best, most = moved, fitting
    return _found_by_quote(best, text, path)


def _found_by_quote(spans: Sequence[Span], text: str, path: Path) -> list[Span]:
    """For a text that was edited after it was annotated. A quotation that stands in it only once leaves no doubt."""
    forms = {character: _essence(character) for character in set(text)}
    essence = "".join(map(forms.__getitem__, text))
    ends = array("q", accumulate(len(forms[character]) for character in text))
    located, moved_lines = [], []
    for span in spans:
        if not _fits(span, text):
            quote = _essence(span.quote)
            at = essence.find(quote)
            if not quote or at < 0 or at != essence.rfind(quote):
                raise QamError(
                    f"{path}, line {span.line}: the span quotes {_short(span.quote)!r}, but at its offsets the text "
                    f"has {_short(_covered(span, text))!r}. Restore the text that was annotated, or mend the offsets."
                )
            span = span._replace(fragments=((bisect_right(ends, at), bisect_left(ends, at + len(quote)) + 1),))
            moved_lines.append(span.line)
        located.append(span)
    log.warning(
        "%s: the offsets of %d span(s), the first in line %d, do not match the text. Each was put where the words "
        "that it quotes are. Check that the text is the one that was annotated.",
        path,
        len(moved_lines),
        moved_lines[0],
    )
    return located


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:40]}…{text[-40:]}"
