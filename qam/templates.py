"""Quadruplets to generated text and back. No tokenizer is involved."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from qam.labels import fold
from qam.schema import Quadruplet, Stance

GROUP_SEPARATOR = "[SEP]"
ITEM_SEPARATOR = "|"
# Written for a part that nobody gave. No label of a scheme holds a dollar sign.
UNKNOWN_STANCE, UNKNOWN_TYPE = "$stance", "$type"
SLOT = re.compile(r"\{(claim|evidence|stance|type)\}")

_CONTROL_TOKENS = re.compile(r"<pad>|</s>")


class Parsed(NamedTuple):
    quadruplets: tuple[Quadruplet, ...]
    malformed: int


@dataclass(frozen=True)
class Template:
    """A way to write quadruplets. Sentences are numbered from 1, since #0 is the topic.

    With a `head`, a claim is written once and followed by an `item` for each piece of evidence. Without one,
    each quadruplet is a group of its own.
    """

    head: str
    item: str
    stances: Mapping[Stance, str]

    def render(self, quadruplets: Iterable[Quadruplet]) -> str:
        ordered = sorted(set(quadruplets), key=lambda q: (q.claim, q.stance or "", q.evidence, q.type or ""))
        groups = []
        for _, run in groupby(ordered, key=lambda q: (q.claim, q.stance) if self.head else q):
            members = list(run)
            items = f" {ITEM_SEPARATOR} ".join(self._fill(self.item, member) for member in members)
            groups.append(f"{self._fill(self.head, members[0])} {items}".strip())
        return f" {GROUP_SEPARATOR} ".join(groups)

    def _fill(self, pattern: str, q: Quadruplet) -> str:
        stance = self.stances[q.stance] if q.stance else UNKNOWN_STANCE
        return pattern.format(claim=q.claim + 1, evidence=q.evidence + 1, stance=stance, type=q.type or UNKNOWN_TYPE)

    def parse(self, text: str, sentence_count: int, types: Sequence[str]) -> Parsed:
        """Read what can be read, and count each group or item that cannot. Repeats count once."""
        text = _CONTROL_TOKENS.sub("", text)
        if not text.strip():
            return Parsed((), 0)
        values: dict[str, dict[str, str]] = {
            "stance": {_squeeze(phrase): stance for stance, phrase in self.stances.items()},
            "type": {_squeeze(name): name for name in types},
        }
        head_pattern, item_pattern = (_compile(pattern, values) for pattern in (self.head, self.item))
        found: dict[Quadruplet, None] = {}
        malformed = 0
        for group in map(_squeeze, text.split(GROUP_SEPARATOR)):
            head = head_pattern.match(group)
            if head is None:
                malformed += 1
                continue
            for item in map(item_pattern.fullmatch, group[head.end() :].split(ITEM_SEPARATOR)):
                slots = head.groupdict() | item.groupdict() if item else {}
                claim, evidence = (int(slots.get(role, 0)) - 1 for role in ("claim", "evidence"))
                if 0 <= claim < sentence_count and 0 <= evidence < sentence_count:
                    stance = Stance(values["stance"][slots["stance"]])
                    found[Quadruplet(claim, evidence, stance, values["type"][slots["type"]])] = None
                else:
                    malformed += 1
        return Parsed(tuple(found), malformed)


def _squeeze(text: str) -> str:
    """Tokenizers do not give spaces back faithfully, so they carry no meaning. One between digits stays."""
    return re.sub(r"(?<!\d) | (?!\d)", "", fold(text))


def _compile(pattern: str, values: Mapping[str, Mapping[str, str]]) -> re.Pattern[str]:
    parts = []
    for position, part in enumerate(SLOT.split(pattern)):
        if position % 2 == 0:
            parts.append(re.escape(_squeeze(part)))
        elif part in values:
            parts.append(f" ?(?P<{part}>{'|'.join(map(re.escape, values[part]))})")
        else:
            parts.append(f"(?P<{part}>[0-9]{{1,6}})")
    return re.compile("".join(parts))


_PHRASES = {Stance.SUPPORT: "supports the topic", Stance.AGAINST: "is against the topic"}
_POLARITIES = {Stance.SUPPORT: "positive", Stance.AGAINST: "negative"}

TEMPLATES = {
    "default": Template("#{claim} {stance} :", "#{evidence} {type}", _PHRASES),
    "paraphrase": Template("#{claim} {stance} :", "#{evidence} {type}", _POLARITIES),
    "claim-first": Template("", "#{claim}, #{evidence}, {type}, {stance}", _PHRASES),
    "evidence-first": Template("", "#{evidence}, #{claim}, {stance}, {type}", _PHRASES),
    "prompt": Template(
        "", "Claim Index: #{claim}, Stance: {stance}, Evidence Index: #{evidence}, Evidence Type: {type}", _POLARITIES
    ),
}
