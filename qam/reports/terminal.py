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


def run_text(record: Report) -> str:
    text = f"the model of epoch {record['kept_epoch']}" if record["kept_epoch"] else f"the {record['system']}"
    dev = record["dev"]
    if not dev:
        return text
    if "macro" in dev:
        return f"{text}, dev macro F1 {f1_with_interval(dev['macro'])}"
    views = dev.get("window") or dev["document"]
    fullest = next(
        name for name in ("quadruplet", "claim_evidence_type", "claim_evidence_stance", "claim_evidence") if views[name]
    )
    measure = "F1" if fullest == "quadruplet" else f"F1 of {fullest.replace('_', ', ')}:"
    return f"{text}, dev {measure} {f1_with_interval(views[fullest])}"


def quadruplets_text(window: Window) -> str:
    lines = [f"Topic: {window.topic}"]
    for (claim, stance), labels in groupby(window.labels, key=lambda q: (q.claim, q.stance)):
        lines.append(f"  Claim ({stance}): {window.sentences[claim]}")
        lines += [f"    Evidence ({label.type}): {window.sentences[label.evidence]}" for label in labels]
    return "\n".join(lines)


def _named(role: str, label: str | None) -> str:
    return f"{role} ({label})" if label else role


def extraction_text(extraction: Extraction) -> str:
    width = min(100, max(50, shutil.get_terminal_size().columns))
    lines = [f"Topic: {extraction.topic}"]
    for claim, found in extraction.by_claim().items():
        heading = f"{_named('Claim', found[0].stance)}: {extraction.sentences[claim].plain}"
        lines += ["", textwrap.fill(heading, width, subsequent_indent="  ")]
        for q in found:
            evidence = "the claim itself" if q.evidence == claim else extraction.sentences[q.evidence].plain
            item = f"{q.type or 'Evidence'} ({q.score:.2f}): {evidence}"
            lines.append(textwrap.fill(item, width, initial_indent="  - ", subsequent_indent="    "))
    return "\n".join(lines if extraction.quadruplets else [*lines, "Claims with evidence: none found."])
