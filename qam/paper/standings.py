"""A leaderboard's figures, and its table for a paper."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from statistics import mean, stdev
from typing import Any

from qam.files.csv_output import protect
from qam.metrics.intervals import Floats
from qam.metrics.scoring.cases import VIEWS, Matching
from qam.metrics.scoring.f1 import f1_interval, f1_of, paired_difference
from qam.paper.layout import Column, PaperTable, Protocol
from qam.paper.scores import percent_range
from qam.reports.base.wording import count, listed
from qam.reports.terminal.tables import Report

_TITLES = {
    "claim": "Claim",
    "claim_stance": "Claim, stance",
    "claim_evidence": "Claim, evidence",
    "claim_evidence_stance": "With stance",
    "claim_evidence_type": "With type",
    "quadruplet": "Quadruplet",
}


def standings(matchings: Mapping[str, Matching], trained: Collection[str]) -> dict[str, Any]:
    """Each matching has a system's seeds. `view` is the fullest in which the gold has anything to find."""
    first = next(iter(matchings.values()))
    unit = next(iter(first.units))
    sampled = "document" if unit == "document" else "article"

    def runs_of(matching: Matching, view: str) -> list[Floats]:
        counts = matching.counts(unit, view)
        return [] if counts is None or not counts[0, :, 1].any() else list(counts)

    systems: dict[str, dict[str, Any]] = {}
    for name, matching in matchings.items():
        systems[name] = {
            "seeds": len(matching.malformed),
            "trained": name in trained,
            "unanswered": matching.unanswered,
        }
        for view in VIEWS:
            runs = runs_of(matching, view)
            scores = [float(f1_of(counts.sum(0))) for counts in runs]
            systems[name][view] = None
            if scores:
                spread = {"mean": mean(scores), "deviation": stdev(scores) if len(scores) > 1 else None}
                systems[name][view] = spread | f1_interval(runs, unit=sampled).as_keys()
    fullest = next((its for its in reversed(_TITLES) if runs_of(first, its)), None)
    best = max(systems, key=lambda name: systems[name][fullest]["mean"]) if fullest else None
    for name, matching in matchings.items():
        if fullest and best and name != best:
            ours, theirs = runs_of(matching, fullest), runs_of(matchings[best], fullest)
            systems[name]["against_best"] = paired_difference(ours, theirs, unit=sampled)
    return {"unit": unit, "documents": len(first.ids), "view": fullest, "best": best, "systems": systems}


def _notes(report: Report) -> Iterator[str]:
    systems = report["systems"]
    yield (
        f"F1 by {report['unit']} on {count(report['documents'], 'test document')}: the mean over seeds, its standard "
        "deviation, and a 95% interval over documents."
    )
    if untrained := [name for name, its in systems.items() if not its["trained"]]:
        yield f"Only scored, and not trained here: {listed(untrained)}."
    others = {name: its["against_best"] for name, its in systems.items() if "against_best" in its}
    for is_noise, verdict in ((False, "is better than"), (True, "cannot be told from")):
        if names := [name for name, difference in others.items() if difference["within_noise"] == is_noise]:
            yield f"In the last view, {report['best']} {verdict} {listed(names)} (paired bootstrap, at the 5% level)."
    for name, its in systems.items():
        if its["unanswered"]:
            yield f"{name} gave no answer on {count(its['unanswered'], report['unit'])}, whose labels count as missed."


def standings_table(report: Report) -> PaperTable:
    systems = report["systems"]
    views = [view for view in _TITLES if next(iter(systems.values()))[view]]

    def cells(figure: Report) -> tuple[str, str]:
        deviation = "" if figure["deviation"] is None else f" ± {100 * figure['deviation']:.1f}"
        return f"{100 * figure['mean']:.1f}{deviation}", percent_range(figure["interval"]) or "none"

    columns = [Column(Protocol(view, _TITLES[view]), name) for view in views for name in ("F1", "95% CI")]
    rows = [
        [name, str(its["seeds"]), *(cell for view in views for cell in cells(its[view]))]
        for name, its in systems.items()
    ]
    naming = [Column(None, "System"), Column(None, "Seeds")]
    return PaperTable("results", "Results on the test split", [*naming, *columns], rows, list(_notes(report)))


def standings_files(report: Report) -> dict[str, bytes]:
    table, plain = standings_table(report), io.StringIO()
    writer = csv.writer(plain)
    writer.writerow(("system", "seeds", "view", "mean", "deviation", "low", "high"))
    for name, its in report["systems"].items():
        for view in filter(its.get, _TITLES):
            figures = (its[view]["mean"], its[view]["deviation"], *(its[view]["interval"] or (None, None)))
            writer.writerow([protect(name), its["seeds"], view, *(number and round(number, 6) for number in figures)])
    texts = {"md": table.markdown(), "tex": table.latex(), "csv": plain.getvalue()}
    return {f"results.{suffix}": text.encode() for suffix, text in texts.items()}
