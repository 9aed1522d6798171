"""An agreement report as plain text."""

from collections.abc import Iterable, Sequence
from typing import Any

from qam.reports.terminal import Report, table
from qam.reports.wording import STATISTICS, interval, value

_MOST_NAMES = 8


def agreement_text(report: Report) -> str:
    text = _round_text(report)
    if "pilot" in report:
        return f"Main round\n{text}\n\nPilot\n{_round_text(report['pilot'])}"
    readings = "\n".join(map(reading_text, report.get("read_as", ())))
    return f"{readings}\n\n{text}".lstrip()


def reading_text(reading: Report) -> str:
    """How one table was read, in a line."""

    def some(names: Sequence[str]) -> str:
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        return ", ".join(name or "(no name)" for name in names[:_MOST_NAMES]) + more

    people, labels = some(reading["annotators"]), some(reading["label_columns"])
    items = f"items by {some(reading['item_columns']) or 'row order'}"
    parts = {
        "long": ["a row for each rating", items, f"annotators by {reading['annotator_column']}", f"labels in {labels}"],
        "wide": [f"a column for each annotator ({people})", items],
        "one annotator": [f"one annotator's ({people})", items, f"labels in {labels}"],
        "annotators in rows": [f"a row for each annotator ({people})", "a column for each item"],
    }[reading["layout"]]
    for what in ("columns", "tabs"):
        if reading[f"{what}_left_out"]:
            parts.append(f"other {what}: {some(reading[f'{what}_left_out'])}")
    tab = f", tab {reading['tab']}," if reading["tab"] else ""
    return f"Read {reading['file']}{tab} as {'; '.join(parts)}."


def changes_text(changed: int) -> str:
    return (
        f"{changed:,} {'answer was' if changed == 1 else 'answers were'} changed after the item had been ruled on; "
        "the figures use the answers as they were at the ruling."
    )


def _round_text(report: Report) -> str:
    if not report["items"]:
        return "No item has two labels yet, so agreement is undefined."

    def figures(heading: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> str:
        return table((*heading, "95% interval"), ((*start, value(figure), interval(figure)) for *start, figure in rows))

    labels = report["confusion"]["labels"]
    confused = ", ".join(
        f"{' with '.join(entry['labels'])} ({entry['count']})" for entry in report["most_confused"][:3]
    )
    summary = [f"{report['items']} items with two or more labels, {len(report['annotators'])} annotators."]
    if report["items_with_one_label"]:
        summary.append(f"Items with one label, which do not count: {report['items_with_one_label']}.")
    summary.append(f"Bootstrap over {report['bootstrap']['over']}.")
    if report["changed_after_ruling"]:
        summary.append(changes_text(report["changed_after_ruling"]))
    return "\n\n".join(
        [
            " ".join(summary),
            figures(("Statistic", "value"), ((title, report[name]) for name, title in STATISTICS.items())),
            figures(("Pair", "items", "kappa"), ((f"{p['a']}, {p['b']}", p["items"], p) for p in report["pairs"])),
            figures(("Annotator", "items", "kappa"), ((n, f["items"], f) for n, f in report["per_annotator"].items())),
            figures(
                ("Label", "items", "given", "kappa"),
                ((n, f["items"], f["ratings"], f) for n, f in report["labels"].items()),
            ),
            table(
                ("Confusion", *labels),
                ((n, *row) for n, row in zip(labels, report["confusion"]["counts"], strict=True)),
            ),
            f"The matrix counts each pair of answers from both sides.\nMost confused: {confused or 'none'}.",
        ]
    )
