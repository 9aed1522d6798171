"""The agreement report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from qam.annotation.procedure import Procedure
from qam.metrics.agreement.layers import Context, Rated
from qam.metrics.agreement.ratings import MAIN, Ratings, ReadAs, round_title
from qam.reports.agreement import models
from qam.reports.agreement.documents import SideBySide, side_by_side
from qam.reports.agreement.methods import round_paragraph
from qam.reports.agreement.text import layer_notes, link_condition, measured_layers, reading_text, resampling_text
from qam.reports.base.menus import Menus, menus_of
from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import STATISTICS, count, interval, latex, value

_MOST_DOCUMENTS = 20


class Round(NamedTuple):
    """Only a workspace has a `procedure`."""

    report: Mapping[str, Any]
    rated: Rated
    name: str = MAIN
    procedure: Procedure | None = None

    @property
    def is_pilot(self) -> bool:
        return self.name != MAIN

    @property
    def title(self) -> str:
        return round_title(self.name)


def methods_paragraph(round_: Round) -> str:
    return round_paragraph(*round_)


def _latex_cells(figure: Mapping[str, Any] | None) -> str:
    if not figure or value(figure) == "undefined":
        return "-- & --"
    bounds = "$[{:.3f}, {:.3f}]$".format(*figure["interval"]) if figure["interval"] else latex(interval(figure))
    return f"${value(figure)}$ & {bounds}"


def _booktabs(heading: Sequence[str], groups: Sequence[Sequence[str]], caption: str) -> str:
    rows = [line for group in groups for line in (r"\midrule", *(rf"{row} \\" for row in group))]
    return "\n".join(
        [
            r"% \usepackage{booktabs}",
            r"\begin{table}[t]",
            r"\centering",
            rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}",
            r"\toprule",
            rf"{' & '.join(heading)} \\",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{caption}}}",
            r"\end{table}",
        ]
    )


def latex_table(round_: Round) -> str:
    report, when = round_.report, ", before adjudication" if round_.procedure else ""
    if layers := report.get("layers"):
        rows = [
            " & ".join(
                [name.capitalize(), f"{its['items']:,}", *(_latex_cells(its.get(key)) for key in ("cohen_kappa", "f1"))]
            )
            for name, its in layers.items()
        ]
        caption = f"Inter-annotator agreement{' in the pilot' if round_.is_pilot else ''}{when}."
        heading = ("Layer", "Items", r"$\kappa$", r"95\% CI", "F1", r"95\% CI")
        return _booktabs(heading, [rows], f"{caption} {link_condition(layers['link'])}")
    overall = [f"{title} & {report['items']:,} & {_latex_cells(report[name])}" for name, title in STATISTICS.items()]
    by_label = [
        f"Kappa, {latex(name)} & {its['items']:,} & {_latex_cells(its)}" for name, its in report["labels"].items()
    ]
    caption = (
        f"Inter-annotator agreement on {count(report['items'], 'item')}"
        f"{' of the pilot' if round_.is_pilot else ''}{when}. A label's items are those to which anyone gave it."
    )
    return _booktabs(("Statistic", "Items", "Value", r"95\% CI"), [overall, by_label], caption)


def _disputes(ratings: Ratings, rulings: Mapping[str, str | None]) -> tuple[list[str], Menus]:
    disputed = {item: given for item, given in ratings.items.items() if len(set(given.values())) > 1}
    return list(disputed), menus_of(
        {
            "Labels": [" / ".join(sorted(set(given.values())))],
            "Alone against the rest": [name for name, label in given.items() if [*given.values()].count(label) == 1],
            "Rulings": ["ruled" if rulings.get(item) else "open"],
        }
        for item, given in disputed.items()
    )


def write_agreement_page(
    path: Path,
    rounds: Sequence[Round],
    read_as: Sequence[ReadAs],
    context: Context,
    warnings: Sequence[str],
    sources: Sequence[object],
) -> None:
    """`sources` are what was read, which the `warnings` may name."""
    files = [str(Path(source)) for source in sources if isinstance(source, str | PathLike)]
    items = (item for round_ in rounds for item in round_.rated.overall.items)
    ids = (entry["document"] for round_ in rounds for entry in round_.report.get("differences", ()))
    short = ShortNames([*files, *(reading["file"] for reading in read_as), *items, *ids])

    def texts(round_: Round) -> list[SideBySide]:
        ids = [entry["document"] for entry in round_.report["differences"][:_MOST_DOCUMENTS]]
        return side_by_side(ids, round_.rated, context)

    write_page(
        path,
        "agreement/page.html",
        rounds=rounds,
        rulings=context.rulings,
        readings=[short.within(reading_text(reading)) for reading in read_as],
        warnings=map(short.within, warnings),
        short=short,
        disputes_in=partial(_disputes, rulings=context.rulings),
        statistics=STATISTICS,
        most_documents=_MOST_DOCUMENTS,
        value=value,
        interval=interval,
        measured_layers=measured_layers,
        layer_notes=layer_notes,
        resampling_text=resampling_text,
        count=count,
        methods_paragraph=methods_paragraph,
        latex_table=latex_table,
        texts=texts,
        on_models=models,
    )
