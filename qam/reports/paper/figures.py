"""The paper's Figures 2 and 4."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import mean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qam.errors import QamError
from qam.files.atomic import replacing
from qam.metrics.records import Profile
from qam.reports.paper.scores import NOT_RUN, Result
from qam.reports.paper.tables import SYSTEM_TITLES, published_figures

# Okabe and Ito's colours, which stay apart under colour blindness. Shapes say the same again.
_COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00")
_MARKERS = "s^DoXvP*"
_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_VIEW_TITLES = {"claim_evidence": "Claim, evidence", "claim_evidence_type": "Claim, evidence, type"}


def check_image_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise QamError(f"{path} has no image suffix. Use one of: {', '.join(_SUFFIXES)}.")


def save_figure(figure: Figure, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    # Without a date, the same figure gives the same bytes.
    metadata = {"CreationDate": None} if kind == "pdf" else None
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=130, metadata=metadata)


def _literal(text: str) -> str:
    """matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def tsne_figure(projection: dict[str, Any]) -> Figure:
    panels = projection["panels"]
    columns, rows = min(2, len(panels)), (len(panels) + 1) // 2
    figure = Figure((max(6, 4.6 * columns), 3.7 * rows + 0.5), layout="constrained")
    styles = dict(zip(projection["types"], zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, xticks=[], yticks=[])
        axes.set_title(_literal(f"{textwrap.fill(panel['topic'], 56)}\n{len(panel['points'])} sentences"), fontsize=10)
        for name, (colour, marker) in styles.items():
            x, y = ([point[n] for point in panel["points"] if point[2] == name] for n in (0, 1))
            axes.scatter(x, y, color=colour, marker=marker, s=40, edgecolors="white", linewidths=0.5)
    handles = [Line2D([], [], color=colour, marker=marker, linestyle="") for colour, marker in styles.values()]
    figure.legend(handles, list(map(_literal, styles)), loc="outside lower center", ncols=5, frameon=False)
    return figure


def views_figure(profiles: Sequence[Profile]) -> Figure:
    """The paper prints no numbers for this figure, so only QuadTAG's, from its Table 4, can stand beside ours."""
    shown = [p for n, p in enumerate(profiles) if not n or SYSTEM_TITLES.keys() & p.experiments.keys()]
    figure = Figure((9.2, 3.4 * len(shown)), layout="constrained")
    grid = figure.subplots(len(shown), len(_VIEW_TITLES), sharex=True, sharey=True, squeeze=False)
    for profile, row in zip(shown, grid, strict=True):
        for (view, title), axes in zip(_VIEW_TITLES.items(), row, strict=True):
            for place, experiment in enumerate(SYSTEM_TITLES):
                result = Result.of(profile, experiment, "test", view)
                if result is None:
                    axes.text(0.6, place, NOT_RUN, va="center", color="#566070")
                    continue
                f1 = 100 * mean(result.values("f1"))
                low, high = (100 * bound for bound in result.interval) if result.interval else (f1, f1)
                axes.barh(place, f1, color=_COLOURS[5], height=0.65)
                axes.hlines(place, low, high, color="black")
                # In the bar, unless the interval's line would cross it there.
                axes.text(0.6 if low > 6 else high + 0.6, place, f"{f1:.1f}", va="center")
            line = axes.axvline(published_figures()["views"]["quadtag"][view][2], color=_COLOURS[6], linestyle="--")
            axes.set(title=_literal(f"{title} ({profile.name})"), xlabel="F1 by window on test, with 95% interval")
            axes.set_yticks(range(len(SYSTEM_TITLES)), SYSTEM_TITLES.values())
            axes.set_ylim(len(SYSTEM_TITLES) - 0.4, -0.6)
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_xlim(left=0)
    label = "QuadTAG as published: T5-base, trained on QAM train"
    figure.legend([line], [label], loc="outside lower center", frameon=False)
    return figure
