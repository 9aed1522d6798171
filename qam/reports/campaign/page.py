"""A campaign's progress, its agreement so far, who is stuck, and what to do next."""

import re
from datetime import datetime
from pathlib import Path

from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.terminal.campaign import kappa_lines, model_lines, people_rows
from qam.reports.terminal.tables import Report


def write_status_page(path: Path, status: Report, *, is_live: bool = False) -> None:
    """One that `is_live` is written again as the campaign moves, so it reloads itself."""
    columns, rows = people_rows(status)
    places = (entry["place"] for its in status["people"].values() for entry in (*its["redo"], *its["held_back"]))
    write_page(
        path,
        "campaign/page.html",
        status=status,
        short=ShortNames(re.sub(", (row|tab) .*", "", place) for place in places),
        questions=status.get("questions", {"types": status}),
        kappas=kappa_lines(status),
        models=model_lines(status),
        columns=columns,
        rows=rows,
        is_live=is_live,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )
