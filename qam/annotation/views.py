"""A page of sentences as a person reads it. It holds no label, so nothing built from it can leak one."""

from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.pages import PAGE_SIZE, Page
from qam.annotation.question import Question

# On each side of a page. One that seeks evidence has its claim's reach instead.
_CONTEXT_SENTENCES = 2


class Line(NamedTuple):
    number: int
    sentence: str
    # None for a sentence that is only context.
    item: str | None
    opens_paragraph: bool
    # "heading", "list_item" or None.
    kind: str | None


class View(NamedTuple):
    page: Page
    question: Question
    # The claim whose evidence is asked for, or "".
    claim: str
    lines: list[Line]


def most_lines(campaign: Campaign) -> int:
    return max(PAGE_SIZE + 2 * _CONTEXT_SENTENCES, 2 * (campaign.reach or 0) + 1)


def view_of(campaign: Campaign, page: Page) -> View:
    document = campaign.documents[page.key]
    margin = _CONTEXT_SENTENCES if page.claim is None or page.only else 0
    items = dict(zip(page.numbers, page.items, strict=True))
    lines = [
        Line(
            number,
            document.sentences[number].plain,
            items.get(number),
            number == 0 or document.paragraphs[number] != document.paragraphs[number - 1],
            document.kinds[number],
        )
        for number in range(max(0, page.start - margin), min(page.length, page.stop + margin))
    ]
    claim = "" if page.claim is None else document.sentences[page.claim].plain
    return View(page, campaign.questions[page.question], claim, lines)
