"""The agreement report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.metrics.ratings import Ratings
from qam.reports.pages import write_page
from qam.reports.wording import STATISTICS, interval, latex, value


def methods_paragraph(report: Mapping[str, Any], ratings: Ratings) -> str:
    """It states only what the ratings show: how people worked is for the authors to add."""
    sizes = sorted({len(given) for given in ratings.items.values()} - {1})
    each = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"

    def stated(name: str) -> str:
        figure = report[name]
        return f"{value(figure)} ({'95% CI ' if figure['interval'] else ''}{interval(figure)})"

    pooled = f", pooled over the {len(report['pairs'])} pairs of annotators," if len(report["pairs"]) > 1 else ""
    changed = report["changed_after_ruling"]
    later = (
        f" {changed:,} {'answer was' if changed == 1 else 'answers were'} changed after the item had been ruled on; "
        "the figures use the answers as they were at the ruling."
    )
    return (
        f"{len(report['annotators'])} annotators labelled {report['items']:,} items with one of "
        f"{len(report['labels'])} labels, and each item was labelled by {each} of them. Before any adjudication, "
        f"observed agreement was {report['observed_agreement']['value']:.1%}. Cohen's kappa{pooled} was "
        f"{stated('cohen_kappa')}, and Krippendorff's alpha was {stated('krippendorff_alpha')}. Intervals are from a "
        + "percentile bootstrap with {resamples:,} resamples of the {over}.".format(**report["bootstrap"])
        + (later if changed else "")
    )


def latex_table(report: Mapping[str, Any]) -> str:
    def row(name: str, figure: Mapping[str, Any]) -> str:
        bounds = "$[{:.3f}, {:.3f}]$".format(*figure["interval"]) if figure["interval"] else "--"
        return f"{name} & {f'${value(figure)}$' if figure['interval'] else '--'} & {bounds} \\\\"

    return "\n".join(
        [
            r"% \usepackage{booktabs}",
            r"\begin{table}[t]",
            r"\centering",
            r"\begin{tabular}{lrr}",
            r"\toprule",
            r"Statistic & Value & 95\% CI \\",
            r"\midrule",
            *(row(title, report[name]) for name, title in STATISTICS.items()),
            r"\midrule",
            *(row(f"Kappa, {latex(label)}", figure) for label, figure in report["labels"].items()),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{Inter-annotator agreement on {report['items']:,} items, before adjudication.}}",
            r"\end{table}",
        ]
    )


def write_agreement_page(
    path: Path, rounds: Sequence[tuple[str, Mapping[str, Any], Ratings]], rulings: Mapping[str, str | None]
) -> None:
    """`rounds` are each a title, the statistics and the ratings. `rulings` has final labels, where they are known."""
    write_page(
        path,
        "agreement.html",
        rounds=rounds,
        rulings=rulings,
        statistics=STATISTICS,
        value=value,
        interval=interval,
        methods_paragraph=methods_paragraph,
        latex_table=latex_table,
    )
