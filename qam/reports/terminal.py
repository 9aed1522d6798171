"""Results as plain text."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from qam.reports.wording import STATISTICS, f1_with_interval, interval, value
from qam.schema import Extraction, Window

_NUMBER = re.compile(r"[-\d.,%]*|undefined")
_LISTED = 5

Report = Mapping[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that are never cut, however narrow the terminal. Numbers align right."""
    columns: list[list[str]] = []
    for name, *cells in zip(header, *rows, strict=True):
        texts = [str(cell) for cell in cells]
        align = str.rjust if columns and all(_NUMBER.fullmatch(text) for text in texts) else str.ljust
        width = max(map(len, (name, *texts)))
        columns.append([align(text, width) for text in (name, *texts)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def stats_text(stats: Report) -> str:
    counts = ("topics", "documents", "paragraphs", "claims", "evidence", "quadruplets")
    rows = [[name, *(split[name] for split in stats.values())] for name in counts]
    for name in dict.fromkeys(name for split in stats.values() for name in split["types"]):
        rows.append([f"  {name} evidence", *(split["types"].get(name, 0) for split in stats.values())])
    if any(split["untyped"] for split in stats.values()):
        rows.append(["  evidence without a type", *(split["untyped"] for split in stats.values())])
    return table(["", *stats], rows)


def build_text(manifest: Report) -> str:
    rows = (
        (
            name,
            split["blocks"],
            len(split["dropped_blocks"]),
            split["windows"],
            split["labels"],
            split["untyped_labels"],
        )
        for name, split in manifest["splits"].items()
    )
    return table(("split", "blocks", "dropped", "windows", "labels", "untyped"), rows)


def evaluation_text(report: Report) -> str:
    parts = []
    for unit in ("window", "article"):
        rows = (
            (
                view.replace("_", ", "),
                *(scores[count] for count in ("predicted", "gold", "correct")),
                *(f"{100 * scores[share]:.2f}" for share in ("precision", "recall")),
                f1_with_interval(scores),
            )
            for view, scores in report[unit].items()
        )
        parts.append(table((f"By {unit}", "predicted", "gold", "correct", "P %", "R %", "F1 % (95% interval)"), rows))
    return "\n\n".join([*parts, f"Malformed: {report['malformed']}\n{report['signature']}"])


def run_text(record: Report) -> str:
    text = f"the model of epoch {record['kept_epoch']}" if record["kept_epoch"] else f"the {record['system']}"
    dev = record["dev"]
    if not dev:
        return text
    if "macro" in dev:
        return f"{text}, dev macro F1 {f1_with_interval(dev['macro'])}"
    return f"{text}, dev F1 {f1_with_interval(dev['window']['quadruplet'])}"


def quadruplets_text(window: Window) -> str:
    lines = [f"Topic: {window.topic}"]
    for (claim, stance), labels in groupby(window.labels, key=lambda q: (q.claim, q.stance)):
        lines.append(f"  Claim ({stance}): {window.sentences[claim]}")
        lines += [f"    Evidence ({label.type}): {window.sentences[label.evidence]}" for label in labels]
    return "\n".join(lines)


def extraction_text(extraction: Extraction) -> str:
    width = min(100, max(50, shutil.get_terminal_size().columns))
    lines = [f"Topic: {extraction.topic}"]
    for claim, found in extraction.by_claim().items():
        heading = f"Claim ({found[0].stance}): {extraction.sentences[claim].plain}"
        lines += ["", textwrap.fill(heading, width, subsequent_indent="  ")]
        for q in found:
            evidence = "the claim itself" if q.evidence == claim else extraction.sentences[q.evidence].plain
            item = f"{q.type} ({q.score:.2f}): {evidence}"
            lines.append(textwrap.fill(item, width, initial_indent="  - ", subsequent_indent="    "))
    return "\n".join(lines if extraction.quadruplets else [*lines, "Claims with evidence: none found."])


def comparison_text(report: Report) -> str:
    parts = []
    for unit in ("window", "article"):
        rows = (
            (
                view.replace("_", ", "),
                *(f"{100 * figures[key]:.2f}" for key in ("f1_a", "f1_b", "difference")),
                "{:.1f} to {:.1f}".format(*(100 * bound for bound in figures["interval"])),
                f"{figures['p_value']:.3f}",
                "within noise" if figures["within_noise"] else f"{'A' if figures['difference'] > 0 else 'B'} is better",
            )
            for view, figures in report[unit].items()
        )
        parts.append(table((f"By {unit}", "F1 A", "F1 B", "A - B", "95% interval", "p", ""), rows))
    return "\n\n".join([*parts, report["signature"]])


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


def status_text(status: Report) -> str:
    states = ", ".join(f"{status[state]} {state}" for state in ("agreed", "adjudicated", "disputed", "waiting"))
    lines = [f"{status['items']} items: {states}."]
    for title, key in (("Cohen's kappa so far", "kappa"), ("Cohen's kappa in the pilot", "pilot_kappa")):
        if status[key] is not None:
            lines.append(f"{title}: {status[key]:.3f}")
    rows = (
        (
            name,
            person["role"] + ("" if person["active"] else " (left)"),
            person["assigned"],
            person["done"],
            f"{person['done'] / person['assigned']:.0%}" if person["assigned"] else "",
            len(person["redo"]),
            len(person["notes"]),
            person["project_id"] or "",
        )
        for name, person in status["people"].items()
    )
    lines += ["", table(("person", "role", "assigned", "done", "share", "to redo", "notes", "project"), rows)]
    for name, person in status["people"].items():
        for key, title in (("redo", "has to redo"), ("held_back", "has a good answer, but this was held back")):
            if entries := person[key]:
                lines += ["", f"{name} {title}:"]
                lines += [f"  {entry['item']} ({entry['place']}): {entry['problem']}" for entry in entries[:_LISTED]]
                lines += [f"  and {len(entries) - _LISTED} more; --json lists all."] if len(entries) > _LISTED else []
        if late := person["answered_after_reassignment"]:
            lines += ["", f"{name} answered {late} item(s) that had been reassigned. Those answers do not count."]
    return "\n".join(lines)


def history_text(item: Report) -> str:
    rows = (
        (a["person"], a["label"] or "", a["source"], a["problem"], " ".join(a["note"].split())) for a in item["history"]
    )
    return "\n".join(
        [
            f"{item['id']} (article {item['doc_id']}): {item['state']}{(item['label'] and ', ' + item['label']) or ''}",
            *(f"Claim: {claim}" for claim in item["claims"]),
            f"Evidence: {item['evidence']}",
            f"Assigned to: {', '.join(item['annotators'])}",
            "",
            table(("person", "label", "from", "problem", "note"), rows) if item["history"] else "No answers yet.",
        ]
    )
