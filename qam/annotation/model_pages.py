"""A model's part in a campaign: the pages that it gets, and what becomes of its answers."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer
from qam.annotation.pages import Page
from qam.annotation.team import hand_to_people
from qam.schema import Query

SOURCE = "model"


def unanswered(campaign: Campaign, name: str) -> list[Page]:
    """Any model gets every page that counts, so that it can be compared with people wherever two of them read."""
    labels = campaign.model_labels.get(name, {})
    pages = (page for page in campaign.counted_pages() if page.items[0] not in labels)
    return [page for page in pages if name in campaign.raters[page.id] or not campaign.was_given(page, name)]


def queries_of(campaign: Campaign, pages: Sequence[Page]) -> dict[str, Query]:
    """By page. Like a person's page, a query holds nobody's answer."""
    queries: dict[str, Query] = {}
    wanted = {page.id for page in pages}
    for question in campaign.questions.values():
        own = [page for page in pages if page.question == question.name]
        for item, text, number, claim in question.items_about(campaign.corpus, own) if own else ():
            page = campaign.page_of.get(item)
            if page and page.id in wanted and page.id not in queries:
                numbers = page.numbers or [number]
                queries[page.id] = Query(text, numbers, claim, question.prompt, question.marks, question.unmarked)
    return queries


def record_model(campaign: Campaign, name: str, settings: Mapping[str, Any], account: Mapping[str, Any] | None) -> None:
    """A row is added only where it says something new."""
    kept = {key: account[key] for key in ("served_as", "dates", "temperature", "prompts")} if account else {}
    row = (name, json.dumps(settings), json.dumps(kept))
    if row not in campaign.workspace.rows("models", "name", "settings", "account"):
        campaign.workspace.append("models", [dict(zip(("name", "settings", "account"), row, strict=True))])


def settings_of(campaign: Campaign, name: str) -> dict[str, Any]:
    stored = [settings for its, settings in campaign.workspace.rows("models", "name", "settings") if its == name]
    return dict(json.loads(stored[-1]))


def take_labels(campaign: Campaign, name: str, labels: Mapping[str, Sequence[str]]) -> None:
    """`labels` are by page. Another command may have got the answers, or renamed a label, while the model read."""
    answers = [
        Answer(item, name, SOURCE, campaign.former.get(label, label))
        for page in unanswered(campaign, name)
        if page.id in labels
        for item, label in zip(page.items, labels[page.id], strict=True)
    ]
    campaign.store(answers)


def give_up(campaign: Campaign, name: str, failed: Sequence[str]) -> int:
    """Of the pages that the model cannot answer, those that wait for it go to a second person. Returns how many."""
    waiting = [page for page in unanswered(campaign, name) if page.id in failed and name in campaign.raters[page.id]]
    hand_to_people(campaign, waiting, name, None)
    return len(waiting)
