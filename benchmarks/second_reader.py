"""What a model as the second reader saves and loses, in real campaigns with scripted people.

The texts are the whole articles of IAM's claim test, and the adjudicator is always right. A person misses one claim in
five, and marks one other sentence in seventy. Those slips either fall at random, or where the model is in doubt too.
"""

import random
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

import qam
from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.history import Answer
from qam.annotation.model_pages import take_labels, unanswered
from qam.annotation.question import NO
from qam.corpus.iam.files import read_claim_rows
from qam.corpus.windows import as_document
from qam.schema import Argument, Document, Key, Stance, Window
from qam.workflows.campaign.models import answer_as_second_reader

MODEL = "fast"
_TEAM = ("ana", "ben", "cho", "dev")
_MISSES, _FALSE_MARKS = 1 / 5, 1 / 70
_SEEDS = 5
# How far slips follow the model's doubt: the chance of one grows with this power of the sentence's rank.
_PEOPLE = {"at random": 0, "where the model doubts": 2}

Place = tuple[Key, int]


class Outcome(NamedTuple):
    judgments: int
    f1: float
    # The share of the claims that two people settle on, and that the report says the cheaper way misses.
    estimated_loss: float


def articles(data: Path) -> list[Document]:
    rows: dict[Key, list[tuple[str, Stance | None]]] = defaultdict(list)
    for topic, sentence, _, stance, article in read_claim_rows(data / "iam" / "claims" / "test.txt"):
        rows[article, topic] += [(sentence.strip(), stance)] * bool(sentence.strip())
    return [
        replace(
            as_document(Window(*key, tuple(sentence for sentence, _ in its))),
            argument=Argument({number: stance for number, (_, stance) in enumerate(its) if stance}),
        )
        for key, its in rows.items()
    ]


def _slip_chances(truth: Mapping[Place, str], scores: Mapping[Place, float], power: int) -> dict[Place, float]:
    """Claims that the model scores low are missed, and other sentences that it scores high are marked."""
    chances: dict[Place, float] = {}
    for is_claim, rate in ((True, _MISSES), (False, _FALSE_MARKS)):
        places = [place for place, label in truth.items() if (label != NO) == is_claim]
        weights = rankdata([scores.get(place, 0) * (-1 if is_claim else 1) for place in places]) ** power
        chances.update(zip(places, np.minimum(rate * weights / weights.mean(), 1), strict=True))
    return chances


def _answer(
    campaign: Campaign, person: str, truth: Mapping[Place, str], slips: Mapping[Place, float], seed: int
) -> int:
    answers = []
    for page in campaign.open_pages(person):
        for item in campaign.asked_on(page, person):
            place, generator = (page.key, page.number_of(item)), random.Random(f"{seed} {person} {item}")
            label, is_ruling = truth[place], person == campaign.adjudicator
            if not is_ruling and generator.random() < slips[place]:
                label = generator.choice(list(Stance)).value if label == NO else NO
            answers.append(Answer(item, person, "script", label, shown=campaign.shown(item) * is_ruling))
    campaign.store(answers)
    return len(answers)


class _Trials:
    def __init__(self, documents: Sequence[Document], scratch: Path) -> None:
        self._folder = scratch / "second-reader"
        qam.write_documents(self._folder / "gold.jsonl", documents)
        qam.write_documents(self._folder / "texts.jsonl", [replace(its, argument=None) for its in documents])
        self.truth = {
            (its.key, n): str((its.argument or Argument()).claims.get(n) or NO)
            for its in documents
            for n in range(len(its.sentences))
        }
        found = qam.Extractor.load(MODEL).extract_many(documents, claim_threshold=0)
        self.scores = {(its.key, claim.sentence): claim.score for its in found for claim in its.claims}
        # The model's answers do not depend on the people, so it reads only once.
        answer_as_second_reader(workspace := self._started(0, with_model=True))
        with open_campaign(workspace) as campaign:
            self._labels = campaign.model_labels[MODEL]

    def _started(self, seed: int, *, with_model: bool) -> Path:
        shutil.rmtree(workspace := self._folder / "workspace", ignore_errors=True)
        qam.init_campaign(
            self._folder / "texts.jsonl",
            workspace,
            annotators=_TEAM,
            adjudicator="eva",
            ask="claims",
            seed=seed,
            second_reader=MODEL if with_model else None,
        )
        return workspace

    def run(self, slips: Mapping[Place, float], seed: int, *, with_model: bool) -> Outcome:
        with open_campaign(workspace := self._started(seed, with_model=with_model), writing=True) as campaign:
            if with_model:
                pages = unanswered(campaign, MODEL)
                take_labels(campaign, MODEL, {page.id: [self._labels[item] for item in page.items] for page in pages})
            judgments = sum(_answer(campaign, person, self.truth, slips, seed) for person in (*_TEAM, "eva"))
        qam.finalize(workspace, self._folder / "result", force=True)
        scores = qam.evaluate(self._folder / "gold.jsonl", self._folder / "result")["document"]["claim_stance"]
        models = qam.agreement(workspace).get("models")
        loss = models[MODEL]["second_reading"]["claims"]["missed"]["value"] if models else 0
        return Outcome(judgments, scores["f1"] if scores else 0, loss)


def measure(data: Path, scratch: Path) -> Iterator[str]:
    trials = _Trials(documents := articles(data), scratch)
    yield f"A second reader ({MODEL}) on {len(documents)} articles, {len(trials.truth):,} sentences, {_SEEDS} seeds"
    for name, power in _PEOPLE.items():
        slips = _slip_chances(trials.truth, trials.scores, power)
        double, cheaper = ([trials.run(slips, seed, with_model=its) for seed in range(_SEEDS)] for its in (False, True))
        shares = [ours.judgments / theirs.judgments for ours, theirs in zip(cheaper, double, strict=True)]
        gaps = [100 * (theirs.f1 - ours.f1) for ours, theirs in zip(cheaper, double, strict=True)]
        yield (
            f"People who slip {name}:\n"
            f"    judgments  {mean(shares):.1%} of double annotation's ({min(shares):.1%} to {max(shares):.1%})\n"
            f"    claim F1   {mean(its.f1 for its in cheaper):.1%} beside {mean(its.f1 for its in double):.1%}: "
            f"{mean(gaps):.1f} points lower ({min(gaps):.1f} to {max(gaps):.1f})\n"
            f"    the report's estimate of the claims missed  {mean(its.estimated_loss for its in cheaper):.1%}"
        )
