"""The menus that filter a list on a page."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Menus(NamedTuple):
    """`options` has (key, text) by a menu's title, the commonest first. `keys` has each row's, parted by spaces."""

    options: dict[str, list[tuple[int, str]]]
    keys: list[str]


def menus_of(rows: Iterable[Mapping[str, Iterable[str]]]) -> Menus:
    """A row says, by title, under which options it is shown. Keys are numbers, so that no label has to be one word.

    An option that shows every row is left out.
    """
    choices = [[(title, option) for title, options in row.items() for option in options] for row in rows]
    counts = Counter(choice for of_row in choices for choice in of_row)
    keys = {choice: key for key, choice in enumerate(counts)}
    options: dict[str, list[tuple[int, str]]] = {title: [] for title, _ in counts}
    for (title, option), count in counts.most_common():
        if count < len(choices):
            options[title].append((keys[title, option], f"{option} ({count:,})"))
    return Menus(options, [" ".join(str(keys[choice]) for choice in of_row) for of_row in choices])
