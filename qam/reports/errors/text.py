"""Scores as plain text."""

from collections.abc import Callable, Iterator, Sequence

from qam.reports.base.wording import f1_with_interval, p_text, percent_interval
from qam.reports.terminal.tables import Report, table

UNITS = ("window", "article", "document")


def view_name(view: str) -> str:
    return view.replace("_", ", ")


def lacking_note(views: Report) -> str:
    """Why some views have no figures. Empty if all have."""
    needs = {"links": "claim_evidence", "stances": "claim_stance", "types": "claim_evidence_type"}
    lacking = [part for part, view in needs.items() if views[view] is None]
    return f"The gold lacks {' and '.join(lacking)}, so the views marked - are not scored." if lacking else ""


def verdict(figures: Report) -> str:
    if figures["p_value"] is None:
        return "cannot tell"
    return "within noise" if figures["within_noise"] else f"{'A' if figures['difference'] > 0 else 'B'} is better"


def score_cells(scores: Report) -> list[str]:
    counts = [str(scores[count]) for count in ("predicted", "gold", "correct")]
    return [*counts, *(f"{100 * scores[share]:.2f}" for share in ("precision", "recall")), f1_with_interval(scores)]


def difference_cells(figures: Report) -> list[str]:
    return [
        *(f"{100 * figures[key]:.2f}" for key in ("f1_a", "f1_b", "difference")),
        percent_interval(figures),
        "-" if figures["p_value"] is None else p_text(figures["p_value"]).removeprefix("p").lstrip(" ="),
        verdict(figures),
    ]


def _tables(report: Report, header: Sequence[str], cells: Callable[[Report], list[str]]) -> Iterator[str]:
    for unit in filter(report.__contains__, UNITS):
        rows = (
            [view_name(view), *(cells(figures) if figures else ["-"] * len(header))]
            for view, figures in report[unit].items()
        )
        yield table((f"By {unit}", *header), rows)
        if note := lacking_note(report[unit]):
            yield note


def evaluation_text(report: Report) -> str:
    tables = _tables(report, ("predicted", "gold", "correct", "P %", "R %", "F1 % (95% interval)"), score_cells)
    malformed = "" if "document" in report else f"Malformed: {report['malformed']}\n"
    return "\n\n".join([*tables, malformed + report["signature"]])


def comparison_text(report: Report) -> str:
    tables = _tables(report, ("F1 A", "F1 B", "A - B", "95% interval", "p", ""), difference_cells)
    _, _, difference, interval, _, outcome = difference_cells(report)
    headline = f"By {report['unit']}, in the view '{view_name(report['view'])}': {outcome}"
    return "\n\n".join([*tables, f"{headline} (A - B is {difference}; {interval}).\n{report['signature']}"])
