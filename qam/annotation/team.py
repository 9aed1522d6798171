"""The people of a campaign, and moving work between them."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.checks import CHECK
from qam.annotation.pages import Page
from qam.annotation.stored import ADJUDICATOR, ANNOTATOR, SECOND_READER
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


def _successor(campaign: Campaign, page: Page, leaver: str, target: str | None, loads: Counter[str]) -> str | None:
    """Who takes over a page. Never someone who has it already: their two labels would not be independent."""
    raters = campaign.raters[page.id]
    if target and target not in raters:
        return target
    if len(raters) > 2:  # A pilot page keeps enough labels without the leaver's.
        return None
    others = [name for name in campaign.annotators if name not in raters]
    if not others and leaver == campaign.second_reader:
        # So that one person's labels are still seen by another.
        campaign.workspace.append("referrals", ({"item": item} for item in page.items))
        return None
    if not others:
        raise QamError(
            f"{target or 'Every other annotator'} already has {leaver}'s items, and nobody else is free. "
            "Name a new person with --to."
        )
    return min(others, key=loads.__getitem__)


def _pages_of(campaign: Campaign, person: str) -> list[Page]:
    """Also those of a withdrawn claim, which would otherwise come back to someone who has left."""
    pages = campaign.pages.values()
    return [page for page in pages if person in campaign.raters[page.id] and campaign.rounds[page.id] != CHECK]


def _is_begun(campaign: Campaign, page: Page, person: str) -> bool:
    return len(campaign.asked_on(page, person)) < len(page.items)


def _pages_to_move(campaign: Campaign, source: str, target: str, room: int | None) -> list[Page]:
    if room is None:
        pages = [page for page in _pages_of(campaign, source) if campaign.asked_on(page, source)]
        if begun := [page for page in pages if _is_begun(campaign, page, source)]:
            log.warning(
                "%s left rows open on %d page(s), the first in %s. A page moves whole, so it is read anew, and %s's "
                "other answers on it no longer count.",
                *(source, len(begun), begun[0].doc_id, source),
            )
        return pages
    # From the end, since the source is likely at work on the first ones.
    unread = [page for page in reversed(campaign.counted_pages()) if not _is_begun(campaign, page, source)]
    movable = [page for page in unread if target not in campaign.raters[page.id]]
    totals = accumulate(len(page.items) for page in movable)
    return [page for page, total in zip(movable, totals, strict=True) if total <= room]


def _taker(campaign: Campaign, source: str, typed: str) -> str:
    (target,) = checked_names([typed])
    roles, role = campaign.roles | campaign.models, campaign.roles.get(source, ANNOTATOR)
    target = next((name for name in roles if fold(name) == fold(target)), target)
    if source == target or roles.get(target, role) != role or target in campaign.redone:
        raise QamError(f"{target} cannot take over from {source}. Name another {role}, or a new person.")
    return target


def hand_to_people(campaign: Campaign, pages: Iterable[Page], source: str, target: str | None) -> Counter[str]:
    """Returns how many items each person gained."""
    loads = Counter({name: len(campaign.open_items(name)) for name in campaign.annotators})
    gained, changes = Counter[str](), []
    for page in pages:
        changes.append({"item": page.id, "person": source, "active": False})
        if successor := _successor(campaign, page, source, target, loads):
            changes.append({"item": page.id, "person": successor, "active": True})
            gained[successor] += len(page.items) * campaign.counts(page)
            loads[successor] += len(page.items) * campaign.counts(page)
    campaign.workspace.append("assignments", changes)
    return gained


def _set_active(campaign: Campaign, role: str, people: Mapping[str, bool]) -> None:
    changed = {name: on for name, on in people.items() if (name in campaign.active) != on}
    campaign.workspace.append("people", ({"name": name, "role": role, "active": on} for name, on in changed.items()))


def _is_second_reader(campaign: Campaign, typed: str) -> bool:
    return campaign.second_reader is not None and fold(typed) == fold(campaign.second_reader)


def _dismiss_second_reader(campaign: Campaign, typed_target: str | None, *, is_redone: bool) -> dict[str, int]:
    """People take over its open pages, or all of them, and later pages go to two people."""
    name = str(campaign.second_reader)
    target = typed_target and _taker(campaign, name, typed_target)
    _set_active(campaign, ANNOTATOR, {target: True} if target else {})
    campaign.workspace.append("people", [{"name": name, "role": SECOND_READER, "active": False, "redone": is_redone}])
    pages = [page for page in _pages_of(campaign, name) if is_redone or campaign.asked_on(page, name)]
    return dict(hand_to_people(campaign, pages, name, target))


def reassign(workspace: PathLike, source: str, target: str, *, limit: int | None = None) -> dict[str, int]:
    """Move `source`'s open work to `target`, who may be new. Returns how many items each person gained.

    Without `limit`, `source` leaves the campaign and their answers stay. With it, `source` stays, and hands over
    only so much that `target` has at most that many open items.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> qam.reassign("campaign", "ben", "cho", limit=5)
    {'cho': 5}
    """
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        if _is_second_reader(campaign, source) and limit is None:
            return _dismiss_second_reader(campaign, target, is_redone=False)
        source = campaign.person(source)
        target, role = _taker(campaign, source, target), campaign.roles[source]
        if role == ADJUDICATOR and (limit is not None or campaign.adjudicator not in (source, target)):
            raise QamError(f"There is one adjudicator at a time, now {campaign.adjudicator}. Move all of their work.")
        _set_active(campaign, role, {target: True} if limit is not None else {source: False, target: True})
        if role == ADJUDICATOR:
            return {target: len(campaign.open_items(source))}
        room = None if limit is None else limit - len(campaign.open_items(target))
        return {target: 0, **hand_to_people(campaign, _pages_to_move(campaign, source, target, room), source, target)}


def redo(workspace: PathLike, person: str, *, target: str | None = None) -> dict[str, int]:
    """Give all of a person's work to others, whether it was done or not. Returns how many items each of them gained.

    The person leaves the campaign. Their answers stay in the history, and count no more. `target` may be new; without
    one, each page goes to the least loaded annotator who does not have it yet.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.redo("campaign", "ben", target="cho")
    {'cho': 5}
    """
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        if _is_second_reader(campaign, person):
            return _dismiss_second_reader(campaign, target, is_redone=True)
        person, store = campaign.person(person), campaign.workspace
        target, role = target and _taker(campaign, person, target), campaign.roles[person]
        if role == ADJUDICATOR and (target is None) == (person == campaign.adjudicator):
            raise QamError(
                f"There is one adjudicator at a time, now {campaign.adjudicator}. "
                f"{'Leave out' if target else 'Name the next one with'} --to."
            )
        gained = hand_to_people(campaign, _pages_of(campaign, person), person, target)
        _set_active(campaign, role, {target: True} if target else {})
        if person not in campaign.redone:
            store.append("people", [{"name": person, "role": role, "active": False, "redone": True}])
        if role == ADJUDICATOR and (now := Campaign(store)).adjudicator:
            return {now.adjudicator: len(now.open_items(now.adjudicator))}
        return dict(gained)
