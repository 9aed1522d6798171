"""The first stage: what each sentence is, given the topic and nothing around it."""

import re

from qam.corpus.fragments import Fragments
from qam.corpus.overlap import text_key
from qam.models.sentence.model import Texts
from qam.models.sentence.task import Exercise, Head, Lesson
from qam.schema import Scheme, Stance

# A reader that was adapted keeps its former head of types under this name, since its linker has learned to use it.
FIRST_TYPES = "first_evidence_type"

_NO_YES = ("no", "yes")
_SHOULD = re.compile(r"should(?:n['\u2019]t)? (?:(we|you|i|there)|(.+?)(?= (?:be|have|remain) )) (.+)", re.IGNORECASE)
_CITATION = re.compile(r"(?: ?\[\d{1,3}\])+")


def as_statement(topic: str) -> str:
    """ "Should we ban cars?" becomes "We should ban cars.", which an entailment model can agree or disagree with.

    "Shouldn't we?" asks for the same answer as "Should we?". Other forms of question stay as they are.
    """
    topic = " ".join(topic.split()).rstrip("?. ")
    match = _SHOULD.fullmatch(topic)
    if match:
        topic = f"{match[1] or match[2]} should {match[3]}"
    return f"{topic[:1].upper()}{topic[1:]}."


def reader_input(topic: str, sentence: str) -> Texts:
    """QAM writes a citation as [ref], so [12] is given that form too."""
    return _CITATION.sub(" [ref]", sentence), as_statement(topic)


def reader_heads(scheme: Scheme) -> dict[str, Head]:
    """The last three heads have noisy labels, since fragments list only some of the pairs, so they weigh less."""
    return {
        "claim": Head(_NO_YES),
        "stance": Head(tuple(Stance)),
        "evidence_type": Head(scheme.names),
        "evidence": Head(_NO_YES, 0.5),
        "own_evidence": Head(_NO_YES, 0.5),
        "served_stance": Head(tuple(Stance), 0.3),
    }


def reader_lesson(fragments: Fragments, scheme: Scheme) -> Lesson:
    """One row for each sentence, with all that the fragments say about it.

    A sentence that is nowhere called a claim counts as none. From pairs, these are the hard cases: on the topic,
    and next to a claim.
    """
    rows: dict[tuple[str, str], Exercise] = {}

    def targets(topic: str, sentence: str) -> dict[str, str]:
        key = text_key(topic), text_key(sentence)
        return rows.setdefault(key, Exercise(reader_input(topic, sentence), {"claim": "no"})).targets

    def mark_claim(known: dict[str, str], stance: Stance | None) -> None:
        known["claim"] = "yes"
        if stance:
            known["stance"] = stance

    for row in fragments.sentences:
        known = targets(row.topic, row.text)
        if row.is_claim:
            mark_claim(known, row.stance)
    for pair in (pair for pair in fragments.pairs if pair.topic):
        claim, sentence = targets(pair.topic, pair.claim), targets(pair.topic, pair.sentence)
        mark_claim(claim, pair.stance)
        claim.setdefault("own_evidence", "no")
        if pair.is_evidence:
            sentence["own_evidence" if sentence is claim else "evidence"] = "yes"
            sentence |= {
                name: value for name, value in (("evidence_type", pair.type), ("served_stance", pair.stance)) if value
            }
    for _, known, _ in rows.values():
        if known["claim"] == "no":
            known.setdefault("evidence", "no")
    return Lesson(reader_heads(scheme), list(rows.values()))
