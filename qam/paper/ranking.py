"""Test the paper's ranking of its four families of systems, pair by pair."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from qam.paper.layout import Column, PaperTable
from qam.paper.owners import PUBLISHED, protocol_of
from qam.paper.records import WITH_EXTRA, Profile
from qam.paper.scores import NOT_RUN, Result, percent_range
from qam.reports.base.wording import count

RANKING = "ranking"
QUADTAG_WITH_EXTRA = f"quadtag{WITH_EXTRA}"
# The families, and each one's experiments, from the paper's best to its worst.
_FAMILIES = {
    "QuadTAG": ["quadtag"],
    "generative": ["generative"],
    "tagging": ["tagging"],
    "pipeline": ["pipeline-cets", "pipeline-cset", "pipeline-cest"],
}


def _comparison(better: Result | None, worse: Result | None) -> list[str]:
    if not (better and worse):
        return [NOT_RUN, "", ""]
    if not (difference := better.minus(worse)):
        return ["", "", "cannot be told"]
    verdict = "holds" if difference["difference"] > 0 else "reversed"
    figures = f"{100 * difference['difference']:+.1f}", percent_range(difference["interval"])
    return [*figures, "cannot be told" if difference["within_noise"] else verdict]


def _first_result(profile: Profile, experiments: Sequence[str], ending: str) -> Result | None:
    return next(filter(None, (Result.of(profile, name + ending, "test", "quadruplet") for name in experiments)), None)


def ranking_table(published: dict[str, Any], profiles: Sequence[Profile]) -> PaperTable:
    """A profile's runs with extra rows are taken in place of its others."""
    f1 = {family: published["test"][best][2][0] for family, (best, *_) in _FAMILIES.items()}
    pairs = list(combinations(_FAMILIES, 2))
    columns = [Column(None, "Comparison"), Column(PUBLISHED, "Difference")]
    rows = [[f"{a} above {b}", f"{f1[a] - f1[b]:+.1f}"] for a, b in pairs]
    notes = ["The published differences are from the paper's best pipeline, C-E-T-S."]
    for profile in profiles:
        ending = WITH_EXTRA if QUADTAG_WITH_EXTRA in profile.experiments else ""
        results = {family: _first_result(profile, experiments, ending) for family, experiments in _FAMILIES.items()}
        used = [result.records for result in results.values() if result]
        if len(used) < 2:
            continue
        columns += (Column(protocol_of(profile), head) for head in ("Difference", "95% interval", "Verdict"))
        for row, (a, b) in zip(rows, pairs, strict=True):
            row += _comparison(results[a], results[b])
        runs = ", ".join(f"{records[0].experiment} ({count(len(records), 'seed')})" for records in used)
        notes.append(f"In {protocol_of(profile).title}, the runs are {runs}.")
        if ending:
            notes.append("They had extra rows, and protocols of their own, which Table 3 gives.")
    notes.append("The intervals cover the choice of articles and not that of seeds, and each comparison stands alone.")
    return PaperTable(RANKING, "The paper's ranking: differences in F1 on test", columns, rows, notes)
