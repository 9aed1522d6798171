"""A campaign's answers as the table of ratings that agreement is measured on."""

from collections.abc import Iterator
from typing import NamedTuple

from qam.annotation.campaign import MAIN, PILOT, Campaign
from qam.annotation.pages import Page
from qam.annotation.questions import CLAIMS, EVIDENCE, NO
from qam.metrics.agreement.layers import CLAIM, LINK, MARKED, STANCE, TYPE, UNMARKED, Context, Place, empty_layers
from qam.metrics.agreement.ratings import Ratings
from qam.metrics.agreement.tables.parts import CHOICE_SEPARATOR

RATING_COLUMNS = (
    *("item", "annotator", "label", "layer", "round", "document"),
    *("number", "claim_number", "choices", "changed_after_ruling"),
)
# One answer says both whether something is there, and of which kind.
_LAYERS_OF = {CLAIMS: (CLAIM, STANCE), EVIDENCE: (LINK, TYPE)}


class _Given(NamedTuple):
    """An item's labels in one layer, by annotator, and those who changed theirs after a ruling."""

    layer: str
    item: str
    labels: dict[str, str]
    changed: list[str]


def _given_on(campaign: Campaign, page: Page) -> Iterator[_Given]:
    for item in page.items:
        if not (labels := campaign.independent_labels(item)):
            continue
        is_revised = len(campaign.histories[item].entries) > len(labels)
        now = campaign.labels(item) if is_revised else labels
        changed = [name for name in labels if labels[name] != now[name]]
        if page.question not in _LAYERS_OF:
            yield _Given(TYPE, item, labels, changed)
            continue
        whether, which = _LAYERS_OF[page.question]
        marks = {name: UNMARKED if label == NO else MARKED[whether] for name, label in labels.items()}
        yield _Given(whether, item, marks, [name for name in changed if NO in (labels[name], now[name])])
        if kinds := {name: label for name, label in labels.items() if label != NO}:
            yield _Given(which, item, kinds, [name for name in changed if NO not in (labels[name], now[name])])


def _empty_layers(campaign: Campaign) -> dict[str, Ratings]:
    stances = campaign.questions[CLAIMS].marks.names if CLAIMS in campaign.questions else ()
    return empty_layers(list(stances), list(campaign.scheme.names))


def campaign_layers(campaign: Campaign) -> dict[str, dict[str, Ratings]]:
    """By round and layer, the annotators' labels as they were before any ruling. A withdrawn claim has no links."""
    rounds = {name: _empty_layers(campaign) for name in (MAIN, PILOT)}
    # A few patterns of who said what recur in thousands of items, and are kept once.
    patterns: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
    for page in campaign.counted_pages():
        for layer, item, labels, changed in _given_on(campaign, page):
            ratings = rounds[campaign.rounds[page.id]][layer]
            ratings.items[item] = patterns.setdefault(tuple(labels.items()), labels)
            ratings.articles[item] = page.doc_id
            ratings.changed_after_ruling += len(changed)
    return rounds


def campaign_context(campaign: Campaign) -> Context:
    """The places, rulings and notes that the page of agreement shows."""
    if campaign.reach is None:
        return Context(rulings={item: campaign.verdict(item)[1] for item in campaign.items})
    places = {
        item: Place(campaign.documents[page.key], number, page.claim)
        for page in campaign.counted_pages()
        for number, item in zip(page.numbers, page.items, strict=True)
        if any(answer.note or answer.label not in (None, NO) for answer in campaign.history(item))
    }
    rulings = {item: campaign.verdict(item)[1] for item in places}
    return Context(places, rulings, {item: notes for item in places if (notes := campaign.notes(item))})


def rating_rows(campaign: Campaign) -> Iterator[dict[str, str]]:
    """The same labels as rows with `RATING_COLUMNS`, without any text or note.

    `qam iaa` gives the campaign's figures for them, in any order of rows and under any names for the annotators.
    `number` and `claim_number` are indices of sentences, and `choices` are the labels of the row's layer.
    """
    choices = {layer: CHOICE_SEPARATOR.join(ratings.labels) for layer, ratings in _empty_layers(campaign).items()}
    for page in campaign.counted_pages():
        for layer, item, labels, changed in _given_on(campaign, page):
            for name, label in labels.items():
                yield {
                    "item": item,
                    "annotator": name,
                    "label": label,
                    "layer": layer,
                    "round": campaign.rounds[page.id],
                    "document": page.doc_id,
                    "number": "" if page.item else str(page.number_of(item)),
                    "claim_number": "" if page.claim is None else str(page.claim),
                    "choices": choices[layer],
                    "changed_after_ruling": "1" if name in changed else "0",
                }


def campaign_ratings(campaign: Campaign, round_name: str, question: str | None = None) -> Ratings:
    """The annotators' labels in one round, as they were before any ruling. The adjudicator's never count.

    Without `question`, those of the campaign's first.
    """
    ratings = bare_ratings(campaign, round_name, question)
    for item in ratings.items:
        page = campaign.page_of[item]
        ratings.texts[item], ratings.claims[item] = sentence_and_claims(campaign, page, item)
        if notes := campaign.notes(item):
            ratings.notes[item] = notes
    return ratings


def bare_ratings(campaign: Campaign, round_name: str, question: str | None = None) -> Ratings:
    """The same without texts and notes."""
    question = question or next(iter(campaign.questions))
    ratings = Ratings(list(campaign.questions[question].scheme.names), anonymous=True)
    for page in campaign.counted_pages(question):
        for item in page.items if campaign.rounds[page.id] == round_name else ():
            if labels := campaign.independent_labels(item):
                ratings.items[item], ratings.articles[item] = labels, page.doc_id
                ratings.changed_after_ruling += len(campaign.labels(item).items() - labels.items())
    return ratings


def sentence_and_claims(campaign: Campaign, page: Page, item: str) -> tuple[str, list[str]]:
    """The sentence that an item asks about, and the claims for which it would be evidence."""
    if page.item:
        return page.item.evidence, page.item.claims
    sentences = campaign.documents[page.key].sentences
    claims = [] if page.claim is None else [sentences[page.claim].plain]
    return sentences[page.number_of(item)].plain, claims
