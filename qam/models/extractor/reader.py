"""The first stage: what each sentence is, given the topic and nothing around it."""

import random
import re
from typing import NamedTuple

from qam.corpus.fragments import Fragments
from qam.corpus.overlap import text_key
from qam.labels import Scheme
from qam.models.base.recipes import Recipe
from qam.models.extractor.wordings import Wording, is_yes_or_no, reworded
from qam.models.sentence.batches import Texts
from qam.models.sentence.task import Exercise, Head, Lesson
from qam.schema import Stance
from qam.text.languages import UNSPACED_LETTER

# A reader that was adapted keeps its former head of types under this name, since its linker has learned to use it.
FIRST_TYPES = "first_evidence_type"

_QUESTION_MARKS = "?\uff1f\u061f"
_NO_YES = ("no", "yes")
_SHOULD = re.compile(r"should(?:n['\u2019]t)? (?:(we|you|i|there)|(.+?)(?= (?:be|have|remain) )) (.+)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{4,}")
_STEM_LENGTH = 5
_UNSPACED_PAIR = re.compile(f"(?=({UNSPACED_LETTER.pattern}{{2}}))")
_STANCE_HEADS = ("stance", "served_stance")
_OPPOSITE: dict[str, str] = {Stance.SUPPORT: Stance.AGAINST, Stance.AGAINST: Stance.SUPPORT}
# Two topics that share only these are about different things.
_EMPTY_WORDS = "should house would believes that this abolish prohibit legalize subsidize adopt promote support banned"
_CITATION = re.compile(r"(?: ?\[\d{1,3}\])+")


def as_statement(topic: str) -> str:
    """ "Should we ban cars?" becomes "We should ban cars.", which an entailment model can agree or disagree with.

    "Shouldn't we?" asks for the same answer as "Should we?". Other forms of question stay as they are.
    """
    topic = " ".join(topic.split()).rstrip(f"{_QUESTION_MARKS}. ")
    match = _SHOULD.fullmatch(topic)
    if match:
        topic = f"{match[1] or match[2]} should {match[3]}"
    return f"{topic[:1].upper()}{topic[1:]}."


def what_support_means(topic: str) -> str:
    """For people to read. It fits a statement, a motion and a bare noun alike, since no rule here tells them apart."""
    topic, statement = " ".join(topic.split()), as_statement(topic)
    is_question = topic.endswith(tuple(_QUESTION_MARKS)) or is_yes_or_no(topic)
    if " should " in statement and (_SHOULD.fullmatch(topic) or not is_question):
        return statement
    if is_question:
        asked = re.sub("^shouldn['\u2019]t", "Should", topic.rstrip(f"{_QUESTION_MARKS}. "), flags=re.IGNORECASE)
        return f"Yes to \u201c{asked}?\u201d"
    return f"In favour of \u201c{topic.rstrip('. ')}\u201d"


def reader_input(topic: str, sentence: str) -> Texts:
    """QAM writes a citation as [ref], so [12] is given that form too."""
    return _CITATION.sub(" [ref]", sentence), as_statement(topic)


def stems_of(text: str) -> set[str]:
    """Where no space tells words apart, each two letters stand for one."""
    pairs: list[str] = []
    if not text.isascii():
        pairs, text = _UNSPACED_PAIR.findall(text), UNSPACED_LETTER.sub(" ", text)
    return {*pairs, *(word[:_STEM_LENGTH] for word in _WORD.findall(text.lower()))}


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


class _Row(NamedTuple):
    topic: str
    sentence: str
    targets: dict[str, str]


def _rows(fragments: Fragments) -> list[_Row]:
    """One row for each sentence, with all that the fragments say about it.

    A sentence that is nowhere called a claim counts as none. From pairs, these are the hard cases: on the topic,
    and next to a claim.
    """
    rows: dict[tuple[str, str], _Row] = {}

    def targets(topic: str, sentence: str) -> dict[str, str]:
        key = text_key(topic), text_key(sentence)
        return rows.setdefault(key, _Row(topic, sentence, {"claim": "no"})).targets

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
    for _, _, known in rows.values():
        if known["claim"] == "no":
            known.setdefault("evidence", "no")
    return list(rows.values())


def _under_other_topics(rows: list[_Row], share: float, generator: random.Random) -> list[_Row]:
    """A claim is none under a topic that it has nothing to do with. Corpora hold few such sentences."""
    topics, empty = sorted({row.topic for row in rows}), stems_of(_EMPTY_WORDS)
    strays = []
    for row in rows:
        if row.targets["claim"] == "yes" and generator.random() < share:
            other = generator.choice(topics)
            if other != row.topic and stems_of(f"{row.topic} {row.sentence}").isdisjoint(stems_of(other) - empty):
                strays.append(_Row(other, row.sentence, {"claim": "no", "evidence": "no"}))
    return strays


def _exercise(row: _Row, wording: Wording) -> Exercise:
    turned = {name: _OPPOSITE[row.targets[name]] for name in _STANCE_HEADS if name in row.targets}
    return Exercise(reader_input(wording.topic, row.sentence), row.targets | (turned if wording.is_opposite else {}))


def reader_lesson(fragments: Fragments, scheme: Scheme, recipe: Recipe, seed: int) -> Lesson:
    generator, rows = random.Random(f"reader {seed}"), _rows(fragments)
    rows += _under_other_topics(rows, recipe.off_topic, generator)
    wordings = [
        reworded(row.topic, generator) if generator.random() < recipe.reworded else Wording(row.topic) for row in rows
    ]
    return Lesson(reader_heads(scheme), list(map(_exercise, rows, wordings)))
