"""How a campaign went, in counts and without names: what a methods section has to say."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from qam.annotation.campaign import Campaign
from qam.annotation.history import State
from qam.annotation.pages import Page
from qam.metrics.agreement.ratings import MAIN


@dataclass
class Asked:
    """One question in one round. Only pages that count are in it."""

    documents: set[tuple[str, str]] = field(default_factory=set)
    pages: int = 0
    longest_page: int = 0
    # For each number of annotators, the pages that were given to so many.
    readers: Counter[int] = field(default_factory=Counter)
    annotators: set[str] = field(default_factory=set)
    # Pages on claims that came with the documents.
    given_pages: int = 0
    # The documents and the items on which the second reader's label counts, and the items that it settled unopposed.
    model_documents: set[tuple[str, str]] = field(default_factory=set)
    model_items: int = 0
    model_agreed: int = 0
    # Pages that were taken from the second reader.
    taken_from_model: int = 0
    items: int = 0
    waiting: int = 0
    # Items on which the annotators differed at first, and those of them that are now ruled on, or open.
    differed: int = 0
    differed_ruled: int = 0
    differed_open: int = 0
    # The other items that went to an adjudicator, whether referred or ruled on unasked.
    referred_by_audit: int = 0
    referred_by_hand: int = 0
    unreferred: int = 0
    # Of those: the ones that have a ruling, and the ones where it differs from the annotators' common label.
    others_ruled: int = 0
    overruled: int = 0


@dataclass
class ModelUse:
    """`settings` has each version of the model that took part. The last four are a language model's."""

    is_second_reader: bool
    unanswered_pages: int
    settings: list[dict[str, Any]]
    served_as: list[str]
    dates: list[str]
    temperatures: set[float | None]
    prompts: list[list[dict[str, str]]]


@dataclass
class Procedure:
    """`asked` is by round and question. `reach` is None in a campaign that only types given evidence."""

    asked: dict[str, dict[str, Asked]]
    reach: int | None
    # By round: those who gave a ruling, and the claims that were asked about and are no longer settled.
    adjudicators: dict[str, int]
    suspended_claims: Counter[str]
    scheme_revisions: int
    # Each label into which others were merged, with all the names that it stands for.
    merged: dict[str, list[str]]
    # By role, those whose answers were set aside.
    redone: Counter[str]
    # The most pages with known answers on which anyone qualified, and that were mixed into anyone's work.
    qualifying_pages: int
    mixed_pages: int
    # Whether each page is meant for one annotator.
    is_single: bool
    models: dict[str, ModelUse]
    # The documents that a model chose.
    chosen: int


def _add_item(asked: Asked, campaign: Campaign, item: str) -> None:
    history = campaign.histories[item]
    (state, final), labels = history.verdict, set(history.independent_labels.values())
    is_ruled = state == State.ADJUDICATED
    asked.annotators.update(history.peoples_labels)
    if history.second_reader in history.raters:
        asked.model_items += 1
        asked.model_agreed += state == State.AGREED
    asked.waiting += state == State.WAITING
    if len(labels) > 1:
        asked.differed += 1
        asked.differed_ruled += is_ruled
        asked.differed_open += final is None
    elif is_ruled or history.is_referred:
        asked.referred_by_audit += item in campaign.referred_by_audit
        asked.referred_by_hand += history.is_referred and item not in campaign.referred_by_audit
        asked.unreferred += not history.is_referred
        asked.others_ruled += is_ruled
        asked.overruled += is_ruled and bool(labels) and final not in labels


def _add_page(asked: Asked, campaign: Campaign, page: Page) -> None:
    asked.documents.add(page.key)
    asked.pages += 1
    asked.given_pages += page.is_given
    asked.longest_page = max(asked.longest_page, len(page.items))
    asked.readers[len(campaign.raters[page.id])] += 1
    asked.items += len(page.items)
    if campaign.second_reader in campaign.raters[page.id]:
        asked.model_documents.add(page.key)
    else:
        asked.taken_from_model += campaign.was_given(page, campaign.second_reader)
    for item in page.items:
        _add_item(asked, campaign, item)


def _merged(campaign: Campaign) -> dict[str, list[str]]:
    """Labels are merged if one version of the scheme had them side by side."""
    merged: dict[str, list[str]] = {}
    for (content,) in campaign.workspace.rows("schemes", "content"):
        names: dict[str, list[str]] = defaultdict(list)
        for label in json.loads(content)["labels"]:
            names[campaign.former.get(label["name"], label["name"])].append(label["name"])
        merged |= {now: its for now, its in names.items() if len(its) > max(1, len(merged.get(now, ())))}
    return merged


def _checks(campaign: Campaign) -> tuple[int, int]:
    qualifying = mixed = 0
    for person in campaign.roles:
        answered, first = campaign.checks.answered(person), campaign.checks.qualifying(person)
        qualifying = max(qualifying, sum(page in first for page in answered))
        mixed = max(mixed, sum(page not in first for page in answered))
    return qualifying, mixed


def _model_use(campaign: Campaign, name: str) -> ModelUse:
    rows = [row[1:] for row in campaign.workspace.rows("models", "name", "settings", "account") if row[0] == name]
    accounts = [its for _, account in rows if (its := json.loads(account)) and its["dates"]]
    return ModelUse(
        name == campaign.second_reader,
        sum(page.items[0] not in campaign.model_labels[name] for page in campaign.counted_pages()),
        list(map(json.loads, dict.fromkeys(settings for settings, _ in rows))),
        sorted({served for account in accounts for served in account["served_as"]}),
        sorted({date for account in accounts for date in account["dates"]}),
        {account["temperature"] for account in accounts},
        list({json.dumps(prompt): prompt for account in accounts for prompt in account["prompts"]}.values()),
    )


def procedure_of(campaign: Campaign) -> Procedure:
    asked = {name: {question: Asked() for question in campaign.questions} for name in (*campaign.pilots, MAIN)}
    ruling: dict[str, set[str]] = {name: set() for name in asked}
    suspended: Counter[str] = Counter()
    for page in campaign.pages.values():
        round_name = campaign.rounds[page.id]
        if not campaign.counts(page):
            suspended[round_name] += 1
            continue
        _add_page(asked[round_name][page.question], campaign, page)
        ruled = (item for item in page.items if campaign.verdict(item)[0] == State.ADJUDICATED)
        ruling[round_name] |= {campaign.histories[item].rulings[-1].answer.person for item in ruled}
    documents = {page.key for page in campaign.pages.values()}
    return Procedure(
        asked,
        campaign.reach,
        {name: len(its) for name, its in ruling.items()},
        suspended,
        len(campaign.workspace.rows("schemes", "version")) - 1,
        _merged(campaign),
        Counter(campaign.roles[name] for name in campaign.redone & campaign.workspace.last_answers().keys()),
        *_checks(campaign),
        is_single=campaign.team.readers == 1 or campaign.settings.get("overlap") == 0,
        models={name: _model_use(campaign, name) for name in campaign.models},
        chosen=len(documents.intersection(campaign.workspace.rows("choices", "document", "topic"))),
    )
