"""brat's .ann files: their lines, and where their offsets point in the text."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from typing import NamedTuple

from qam.errors import QamError
from qam.files.text import decode, read_bytes, unify_line_ends

_ID = re.compile(r"\s*(?:[TREAMN#]\S*\t|[TREAMN#]\d+\s|\*\s+\S+\s+T\d)")
_SPAN = re.compile(r"(T\S*)\s+([^\t]*?\S) +(\d{1,12} \d{1,12}(?:; ?\d{1,12} \d{1,12})*)(?:\s+(.*))?")
_RELATION = re.compile(r"(R\S*)\s+([^\t:]*?\S) +([^\s:]+):(\S+) +([^\s:]+):(\S+)(?:\t.*)?")
_ATTRIBUTE = re.compile(r"[AM]\S*\s+(\S+) +(\S+)(?: +(.*))?")
_OTHERS = {"E": "events", "N": "normalizations", "*": "equivalences", "#": "notes"}
_BLANK_BYTES = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"  # White space and byte-order marks, in UTF-8 or UTF-16.


class Span(NamedTuple):
    """A discontinuous span has several `fragments`, each a start and an end. `quote` is its text as the file has it."""

    label: str
    fragments: tuple[tuple[int, int], ...]
    quote: str
    line: int


class Relation(NamedTuple):
    id: str
    label: str
    source: str
    target: str


@dataclass
class Standoff:
    """`spans` and `attributes` go by the id of what they describe. `others` counts the remaining lines by kind."""

    spans: dict[str, Span] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)
    attributes: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    others: Counter[str] = field(default_factory=Counter)


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    """Each annotation, with its line's number. A line without an id continues a quotation or a note."""
    raw = read_bytes(path)
    lines = unify_line_ends(decode(raw, path)).split("\n") if raw.strip(_BLANK_BYTES) else []
    first, parts = 0, [""]
    for number, line in enumerate(lines, 1):
        if not _ID.match(line) and parts[0].startswith(("T", "#")):
            parts.append(line)
        elif line.strip():
            if first:
                yield first, " ".join(parts).strip()
            first, parts = number, [line.strip()]
    if first:
        yield first, " ".join(parts).strip()


def read_standoff(path: Path) -> Standoff:
    found = Standoff()
    for number, entry in _entries(path):
        entry = re.sub(" {2,}", " ", entry)
        if span := _SPAN.fullmatch(entry):
            name, label, offsets, quote = span.groups("")
            fragments = tuple((int(start), int(end)) for start, end in map(str.split, offsets.split(";")))
            known = found.spans.setdefault(name, Span(label, fragments, quote, number))
            if (known.label, known.fragments) != (label, fragments):
                raise QamError(f"{path}, line {number}: line {known.line} has the id {name} too. Renumber one.")
        elif relation := _RELATION.fullmatch(entry):
            name, label, first_role, first, _, second = relation.groups()
            source, target = (second, first) if first_role.casefold() == "arg2" else (first, second)
            found.relations.append(Relation(name, label, source, target))
        elif attribute := _ATTRIBUTE.fullmatch(entry):
            name, described, value = attribute.groups("")
            found.attributes[described][name] = value
        elif entry[0] == "#" or (entry[0] in _OTHERS and _ID.match(entry)):
            found.others[_OTHERS[entry[0]]] += 1
        else:
            raise QamError(f"{path}, line {number}: {entry[:60]!r} is not in brat's format. Mend or remove the line.")
    return found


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


def _fits(span: Span, text: str) -> bool:
    if not all(start <= end and start <= len(text) for start, end in span.fragments):
        return False
    if not span.quote:
        return all(end <= len(text) for _, end in span.fragments)
    return "".join(_covered(span, text).split()) == "".join(span.quote.split())


def locate(spans: Sequence[Span], text: str, path: Path) -> list[Span]:
    """The spans with indices of `text` for offsets, counted in the one way that finds what each of them quotes."""
    misfits: list[Span] | None = None
    for index_of in _ways_to_count(text):
        moved = [s._replace(fragments=tuple((index_of(a), index_of(b)) for a, b in s.fragments)) for s in spans]
        wrong = [span for span in moved if not _fits(span, text)]
        if not wrong:
            return moved
        if misfits is None or len(wrong) < len(misfits):
            misfits = wrong
    assert misfits
    span = misfits[0]
    raise QamError(
        f"{path}, line {span.line}: the span quotes {_short(span.quote)!r}, but at its offsets the text has "
        f"{_short(_covered(span, text))!r} ({len(misfits)} of {len(spans)} spans do not match). "
        "Restore the text that was annotated, or mend the offsets."
    )


def _short(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:40]}…{text[-40:]}"
