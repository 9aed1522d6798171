"""The one exception that stands for a mistake a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class QamError(Exception):
    """Bad input or an unusable environment. The message names the place, the cause and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest known one, or else the list."""
    names = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), names, n=1)
    return f"Did you mean {names[close[0]]!r}?" if close else f"Use one of: {', '.join(names.values())}."


def check_format_version(found: object, known: int, what: str) -> None:
    """Refuse something stored by a later qam rather than misread it."""
    if not isinstance(found, int) or not 1 <= found <= known:
        raise QamError(f"{what} has format version {found!r}, and this qam reads up to {known}. Upgrade qam.")
