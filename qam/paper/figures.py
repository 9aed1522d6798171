"""The paper's Figure 4."""

from collections.abc import Sequence
from statistics import mean

from matplotlib.figure import Figure

from qam.paper.owners import is_shipped, protocol_of
from qam.paper.records import Profile
from qam.paper.scores import NOT_RUN, Result
from qam.paper.tables import SYSTEM_TITLES, published_figures
from qam.reports.base.figures import COLOURS, literal

_VIEW_TITLES = {"claim_evidence": "Claim, evidence", "claim_evidence_type": "Claim, evidence, type"}


def with_views(profiles: Sequence[Profile]) -> list[Profile]:
    return [
        profile
        for profile in profiles
        if is_shipped(profile) or any(Result.of(profile, name, "test", "quadruplet") for name in SYSTEM_TITLES)
    ]


def views_figure(shown: Sequence[Profile]) -> Figure:
    """The paper prints no numbers for this figure, so only QuadTAG's, from its Table 4, can stand beside ours."""
    figure = Figure((9.2, 3.4 * len(shown)), layout="constrained")
    figure.suptitle("Drawn by qam from the runs that each panel names, and not the paper's figure", fontsize=10)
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
                axes.barh(place, f1, color=COLOURS[5], height=0.65)
                axes.hlines(place, low, high, color="black")
                # In the bar, unless the interval's line would cross it there.
                axes.text(0.6 if low > 6 else high + 0.6, place, f"{f1:.1f}", va="center")
            line = axes.axvline(published_figures()["views"]["quadtag"][view][2], color=COLOURS[6], linestyle="--")
            axes.set(
                title=literal(f"{title}: {protocol_of(profile).title}"),
                xlabel="F1 by window on test, with 95% interval",
            )
            axes.set_yticks(range(len(SYSTEM_TITLES)), SYSTEM_TITLES.values())
            axes.set_ylim(len(SYSTEM_TITLES) - 0.4, -0.6)
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_xlim(left=0)
    label = "QuadTAG as Guo et al. published it: T5-base, trained on QAM train"
    figure.legend([line], [label], loc="outside lower center", frameon=False)
    return figure
