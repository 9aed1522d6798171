"""Tell a correction in a sheet from an older copy that would undo one.

A file's date is no evidence, since e-mail and cloud folders change it. What the sheet holds is.
"""

from itertools import groupby
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.history import CLEARED, Answer, Entry
from qam.annotation.sheets.answers import Key, Sheet, held_label, pulled_before

OLDER = "an older copy of the sheet"


class _Cell(NamedTuple):
    """A label or a note as it is typed now, and each value that was pulled for it, oldest first."""

    typed: str
    pulled: list[tuple[str, Entry]]

    @property
    def standing(self) -> Entry:
        return self.pulled[-1][1]

    @property
    def is_changed(self) -> bool:
        return self.typed != self.pulled[-1][0]

    def goes_back(self, edition: int) -> bool:
        """Whether it has a value that was corrected after the sheet was written."""
        corrected = zip(self.pulled, self.pulled[1:], strict=False)
        return self.is_changed and any(old == self.typed and entry.row > edition for (old, _), (_, entry) in corrected)

    def came_after(self, batch: int) -> bool:
        """Whether no copy from before that pull could have this value."""
        if self.is_changed or any(old == self.typed for old, _ in self.pulled[:-1]):
            return False
        is_correction = len(self.pulled) > 1
        return self.standing.batch > batch or (self.standing.batch == batch and is_correction)


def _cells(answer: Answer, entries: list[Entry]) -> list[_Cell]:
    cells = []
    for field in ("label", "note"):
        filled = [(value, entry) for entry in entries if (value := getattr(entry.answer, field))]
        if filled and (typed := getattr(answer, field)):
            cells.append(_Cell(typed, [next(same) for _, same in groupby(filled, key=lambda pair: pair[0])]))
    return cells


def _lacks_the_last(campaign: Campaign, cells: list[_Cell], lacking: list[Entry]) -> bool:
    """People work from the top, so an older copy lacks the answers that came last. One page may be cleared anywhere."""
    last_kept = max((cell.pulled[0][1].row for cell in cells), default=0)
    return len({campaign.page_of[entry.answer.item].id for entry in lacking if entry.row > last_kept}) > 1


def _is_older(campaign: Campaign, sheet: Sheet, cells: list[_Cell], lacking: list[Entry]) -> bool:
    # The sheet was written with all that was pulled before its edition, so a change to that is meant.
    changed = [cell for cell in cells if cell.is_changed and cell.standing.row > sheet.edition]
    saved_before = [entry.answer.changed_at for entry in (*lacking, *(cell.standing for cell in changed))]
    if sheet.saved and any(sheet.saved < time for time in saved_before):
        return True
    if _lacks_the_last(campaign, cells, lacking) or not all(held_label(campaign, sheet, e.answer) for e in lacking):
        return True
    is_saved_later = all(time and sheet.saved > time for time in saved_before)
    undone = [cell for cell in changed if cell.goes_back(sheet.edition)]
    if not undone or (is_saved_later and len(undone) == 1 and not lacking):
        return False
    last_correction = max(cell.standing.batch for cell in undone)
    return not any(cell.came_after(last_correction) for cell in cells)


def _held_back(answer: Answer, entries: list[Entry]) -> Answer:
    is_first_note = not any(entry.answer.note not in ("", answer.note) for entry in entries)
    problem = f"{OLDER} has {answer.label or 'no label'}{'' if is_first_note else ' and another note'}"
    return answer._replace(label=None, problem=problem, note=answer.note if is_first_note else "")


def _changes_nothing(answer: Answer, entries: list[Entry]) -> bool:
    return all((entry.answer.label, entry.answer.note) == (answer.label, answer.note) for entry in entries)


def _standing_label(entries: list[Entry]) -> Entry | None:
    """The entry that brought the row's label, unless that was withdrawn."""
    said = [entry for entry in entries if entry.answer.label or entry.answer.withdraws]
    firsts = [next(same) for _, same in groupby(said, key=lambda entry: entry.answer.label)]
    return firsts[-1] if firsts and firsts[-1].answer.label else None


def hold_back_if_older(campaign: Campaign, sheet: Sheet) -> dict[Key, Answer]:
    """The sheet's answers. If it is an older copy, those that would change a pulled one become problems."""
    entries = {key: pulled_before(campaign, answer) for key, answer in sheet.answers.items()}
    if all(_changes_nothing(answer, entries[key]) for key, answer in sheet.answers.items()):
        return sheet.answers
    cells = {key: _cells(answer, entries[key]) for key, answer in sheet.answers.items()}
    labels = {key: _standing_label(its) for key, its in entries.items() if not sheet.answers[key].label}
    lost = {key: entry for key, entry in labels.items() if entry}
    lacking = [e for key, e in lost.items() if sheet.answers[key].problem == CLEARED and e.row > sheet.edition]
    is_older = _is_older(campaign, sheet, [cell for row in cells.values() for cell in row], lacking)
    answers = dict(sheet.answers)
    for key, answer in sheet.answers.items():
        changed = [cell.standing for cell in cells[key] if cell.is_changed] + ([lost[key]] if key in lost else [])
        if changed:
            held = _held_back(answer, entries[key])
            # Once an older copy's new answers are pulled it no longer looks older, so a row stays held back.
            since = max(sheet.edition, *(entry.row for entry in changed))
            if is_older or any(entry.row > since and entry.answer.problem == held.problem for entry in entries[key]):
                answers[key] = held
    return answers


def held_back_label(campaign: Campaign, item: str, person: str) -> Answer | None:
    """The person's answer, if an older copy of their sheet would change it."""
    waiting = campaign.waiting_correction(item, person)
    return campaign.answer(item, person) if waiting and waiting.problem.startswith(OLDER) else None


def is_behind(campaign: Campaign, sheet: Sheet) -> bool:
    """Whether a correction was pulled, or held back, since the sheet was written.

    Only in a sheet that is written anew can changing back be told from an older copy.
    """
    for answer in sheet.answers.values():
        entries = pulled_before(campaign, answer)
        cells = _cells(answer, entries) if len(entries) > 1 else []
        if any(len(cell.pulled) > 1 and cell.standing.row > sheet.edition for cell in cells):
            return True
        if entries and entries[-1].row > sheet.edition and entries[-1].answer.problem.startswith(OLDER):
            return True
    return False
