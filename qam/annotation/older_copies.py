"""Tell a correction in a sheet from an older copy that would undo one.

A file's date is no evidence, since e-mail and cloud folders change it. What the sheet holds is.
"""

from itertools import groupby
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer, Entry
from qam.annotation.sheet_answers import CLEARED, Key, Sheet, pulled_before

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


def _is_older(sheet: Sheet, cells: list[_Cell], newly_blank: int) -> bool:
    # The sheet was written with all that was pulled before its edition, so a change to that is meant.
    changed = [cell for cell in cells if cell.is_changed and cell.standing.row > sheet.edition]
    saved_before = [cell.standing.answer.changed_at for cell in changed]
    if sheet.saved and any(sheet.saved < time for time in saved_before):
        return True
    is_saved_later = all(time and sheet.saved > time for time in saved_before)
    if newly_blank > 1 and not is_saved_later:
        return True
    undone = [cell for cell in changed if cell.goes_back(sheet.edition)]
    if not undone or (is_saved_later and len(undone) == 1 and not newly_blank):
        return False
    last_correction = max(cell.standing.batch for cell in undone)
    return not any(cell.came_after(last_correction) for cell in cells)


def _held_back(answer: Answer, entries: list[Entry]) -> Answer:
    is_first_note = not any(entry.answer.note not in ("", answer.note) for entry in entries)
    problem = f"{OLDER} has {answer.label or 'no label'}{'' if is_first_note else ' and another note'}"
    return answer._replace(label=None, problem=problem, note=answer.note if is_first_note else "")


def _changes_nothing(answer: Answer, entries: list[Entry]) -> bool:
    return all((entry.answer.label, entry.answer.note) == (answer.label, answer.note) for entry in entries)


def hold_back_if_older(campaign: Campaign, sheet: Sheet) -> dict[Key, Answer]:
    """The sheet's answers. If it is an older copy, those that would change a pulled one become problems."""
    entries = {key: pulled_before(campaign, answer) for key, answer in sheet.answers.items()}
    if all(_changes_nothing(answer, entries[key]) for key, answer in sheet.answers.items()):
        return sheet.answers
    cells = {key: _cells(answer, entries[key]) for key, answer in sheet.answers.items()}
    newly_blank = sum(a.problem == CLEARED and bool(entries[key][-1].answer.label) for key, a in sheet.answers.items())
    is_older = _is_older(sheet, [cell for row in cells.values() for cell in row], newly_blank)
    answers = dict(sheet.answers)
    for key, answer in sheet.answers.items():
        if changed := [cell for cell in cells[key] if cell.is_changed]:
            held = _held_back(answer, entries[key])
            # Once an older copy's new answers are pulled it no longer looks older, so a row stays held back.
            since = max(sheet.edition, *(cell.standing.row for cell in changed))
            if is_older or any(entry.row > since and entry.answer.problem == held.problem for entry in entries[key]):
                answers[key] = held
    return answers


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
