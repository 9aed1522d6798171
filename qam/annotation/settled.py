"""The labels on which a campaign has settled, for an audit."""

from collections.abc import Iterator
from dataclasses import replace

from qam.annotation.campaign import ADJUDICATOR, Campaign, State
from qam.annotation.corpora import stored_corpus, stored_documents
from qam.annotation.items import Evidence
from qam.annotation.questions import CLAIMS, EVIDENCE, NO
from qam.corpus.decisions import CLAIM, NO_CLAIM, Decision, Layer, decisions_in, merged
from qam.corpus.splits import Content
from qam.schema import Window

# Stands in for the type of each link, so that every evidence sentence is found.
_ANY_TYPE = "?"


def is_ruled(campaign: Campaign, item: str) -> bool:
    adjudicators = [person for person, role in campaign.roles.items() if role == ADJUDICATOR]
    return bool(campaign.histories[item].rulings(adjudicators))


def settled_label(campaign: Campaign, item: str) -> str | None:
    """A label that is open only because it was referred still counts, so a repeated audit refers nothing more."""
    state, label = campaign.verdict(item)
    given = set(campaign.labels(item).values())
    is_only_referred = state == State.DISPUTED and len(given) == 1 and not is_ruled(campaign, item)
    return given.pop() if is_only_referred else label


def asks_for(campaign: Campaign, layer: Layer) -> bool:
    return layer == Layer.TYPE or campaign.reach is not None


def _with_any_type(window: Window) -> Window:
    return replace(window, labels=tuple(label._replace(type=_ANY_TYPE) for label in window.labels))


def _types_of_given_evidence(campaign: Campaign) -> Iterator[Decision]:
    splits, item_ids = stored_corpus(campaign.workspace, campaign.scheme, campaign.items.values())
    contents = {split: Content(list(map(_with_any_type, windows)), []) for split, windows in splits.items()}
    for evidence in decisions_in(contents, Layer.TYPE):
        item = item_ids.get(Evidence(*evidence.subject))
        if item and (label := settled_label(campaign, item)):
            yield replace(evidence, items=(item,), label=label, ruled=is_ruled(campaign, item))


def _answers_on_pages(campaign: Campaign, layer: Layer) -> Iterator[Decision]:
    for page in campaign.counted_pages(EVIDENCE if layer == Layer.TYPE else CLAIMS):
        document = campaign.documents[page.key]
        claims = () if page.claim is None else (document.sentences[page.claim].plain,)
        for number, item in zip(page.numbers, page.items, strict=True):
            label = settled_label(campaign, item)
            if label and layer == Layer.CLAIM:
                label = NO_CLAIM if label == NO else CLAIM
            elif label == NO:
                continue
            if label:
                yield Decision((item,), document, number, label, claims, is_ruled(campaign, item))


def _given_corpus(campaign: Campaign) -> dict[str, Content]:
    if splits := stored_documents(campaign.workspace, campaign.scheme):
        return {split: Content([], documents) for split, documents in splits.items()}
    corpus = stored_corpus(campaign.workspace, campaign.scheme, ()).splits
    return {split: Content(windows, []) for split, windows in corpus.items()}


def settled_decisions(campaign: Campaign, layer: Layer) -> list[Decision]:
    """With the campaign's item ids. The claims and stances that a typing campaign was given have places instead."""
    if not asks_for(campaign, layer):
        return decisions_in(_given_corpus(campaign), layer)
    return merged(_types_of_given_evidence(campaign) if campaign.reach is None else _answers_on_pages(campaign, layer))
