"""The labels on which a campaign has settled, for an audit."""

from collections.abc import Iterator

from qam.annotation.campaign import Campaign
from qam.annotation.history import History, State
from qam.annotation.question import NO, Question
from qam.corpus.decisions import Decision, decisions_in, merged
from qam.labels import MARKED, Layer


def _settled_label(history: History) -> str | None:
    """A label that is open only because it was referred still counts, so a repeated audit refers nothing more."""
    (state, label), given = history.verdict, set(history.labels.values())
    return given.pop() if state == State.DISPUTED and len(given) == 1 and not history.rulings else label


def _answers(campaign: Campaign, question: Question, layer: Layer) -> Iterator[Decision]:
    for item, text, number, claim in question.items_about(campaign.corpus, campaign.counted_pages(question.name)):
        history = campaign.histories[item]
        label = _settled_label(history)
        is_marked = label != question.unmarked
        if label and (is_marked or layer == question.whether):
            label = label if layer == question.which else MARKED[layer] if is_marked else NO
            yield Decision(
                (item,), text, number, label, () if claim is None else (text.plain[claim],), bool(history.rulings)
            )


def settled_decisions(campaign: Campaign, layer: Layer) -> list[Decision]:
    """With the campaign's item ids. The labels of a layer that it was given have places instead."""
    asking = [question for question in campaign.questions.values() if layer in (question.whether, question.which)]
    if not asking:
        return decisions_in(campaign.corpus.splits, layer)
    return merged(decision for question in asking for decision in _answers(campaign, question, layer))
