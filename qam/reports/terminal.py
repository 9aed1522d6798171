"""Results as plain text."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from qam.reports.wording import f1_with_interval
from qam.schema import Extraction, Window

_NUMBER = re.compile(r"[-\d.,%]*|undefined")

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
