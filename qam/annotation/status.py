"""Where a campaign stands."""

from collections import Counter
from typing import Any

from qam.annotation.campaign import ADJUDICATOR, MAIN, PILOT, Answer, Campaign, State, open_campaign
from qam.files.text import PathLike
from qam.metrics.ratings import Ratings


def campaign_ratings(campaign: Campaign, round_name: str) -> Ratings:
    """The annotators' labels in one round, as they were before any ruling. The adjudicator's never count."""
    ratings = Ratings(list(campaign.scheme.names))
    for item in campaign.items.values():
        if campaign.rounds[item.id] == round_name and (labels := campaign.independent_labels(item.id)):
            ratings.items[item.id] = labels
            ratings.articles[item.id] = item.doc_id
            ratings.texts[item.id] = item.evidence
            ratings.claims[item.id] = item.claims
            if notes := campaign.notes(item.id):
                ratings.notes[item.id] = notes
            ratings.changed_after_ruling += len(campaign.labels(item.id).items() - labels.items())
    return ratings


def _entry(answer: Answer) -> dict[str, str]:
    return {"item": answer.item, "problem": answer.problem, "place": answer.place}


def _person_status(campaign: Campaign, person: str) -> dict[str, Any]:
    open_items = set(campaign.open_items(person))
    last = {item: history[-1] for item in campaign.items if (history := campaign.history(item, person))}
    notes = {item: campaign.histories[item].notes([person]).get(person) for item in last}
    answered = {item for item in last if item not in open_items and campaign.answer(item, person)}
    is_adjudicator = campaign.roles[person] == ADJUDICATOR
    done = {item for item in answered if is_adjudicator or person in campaign.raters[item]}
    return {
        "role": campaign.roles[person],
        "active": person in campaign.active,
        "assigned": len(done) + len(open_items),
        "done": len(done),
        "project_id": campaign.projects[person][1] if person in campaign.projects else None,
        "redo": [_entry(answer) for item, answer in last.items() if answer.problem and item in open_items],
        "held_back": [_entry(answer) for item, answer in last.items() if answer.problem and item in done],
        "answered_after_reassignment": len(answered - done),
        "notes": [{"item": item, "note": note} for item, note in notes.items() if note],
    }


def campaign_status(workspace: PathLike) -> dict[str, Any]:
    """What `qam annotate status --json` prints. The four states add up to `items`."""
    from qam.metrics.agreement import pooled_kappa

    with open_campaign(workspace) as campaign:
        states = Counter(campaign.verdict(item)[0] for item in campaign.items)
        main, pilot = campaign_ratings(campaign, MAIN), campaign_ratings(campaign, PILOT)
        return {
            "items": len(campaign.items),
            **{state.value: states[state] for state in State},
            "pilot_items": sum(name == PILOT for name in campaign.rounds.values()),
            "kappa": pooled_kappa(main),
            "pilot_kappa": pooled_kappa(pilot),
            "changed_after_ruling": main.changed_after_ruling + pilot.changed_after_ruling,
            "people": {person: _person_status(campaign, person) for person in campaign.roles},
        }


def item_history(workspace: PathLike, item: str) -> dict[str, Any]:
    """An item, its state, and everything that ever came back about it, oldest first."""
    with open_campaign(workspace) as campaign:
        found = campaign.item(item)
        state, label = campaign.verdict(found.id)
        return {
            **vars(found),
            "round": campaign.rounds[found.id],
            "annotators": campaign.raters[found.id],
            "state": state.value,
            "label": label,
            "history": [answer._asdict() for answer in campaign.history(found.id)],
        }
