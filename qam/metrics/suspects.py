"""Which labels an audit can judge, from which others, and how it ranks them. No model runs here."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from qam.corpus.decisions import Decision
from qam.corpus.overlap import text_key

FOLDS = 10
# From fewer examples a model learns too little of a label, and would doubt it wherever it stands.
LEAST_EXAMPLES = 5
# Above this score, the model gives the other labels more weight than the one that stands.
DOUBTED = 0.5


class Fold(NamedTuple):
    """Indices of decisions."""

    learned: list[int]
    judged: list[int]


class Doubt(NamedTuple):
    decision: Decision
    suggested: str
    score: float


class Suspect(TypedDict):
    item: str
    doc_id: str
    sentence: str
    label: str
    suggested: str
    # It only ranks the suspects. It is not calibrated, so it is not the chance that the label is wrong.
    score: float
    topic: str
    claims: list[str]
    before: str
    after: str
    # Every item or place that gives the sentence this label. `item` is the first.
    items: list[str]
    ruled: bool


class Audit(TypedDict):
    """What `qam audit --json` prints."""

    layer: str
    judged: int
    doubted: int
    # How many of each label had too few examples in other documents.
    not_judged: dict[str, int]
    suspects: list[Suspect]
    # With --refer, how many items were added.
    referred: NotRequired[int]


def folds_of(decisions: Sequence[Decision], seed: int) -> list[Fold]:
    """A label is judged from other documents alone, and never from a copy of its sentence in one of them."""
    ids = sorted({decision.document.id for decision in decisions})
    random.Random(f"audit {seed}").shuffle(ids)
    keys = [text_key(decision.sentence) for decision in decisions]
    folds = []
    for fold in range(FOLDS):
        held_ids = set(ids[fold::FOLDS])
        held = [n for n, decision in enumerate(decisions) if decision.document.id in held_ids]
        held_keys = {keys[n] for n in held}
        learned = [n for n, key in enumerate(keys) if key not in held_keys]
        examples = Counter(decisions[n].label for n in learned)
        judged = [n for n in held if examples[decisions[n].label] >= LEAST_EXAMPLES]
        if judged and len(examples) > 1:
            folds.append(Fold(learned, judged))
    return folds


def ranked(doubts: Iterable[Doubt]) -> list[Doubt]:
    """The likeliest error first. Of a sentence's several labels, only the most doubted is kept."""
    worst: dict[tuple[str, str, str], Doubt] = {}
    for doubt in sorted(doubts, key=lambda doubt: (-doubt.score, doubt.decision.items)):
        worst.setdefault(doubt.decision.subject, doubt)
    return list(worst.values())


def _suspect(doubt: Doubt) -> Suspect:
    decision = doubt.decision
    before, after = decision.context
    return Suspect(
        item=decision.items[0],
        doc_id=decision.document.id,
        sentence=decision.sentence,
        label=decision.label,
        suggested=doubt.suggested,
        score=round(doubt.score, 4),
        topic=decision.document.topic,
        claims=list(decision.claims),
        before=before,
        after=after,
        items=list(decision.items),
        ruled=decision.ruled,
    )


def audit_report(layer: str, decisions: Sequence[Decision], doubts: Sequence[Doubt], top: int | None) -> Audit:
    """Without `top`, the suspects are those that the model doubts, up to a tenth of the labels."""
    ranking = ranked(doubts)
    doubted = sum(doubt.score > DOUBTED for doubt in ranking)
    if top is None:
        top = min(doubted, math.ceil(len(decisions) / 10))
    not_judged = Counter(decision.label for decision in decisions) - Counter(doubt.decision.label for doubt in doubts)
    return Audit(
        layer=layer,
        judged=len(doubts),
        doubted=doubted,
        not_judged=dict(not_judged),
        suspects=list(map(_suspect, ranking[:top])),
    )
