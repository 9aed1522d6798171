"""A model as a paper names it, without any name of the user's."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from qam.models.base.names import shipped_as
from qam.reports.base.wording import listed
from qam.version import __version__

TRAINED = "a model that was trained with qam"


def language_model_words(
    names: Sequence[str], dates: Sequence[str], temperatures: Collection[float | None], more: str = ""
) -> str:
    when = f"asked on {' to '.join(dict.fromkeys([dates[0], dates[-1]]))}" if dates else "not yet asked"
    temperature = "its own temperature" if None in temperatures else "temperature 0"
    return f"the language model {listed(list(names))} ({when}, at {temperature}{more})"


def model_words(model: object, account: Mapping[str, Any] | None) -> str:
    """`model` is what the user named, and `account` is a language model's."""
    if account:
        return language_model_words(
            account["served_as"] or [account["model"]], account["dates"], [account["temperature"]]
        )
    shipped = shipped_as(model)
    return f"{shipped.words} of qam {__version__}" if shipped else TRAINED
