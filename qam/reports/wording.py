"""Figures as words, the same in the terminal and on pages."""

from collections.abc import Mapping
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


def interval(figure: Mapping[str, Any]) -> str:
    """The interval, or for an undefined figure the reason."""
    return "{:.3f} to {:.3f}".format(*figure["interval"]) if figure["interval"] else str(figure.get("reason", ""))


def f1_with_interval(scores: Mapping[str, Any]) -> str:
    return "{:.2f} ({:.1f} to {:.1f})".format(*(100 * number for number in (scores["f1"], *scores["f1_interval"])))


def chance(score: float) -> str:
    """A probability as people say it: "7 in 10", or "1 in 6"."""
    if score >= 0.95:
        return "over 9 in 10"
    if score >= 0.35:
        return f"{round(10 * score)} in 10"
    return f"1 in {round(1 / score)}" if score >= 0.01 else "under 1 in 100"
