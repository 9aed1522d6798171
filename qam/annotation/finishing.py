"""Write a campaign's verdicts into its corpus."""

from collections import Counter
from typing import Any

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.history import State
from qam.annotation.question import EVIDENCE
from qam.corpus.origins import READ_BY_MODEL, as_chosen
from qam.corpus.splits import Corpus, write_corpus
from qam.errors import QamError
from qam.files.text import PathLike


def outcome(campaign: Campaign) -> tuple[Corpus, dict[str, Any]]:
    """The corpus with all that is settled, and what its manifest says of the campaign."""
    corpus, states, unassigned = campaign.corpus, Counter[State](), 0
    for question in campaign.questions.values():
        pages = campaign.counted_pages(question.name)
        for history, items in Counter(map(campaign.histories.__getitem__, question.needed(corpus, pages))).items():
            states[history.verdict[0]] += items
        unassigned += sum(len(page.items) for page in question.unasked(campaign.corpus, pages))
        corpus = question.write(corpus, pages, lambda item: campaign.histories[item].verdict[1])
    if chosen := set(campaign.workspace.rows("choices", "document", "topic")):
        corpus = corpus.rewritten(lambda text: as_chosen(text) if text.key in chosen else text)
    asked, still_open = (sum(text.argument is None for text in its.texts) for its in (campaign.corpus, corpus))
    asked += len({key for question in campaign.questions.values() for key in question.given})
    with_model = campaign.read_with_model()
    reach = {"reach": campaign.reach} if EVIDENCE in campaign.questions else {}
    return corpus.splits, {
        "made_by": "annotate finalize",
        "campaign": campaign.id,
        "items": states.total() + unassigned,
        **{state.value: states[state] for state in State},
        "unassigned": unassigned,
        **({**reach, "documents": asked, "open_documents": still_open} if asked else {}),
        **({READ_BY_MODEL: len(with_model)} if with_model else {}),
        **campaign.settings.get("credit", {}),
    }


def _waiting_corrections(campaign: Campaign) -> str:
    """A sentence on them, since everyone may seem to be done."""
    waiting = [
        correction
        for person in campaign.roles
        for item in campaign.open_items(person)
        if (correction := campaign.waiting_correction(item, person))
    ]
    if not waiting:
        return ""
    return (
        f"{len(waiting)} correction(s) are held back, the first {waiting[0].person}'s at {waiting[0].place}: "
        f"{waiting[0].problem.rstrip('.')}. `qam annotate status` lists them, and `qam annotate rule` settles one. "
    )


def finalize(workspace: PathLike, output: PathLike, *, partial: bool = False, force: bool = False) -> dict[str, Any]:
    """Write the annotated corpus and return its manifest.

    With `partial`, a type that is still open is null, and a document with an open claim or link stays unannotated.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.finalize("campaign", "gold", partial=True)
    >>> {label.type for window in qam.read_split("gold/dev.json") for label in window.labels}
    {None}
    """
    with open_campaign(workspace) as campaign:
        corpus, origin = outcome(campaign)
        waiting, disputed, unassigned = (origin[key] for key in (State.WAITING, State.DISPUTED, "unassigned"))
        if (still_open := waiting + disputed + unassigned) and not partial:
            beyond = f", {unassigned} not yet assigned (`qam annotate grow`)" if unassigned else ""
            raise QamError(
                f"{still_open} of {origin['items']} items are still open: {waiting} waiting, {disputed} disputed"
                f"{beyond}. {_waiting_corrections(campaign)}Push and pull until none is open, or use --partial."
            )
    return write_corpus(output, corpus, campaign.scheme, origin, force=force)
