"""brat's .ann files, line by line."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from qam.errors import QamError
from qam.files.text import decode, read_bytes, unify_line_ends

_ID = re.compile(r"\s*(?:[TREAMN#]\S*\t|[TREAMN#]\d+\s|\*\s+\S+\s+T\d)")
_SPAN = re.compile(r"(T\S*)\s+([^\t]*?\S) +(\d{1,12} \d{1,12}(?:; ?\d{1,12} \d{1,12})*)(?:\s+(.*))?")
_RELATION = re.compile(r"(R\S*)\s+([^\t:]*?\S) +([^\s:]+):(\S+) +([^\s:]+):(\S+)(?:\t.*)?")
_ATTRIBUTE = re.compile(r"[AM]\S*\s+(\S+) +(\S+)(?: +(.*))?")
_OTHERS = {"E": "events", "N": "normalizations", "*": "equivalences", "#": "notes"}
_TARGET_ROLES = ("arg2", "dependent", "target", "to")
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
        entry = re.sub(r"[^\S\t]+", " ", entry)
        if span := _SPAN.fullmatch(entry):
            name, label, offsets, quote = span.groups("")
            fragments = tuple((int(start), int(end)) for start, end in map(str.split, offsets.split(";")))
            known = found.spans.setdefault(name, Span(label, fragments, quote, number))
            if (known.label, known.fragments) != (label, fragments):
                raise QamError(f"{path}, line {number}: line {known.line} has the id {name} too. Renumber one.")
        elif relation := _RELATION.fullmatch(entry):
            name, label, first_role, first, _, second = relation.groups()
            source, target = (second, first) if first_role.casefold() in _TARGET_ROLES else (first, second)
            found.relations.append(Relation(name, label, source, target))
        elif attribute := _ATTRIBUTE.fullmatch(entry):
            name, described, value = attribute.groups("")
            found.attributes[described][name] = value
        elif entry[0] == "#" or (entry[0] in _OTHERS and _ID.match(entry)):
            found.others[_OTHERS[entry[0]]] += 1
        else:
            raise QamError(f"{path}, line {number}: {entry[:60]!r} is not in brat's format. Mend or remove the line.")
    return found
