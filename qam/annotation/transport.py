"""The interface between a campaign and a way of reaching people, and the two commands built on it."""

import logging
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, Protocol

from qam.annotation.campaign import Campaign
from qam.annotation.history import BLANK, Answer
from qam.annotation.stored import ANNOTATOR
from qam.errors import QamError

log = logging.getLogger(__name__)

_CONTENT = attrgetter("label", "problem", "note", "draft")


class PersonError(QamError):
    """Trouble with one person's sheet or project. It does not hold up the others."""


class Source(Protocol):
    def receive(self, person: str) -> list[Answer]:
        """All that the person's sheet or project says now, whether or not it was pulled before."""


class Transport(Source, Protocol):
    def send(self, person: str) -> dict[str, Any]:
        """Make the sheet or project hold the person's open work, once each.

        Returns how many pages were `added` and `removed`, and `where`.
        """


def _for_everyone(campaign: Campaign, action: Callable[[str], dict[str, Any]]) -> dict[str, dict[str, Any]]:
    results, failures = {}, []
    for person in campaign.roles:
        try:
            results[person] = action(person)
        except PersonError as error:
            failures.append(str(error))
    if failures:
        raise QamError("\n".join([*failures, *(["Everyone else's went through."] if results else [])]))
    return results


def send_all(campaign: Campaign, transport: Transport) -> dict[str, dict[str, Any]]:
    return _for_everyone(campaign, lambda person: {**transport.send(person), "open": len(campaign.open_pages(person))})


def is_new(campaign: Campaign, answer: Answer) -> bool:
    """Whether it differs from what the same source said last.

    Sources are compared with themselves only, so an untouched sheet cannot undo a change made in Label Studio.
    Only once that change is withdrawn does the sheet's label count again.
    """
    history = campaign.histories[answer.item]
    if answer.withdraws:
        is_ruling = answer.person in history.adjudicators
        standing = next(reversed(history.rulings), None) if is_ruling else history.answer(answer.person)
        if standing:  # An answer that was given elsewhere since is not this one's to take back.
            return standing.answer.asked_in == answer.asked_in
    for step, known, _ in reversed(history.steps):
        is_same_task = (known.person, known.shown) == (answer.person, answer.shown)
        if is_same_task and (known.source == answer.source or (known.withdraws and answer.label)):
            # A ruling that came back may be left blank again, in its new task.
            is_blank_again = (
                answer.problem == BLANK and campaign.entries[answer.item][step].answer.place != answer.place
            )
            return is_blank_again or _CONTENT(known) != _CONTENT(answer)
    return True


def stands(campaign: Campaign, answer: Answer) -> bool:
    """Whether it only restates the person's answer, as when a draft that changed it is gone."""
    known = campaign.histories[answer.item].answer(answer.person)
    compared = attrgetter("source", "shown", "label", "note")
    return known is not None and compared(known.answer) == compared(answer)


def _name_changes(campaign: Campaign, new: list[Answer]) -> None:
    """Each one, since an older copy of a sheet can look just like a correction."""
    for answer in {(answer.item, bool(answer.label)): answer for answer in new}.values():
        before = campaign.answer(answer.item, answer.person)
        if before and before.label not in (answer.label, answer.draft):
            was = f"{answer.person}: {answer.item} ({answer.place}) was {before.label}"
            if answer.label:
                log.warning("%s, and is now %s.", was, answer.label)
            elif answer.problem and before.asked_in == answer.asked_in:
                log.warning("%s, and is open: %s", was, answer.problem)


def take_answers(campaign: Campaign, person: str, received: Iterable[Answer]) -> dict[str, Any]:
    """Store those that are new."""
    # A withdrawal goes first, so that it does not take a new ruling on other labels with it.
    new = sorted((answer for answer in received if is_new(campaign, answer)), key=lambda answer: not answer.withdraws)
    given = [answer for answer in new if answer.label and not stands(campaign, answer)]
    changed = sum(campaign.answer(answer.item, person) is not None for answer in given)
    _name_changes(campaign, new)
    campaign.store(new)
    # What is wrong with a whole page counts once.
    problems = list(dict.fromkeys((answer.place, answer.problem) for answer in new if answer.problem))
    if problems:
        place, problem = problems[0]
        log.warning(
            "%s: %d held back or to redo, the first at %s: %s `qam annotate status` lists them.",
            *(person, len(problems), place, problem if problem.endswith(("?", ".")) else f"{problem}."),
        )
    is_annotator = campaign.roles[person] == ANNOTATOR
    if late := sum(bool(a.label) and is_annotator and person not in campaign.histories[a.item].raters for a in new):
        log.warning("%s: %d answer(s) to reassigned items are kept in the history, but do not count.", person, late)
    return {"new": len(given) - changed, "changed": changed, "problems": len(problems)}


def receive_all(campaign: Campaign, source: Source) -> dict[str, dict[str, Any]]:
    return _for_everyone(campaign, lambda person: take_answers(campaign, person, source.receive(person)))
