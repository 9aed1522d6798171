"""A campaign's answers as the table of ratings that agreement is measured on."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.history import History
from qam.annotation.pages import Page
from qam.annotation.question import Question
from qam.labels import MARKED, UNMARKED
from qam.metrics.agreement.layers import SETTLED_CLAIMS, Context, Place, Rated, rated_rounds, with_models
from qam.metrics.agreement.ratings import MAIN, Ratings
from qam.metrics.agreement.tables.parts import CHOICE_SEPARATOR
from qam.schema import Key

RATING_COLUMNS = (
    *("item", "annotator", "label", "layer", "round", "document"),
    *("number", "claim_number", "choices", "changed_after_ruling"),
)


class Given(NamedTuple):
    """An item's labels in one layer, by annotator, and those who changed theirs after a ruling."""

    layer: str
    labels: dict[str, str]
    changed: list[str]


def in_layers(question: Question, history: History, model: str = "", its_label: str | None = None) -> list[Given]:
    """The annotators' labels as they were before any ruling, and that of a model. The adjudicator's never count."""
    labels, now, unmarked = history.peoples_labels, history.labels, question.unmarked
    changed = [name for name in labels if labels[name] != now[name]]
    labels = labels | {model: its_label} if its_label else labels
    given = []
    if labels and (whether := question.whether):
        marks = {name: UNMARKED if label == unmarked else MARKED[whether] for name, label in labels.items()}
        given.append(Given(whether.value, marks, [name for name in changed if unmarked in (labels[name], now[name])]))
    if kinds := {name: label for name, label in labels.items() if label != unmarked}:
        of_kind = [name for name in changed if unmarked not in (labels[name], now[name])]
        given.append(Given(question.which.value, kinds, of_kind))
    return given


def choices_of(campaign: Campaign) -> dict[str, list[str]]:
    """The labels of each layer that the campaign asks about."""
    choices = {}
    for question in campaign.questions.values():
        if question.whether:
            choices[question.whether.value] = [MARKED[question.whether], UNMARKED]
        choices[question.which.value] = list(question.marks.names)
    return choices


def _given(campaign: Campaign, model: str = "") -> Iterator[tuple[Page, str, Given]]:
    """A withdrawn claim has no links."""
    its_labels = campaign.model_labels.get(model, {})
    for question in campaign.questions.values():
        layers_of = cache(partial(in_layers, question))
        for page in campaign.counted_pages(question.name):
            for item in page.items:
                for given in layers_of(campaign.histories[item], model, its_labels.get(item)):
                    yield page, item, given


def campaign_layers(campaign: Campaign, model: str = "") -> dict[str, dict[str, Ratings]]:
    """By round and layer. A pilot is there only if it has answers. A `model` is rated as one more annotator."""
    rounds = {
        name: {layer: Ratings(labels, anonymous=True) for layer, labels in choices_of(campaign).items()}
        for name in (MAIN, *campaign.pilots)
    }
    for page, item, (layer, labels, changed) in _given(campaign, model):
        ratings = rounds[campaign.rounds[page.id]][layer]
        ratings.items[item], ratings.articles[item] = labels, page.doc_id
        ratings.changed_after_ruling += len(changed)
    return {name: its for name, its in rounds.items() if name == MAIN or any(layer.items for layer in its.values())}


def _second_reading(campaign: Campaign, model: str) -> dict[str, list[list[float]]]:
    """By question, three counts of marks for each document that two people read.

    They are those with one of the two and the model, the settled ones, and those that are the same. Where the one
    differs from the model, the adjudicator is taken to rule as the item was settled.
    """
    counts: dict[str, dict[Key, list[float]]] = {question: {} for question in campaign.questions}
    for page in campaign.counted_pages():
        if campaign.rounds[page.id] != MAIN or page.key in campaign.shared_with_model:
            continue
        unmarked = campaign.questions[page.question].unmarked
        for item in page.items:
            history, its_label = campaign.histories[item], campaign.model_labels[model].get(item)
            labels, final = history.peoples_labels.values(), history.verdict[1]
            for label in labels if final and its_label and len(labels) > 1 else ():
                row = counts[page.question].setdefault(page.key, [0.0, 0.0, 0.0])
                cheaper = label if label == its_label else final
                for column, holds in enumerate((cheaper != unmarked, final != unmarked, cheaper == final != unmarked)):
                    row[column] += holds / len(labels)
    return {question: list(its.values()) for question, its in counts.items()}


def rate_campaign(campaign: Campaign, layers_of: Callable[[str], dict[str, dict[str, Ratings]]]) -> dict[str, Rated]:
    """`layers_of` gives the `campaign_layers` with a model, or with "" the people's alone."""
    models = {name: rated_rounds(layers_of(name), SETTLED_CLAIMS) for name in campaign.models}
    rounds = with_models(rated_rounds(layers_of(""), SETTLED_CLAIMS), models)
    if campaign.second_reader:
        rounds[MAIN].second_reading[campaign.second_reader] = _second_reading(campaign, campaign.second_reader)
    return rounds


def describe(campaign: Campaign, rounds: Mapping[str, Mapping[str, Ratings]]) -> Context:
    """What a page shows of the items that somebody marked or commented on. The `rounds` get their texts."""
    places, rulings, notes = {}, {}, {}
    for question in campaign.questions.values():
        for item, text, number, claim in question.items_about(campaign.corpus, campaign.counted_pages(question.name)):
            history = campaign.histories[item]
            if any(answer.note or answer.label not in (None, question.unmarked) for _, answer, _ in history.steps):
                places[item], rulings[item] = Place(text, number, claim), history.verdict[1]
                notes[item] = campaign.notes(item)
    for ratings in (ratings for layers in rounds.values() for ratings in layers.values()):
        for item in ratings.items.keys() & places.keys():
            ratings.texts[item], ratings.claims[item] = campaign.page_of[item].texts(item, campaign.documents)
            ratings.notes[item] = notes[item]
    return Context(places, rulings, {item: its for item, its in notes.items() if its})


def rating_rows(campaign: Campaign) -> Iterator[dict[str, str]]:
    """The same labels as rows with `RATING_COLUMNS`, without any text or note.

    `qam iaa` gives the campaign's figures for them, in any order of rows and under any names for the annotators.
    `number` and `claim_number` are indices of sentences, and `choices` are the labels of the row's layer.
    """
    choices = {layer: CHOICE_SEPARATOR.join(labels) for layer, labels in choices_of(campaign).items()}
    for page, item, (layer, labels, changed) in _given(campaign):
        for name, label in labels.items():
            yield {
                "item": item,
                "annotator": name,
                "label": label,
                "layer": layer,
                "round": campaign.rounds[page.id],
                "document": page.doc_id,
                "number": str(page.place(item).get("number", "")),
                "claim_number": "" if page.claim is None else str(page.claim),
                "choices": choices[layer],
                "changed_after_ruling": "1" if name in changed else "0",
            }
