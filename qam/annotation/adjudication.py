"""The adjudicator's say beyond ordinary disputes, and the finished corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from qam.annotation.campaign import State, open_campaign
from qam.annotation.corpora import stored_corpus
from qam.annotation.history import COMMAND, Answer
from qam.annotation.items import evidence_in
from qam.corpus.build import with_types
from qam.corpus.splits import write_corpus
from qam.errors import QamError
from qam.files.text import PathLike


def refer(workspace: PathLike, items: Sequence[str] = (), *, noted: bool = False) -> int:
    """Have the next push send these items to the adjudicator even if agreed. Returns how many were added.

    `noted` adds every item on which an annotator left a note.
    """
    if not items and not noted:
        raise QamError("Name the items to refer, or use --noted.")
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        chosen = {campaign.item(item).id for item in items}
        if noted:
            chosen |= {item for item in campaign.items if campaign.notes(item)}
        campaign.workspace.append("referrals", ({"item": item} for item in sorted(chosen - campaign.referred)))
        return len(chosen - campaign.referred)


def rule(workspace: PathLike, item: str, label: str, *, note: str = "") -> None:
    """Record the adjudicator's ruling on any item, whatever its state."""
    with open_campaign(workspace, writing=True) as campaign:
        item, name = campaign.item(item).id, campaign.scheme.find(label)
        if name is None:
            raise QamError(campaign.scheme.complaint(label))
        ruling = Answer(item, campaign.adjudicator, COMMAND, name, note=note, shown=campaign.shown(item))
        is_repeated = campaign.history(item, campaign.adjudicator)[-1:] == [ruling]
        if not is_repeated or campaign.verdict(item) != (State.ADJUDICATED, name):
            campaign.store([ruling])


def finalize(workspace: PathLike, output: PathLike, *, partial: bool = False, force: bool = False) -> dict[str, Any]:
    """Write the typed corpus and return its manifest. With `partial`, open items keep a null type."""
    with open_campaign(workspace) as campaign:
        corpus, item_ids = stored_corpus(campaign)
        evidence = evidence_in(chain(*corpus.values()))
        verdicts = {key: campaign.verdict(item_ids[key]) for key in evidence if key in item_ids}
    types = {key: label for key, (_, label) in verdicts.items() if label}
    states = Counter(state for state, _ in verdicts.values())
    unassigned = len(evidence) - len(verdicts)
    if len(types) < len(evidence) and not partial:
        beyond = f", {unassigned} not yet assigned (`qam annotate grow`)" if unassigned else ""
        raise QamError(
            f"{len(evidence) - len(types)} of {len(evidence)} items are still open: {states[State.WAITING]} waiting, "
            f"{states[State.DISPUTED]} disputed{beyond}. Push and pull until none is, or use --partial."
        )
    origin = {
        "made_by": "annotate finalize",
        "campaign": campaign.id,
        "items": len(evidence),
        **{state.value: states[state] for state in State},
        "unassigned": unassigned,
    }
    by_topic: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for (doc_id, topic, sentence), label in types.items():
        by_topic[topic][doc_id, sentence] = label
    typed = {split: [with_types(w, by_topic[w.topic]) for w in windows] for split, windows in corpus.items()}
    return write_corpus(output, typed, campaign.scheme, origin, force=force)
