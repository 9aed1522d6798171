"""A model as a paper names it, without any name of the user's."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.reports.base.wording import listed
from qam.version import __version__

SHIPPED = {"shipped": "the extractor", "fast": "the small extractor", "multilingual": "the multilingual extractor"}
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
    name = str(model or "shipped")
    is_shipped = name in SHIPPED and not (model and Path(name, "run.json").exists())
    return f"{SHIPPED[name]} of qam {__version__}" if is_shipped else TRAINED
