"""What a question of types asks about: one item for each evidence sentence of an article."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qam.schema import Document

EVIDENCE_TYPE = "evidence-type"
_CONTEXT_SENTENCES = 3


class Evidence(NamedTuple):
    """An evidence sentence of a document. The same text under another topic is another document."""

    doc_id: str
    topic: str
    sentence: str


def untyped_evidence(texts: Iterable[Document]) -> set[Evidence]:
    """That which lacks a type."""
    return {Evidence(*text.key, text.plain[q.evidence]) for text in texts for q in text.labels if not q.type}


@dataclass(frozen=True)
class Item:
    """It holds no type and no stance, so nothing built from it can leak a label to an annotator."""

    id: str
    doc_id: str
    topic: str
    claims: list[str]
    evidence: str
    before: str
    after: str

    def subject(self) -> Evidence:
        return Evidence(self.doc_id, self.topic, self.evidence)

    def claim_lines(self) -> list[str]:
        """A sentence that is its own claim is shown only once, as the evidence."""
        return ["(The evidence sentence is itself the claim.)" if c == self.evidence else c for c in self.claims]


def item_id(doc_id: str, evidence: str, *further: str) -> str:
    """Derived from content, so a rebuilt corpus keeps its labels. The prefix stops spreadsheets seeing a number."""
    return "ev-" + hashlib.sha256(json.dumps([EVIDENCE_TYPE, doc_id, evidence, *further]).encode()).hexdigest()[:14]


def items_of(texts: Sequence[Document], known: Mapping[Evidence, str]) -> list[Item]:
    """Items in reading order, for the sentences that lack a type and have no `known` id.

    Each lists every claim that its sentence serves, in whichever of the texts.
    """
    claims: dict[Evidence, dict[str, None]] = defaultdict(dict)
    places: dict[Evidence, list[tuple[Document, int]]] = defaultdict(list)
    wanted = untyped_evidence(texts) - known.keys()
    for text in texts:
        for label in sorted(text.labels, key=lambda q: (q.evidence, q.claim)):
            key = Evidence(*text.key, text.plain[label.evidence])
            if key in wanted:
                claims[key][text.plain[label.claim]] = None
                places[key].append((text, label.evidence))
    items, taken = [], set(known.values())
    for key, found in places.items():
        text, index = max(found, key=lambda place: sum(map(len, _context(*place))))
        before, after = map(" ".join, _context(text, index))
        # The topic joins the hash only where it must, so that a sentence keeps the id that it always had.
        name = item_id(key.doc_id, key.sentence)
        if name in taken:
            name = item_id(key.doc_id, key.sentence, key.topic)
        taken.add(name)
        items.append(Item(name, key.doc_id, key.topic, list(claims[key]), key.sentence, before, after))
    return items


def _context(text: Document, index: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return text.plain[:index][-_CONTEXT_SENTENCES:], text.plain[index + 1 :][:_CONTEXT_SENTENCES]
