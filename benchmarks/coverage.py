"""How often each kind of 95% interval covers the truth, in simulated corpora.

    python -m benchmarks.coverage [--corpora 2000]

The corpora of one design stand side by side in one table of counts, so qam's own jackknife takes them all at once.
The truth is the figure of an endless corpus of that design.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, cycle, product
from typing import Any, NamedTuple

import click
import numpy as np
from scipy.special import expit, logit

from qam.metrics.agreement.coefficients import OVERALL, pair_figures, pair_sums, statistics
from qam.metrics.agreement.rounds import pooled_f1_figures
from qam.metrics.agreement.tally import Tally
from qam.metrics.intervals import ITEM, Figures, Floats, intervals, jackknife, tested_differences
from qam.metrics.scoring.classification import AVERAGES, average_figures
from qam.metrics.scoring.f1 import difference_figures, mean_figures
from qam.reports.terminal.tables import table

DOCUMENTS = (2, 3, 5, 8, 10, 15, 20, 30, 50, 100, 200)
ITEMS = (6, 10, 15, 20, 30, 50, 100, 200)
COMMON, RARE = (0.5, 0.3, 0.2), (0.85, 0.11, 0.04)
# Annotators, and how many of them label an item. The pairs of four take turns by document.
TEAMS = ((2, 2), (3, 3), (4, 2))
_ENDLESS = 60_000
# All corpora of a design share them.
_RESAMPLES = 500


class Design(NamedTuple):
    """`sizes` is "single" for a table without documents. `skill` is the chance that an answer is no guess.

    `spread` is how much documents differ, in skill and in their labels, as a deviation of logits.
    """

    documents: int
    sizes: str
    spread: float
    skill: float
    shares: tuple[float, ...]
    team: tuple[int, int] = TEAMS[0]


class Outcome(NamedTuple):
    """`covered` is the share of the intervals that were given."""

    design: Design
    kind: str
    given: float
    covered: float


class _Documents(NamedTuple):
    """Each field has an entry for each document. `shares` is [document, label]."""

    sizes: Any
    skill: Floats
    shares: Floats

    @classmethod
    def draw(cls, design: Design, number: int, random: np.random.Generator) -> "_Documents":
        sizes = {"single": 1, "short": 10, "long": 50}.get(design.sizes) or np.ceil(random.lognormal(3, 1, number))
        skill = expit(logit(design.skill) + design.spread * random.normal(size=number))
        shares = np.exp(design.spread / 2 * random.normal(size=(number, len(design.shares)))) * design.shares
        return cls(np.broadcast_to(sizes, number).astype(int), skill, shares / shares.sum(1, keepdims=True))

    def answers(self, skill: Floats) -> Floats:
        """[document, true label, answer]"""
        right = skill[:, None, None]
        chances: Floats = right * np.eye(self.shares.shape[1]) + (1 - right) * self.shares[:, None]
        return chances


class _Study(NamedTuple):
    """Each item has one of some patterns. `chances` gives theirs in each document, and `sums` their columns."""

    chances: Callable[[_Documents], Floats]
    sums: Any
    measure: Callable[[Floats], Figures]
    kinds: Sequence[str]
    is_difference: bool = False


def _agreement(design: Design) -> Iterator[_Study]:
    people, readers = design.team
    labels = range(len(design.shares))
    crews, answers = list(combinations(range(people), readers)), np.array(list(product(labels, repeat=readers)))
    items = [dict(zip(map(str, crew), map(str, its), strict=True)) for crew in crews for its in answers]
    tally = Tally([(item, 1) for item in items], list(map(str, labels)), anonymous=False)

    def chances(documents: _Documents) -> Floats:
        # No two annotators are equally good.
        given = [documents.answers(documents.skill ** (0.8 + 0.4 * n))[:, :, its] for n, its in enumerate(answers.T)]
        return np.asarray((documents.shares[:, :, None] * np.prod(given, axis=0)).sum(1))

    def in_turns(documents: _Documents) -> Floats:
        turns = np.eye(len(crews))[np.arange(len(documents.sizes)) % len(crews)]
        return np.asarray(turns[:, :, None] * chances(documents)[:, None]).reshape(len(turns), -1)

    kinds = [*OVERALL, *["kappa of a label"] * len(labels), *["kappa of an annotator"] * people]
    yield _Study(in_turns, tally.sums()[tally.patterns], lambda sums: statistics(tally, sums), kinds)
    yield _Study(chances, pair_sums(answers[:, 0], answers[:, 1], len(labels)), pair_figures, ["kappa of a pair"])
    marks = (answers > 0).sum(1)
    sums = np.column_stack([marks, marks * (readers - 1), marks * (marks - 1)])
    yield _Study(chances, sums, lambda totals: pooled_f1_figures(totals[:, None]), ["F1 of a layer"])


def _scores(design: Design) -> Iterator[_Study]:
    """Three runs find the items of the second label. The first is as good as the second, and better than the third."""
    labels = range(len(design.shares))
    gold, *runs = np.array(list(product((False, True), repeat=4))).T
    sums = np.column_stack([column for found in runs for column in (found, gold, found & gold)]).astype(float)

    def chances(documents: _Documents, handicaps: Sequence[float] = (1, 1, 1.5)) -> Floats:
        together = np.where(gold, documents.shares[:, 1:2], 1 - documents.shares[:, 1:2])
        for found, handicap in zip(runs, handicaps, strict=True):
            finds = documents.answers(documents.skill**handicap)[:, gold.astype(int), 1]
            together *= np.where(found, finds, 1 - finds)
        return together

    def f1(totals: Floats, *chosen: int) -> Figures:
        return mean_figures(totals.reshape(len(totals), 1, 3, 3)[:, :, chosen])

    def differences(totals: Floats) -> Figures:
        return Figures.joined([difference_figures(f1(totals, 0), f1(totals, other)) for other in (1, 2)])

    yield _Study(
        chances, sums, lambda sums: Figures.joined([f1(sums, 2), f1(sums, 0, 1, 2)]), ["F1", "mean F1 of seeds"]
    )
    yield _Study(chances, sums, differences, ["difference of equals", "difference"], is_difference=True)

    def confusions(documents: _Documents) -> Floats:
        return np.asarray(documents.shares[:, :, None] * documents.answers(documents.skill)).reshape(
            -1, len(labels) ** 2
        )

    cells = [[(found == n, true == n, found == true == n) for n in labels] for true in labels for found in labels]
    yield _Study(
        confusions,
        np.reshape(cells, (len(cells), -1)).astype(float),
        lambda totals: average_figures(totals.reshape(len(totals), -1, 3)),
        [f"{name} F1 of a classifier" for name in AVERAGES],
    )


def _outcomes(design: Design, study: _Study, corpora: int, random: np.random.Generator) -> Iterator[Outcome]:
    endless = _Documents.draw(design, _ENDLESS, random)
    (truth,) = study.measure(1e3 * study.chances(endless).sum(0)[None] @ study.sums).value
    documents = _Documents.draw(design, corpora * design.documents, random)
    counts = random.multinomial(documents.sizes, study.chances(documents)).astype(float) @ study.sums
    side_by_side = counts.reshape(corpora, design.documents, -1).swapaxes(0, 1).reshape(design.documents, -1)

    def measure(totals: Floats) -> Figures:
        figures = study.measure(totals.reshape(len(totals) * corpora, -1))
        return Figures(*(field.reshape(len(totals), -1) for field in figures))

    unit = ITEM if design.sizes == "single" else "document"
    if study.is_difference:
        found = [its for its, _ in tested_differences(side_by_side, measure, 0, unit, _RESAMPLES)]
    else:
        found = intervals(jackknife(side_by_side, measure, copies=np.ones(design.documents, dtype=np.int64)), unit)
    bounds = np.array([its.bounds or [np.nan] * 2 for its in found]).reshape(corpora, len(truth), 2)
    given, covered = np.isfinite(bounds[..., 0]).sum(0), ((bounds[..., 0] <= truth) & (truth <= bounds[..., 1])).sum(0)
    for kind, its_given, its_covered in zip(study.kinds, given, covered, strict=True):
        yield Outcome(design, kind, its_given / corpora, its_covered / its_given if its_given else np.nan)


def simulate(designs: Iterable[Design], corpora: int, seed: int = 0) -> list[Outcome]:
    random = np.random.default_rng(seed)
    return [
        outcome
        for design in designs
        for study in (*_agreement(design), *_scores(design))
        for outcome in _outcomes(design, study, corpora, random)
    ]


def all_designs() -> Iterator[Design]:
    kinds = list(product((0.5, 0.8, 0.97), (COMMON, RARE)))
    with_documents = product(DOCUMENTS, ("short", "long", "uneven"), (0, 0.8), kinds)
    teams = cycle((*TEAMS, *TEAMS[::2]))
    for documents, sizes, spread, (skill, shares) in (*with_documents, *product(ITEMS, ["single"], [0], kinds)):
        yield Design(documents, sizes, spread, skill, shares, next(teams))


def summary(outcomes: Sequence[Outcome], heading: str, group_of: Callable[[Outcome], str]) -> str:
    """A figure's coverage counts where at least half of the corpora got an interval."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[group_of(outcome)].append(outcome)
    rows = []
    for name, group in groups.items():
        covered = 100 * np.array([its.covered for its in group if its.given >= 0.5])
        row = [name, f"{np.mean([its.given for its in group]):.0%}", str(len(covered))]
        if len(covered):
            shares = (f"{its.mean():.0%}" for its in (covered < 93, (covered >= 93) & (covered <= 97), covered > 97))
            row += [*(f"{its:.1f}" for its in (covered.mean(), covered.min(), covered.max())), *shares]
        rows.append(row + [""] * (9 - len(row)))
    return table((heading, "given", "figures", "mean", "least", "most", "below 93", "93 to 97", "above 97"), rows)


@click.command()
@click.option("--corpora", default=2000, help="Of each design.")
def main(corpora: int) -> None:
    outcomes = simulate(all_designs(), corpora)

    def size(outcome: Outcome) -> str:
        return f"{outcome.design.documents} {'items' if outcome.design.sizes == 'single' else 'documents'}"

    for heading, group_of in (("Kind", lambda its: its.kind), ("Size", size), ("", lambda _: "all")):
        click.echo(summary(outcomes, heading, group_of) + "\n")


if __name__ == "__main__":
    main()
