"""Tell a slip in writing predictions from a poor model. Both score near zero."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from qam.schema import Link

# The links of each window or document.
Links = Sequence[frozenset[Link]]

_SLIPS: dict[str, Callable[[int, int], Link]] = {
    "every index were 1 lower. Sentences count from 0 in labels, and from #1 in generated text": (
        lambda claim, evidence: (claim - 1, evidence - 1)
    ),
    "every index were 1 higher. Sentences count from 0 in labels, and from #1 in generated text": (
        lambda claim, evidence: (claim + 1, evidence + 1)
    ),
    "claim and evidence changed places. The claim comes first": lambda claim, evidence: (evidence, claim),
}
# With fewer windows, a fair model can score like chance.
_ENOUGH_WINDOWS = 100


def _correct(gold: Links, predicted: Links) -> int:
    return sum(len(wanted & found) for wanted, found in zip(gold, predicted, strict=True))


def wrong_indices(gold: Links, predicted: Links) -> str | None:
    """Names the slip whose undoing would make far more links right."""
    correct, total = _correct(gold, predicted), sum(map(len, predicted))
    mended, slip = max(
        (_correct(gold, [frozenset(undo(*link) for link in links) for links in predicted]), slip)
        for slip, undo in _SLIPS.items()
    )
    beyond_noise = mended - correct > 4 * math.sqrt(mended + correct)
    nearly_all = mended >= max(3, 0.75 * total)
    if mended >= 1.5 * correct and (beyond_noise or nearly_all):
        return f"{correct} of {total} pairs of claim and evidence are right, and {mended} would be if {slip}."
    return None


def _alike(ours: frozenset[Link], theirs: frozenset[Link]) -> bool:
    f1 = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    return f1 >= 0.75


def _is_like_chance(gold: Links, predicted: Links) -> bool:
    """Counts claims, since the links of one claim are right or wrong together."""
    wanted, found = ([{claim for claim, _ in links} for links in side] for side in (gold, predicted))
    correct = sum(len(ours & theirs) for ours, theirs in zip(wanted, found, strict=True))
    windows_with = Counter(claim for claims in wanted for claim in claims)
    by_chance = sum(windows_with[claim] for claims in found for claim in claims) / len(gold)
    return correct <= by_chance + 3 * math.sqrt(by_chance)


def wrong_order(gold: Links, predicted: Links) -> str | None:
    """For entries that do not name their window. Many are held against chance, and a few against each other window."""
    remedy = "Write one entry for each gold window, in the gold's order."
    answers = [(wanted, found) for wanted, found in zip(gold, predicted, strict=True) if found]
    known = set(gold)
    strays = {found for wanted, found in answers if not _alike(wanted, found)}
    if len(answers) < _ENOUGH_WINDOWS:
        misplaced = [found for found in strays if any(_alike(wanted, found) for wanted in known)]
    else:
        misplaced = list(strays & known)
    if len(misplaced) >= max(2, len(answers) / 3):
        return f"{len(misplaced)} entries fit another window far better, so they may be in another order. {remedy}"
    if len(answers) >= _ENOUGH_WINDOWS and _is_like_chance(gold, predicted):
        return (
            "its entries score no better than if they were shuffled. Either they are in another order, or the model "
            f"has learned nothing. {remedy}"
        )
    return None
