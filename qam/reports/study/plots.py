"""A study's figures as drawings for a paper."""

import io
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure

from qam.reports.base.figures import literal
from qam.reports.study.text import SIDES, percent
from qam.reports.terminal.tables import Report

_COLOURS = {"Support": "#0072B2", "Against": "#D55E00", "Neither": "#8793A3", "": "#566070"}
_INCHES = 6.5


def shares_figure(rows: Sequence[tuple[str, Report]]) -> Figure:
    figure = Figure((_INCHES, 0.9 + 0.42 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(SIDES), sharey=True, squeeze=False)[0]
    for axes, side in zip(panels, SIDES, strict=True):
        for place, (_, its) in enumerate(rows):
            value, bounds = (its["shares"][side][key] for key in ("value", "interval"))
            axes.barh(place, 100 * value, 0.6, color=_COLOURS[side], alpha=1 if bounds else 0.5)
            if bounds:
                axes.plot([100 * bound for bound in bounds], [place] * 2, "|-", color="black", linewidth=1)
            axes.annotate(
                percent(value), (100 * (bounds or [value])[-1], place), (3, 0), textcoords="offset points", va="center"
            )
        axes.set(title=side, xlim=(0, 118), xticks=(0, 50, 100))
        axes.spines[["top", "right"]].set_visible(False)
    names = [literal(f"{textwrap.shorten(name, 32, placeholder='…')} (n = {its['documents']:,})") for name, its in rows]
    panels[0].set_yticks(range(len(rows)), names)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    have_intervals = [bool(its["shares"]["Support"]["interval"]) for _, its in rows]
    note = "with 95% intervals" + ("; pale bars are unchecked" if not all(have_intervals) else "")
    figure.supxlabel(f"Documents, % ({note if any(have_intervals) else 'by a model, and unchecked'})", fontsize=9)
    return figure


def points_figure(topic: Report) -> Figure:
    bars = []
    for side, rest in topic["uncovered"].items():
        points = [its for its in topic["points"] if (its["stance"] or "") == side]
        bars += [(side, its["text"], its["documents"]) for its in points] + [(side, "None of these", rest["documents"])]
    figure = Figure((_INCHES, 0.9 + 0.36 * len(bars)), layout="constrained")
    axes = figure.add_subplot()
    figure.supxlabel("Documents (by a model, and unchecked)", fontsize=9)
    for side in topic["uncovered"]:
        own = {place: size for place, (its, _, size) in enumerate(bars) if its == side}
        axes.bar_label(axes.barh(list(own), list(own.values()), 0.6, color=_COLOURS[side], label=side), padding=2)
    axes.set_yticks(
        range(len(bars)),
        [literal(textwrap.fill(text, 64, max_lines=2, placeholder="…")) for _, text, _ in bars],
        fontsize=8,
    )
    axes.set_ylim(len(bars) - 0.5, -0.5)
    axes.margins(x=0.15)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines[["top", "right"]].set_visible(False)
    if any(topic["uncovered"]):
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def drawn(figure: Figure, format: str) -> bytes:
    """Text stays text: in SVG the reader's fonts draw it, and in PDF it has the kind of font that journals ask for."""
    content = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "qam", "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=format, metadata={"Date" if format == "svg" else "CreationDate": None})
    return content.getvalue()
