"""Decide which of the unassigned pages are assigned next, and who gets them."""

import random
from collections.abc import Mapping, Sequence

from qam.annotation.campaign import Campaign
from qam.annotation.pages import Page
from qam.errors import QamError
from qam.metrics.agreement.ratings import MAIN
from qam.schema import Key


def size(pages: Sequence[Page]) -> int:
    return sum(len(page.items) for page in pages)


def _for_the_model(campaign: Campaign, pages: Sequence[Page], generator: random.Random) -> set[Key]:
    """All documents but a random share, which is kept up however few are dealt at a time."""
    if not campaign.has_second_reader:
        return set()
    begun = {page.key for page in campaign.pages.values() if campaign.rounds[page.id] == MAIN}
    new, overlap = sorted({page.key for page in pages} - begun), campaign.settings["overlap"]
    lacking = max(round(overlap * (len(begun) + len(new))), overlap > 0) - len(begun - campaign.shared_with_model)
    return campaign.shared_with_model | set(new).difference(generator.sample(new, max(0, min(lacking, len(new)))))


def deal(
    campaign: Campaign, pages: Sequence[Page], wanted: int | None, round_name: str, generator: random.Random
) -> int:
    """Assign a random `wanted` of the pages' items, rounded up to whole pages. Returns how many were assigned."""
    team, question = campaign.team, campaign.first_question
    wanted = size(pages) if wanted is None else min(wanted, size(pages))
    if wanted and len(team.annotators) < team.readers:
        raise QamError("Fewer than two annotators are left. Bring one in with `qam annotate reassign`.")
    pair_of = question.deal(pages, wanted, team, campaign.dealt(opened=False), generator) if wanted else {}
    chosen = [page for page in pages if page.id in pair_of]
    if round_name == MAIN:
        in_pairs = [(page, pair_of[page.id]) for page in chosen]
        campaign.assign(campaign.with_second_reader(in_pairs, _for_the_model(campaign, chosen, generator)), MAIN)
    else:
        campaign.assign([(page, sorted(team.annotators)) for page in chosen], round_name)
    return size(chosen)


def richest(pages: Sequence[Page], density: Mapping[Key, float], wanted: int) -> list[Page]:
    """The pages of the documents with most claims a sentence, until they hold `wanted` items or just more."""
    sizes = dict.fromkeys(density, 0)
    for page in pages:
        if page.key in sizes:
            sizes[page.key] += len(page.items)
    chosen = set()
    for key in sorted(density, key=lambda key: -density[key]):
        if wanted <= 0:
            break
        chosen.add(key)
        wanted -= sizes[key]
    return [page for page in pages if page.key in chosen]
