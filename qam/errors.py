"""The exception that stands for a mistake a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class QamError(Exception):
    """Bad input or an unusable environment. The message names the place, the cause and the remedy.

    >>> import qam
    >>> try:
    ...     qam.corpus_stats("nowhere")
    ... except qam.QamError as error:
    ...     print(error)
    nowhere: no such file or folder. Check the path.
    """


def suggest(typed: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the closest known one, or else the list."""
    names = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), names, n=1)
    return f"Did you mean {names[close[0]]!r}?" if close else f"Use one of: {', '.join(names.values())}."


def check_format_version(found: object, known: int, what: str) -> None:
    """Refuse something stored by a later qam rather than misread it."""
    digits = str(found).strip().removesuffix(".0")  # pandas may have made a float of it.
    if not digits.isdecimal() or int(digits) < 1:
        raise QamError(f"{what} has the format version {found!r}, which is not a whole number from 1 up. Mend it.")
    if int(digits) > known:
        raise QamError(f"{what} has format version {found}, and this qam reads up to {known}. Upgrade qam.")


class ModelUnavailable(QamError):
    """No further text would fare better, so whoever reads many should stop."""
