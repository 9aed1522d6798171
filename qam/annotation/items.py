"""What annotators are asked about: one item for each evidence sentence of an article."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from qam.schema import Window

EVIDENCE_TYPE = "evidence-type"
_CONTEXT_SENTENCES = 3


class Evidence(NamedTuple):
    """An evidence sentence of a document. The same text under another topic is another document."""

    doc_id: str
    topic: str
    sentence: str


def evidence_in(windows: Iterable[Window]) -> set[Evidence]:
    return {Evidence(w.doc_id, w.topic, w.sentences[label.evidence]) for w in windows for label in w.labels}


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


def items_of(windows: Iterable[Window], known: Mapping[Evidence, str]) -> list[Item]:
    """Items in reading order, for the sentences that have no `known` id.

    Each lists every claim that its sentence serves, in whichever window.
    """
    claims: dict[Evidence, dict[str, None]] = defaultdict(dict)
    places: dict[Evidence, list[tuple[Window, int]]] = defaultdict(list)
    for window in windows:
        for label in sorted(window.labels, key=lambda q: (q.evidence, q.claim)):
            key = Evidence(window.doc_id, window.topic, window.sentences[label.evidence])
            if key not in known:
                claims[key][window.sentences[label.claim]] = None
                places[key].append((window, label.evidence))
    items, taken = [], set(known.values())
    for key, found in places.items():
        window, index = max(found, key=lambda place: sum(map(len, _context(*place))))
        before, after = map(" ".join, _context(window, index))
        # The topic joins the hash only where it must, so that a sentence keeps the id that it always had.
        name = item_id(key.doc_id, key.sentence)
        if name in taken:
            name = item_id(key.doc_id, key.sentence, key.topic)
        taken.add(name)
        items.append(Item(name, key.doc_id, key.topic, list(claims[key]), key.sentence, before, after))
    return items


def _context(window: Window, index: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return window.sentences[:index][-_CONTEXT_SENTENCES:], window.sentences[index + 1 :][:_CONTEXT_SENTENCES]
