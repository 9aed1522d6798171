"""Who is stuck, and what the lead should do next."""

import shlex
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from qam.annotation.campaign import Campaign
from qam.annotation.checks import PASS_MARK, QUALIFYING_PAGES
from qam.annotation.stored import ADJUDICATOR

_SILENT_DAYS = 3
# Below it, the guidelines are worth another look.
_FAIR_KAPPA = 0.6


def _days_since(moment: str) -> int:
    return (datetime.now(UTC) - datetime.fromisoformat(moment).replace(tzinfo=UTC)).days


def _troubles(name: str, person: Mapping[str, Any], waiting_since: str) -> Iterator[tuple[str, str]]:
    """Each with its remedy."""
    typed, still_open = shlex.quote(name), person["pages"] - person["pages_done"]
    if still_open and (days := _days_since(waiting_since)) >= _SILENT_DAYS:
        yield (
            f"has {still_open} open page(s), and has answered nothing for {days} days",
            f"Ask {name}, or hand the work on: qam annotate reassign --from {typed} --to NAME",
        )
    if entries := person["redo"] + person["held_back"]:
        yield (
            f"has {len(entries)} unfinished answer(s), the first at {entries[0]['place']}: {entries[0]['problem']}",
            f"Tell {name} which answers to finish. `qam annotate status` lists them.",
        )
    if (checks := person["checks"]) and checks["pages"] >= QUALIFYING_PAGES and checks["f1"] < PASS_MARK:
        yield (
            f"scores {checks['f1']:.0%} on {checks['pages']} pages whose answers are known",
            f"Go through the guidelines with {name}, or have the work done again: qam annotate redo {typed}",
        )


def _next_step(campaign: Campaign, status: Mapping[str, Any]) -> str:
    if not status["waiting"] + status["disputed"]:
        if not campaign.unasked():
            return "All is settled. Write the corpus: qam annotate finalize -o gold"
        if campaign.dealt(opened=False) or len(campaign.annotators) < 2:
            return "All that is assigned is settled. Assign the rest: qam annotate grow"
        latest = [its[f"{campaign.pilots[-1]}_kappa"] for its in status["layers"].values()]
        is_low = any(kappa is not None and kappa < _FAIR_KAPPA for kappa in latest)
        then = (
            "revise the guidelines and try again: qam annotate grow --pilot N" if is_low else "go on: qam annotate grow"
        )
        return f"The pilot is done. Discuss its disputes (qam iaa --html pilot.html), and {then}"
    if not any(person["last_answer"] for person in status["people"].values()):
        return "Nobody has answered yet. Send each person their link (qam annotate serve, then links) or their sheets."
    return "The team has open work. With sheets or a server of your own, pull and push; `serve` does that by itself."


def advice(campaign: Campaign, status: Mapping[str, Any]) -> dict[str, Any]:
    began, people = campaign.workspace.began(), status["people"]
    # An adjudicator has nothing to do until the annotators have answered.
    first_work = min(filter(None, (person["last_answer"] for person in people.values())), default="")
    stuck, steps = [], []
    for name in campaign.active:
        since = max(people[name]["last_answer"] or "", began[name], first_work * (campaign.roles[name] == ADJUDICATOR))
        for trouble, remedy in _troubles(name, people[name], since):
            stuck.append({"person": name, "why": trouble})
            steps.append(remedy)
    if any(model["awaited"] for model in status.get("models", {}).values()):
        steps.append(
            f"Pages wait for the model {campaign.second_reader}. It answers at each push, and while `serve` runs."
        )
    return {"stuck": stuck, "next": [*steps, _next_step(campaign, status)]}
