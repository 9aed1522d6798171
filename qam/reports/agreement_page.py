"""The agreement report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qam.metrics.ratings import Ratings
from qam.reports.agreement_text import changes_text, reading_text
from qam.reports.pages import write_page
from qam.reports.wording import STATISTICS, interval, latex, value


class Round(NamedTuple):
    report: Mapping[str, Any]
    ratings: Ratings
    is_pilot: bool


def methods_paragraph(round_: Round) -> str:
    """It states only what the ratings show: how people worked is for the authors to add."""
    report, ratings, is_pilot = round_
    sizes = sorted({len(given) for given in ratings.items.values()} - {1})
    each = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"

    def stated(name: str) -> str:
        figure = report[name]
        return f"{value(figure)} ({'95% CI ' if figure['interval'] else ''}{interval(figure)})"

    pooled = f", pooled over the {len(report['pairs'])} pairs of annotators," if len(report["pairs"]) > 1 else ""
    sentences = [
        f"{'In a pilot round, ' if is_pilot else ''}{len(report['annotators'])} annotators labelled "
        f"{report['items']:,} items with one of {len(report['labels'])} labels, and each item was labelled by {each} "
        "of them.",
        f"{'Before any adjudication, observed' if _precedes_rulings(ratings) else 'Observed'} agreement was "
        f"{report['observed_agreement']['value']:.1%}.",
        f"Cohen's kappa{pooled} was {stated('cohen_kappa')}, and Krippendorff's alpha was "
        f"{stated('krippendorff_alpha')}.",
        "Intervals are from a percentile bootstrap with {resamples:,} resamples of the {over}.".format(
            **report["bootstrap"]
        ),
    ]
    if report["changed_after_ruling"]:
        sentences.append(changes_text(report))
    return " ".join(sentences)


def _precedes_rulings(ratings: Ratings) -> bool:
    """A workspace has each answer's history. A file may have been corrected after the annotators met."""
    return not ratings.read_as


def latex_table(round_: Round) -> str:
    report, ratings, is_pilot = round_
    items = f"{report['items']:,} items{' of the pilot' if is_pilot else ''}"
    when = ", before adjudication" if _precedes_rulings(ratings) else ""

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
        readings=[reading_text(reading) for reading in rounds[0].ratings.read_as],
        statistics=STATISTICS,
        value=value,
        interval=interval,
        methods_paragraph=methods_paragraph,
        latex_table=latex_table,
    )
