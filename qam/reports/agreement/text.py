"""An agreement report as plain text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from qam.metrics.agreement.ratings import MAIN, is_pilot, round_title
from qam.reports.agreement.models import models_text
from qam.reports.base.wording import STATISTICS, count, interval, value
from qam.reports.terminal.tables import Report, table

_MOST_NAMES = 8
_MOST_DOCUMENTS = 5


def agreement_text(report: Report) -> str:
    text = _round_text(report)
    if pilots := [f"{round_title(name)}\n{_round_text(its)}" for name, its in report.items() if is_pilot(name)]:
        text = "\n\n".join([f"{round_title(MAIN)}\n{text}", *pilots])
    readings = "\n".join(map(reading_text, report.get("read_as", ())))
    return f"{readings}\n\n{text}".lstrip()


def measured_layers(report: Report) -> list[Report]:
    """Those in which some item has two labels. A report without layers is its own one."""
    return [its for its in report.get("layers", {"": report}).values() if its["items"]]


def reading_text(reading: Report) -> str:
    """How one table or corpus was read, in a line."""
    if "shared_documents" in reading:
        name = reading["annotators"][0]
        whose = "" if name == reading["file"] else f" ({name})"
        return (
            f"Read {reading['file']} as one annotator's corpus{whose}: "
            f"{count(reading['rows'], 'annotated document')}, of which {reading['shared_documents']:,} shared. Only "
            "shared ones count."
        )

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
    if "divided_by" in reading:
        parts.append(f"measured apart by {some(reading['divided_by'])}")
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


def link_condition(link: Report) -> str:
    if link["f1_counts_every_link"]:
        return f"Kappa on links is conditional on {link['conditional_on']}, while their F1 counts every link."
    return f"Agreement on links is conditional on {link['conditional_on']}."


def resampling_text(report: Report) -> str:
    over = {name: its["intervals_over"] for name, its in report.get("layers", {"": report}).items() if its["items"]}
    by_item = [name for name, unit in over.items() if unit == "items"]
    unit = "items" if len(by_item) == len(over) else "documents"
    exception = f" (over items for {' and '.join(by_item)})" if by_item and unit == "documents" else ""
    return f"Intervals are Wilson score intervals, with the variance from a jackknife over {unit}{exception}."


def layer_notes(report: Report) -> list[str]:
    """What a reader must know beside the figures of the layers."""
    layers = report["layers"]
    notes = [link_condition(layers["link"]), resampling_text(report)]
    if changed := sum(its["changed_after_ruling"] for its in layers.values()):
        notes.append(changes_text(changed))
    return notes


def _layers_text(report: Report) -> str:
    layers = report["layers"]

    def cells(figure: Report | None) -> tuple[str, str]:
        """A reason would make its column too wide, so those follow the table."""
        return (value(figure), interval(figure) if figure["interval"] else "") if figure else ("", "")

    rows = (
        (name, its["items"], *cells(its["cohen_kappa"]), *cells(its.get("f1")), value(its["krippendorff_alpha"]))
        for name, its in layers.items()
    )
    reasons = [
        f"{title} for {name} is undefined: {its[key]['reason']}."
        for name, its in layers.items()
        for key, title in (("cohen_kappa", "Kappa"), ("f1", "F1"))
        if "reason" in its.get(key, ())
    ]
    by_pair: dict[str, dict[str, str]] = defaultdict(dict)
    for name, its in layers.items():
        for pair in its["pairs"]:
            by_pair[f"{pair['a']}, {pair['b']}"][name] = value(pair)
    people = {name for its in layers.values() for name in its["annotators"]}
    parts = [
        f"Annotators: {', '.join(sorted(people))}.",
        table(("Layer", "items", "kappa", "95% interval", "F1", "95% interval", "alpha"), rows),
        "\n".join([*reasons, *layer_notes(report)]),
    ]
    if len(by_pair) > 1:
        pairs = ((pair, *(its.get(name, "") for name in layers)) for pair, its in sorted(by_pair.items()))
        parts.append(table(("Kappa by pair", *layers), pairs))
    if types := [(name, its["items"], *cells(its)) for name, its in layers["type"]["labels"].items() if its["items"]]:
        parts.append(table(("Type", "items", "kappa", "95% interval"), types))
    if differences := report["differences"]:
        documents = ((its["document"], *(its[name] for name in layers)) for its in differences[:_MOST_DOCUMENTS])
        parts.append(table(("Most differences", *layers), documents))
    return "\n\n".join(parts)


def _round_text(report: Report) -> str:
    return "\n\n".join([_peoples_text(report), *models_text(report)])


def _peoples_text(report: Report) -> str:
    if not measured_layers(report):
        return "No item has two labels yet, so agreement is undefined."
    if "layers" in report:
        return _layers_text(report)

    def figures(heading: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> str:
        return table((*heading, "95% interval"), ((*start, value(figure), interval(figure)) for *start, figure in rows))

    labels = report["confusion"]["labels"]
    confused = ", ".join(
        f"{' with '.join(entry['labels'])} ({entry['count']})" for entry in report["most_confused"][:3]
    )
    summary = [f"{report['items']} items with two or more labels, {len(report['annotators'])} annotators."]
    if report["items_with_one_label"]:
        summary.append(f"Items with one label, which do not count: {report['items_with_one_label']}.")
    summary.append(f"Intervals are over {report['intervals_over']}.")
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
