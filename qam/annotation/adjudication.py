"""The adjudicator's say beyond ordinary disputes."""

from collections.abc import Iterable, Sequence

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.checks import CHECK
from qam.annotation.history import COMMAND, Answer, State
from qam.errors import QamError
from qam.files.text import PathLike


def _adjudicator(campaign: Campaign) -> str:
    if campaign.adjudicator is None:
        raise QamError("This campaign has no adjudicator. Its annotator can change an answer in the sheet or the task.")
    return campaign.adjudicator


def _item(campaign: Campaign, typed: str) -> str:
    item = campaign.item(typed)
    if campaign.rounds[campaign.page_of[item].id] == CHECK:
        raise QamError(f"{item} is on a page whose answers are known, so there is nothing to rule on.")
    return item


def refer(workspace: PathLike, items: Sequence[str] = (), *, noted: bool = False) -> int:
    """Have the next push send these items to the adjudicator even if agreed. Returns how many were added.

    `noted` adds every item on which an annotator left a note.

    >>> import csv
    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.push("campaign", sheets="sheets", format="csv")
    >>> with open("sheets/ana.csv", encoding="utf-8") as sheet:
    ...     item = next(csv.DictReader(sheet))["id"]
    >>> qam.refer("campaign", [item]), qam.refer("campaign", [item])
    (1, 0)
    """
    if not items and not noted:
        raise QamError("Name the items to refer, or use --noted.")
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        _adjudicator(campaign)
        chosen = {_item(campaign, item) for item in items}
        if noted:
            chosen |= {item for page in campaign.counted_pages() for item in page.items if campaign.notes(item)}
        campaign.workspace.append("referrals", ({"item": item} for item in sorted(chosen - campaign.referred)))
        return len(chosen - campaign.referred)


def refer_suspects(workspace: PathLike, items: Iterable[str]) -> int:
    """Refer the items that an audit chose, and return how many were added. Only their ids are stored.

    A referral cannot reopen an item that has been ruled on, so that is passed over.
    """
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        _adjudicator(campaign)
        added = sorted({item for item in items if not campaign.histories[item].rulings} - campaign.referred)
        campaign.workspace.append("referrals", ({"item": item, "by_audit": 1} for item in added))
        return len(added)


def rule(workspace: PathLike, item: str, label: str, *, note: str = "") -> None:
    """Record the adjudicator's ruling on any item, whatever its state.

    >>> import csv
    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.push("campaign", sheets="sheets", format="csv")
    >>> with open("sheets/ana.csv", encoding="utf-8") as sheet:
    ...     item = next(csv.DictReader(sheet))["id"]
    >>> qam.rule("campaign", item, "Research", note="It cites a survey.")
    >>> qam.campaign_status("campaign")["adjudicated"]
    1
    """
    with open_campaign(workspace, writing=True) as campaign:
        item, adjudicator = _item(campaign, item), _adjudicator(campaign)
        scheme = campaign.question(item).scheme
        name = scheme.find(label)
        if name is None:
            raise QamError(scheme.complaint(label))
        ruling = Answer(item, adjudicator, COMMAND, name, note=note, shown=campaign.shown(item))
        is_repeated = campaign.history(item, adjudicator)[-1:] == [ruling]
        if not is_repeated or campaign.verdict(item) != (State.ADJUDICATED, name):
            campaign.store([ruling])
