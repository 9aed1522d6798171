"""Results as plain text."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from qam.metrics.scoring.results import main_views
from qam.reports.base.wording import f1_with_interval
from qam.schema import Argument, Document, Extraction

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
    views = main_views(dev)
    fullest = next(
        name
        for name in ("quadruplet", "claim_evidence_type", "claim_evidence_stance", "claim_evidence")
        if name in views
    )
    measure = "F1" if fullest == "quadruplet" else f"F1 of {fullest.replace('_', ', ')}:"
    return f"{text}, dev {measure} {f1_with_interval(views[fullest])}"


def folds_text(record: Report) -> str:
    """The scores of a run that was asked to cross-validate, or was adapted. It follows `run_text`."""
    if "folds" not in record and "before" not in record:
        return ""
    columns = {"before": record.get("before"), "cross-validated": record["cross_validation"]}
    views = {name: main_views(scores) for name, scores in columns.items() if scores}
    rows = [
        [view.replace("_", ", "), *(f1_with_interval(scores[view]) for scores in views.values())]
        for view in views["cross-validated"]
    ]
    return f"\n\nF1 on the training documents, with 95% intervals:\n{table(['', *views], rows)}"


def quadruplets_text(document: Document) -> str:
    lines = [f"Topic: {document.topic}"]
    for (claim, stance), labels in groupby(document.labels, key=lambda q: (q.claim, q.stance)):
        lines.append(f"  Claim ({stance}): {document.plain[claim]}")
        lines += [f"    Evidence ({label.type}): {document.plain[label.evidence]}" for label in labels]
    return "\n".join(lines)


def _named(role: str, label: str | None) -> str:
    return f"{role} ({label})" if label else role


def extraction_text(extraction: Extraction) -> str:
    width = min(100, max(50, shutil.get_terminal_size().columns))
    lines, evidence_of = [f"Topic: {extraction.topic}"], extraction.by_claim()
    argument = extraction.argument or Argument()
    if extraction.topic_read_as and any((*argument.claims.values(), extraction.side)):
        lines.append(f"Support means: {extraction.topic_read_as}")
    if extraction.side:
        lines.append(f"Side of the whole text: {extraction.side}")
    for claim, stance in argument.claims.items():
        heading = f"{_named('Claim', stance)}: {extraction.sentences[claim].plain}"
        lines += ["", textwrap.fill(heading, width, subsequent_indent="  ")]
        for q in evidence_of.get(claim, ()):
            evidence = "the claim itself" if q.evidence == claim else extraction.sentences[q.evidence].plain
            item = f"{q.type or 'Evidence'} ({q.score:.2f}): {evidence}"
            lines.append(textwrap.fill(item, width, initial_indent="  - ", subsequent_indent="    "))
        if claim not in evidence_of:
            lines.append(f"  No evidence found. The claim's own score is {argument.claim_scores[claim]:.2f}.")
    return "\n".join(lines if argument.claims else [*lines, extraction.unread or "Claims: none found."])
