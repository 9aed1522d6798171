"""Judge whose a sheet is when it does not say: it has format 1, or its last columns were deleted."""

import logging
from collections.abc import Callable

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer, State
from qam.annotation.sheets.answers import Sheet
from qam.annotation.stored import ADJUDICATOR, ANNOTATOR
from qam.annotation.transport import is_new
from qam.errors import QamError

log = logging.getLogger(__name__)

# Up to so many rows may be as they are by chance.
_BY_CHANCE = 2
_ENOUGH_TO_COMPARE = 5


def check_unsigned(campaign: Campaign, sheet: Sheet, person: str, sheets_of: Callable[[str], list[Sheet]]) -> None:
    """Refuse what is plainly another's, and warn of what may be."""
    is_adjudicator = campaign.roles[person] == ADJUDICATOR
    has_answers = bool(sheet.columns & {"answers", "their_notes"})
    given = {answer.item: answer for answer in sheet.answers.values() if answer.label}
    has_news = any(is_new(campaign, answer) for answer in given.values())
    if is_adjudicator and not has_answers:
        undisputed = [item for item in given if campaign.verdict(item)[0] in (State.AGREED, State.WAITING)]
        if has_news and ("context" in sheet.columns or len(undisputed) > _BY_CHANCE):
            raise _refusal(sheet, person, "lacks the adjudicator's column `answers`, like an annotator's")
    elif not is_adjudicator and "their_notes" in sheet.columns:
        raise _refusal(sheet, person, "has the adjudicator's column `their_notes`")
    elif not is_adjudicator and has_news:
        for other, role in campaign.roles.items():
            if role == ANNOTATOR and other != person and all(campaign.may_answer(item, other) for item in given):
                _compare(campaign, sheet, given, person, other, sheets_of(other))


def _compare(
    campaign: Campaign, sheet: Sheet, given: dict[str, Answer], person: str, other: str, their_sheets: list[Sheet]
) -> None:
    pulled = {item: answer for item in given if (answer := campaign.answer(item, other))}
    typed = [{a.item: a for a in theirs.answers.values() if a.label and a.item in given} for theirs in their_sheets]
    own = {item: answer for item in given if (answer := campaign.answer(item, person))}
    for theirs in (pulled, *typed):
        if any(given[item].label != answer.label for item, answer in theirs.items()):
            continue
        overwritten = sum(item in own and own[item].label != answer.label for item, answer in theirs.items())
        if overwritten > _BY_CHANCE:
            raise _refusal(sheet, person, f"has all of {other}'s labels, and would change {overwritten} of {person}'s")
        noted = [item for item, answer in theirs.items() if answer.note and answer.note == given[item].note]
        if theirs is pulled and any(item not in own or own[item].note != given[item].note for item in noted):
            raise _refusal(sheet, person, f"has all of {other}'s labels, and {other}'s notes")
        if len(theirs) >= _ENOUGH_TO_COMPARE or (overwritten and len(theirs) > 1):
            log.warning(
                "%s does not say whose it is, and has the same labels as %s on all %d items that both answered. "
                "Check that it is %s's own.",
                *(sheet.path, other, len(theirs), person),
            )
            return


def _refusal(sheet: Sheet, person: str, evidence: str) -> QamError:
    return QamError(
        f"{sheet.path} {evidence}. Is this somebody else's sheet? Check its name; if {person} did fill it in, "
        f"add a column `person` with that name."
    )
