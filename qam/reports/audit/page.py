"""An audit as a page."""

from collections.abc import Sequence
from pathlib import Path

from qam.metrics.suspects import Audit
from qam.reports.audit.text import RANK_NOTE, not_judged, summary
from qam.reports.base.menus import menus_of
from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames


def write_audit_page(path: Path, report: Audit, source: str, warnings: Sequence[str]) -> None:
    suspects = report["suspects"]
    short = ShortNames([source, *(suspect["doc_id"] for suspect in suspects)])
    write_page(
        path,
        "audit/page.html",
        report=report,
        source=short(source),
        short=short,
        summary=summary(report),
        rank_note=RANK_NOTE,
        warnings=[short.within(warning) for warning in (*warnings, not_judged(report)) if warning],
        menus=menus_of({"Label → suggested": [f"{its['label']} → {its['suggested']}"]} for its in suspects),
    )
