"""Bring a card that its author has edited up to date. What they wrote stays, and what qam wrote is written anew.

The manifest keeps a fingerprint of each paragraph of the last card that qam wrote, which tells the two apart.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from qam.errors import QamError
from qam.publishing.offsets import sha256

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n*", re.DOTALL | re.MULTILINE)
_ON_THE_DATA = ("size_categories", "configs", "dataset_info")
_KEY_ON_THE_DATA = re.compile(rf"""^["']?(?:{"|".join(_ON_THE_DATA)})["']? *:.*\n(?:[ -].*\n|\n)*""", re.MULTILINE)


class Revision(NamedTuple):
    """`is_current` is false where the author replaced all of qam's text, so that the new facts have no place.

    `rivals` are the paragraphs that qam put in anew, since the author had rewritten or removed the earlier ones.
    """

    text: str
    is_current: bool
    rivals: list[str]


def _parts(card: str) -> tuple[str, list[str]]:
    """The front matter, and the paragraphs with the blank lines that follow each."""
    found = _FRONT_MATTER.match(card)
    body = card[found.end() if found else 0 :].strip("\n") + "\n\n"
    return found[1] if found else "", re.findall(r"(?s).+?\n(?:[ \t]*\n)+", body)


def _fingerprint(paragraph: str) -> str:
    """An editor may wrap the lines, line up a table or change the marks of emphasis."""
    return sha256(re.sub(r"[\s*_\\]|-{2,}", "", paragraph))[:8]


def fingerprints(card: str) -> list[str]:
    return list(map(_fingerprint, _parts(card)[1]))


def _keys(front_matter: str, path: Path) -> dict[str, Any]:
    try:
        keys = yaml.safe_load(front_matter) or {}
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise QamError(
            f"{path}{f', line {mark.line + 2}' if mark else ''}: the front matter is not valid YAML "
            f"({getattr(error, 'problem', error)}). Mend it, and put a value that has a colon in quotes."
        ) from None
    if not isinstance(keys, dict):
        raise QamError(f"{path}: the front matter has no keys. Write each on a line, as in `license: cc-by-4.0`.")
    return keys


def _front_matter(theirs: str, fresh: str, path: Path) -> str:
    """The author's lines are kept as text, with their comments. Read as YAML, Norway's `no` would become `false`."""
    ours = {key: value for key, value in _keys(fresh, path).items() if key in _ON_THE_DATA}
    configs = _keys(theirs, path).get("configs")
    for config in configs if isinstance(configs, list) else ():
        if isinstance(config, dict) and config.get("config_name", "default") != "default":
            ours["configs"].append(config)
    revised = _KEY_ON_THE_DATA.sub("", theirs or fresh) + yaml.safe_dump(ours, sort_keys=False, allow_unicode=True)
    _keys(revised, path)
    return revised


def _places(last: Sequence[str], present: Sequence[str]) -> dict[int, int]:
    """Where each paragraph of the last card stands now, if the author left it as it was. It may have moved."""
    unclaimed = defaultdict(list)
    for place, fingerprint in enumerate(present):
        unclaimed[fingerprint].append(place)
    return {number: unclaimed[mark].pop(0) for number, mark in enumerate(last) if unclaimed[mark]}


def revise(edited: str, fresh: str, last: Sequence[str], path: Path) -> Revision:
    """Carry the changes from the `last` card's fingerprints to the `fresh` card over to the `edited` one at `path`."""
    (their_keys, theirs), (our_keys, ours) = _parts(edited), _parts(fresh)
    present, new = list(map(_fingerprint, theirs)), list(map(_fingerprint, ours))
    places, rivals = _places(last, present), []
    kept, added = [*theirs, ""], defaultdict[int, list[str]](list)
    changes = SequenceMatcher(None, last, new, autojunk=False).get_opcodes() if places else []
    for change, start, end, new_start, new_end in changes:
        if change == "equal":
            continue
        outdated = [places[number] for number in range(start, end) if number in places]
        for place in outdated:
            kept[place] = ""
        after_previous = [places[start - 1] + 1] if start - 1 in places else []
        before_next = [places[number] for number in range(end, len(last)) if number in places]
        added[[*outdated, *after_previous, *before_next, len(theirs)][0]] += ours[new_start:new_end]
        if len(outdated) < end - start:
            rivals += ours[new_start:new_end]
    body = "".join("".join(added[place]) + paragraph for place, paragraph in enumerate(kept))
    text = f"---\n{_front_matter(their_keys, our_keys, path)}---\n\n{body.rstrip()}\n"
    return Revision(text, bool(places) or list(last) == new, rivals)
