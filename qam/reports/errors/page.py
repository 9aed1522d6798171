"""The page of `qam evaluate --html` and `qam compare --html`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from qam.corpus.document_files import metadata_columns
from qam.metrics.scoring.cases import VIEWS, Case, Matching
from qam.metrics.scoring.causes import Tally, tally
from qam.metrics.scoring.diagnostics import Point, confusions, precision_against_recall
from qam.metrics.scoring.slices import document_slices, label_slices
from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import percent_interval, stated_percent
from qam.reports.errors import text as score_text
from qam.reports.errors.lines import SYSTEM_NAMES, marked_text
from qam.reports.terminal.tables import Report

_MOST_POINTS = 200


class Curve(NamedTuple):
    system: int
    points: list[Point]
    best: Point


def _tallies(cases: Sequence[Case]) -> list[Tally]:
    """One for each system."""
    return [
        tally((case.gold for case in cases), found) for found in zip(*(case.systems for case in cases), strict=True)
    ]


def _curves(cases: Sequence[Case]) -> Iterator[Curve]:
    for system in range(len(cases[0].systems)):
        if points := precision_against_recall(cases, system):
            best = max(points, key=lambda point: point.f1)
            drawn = {*points[:: 1 + len(points) // _MOST_POINTS], best, points[-1]}
            yield Curve(system, sorted(drawn, reverse=True), best)


def _charts(matching: Matching, view: str) -> dict[str, list[Curve]]:
    """By view: the page's own, and that of its claims alone."""
    views = (view, "claim_stance" if "stance" in VIEWS[view] else "claim")
    charts = {name: list(_curves(cases)) for name in views if (cases := matching.cases(name))}
    return {view: curves for view, curves in charts.items() if curves}


def write_error_page(
    path: Path, matching: Matching, report: Report, files: Sequence[str], metadata: str | Sequence[str], seed: int
) -> None:
    """`report` is an evaluation or a comparison. `files` names the gold, and then each system."""
    view = matching.fullest_view
    parts, cases = VIEWS[view], matching.cases(view)
    columns = metadata_columns((case.document for case in matching.cases("claim")), metadata, files[0])
    texts = [marked_text(case, parts) for case in cases]
    texts.sort(key=lambda text: (-text.counts["errors"], text.tallies[0].f1()))
    files = [str(Path(file)) for file in files]
    short = ShortNames([*files, *(case.document.id for case in cases)])
    write_page(
        path,
        "errors/page.html",
        files=list(map(short, files)),
        short=short,
        names=SYSTEM_NAMES if len(files) > 2 else ("Prediction",),
        report=report,
        warnings=map(short.within, matching.warnings),
        view=view,
        parts=parts,
        tallies={unit: _tallies(matching.cases(view, unit)) for unit in matching.units},
        label_slices=list(label_slices(cases, parts, seed)),
        document_slices=list(document_slices(cases, columns, seed)),
        columns=columns,
        confusions=[confusions(cases, system, parts) for system in range(len(files) - 1)],
        charts=_charts(matching, view),
        texts=texts,
        shown_by=Counter(name for text in texts for name in text.counts.elements()),
        words=score_text,
        percent_interval=percent_interval,
        stated_percent=stated_percent,
    )
