"""The people of a campaign, and moving work between them."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from qam.annotation.campaign import ADJUDICATOR, ANNOTATOR, Campaign, open_campaign
from qam.annotation.pages import Page
from qam.errors import QamError
from qam.files.text import PathLike
from qam.labels import fold

log = logging.getLogger(__name__)

# A name becomes a file name, on any system.
_NAME = re.compile(r"\w[\w .@+'-]{0,99}")


def checked_names(names: Sequence[str]) -> list[str]:
    names = [name.strip() for name in names]
    for name in names:
        if not _NAME.fullmatch(name):
            raise QamError(f"{name!r} cannot name a person. Use letters, digits and . _ - + @, or an e-mail address.")
        if list(map(fold, names)).count(fold(name)) > 1:
            raise QamError(f"{name!r} is named twice. Annotators and the adjudicator must all be different people.")
    return names


def _successor(campaign: Campaign, page: Page, leaver: str, target: str, loads: Counter[str]) -> str | None:
    """Who takes over a page. Never someone who has it already: their two labels would not be independent."""
    raters = campaign.raters[page.id]
    if target not in raters:
        return target
    if len(raters) > 2:  # A pilot page keeps enough labels without the leaver's.
        return None
    others = [name for name in campaign.annotators if name not in raters]
    if not others:
        raise QamError(
            f"{target} already has {leaver}'s open items, and nobody else is free. Name a new person with --to."
        )
    return min(others, key=loads.__getitem__)


def _is_begun(campaign: Campaign, page: Page, person: str) -> bool:
    return len(campaign.asked_on(page, person)) < len(page.items)


def _pages_to_move(campaign: Campaign, source: str, target: str, room: int | None) -> list[Page]:
    if room is None:
        # Also those of a withdrawn claim, which would otherwise come back to someone who has left.
        pages = [page for page in campaign.pages.values() if campaign.asked_on(page, source)]
        if begun := [page for page in pages if _is_begun(campaign, page, source)]:
            log.warning(
                "%s left rows open on %d page(s), the first in %s. A page moves whole, so it is read anew, and %s's "
                "other answers on it no longer count.",
                *(source, len(begun), begun[0].doc_id, source),
            )
        return pages
    # From the end, since the source is likely at work on the first ones.
    unread = [page for page in reversed(campaign.open_pages(source)) if not _is_begun(campaign, page, source)]
    movable = [page for page in unread if target not in campaign.raters[page.id]]
    totals = accumulate(len(page.items) for page in movable)
    return [page for page, total in zip(movable, totals, strict=True) if total <= room]


def reassign(workspace: PathLike, source: str, target: str, *, limit: int | None = None) -> dict[str, int]:
    """Move `source`'s open work to `target`, who may be new. Returns how many items each person gained.

    Without `limit`, `source` leaves the campaign and their answers stay. With it, `source` stays, and hands over
    only so much that `target` has at most that many open items.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> qam.reassign("campaign", "ben", "cho", limit=5)
    {'cho': 5}
    """
    (target,) = checked_names([target])
    with open_campaign(workspace, writing=True) as campaign:
        source = campaign.person(source)
        target = next((name for name in campaign.roles if fold(name) == fold(target)), target)
        role = campaign.roles[source]
        if source == target or campaign.roles.get(target, role) != role:
            raise QamError(f"{target} cannot take over from {source}. Name another {role}, or a new person.")
        if role == ADJUDICATOR and (limit is not None or campaign.adjudicator not in (source, target)):
            raise QamError(f"There is one adjudicator at a time, now {campaign.adjudicator}. Move all of their work.")
        loads = Counter({name: len(campaign.open_items(name)) for name in campaign.annotators})
        gained: Counter[str] = Counter({target: len(campaign.open_items(source)) if role == ADJUDICATOR else 0})
        room = None if limit is None else limit - loads[target]
        changes = []
        for page in _pages_to_move(campaign, source, target, room) if role == ANNOTATOR else ():
            changes.append({"item": page.id, "person": source, "active": False})
            if successor := _successor(campaign, page, source, target, loads):
                changes.append({"item": page.id, "person": successor, "active": True})
                gained[successor] += len(page.items) * campaign.counts(page)
                loads[successor] += len(page.items) * campaign.counts(page)
        stays = {target: True} if limit is not None else {source: False, target: True}
        with campaign.workspace.transaction():
            campaign.workspace.append("assignments", changes)
            campaign.workspace.append(
                "people",
                ({"name": n, "role": role, "active": on} for n, on in stays.items() if (n in campaign.active) != on),
            )
        return dict(gained)
