"""The page of `qam evaluate --html` and `qam compare --html`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from qam.metrics.causes import Tally, tally
from qam.metrics.diagnostics import Point, confusions, precision_against_recall
from qam.metrics.readings import Case, cases_of, parts_of, window_readings
from qam.metrics.slices import document_slices, label_slices
from qam.metrics.trials import Trial, WindowTrial
from qam.reports import score_text
from qam.reports.marked_text import SYSTEM_NAMES, marked_text
from qam.reports.pages import write_page
from qam.reports.provenance import ShortNames
from qam.reports.terminal import Report
from qam.reports.wording import percent_interval, stated_percent

_MOST_POINTS = 200


class Curve(NamedTuple):
    system: int
    points: list[Point]
    best: Point


def _tallies(trial: Trial, cases: Sequence[Case], view: str) -> dict[str, list[Tally]]:
    """For each unit, a tally for each system."""
    gold = [case.gold for case in cases]
    whole = [tally(gold, (case.systems[n] for case in cases)) for n in range(len(trial.systems))]
    if not isinstance(trial, WindowTrial):
        return {"document": whole}
    gold, *systems = window_readings(trial, view)
    return {"window": [tally(gold, found) for found in systems], "article": whole}


def _curves(cases: Sequence[Case]) -> Iterator[Curve]:
    for system in range(len(cases[0].systems)):
        if points := precision_against_recall(cases, system):
            best = max(points, key=lambda point: point.f1)
            drawn = {*points[:: 1 + len(points) // _MOST_POINTS], best, points[-1]}
            yield Curve(system, sorted(drawn, reverse=True), best)


def _charts(trial: Trial, cases: Sequence[Case], view: str) -> dict[str, list[Curve]]:
    """By view: the page's own, and that of its claims alone."""
    charts = {view: list(_curves(cases))}
    if not isinstance(trial, WindowTrial):
        of_claims = "claim_stance" if "stance" in parts_of(view) else "claim"
        charts[of_claims] = list(_curves(cases_of(trial, of_claims)))
    return {view: curves for view, curves in charts.items() if curves}


def write_error_page(path: Path, trial: Trial, report: Report, files: Sequence[str], seed: int) -> None:
    """`report` is the trial's evaluation or comparison. `files` names the gold, and then each system."""
    view = trial.view
    parts, cases = parts_of(view), cases_of(trial, view)
    texts = [marked_text(case, parts) for case in cases]
    texts.sort(key=lambda text: (-text.counts["errors"], text.tallies[0].f1()))
    files = [str(Path(file)) for file in files]
    short = ShortNames([*files, *(case.document.id for case in cases)])
    write_page(
        path,
        "errors/page.html",
        files=list(map(short, files)),
        short=short,
        names=SYSTEM_NAMES if len(trial.systems) > 1 else ("Prediction",),
        report=report,
        warnings=map(short.within, trial.warnings),
        view=view,
        parts=parts,
        tallies=_tallies(trial, cases, view),
        label_slices=list(label_slices(cases, parts, seed)),
        document_slices=list(document_slices(cases, seed)),
        confusions=[confusions(cases, system, parts) for system in range(len(trial.systems))],
        charts=_charts(trial, cases, view),
        texts=texts,
        shown_by=Counter(name for text in texts for name in text.counts.elements()),
        words=score_text,
        percent_interval=percent_interval,
        stated_percent=stated_percent,
    )
