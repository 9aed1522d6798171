"""The page of a study: each topic's shares, its points, and the documents behind them."""

import base64
import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.files.csv_output import protect
from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.study import text
from qam.reports.study.methods import has_sides
from qam.reports.study.plots import drawn, points_figure, shares_figure
from qam.reports.terminal.tables import Report

# These keep the page quick to make and to open, however large the study.
_MOST_QUOTED, _LEAST_QUOTED_OF_A_POINT = 12_000, 10
_LONGEST_QUOTATION = 600
_MOST_TOPICS_DRAWN = 12
_MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf", "csv": "text/csv"}

# By side and point: each document's id, passage and evidence.
Quotations = Mapping[tuple[str, str], Sequence[Sequence[str]]]


def _link(content: bytes, format: str) -> str:
    return f"data:{_MEDIA[format]};base64,{base64.b64encode(content).decode()}"


def _shares_table(report: Report, topic: Report) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(("topic", "group", "documents", "checked", "side", "share", "low", "high"))
    for name, its in text.share_rows(report, topic):
        for side, share in its["shares"].items():
            figures = (round(number, 4) for number in (share["value"], *(share["interval"] or ())))
            writer.writerow(
                [protect(topic["topic"]), protect(name), its["documents"], its["checked"], side, *figures, "", ""][:8]
            )
    return table.getvalue().encode(errors="backslashreplace")


def _downloads(report: Report, topic: Report, *, with_drawings: bool) -> dict[str, dict[str, str]]:
    """By figure and format."""
    figures: dict[str, Any] = {}
    if has_shares := has_sides(report) and topic["documents"]:
        figures["shares"] = with_drawings and shares_figure(text.share_rows(report, topic))
    figures["points"] = with_drawings and topic["uncovered"] and points_figure(topic)
    links = {
        name: {format: _link(drawn(figure, format), format) for format in ("pdf", "svg") if figure}
        for name, figure in figures.items()
    }
    if has_shares:
        links["shares"]["csv"] = _link(_shares_table(report, topic), "csv")
    return links


def _cut(quotation: str) -> str:
    return quotation if len(quotation) <= _LONGEST_QUOTATION else f"{quotation[:_LONGEST_QUOTATION]}…"


def write_study_page(
    path: Path, report: Report, quotations: Sequence[Quotations], warnings: Sequence[str], files: Sequence[str]
) -> None:
    """There are `quotations` for each topic. `files` are those that the `warnings` may name."""
    topics, lists = report["topics"], [its for of_topic in quotations for its in of_topic.values()]
    short = ShortNames([*files, *(name for its in lists for name, *_ in its)])
    fit = sum(map(len, lists)) <= _MOST_QUOTED
    each = _MOST_QUOTED if fit else max(_LEAST_QUOTED_OF_A_POINT, _MOST_QUOTED // len(lists))
    quoted = {
        f"{number} {side} {point}": {
            "all": len(its),
            "rows": [[short(name), *map(_cut, rest)] for name, *rest in its[:each]],
        }
        for number, of_topic in enumerate(quotations, 1)
        for (side, point), its in of_topic.items()
    }
    write_page(
        path,
        "study/page.html",
        report=report,
        has_sides=has_sides(report),
        quoted=quoted,
        downloads=[_downloads(report, topic, with_drawings=len(topics) <= _MOST_TOPICS_DRAWN) for topic in topics],
        warnings=list(map(short.within, warnings)),
        words=text,
        short=short,
        cut=_cut,
    )
