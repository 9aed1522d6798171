"""An audit as a page."""

from collections import Counter
from pathlib import Path

from qam.metrics.suspects import Audit
from qam.reports.audit_text import not_judged, summary
from qam.reports.pages import write_page


def write_audit_page(path: Path, report: Audit, source: str) -> None:
    confusions = Counter((suspect["label"], suspect["suggested"]) for suspect in report["suspects"])
    write_page(
        path,
        "audit.html",
        report=report,
        source=source,
        summary=summary(report),
        not_judged=not_judged(report),
        # The page's filters know a confusion by its number, so no label has to be safe in a script.
        confusions={pair: (number, count) for number, (pair, count) in enumerate(confusions.most_common())},
    )
