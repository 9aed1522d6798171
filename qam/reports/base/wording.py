"""Figures as words, the same in the terminal and on pages."""

from collections.abc import Mapping, Sequence
from typing import Any

STATISTICS = {
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac1": "Gwet's AC1",
    "observed_agreement": "Observed agreement",
}
_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "±": r"$\pm$",
        "|": r"\textbar{}",
    }
)


def latex(text: str) -> str:
    return text.translate(_LATEX)


def value(figure: Mapping[str, Any]) -> str:
    number = figure.get("value", figure.get("kappa"))
    return "undefined" if number is None else f"{number:.3f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _withheld(figure: Mapping[str, Any]) -> str:
    return f"no interval: {figure['interval_reason']}" if figure.get("interval_reason") else "no interval"


def interval(figure: Mapping[str, Any]) -> str:
    """The interval, why there is none, or why the figure is undefined."""
    if figure["interval"]:
        return "{:.3f} to {:.3f}".format(*figure["interval"])
    return str(figure.get("reason") or _withheld(figure))


def stated(figure: Mapping[str, Any]) -> str:
    return f"{value(figure)} ({'95% CI ' if figure['interval'] else ''}{interval(figure)})"


def percent_interval(figure: Mapping[str, Any]) -> str:
    """Of an F1 or of a difference in F1, or why there is none."""
    bounds = figure.get("f1_interval", figure.get("interval"))
    return "{:.1f} to {:.1f}".format(*(100 * bound for bound in bounds)) if bounds else _withheld(figure)


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def stated_percent(figure: Mapping[str, Any]) -> str:
    if not figure.get("f1_interval", figure.get("interval")):
        return _withheld(figure)
    p_value = f"; {p_text(figure['p_value'])}" if "p_value" in figure else ""
    return f"95% interval {percent_interval(figure)}{p_value}"


def f1_with_interval(scores: Mapping[str, Any]) -> str:
    return f"{100 * scores['f1']:.2f} ({percent_interval(scores)})"


def chance(score: float) -> str:
    """A probability as people say it: "7 in 10", or "1 in 6"."""
    if score >= 0.95:
        return "over 9 in 10"
    if score >= 0.35:
        return f"{round(10 * score)} in 10"
    return f"1 in {round(1 / score)}" if score >= 0.01 else "under 1 in 100"
