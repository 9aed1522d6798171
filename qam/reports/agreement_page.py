"""The agreement report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qam.annotation.procedure import Procedure
from qam.metrics.layers import Rated
from qam.metrics.ratings import MAIN, PILOT
from qam.reports.agreement_methods import round_paragraph
from qam.reports.agreement_text import reading_text
from qam.reports.pages import write_page
from qam.reports.wording import STATISTICS, interval, latex, value


class Round(NamedTuple):
    """Only a workspace has a `procedure`."""

    report: Mapping[str, Any]
    rated: Rated
    name: str = MAIN
    procedure: Procedure | None = None

    @property
    def is_pilot(self) -> bool:
        return self.name == PILOT


def methods_paragraph(round_: Round) -> str:
    return round_paragraph(*round_)


def latex_table(round_: Round) -> str:
    report, is_pilot = round_.report, round_.is_pilot
    items = f"{report['items']:,} items{' of the pilot' if is_pilot else ''}"
    when = ", before adjudication" if round_.procedure else ""

    def row(name: str, figure: Mapping[str, Any]) -> str:
        count = figure.get("items", report["items"])
        bounds = "$[{:.3f}, {:.3f}]$".format(*figure["interval"]) if figure["interval"] else "--"
        return f"{name} & {count:,} & {f'${value(figure)}$' if figure['interval'] else '--'} & {bounds} \\\\"

    return "\n".join(
        [
            r"% \usepackage{booktabs}",
            r"\begin{table}[t]",
            r"\centering",
            r"\begin{tabular}{lrrr}",
            r"\toprule",
            r"Statistic & Items & Value & 95\% CI \\",
            r"\midrule",
            *(row(title, report[name]) for name, title in STATISTICS.items()),
            r"\midrule",
            *(row(f"Kappa, {latex(label)}", figure) for label, figure in report["labels"].items()),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{Inter-annotator agreement on {items}{when}. "
            "A label's items are those to which anyone gave it.}",
            r"\end{table}",
        ]
    )


def write_agreement_page(path: Path, rounds: Sequence[Round], rulings: Mapping[str, str | None] | None) -> None:
    """`rulings` has final labels, where they are known."""
    write_page(
        path,
        "agreement.html",
        rounds=rounds,
        rulings=rulings,
        readings=[reading_text(reading) for reading in rounds[0].report["read_as"]],
        statistics=STATISTICS,
        value=value,
        interval=interval,
        methods_paragraph=methods_paragraph,
        latex_table=latex_table,
    )
