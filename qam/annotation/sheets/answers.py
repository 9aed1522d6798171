"""What was read from a sheet, and which of its rows count as answers."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from qam.annotation.campaign import Campaign
from qam.annotation.history import CLEARED, Answer, Entry
from qam.annotation.stored import ANNOTATOR

SOURCE = "sheet"
NOTE_ALONE = "a note without a label"
UNFINISHED = "the page has blank rows and nothing under `done`, so it does not count yet"
ROWS_DELETED = "rows of the page were deleted; push brings them back"

# A row's item, and for the adjudicator the labels that it shows.
Key = tuple[str, str]


@dataclass
class Sheet:
    path: Path
    columns: set[str] = field(default_factory=set)
    # The workspace's last answer row when the sheet was written. 0 if it does not say.
    edition: int = 0
    # When a workbook says that it was saved.
    saved: str = ""
    is_signed: bool = False
    # Each task that has a row, answered or not, with its cell of `their_notes` or of `known_answer`.
    tasks: dict[Key, str | None] = field(default_factory=dict)
    answers: dict[Key, Answer] = field(default_factory=dict)
    # By page, what it has under `done`.
    done: dict[str, str] = field(default_factory=dict)
    # By page, why it does not count although it may be marked as done: (the problem, its place).
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    # Rows that ask nothing, and have a mark or a note all the same.
    unasked: list[str] = field(default_factory=list)
    # The tab and row of each label that another tab has and the sheet's own tab lacks.
    elsewhere: list[str] = field(default_factory=list)
    # Whether it has a label's former name, or its tab of guidelines lacks something that the campaign has now.
    has_old_manual: bool = False


def pulled_before(campaign: Campaign, answer: Answer) -> list[Entry]:
    """What the same row of the person's sheet said at earlier pulls."""
    row = answer.person, SOURCE, answer.shown
    return [entry for entry in campaign.entries[answer.item] if entry.answer.asked_in == row]


def held_label(campaign: Campaign, sheet: Sheet, answer: Answer) -> bool:
    """Whether the row's last pulled label was in this file: it was written with it, or pulled from that name."""
    last = [entry for entry in pulled_before(campaign, answer) if entry.answer.label][-1]
    return last.row <= sheet.edition or f"{sheet.path.name}, " in last.answer.place


def last_note(entries: list[Entry]) -> str:
    return next((entry.answer.note for entry in reversed(entries) if entry.answer.note), "")


def was_answered(campaign: Campaign, answer: Answer) -> bool:
    return any(entry.answer.label for entry in pulled_before(campaign, answer))


def says_nothing(answer: Answer) -> bool:
    return not answer.label and not answer.problem


def _is_blank(row: Answer) -> bool:
    return not row.label and row.problem in ("", CLEARED, NOTE_ALONE)


def answers_of_pages(campaign: Campaign, rows: list[Answer], sheet: Sheet, unmarked: str | None) -> list[Answer]:
    """`rows` has each row that asks something, blank or not, as it would be read on its own."""
    by_page: dict[str, list[Answer]] = defaultdict(list)
    for row in rows:
        by_page[campaign.page_of[row.item].id].append(row)
    return [
        answer
        for page, its in by_page.items()
        for answer in _page(campaign, its, page in sheet.done, sheet.doubts.get(page), unmarked)
    ]


def _page(
    campaign: Campaign, rows: list[Answer], is_done: bool, doubt: tuple[str, str] | None, unmarked: str | None
) -> list[Answer]:
    """A page counts once each of its rows has a label, or it is marked as done. Its blank rows then mean `unmarked`.

    A row that was deleted, or has a label that cannot be read, never does: it stays open. Nor does a blank row
    while there is a `doubt`, such as a label in the wrong cell.
    """
    # What is wrong with the whole page is placed at its first row, and so is listed once.
    first, present = rows[0], {row.item for row in rows}
    # A dispute that the adjudicator's sheet lacks may have arisen since the push.
    is_annotator = campaign.roles[first.person] == ANNOTATOR
    still_open = campaign.asked_on(campaign.page_of[first.item], first.person) if is_annotator else []
    deleted = [item for item in still_open if item not in present]
    is_filled = not any(map(_is_blank, rows))
    if doubt and not is_filled:
        return [_on_doubtful_page(campaign, row, *doubt) for row in rows]
    if is_done:
        answers = [_left_unmarked(campaign, row, unmarked) if _is_blank(row) else row for row in rows]
    elif is_filled and not deleted:
        answers = rows
    else:
        answers = [_on_unfinished_page(campaign, row, first.place) for row in rows]
    if is_done or is_filled:
        answers += [Answer(item, first.person, SOURCE, None, ROWS_DELETED, place=first.place) for item in deleted]
    # A blank row is news only where a draft or a problem is gone.
    return [answer for answer in answers if not says_nothing(answer) or _had_trouble(campaign, answer)]


def _left_unmarked(campaign: Campaign, row: Answer, unmarked: str | None) -> Answer:
    """A dispute that was ruled on elsewhere since the push is no longer one, so leaving it blank overrules nothing."""
    ruling = campaign.answer(row.item, row.person) if row.shown else None
    if ruling and ruling.source != SOURCE and ruling.shown == row.shown and not was_answered(campaign, row):
        return row
    return row._replace(label=unmarked, problem="" if unmarked else row.problem or "this row needs a label")


def _on_unfinished_page(campaign: Campaign, row: Answer, place: str) -> Answer:
    """A row that was answered before can still be revised. Any other label is kept as a draft."""
    if row.problem == CLEARED:
        return row._replace(place=place)
    if row.problem == NOTE_ALONE or (row.label and not was_answered(campaign, row)):
        return row._replace(label=None, problem=UNFINISHED, draft=row.label or "", place=place)
    return row


def _on_doubtful_page(campaign: Campaign, row: Answer, problem: str, place: str) -> Answer:
    if _is_blank(row) or (row.label and not was_answered(campaign, row)):
        return row._replace(label=None, problem=problem, draft=row.label or "", place=place)
    return row


def _had_trouble(campaign: Campaign, answer: Answer) -> bool:
    pulled = pulled_before(campaign, answer)
    return bool(pulled and (pulled[-1].answer.draft or pulled[-1].answer.problem))
