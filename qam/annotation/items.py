"""What annotators are asked about: one item for each evidence sentence of an article."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from qam.schema import Window

EVIDENCE_TYPE = "evidence-type"
_CONTEXT_SENTENCES = 3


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

    def claim_lines(self) -> list[str]:
        """A sentence that is its own claim is shown only once, as the evidence."""
        return ["(The evidence sentence is itself the claim.)" if c == self.evidence else c for c in self.claims]


def item_id(doc_id: str, evidence: str) -> str:
    """Derived from content, so a rebuilt corpus keeps its labels. The prefix stops spreadsheets seeing a number."""
    return "ev-" + hashlib.sha256(json.dumps([EVIDENCE_TYPE, doc_id, evidence]).encode()).hexdigest()[:14]


def items_of(windows: Iterable[Window]) -> list[Item]:
    """Items in reading order. Each lists every claim that its sentence serves, in whichever window."""
    claims: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    places: dict[tuple[str, str], list[tuple[Window, int]]] = defaultdict(list)
    for window in windows:
        for label in sorted(window.labels, key=lambda q: (q.evidence, q.claim)):
            key = window.doc_id, window.sentences[label.evidence]
            claims[key][window.sentences[label.claim]] = None
            places[key].append((window, label.evidence))
    items = []
    for key, found in places.items():
        window, index = max(found, key=lambda place: sum(map(len, _context(*place))))
        before, after = map(" ".join, _context(window, index))
        items.append(Item(item_id(*key), window.doc_id, window.topic, list(claims[key]), key[1], before, after))
    return items


def _context(window: Window, index: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return window.sentences[:index][-_CONTEXT_SENTENCES:], window.sentences[index + 1 :][:_CONTEXT_SENTENCES]
