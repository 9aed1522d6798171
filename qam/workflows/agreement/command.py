"""Measure agreement, and say where a figure suggests that the ratings were misread."""

import logging
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from qam.errors import QamError
from qam.files.text import PathLike
from qam.metrics.agreement.models import DEFAULT_EPSILON
from qam.metrics.agreement.ratings import Ratings
from qam.metrics.agreement.rounds import measure_round
from qam.metrics.agreement.tables.layouts import Shape
from qam.reports.agreement.page import Round, write_agreement_page
from qam.reports.agreement.text import measured_layers, reading_text
from qam.reports.base.pages import check_page_name
from qam.reports.base.provenance import heard_warnings
from qam.workflows.agreement.corpora import CORPUS_LAYOUT
from qam.workflows.agreement.ratings import Names, RatingSource, Rounds, read_rounds, table_options

log = logging.getLogger(__name__)

_NEAR_CHANCE = 0.05


def agreement(
    *sources: RatingSource,
    adjudicator: str | None = None,
    scheme: PathLike | None = None,
    html: PathLike | None = None,
    force: bool = False,
    seed: int = 0,
    item_column: Names = None,
    annotator_column: str | None = None,
    label_column: str | None = None,
    raters: Names = None,
    tab: Names = None,
    control: str | None = None,
    reach: int | None = None,
    model_rater: Names = None,
    epsilon: float = DEFAULT_EPSILON,
) -> dict[str, Any]:
    """What `qam iaa --json` prints, for a workspace, a corpus for each annotator, or tables joined by item.

    A table is a file or a pandas DataFrame. The key `read_as` says how each was read, and the arguments from
    `item_column` to `control` overrule that, as the command's options do. `html` also writes the report, which with
    `force` may replace a file that qam did not write.

    A pilot is measured apart, under `pilot`, and the next under `pilot-2`. Claims, stances, links and types are under
    `layers`. Across corpora, the candidates for a link are the sentences within `reach` of its claim (default 10).

    A campaign's models, and the raters that `model_rater` names, are in no figure of the people's. They are compared
    with the people under `models`, where `epsilon` is the allowance of the alternative annotator test.

    >>> import pandas, qam
    >>> ratings = pandas.DataFrame({"ann": ["Case", "Case", "Expert"], "bo": ["Case", "Expert", "Expert"]})
    >>> round(qam.agreement(ratings, raters=["ann", "bo"])["cohen_kappa"]["value"], 3)
    0.4
    """
    check_page_name(html, force)
    options = table_options(item_column, annotator_column, label_column, raters, tab, adjudicator, model_rater)
    if not 0 <= epsilon < 1:
        raise QamError(f"Epsilon is {epsilon}. Give 0.2 for experts, 0.15 for trained annotators, or 0.1 for a crowd.")
    with heard_warnings() as warnings:
        read = read_rounds(sources, options, control, scheme, reach=reach, described=html is not None)
        rounds = _measured(read, seed, epsilon)
        report = {"read_as": read.read_as, **rounds[0].report, **{pilot.name: pilot.report for pilot in rounds[1:]}}
        if read.read_as and not any(measured_layers(its.report) or "models" in its.report for its in rounds):
            raise QamError(_why_nothing_joined(replace(rounds[-1].rated.overall, read_as=read.read_as)))
        if read.read_as and not options.raters:
            _warn_of_chance(report)
    if html is not None:
        write_agreement_page(Path(html), rounds, read.read_as, read.context, warnings, sources)
    return report


def _measured(read: Rounds, seed: int, epsilon: float) -> list[Round]:
    """The main round, and then the pilot."""
    return [
        Round(measure_round(rated, seed, epsilon), rated, name, read.procedure) for name, rated in read.rated.items()
    ]


def _why_nothing_joined(ratings: Ratings) -> str:
    items_of: dict[str, list[str]] = {}
    for item, given in ratings.items.items():
        items_of.setdefault(next(iter(given)), []).append(repr(item[:40]))
    if not items_of:
        cause = "every label is missing. If the labels are in another column, name it with --label-column or --raters"
    elif len(items_of) == 1:
        cause = (
            f"all labels are by one annotator, {next(iter(items_of))!r}. Add the others' files, or name the "
            "annotators with --annotator-column or --raters"
        )
    else:
        examples = "; ".join(f"{name} has {', '.join(items[:3])}" for name, items in islice(items_of.items(), 3))
        cause = f"the annotators have no item in common ({examples}). Name what they share with --item-column"
    return "\n".join([f"No item has two labels: {cause}.", *map(reading_text, ratings.read_as)])


def _warn_of_chance(report: dict[str, Any]) -> None:
    """A column that is no annotator's, or rows that do not match, agree by chance alone."""

    def is_chance(kappa: float | None) -> bool:
        return kappa is not None and kappa < _NEAR_CHANCE

    guessed = {
        name
        for reading in report["read_as"]
        if reading["layout"] not in (Shape.LONG, CORPUS_LAYOUT)
        for name in reading["annotators"]
    }
    odd = [name for name, figure in report["per_annotator"].items() if name in guessed and is_chance(figure["kappa"])]
    if odd:
        log.warning(
            "The labels of %s match the others' hardly more than by chance. Check that these are annotators, who "
            "spell the labels alike and rated the same items. --raters and --item-column overrule the reading.",
            ", ".join(map(repr, odd[:12])),
        )
