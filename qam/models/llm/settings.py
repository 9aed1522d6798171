"""Which language model a user means, and what it is shown."""

import os
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import urlsplit

from qam.errors import QamError
from qam.files.text import PathLike

PREFIX = "llm:"
ADDRESS_VARIABLE, KEY_VARIABLE = "OPENAI_BASE_URL", "OPENAI_API_KEY"


@dataclass(frozen=True)
class LanguageModel:
    """A model behind an OpenAI-compatible server. Wherever a `model` is asked for, "llm:NAME" is short for one.

    `url` defaults to OPENAI_BASE_URL and to nothing else, and the key is OPENAI_API_KEY. A few passages of the
    annotated corpus `examples` join the prompt. `guidelines` is a folder with claims.md or evidence.md, in place of
    qam's own. So many requests as `parallel` are under way at once.

    >>> model = qam.LanguageModel("my-model", url="http://localhost:8080/v1")
    >>> qam.Extractor.load(model).estimate(["Cars are loud."], topic="Should we ban cars?")["requests"]
    1
    """

    name: str
    url: str | None = None
    examples: PathLike | None = None
    guidelines: PathLike | None = None
    parallel: int = 4

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise QamError("Name the language model as its server does, as in --model llm:NAME.")
        if self.parallel < 1:
            raise QamError("At least one request must be under way at a time.")

    def __str__(self) -> str:
        return f"{PREFIX}{self.name}"

    @property
    def address(self) -> str:
        """Empty if the user has named none. It is repeated in no message before it is known to hold no secret."""
        typed = (self.url or os.environ.get(ADDRESS_VARIABLE, "")).strip()
        try:
            parts = urlsplit(typed)
            is_plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_plain = False
        if typed and (not is_plain or parts.username or parts.query or parts.fragment):
            raise QamError(
                "The language model's address must look like http://localhost:8080/v1, without a password or a query. "
                f"Mend --llm-url or {ADDRESS_VARIABLE}. A key belongs in {KEY_VARIABLE}."
            )
        return typed.rstrip("/").removesuffix("/chat/completions")


# "shipped", "fast", "multilingual", the folder of a run, "llm:NAME", or a language model with its settings.
Model: TypeAlias = PathLike | LanguageModel


def language_model(model: Model | None) -> LanguageModel | None:
    """None for a trained one."""
    if isinstance(model, LanguageModel):
        return model
    is_named = str(model).lower().startswith(PREFIX)
    return LanguageModel(str(model)[len(PREFIX) :].strip()) if is_named else None
