"""A campaign's answers as the table of ratings that agreement is measured on."""

from qam.annotation.campaign import Campaign
from qam.annotation.pages import Page
from qam.metrics.ratings import Ratings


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
    ratings = Ratings(list(campaign.questions[question].scheme.names))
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
