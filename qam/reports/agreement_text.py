"""An agreement report as plain text."""

from collections.abc import Iterable, Sequence
from typing import Any

from qam.reports.terminal import Report, table
from qam.reports.wording import STATISTICS, interval, value


def agreement_text(report: Report) -> str:
    text = _round_text(report)
    return f"Main round\n{text}\n\nPilot\n{_round_text(report['pilot'])}" if "pilot" in report else text


def _round_text(report: Report) -> str:
    if not report["items"]:
        return "No item has two labels yet, so agreement is undefined."

    def figures(heading: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> str:
        return table((*heading, "95% interval"), ((*start, value(figure), interval(figure)) for *start, figure in rows))

    labels = report["confusion"]["labels"]
    confused = ", ".join(
        f"{' with '.join(entry['labels'])} ({entry['count']})" for entry in report["most_confused"][:3]
    )
    return "\n\n".join(
        [
            f"{report['items']} items with two or more labels, {len(report['annotators'])} annotators. "
            f"Bootstrap over {report['bootstrap']['over']}.",
            figures(("Statistic", "value"), ((title, report[name]) for name, title in STATISTICS.items())),
            figures(("Pair", "items", "kappa"), ((f"{p['a']}, {p['b']}", p["items"], p) for p in report["pairs"])),
            figures(("Annotator", "items", "kappa"), ((n, f["items"], f) for n, f in report["per_annotator"].items())),
            figures(("Label", "given", "kappa"), ((n, f["ratings"], f) for n, f in report["labels"].items())),
            table(
                ("Confusion", *labels),
                ((n, *row) for n, row in zip(labels, report["confusion"]["counts"], strict=True)),
            ),
            f"Most confused: {confused or 'none'}.",
        ]
    )
