"""The systems and models on a user's leaderboard, and how each gets its predictions."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qam.errors import QamError, suggest
from qam.models.base.names import SHIPPED, is_run
from qam.models.base.registry import SYSTEMS
from qam.models.llm.settings import LanguageModel, Model, language_model

# For a thousand sentences on two cores.
_MINUTES_TO_READ, _MINUTES_TO_ASK = 0.5, 2


@dataclass(frozen=True)
class Entrant:
    """A `system` is trained, from the `model` if it has one. Without a system, the model is only scored."""

    name: str
    system: str | None
    model: Model | None

    @property
    def file_name(self) -> str:
        plain = re.sub(r"[^\w.-]+", "-", self.name, flags=re.ASCII).strip("-.")[:60]
        return plain if plain == self.name else f"{plain}-{hashlib.sha256(self.name.encode()).hexdigest()[:6]}"

    def minutes(self, train_sentences: int, test_sentences: int) -> float:
        reading = _MINUTES_TO_ASK if isinstance(self.model, LanguageModel) else _MINUTES_TO_READ
        system = SYSTEMS[self.system] if self.system else None
        adapts = system and system.adapts(from_a_run=bool(self.model), with_extra=False)
        training = _MINUTES_TO_READ if adapts else system.minutes if system else 0
        return 0.1 + (training * train_sentences + reading * test_sentences) / 1000

    def training(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of `train`. What goes on from a model keeps that model's settings."""
        return {"start_from": self.model} if self.model else dict(options)


def _is_model(name: str) -> bool:
    return name in SHIPPED or is_run(name)


def _shown(model: str) -> str:
    """A table is passed on, so it has no folder of this machine."""
    return Path(model).name if Path(model).is_absolute() or ".." in Path(model).parts else Path(model).as_posix()


def _entrant(typed: Model, language_settings: Mapping[str, Any]) -> Entrant:
    if model := language_model(typed):
        return Entrant(str(model), None, replace(model, **language_settings))
    name = str(typed).strip()
    system, _, start = name.partition(":")
    if system.lower() in SYSTEMS and (not start or _is_model(start)):
        if SYSTEMS[system := system.lower()].only_types:
            raise QamError(f"The {system} only types given links, so it has no place among systems that find them.")
        return Entrant(f"{system}:{_shown(start)}" if start else system, system, start or None)
    if not _is_model(name):
        known = [*(its.name for its in SYSTEMS.values() if not its.only_types), *SHIPPED, "llm:NAME"]
        raise QamError(f"{name!r} is no system, model or run. {suggest(name, known)}")
    return Entrant(_shown(name), None, name)


def read_entrants(systems: str | Sequence[Model], language_settings: Mapping[str, Any]) -> list[Entrant]:
    listed = [name for name in systems.split(",") if name.strip()] if isinstance(systems, str) else systems
    entrants = [_entrant(typed.strip() if isinstance(typed, str) else typed, language_settings) for typed in listed]
    if not entrants:
        raise QamError("Name the systems, as in --systems extractor,quadtag,fast.")
    names = [entrant.name.casefold() for entrant in entrants]
    if twice := next((its.name for its in entrants if names.count(its.name.casefold()) > 1), None):
        raise QamError(f"{twice!r} is named twice, or two runs have that name. Keep one, or rename its folder.")
    if language_settings and not any(isinstance(entrant.model, LanguageModel) for entrant in entrants):
        raise QamError("--llm-url, --llm-parallel and --examples are for a model llm:NAME.")
    return entrants
