"""The transport that needs no server: a folder with a sheet for each person and question."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.history import CLEARED, Answer
from qam.annotation.question import Question
from qam.annotation.sheets.answers import (
    ROWS_DELETED,
    UNFINISHED,
    Key,
    Sheet,
    held_label,
    last_note,
    pulled_before,
    says_nothing,
)
from qam.annotation.sheets.files import FORMAT_VERSION, is_written_as, keep_copy
from qam.annotation.sheets.older_copies import OLDER, held_back_label, hold_back_if_older, is_behind
from qam.annotation.sheets.reading import SheetReader, edition_prefix
from qam.annotation.sheets.rows import KNOWN_COLUMN, Cells, columns_of, rows_of, tasks_by_page
from qam.annotation.sheets.unsigned import check_unsigned
from qam.annotation.sheets.writing import write_sheet
from qam.annotation.transport import PersonError, is_new, stands
from qam.errors import QamError
from qam.files.atomic import remove_abandoned_drafts
from qam.labels import fold

log = logging.getLogger(__name__)

SheetFormat = Literal["xlsx", "csv"]

REPLACED_FOLDER = "replaced"
_TWO_SHEETS = "two sheets give different labels"
_READABLE = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".txt")


class _Sent(NamedTuple):
    """`added` and `removed` are pages. Without work and without a sheet, there is no `path`."""

    added: int
    removed: int
    path: Path | None


class Sheets:
    def __init__(
        self, campaign: Campaign, folder: Path, format: SheetFormat | None = None, *, accept_older: bool = False
    ) -> None:
        if format not in (None, "xlsx", "csv"):
            raise QamError(f"Sheets are written as xlsx or csv, not {format!r}.")
        self._campaign = campaign
        self._folder = folder
        self._format = format
        # Names that begin with "." or "~" are drafts and lock files.
        self._all_files = [path for path in folder.glob("[!.~]*") if path.is_file()]
        readable = (path for path in self._all_files if path.suffix.lower() in _READABLE)
        oldest_first = sorted(readable, key=lambda path: (path.stat().st_mtime_ns, path.name))
        self._questions = [
            _QuestionSheets(campaign, question, folder, oldest_first, accept_older=accept_older)
            for question in campaign.questions.values()
        ]
        for written in (folder, folder / REPLACED_FOLDER):
            remove_abandoned_drafts(written)

    def check_folder(self) -> None:
        names = {fold(sheets.name(person)) for sheets in self._questions for person in self._campaign.roles}
        example = f"{self._questions[0].name(self._campaign.active[0])}.xlsx"
        for path in sorted(self._all_files):
            is_named, is_readable = fold(path.stem) in names, path.suffix.lower() in _READABLE
            if is_readable and not is_named:
                log.warning(
                    "%s is not named after anyone in the campaign, as %s is, so it was not read.", path, example
                )
            elif is_named and not is_readable:
                log.warning("%s is in a format that qam cannot read. Save it as xlsx or CSV.", path)
        if not any(sheets.files_of(person) for sheets in self._questions for person in self._campaign.roles):
            raise QamError(f"{self._folder} holds no sheet of this campaign, such as {example}. Check the folder.")

    def receive(self, person: str) -> list[Answer]:
        return [answer for sheets in self._questions for answer in sheets.receive(person)]

    def send(self, person: str) -> dict[str, Any]:
        sent = [sheets.send(person, self._format) for sheets in self._questions]
        return {
            "added": sum(one.added for one in sent),
            "removed": sum(one.removed for one in sent),
            "where": ", ".join(str(one.path) for one in sent if one.path) or None,
        }


class _QuestionSheets:
    """Everyone's sheets for one question."""

    def __init__(
        self, campaign: Campaign, question: Question, folder: Path, oldest_first: list[Path], *, accept_older: bool
    ) -> None:
        self._campaign = campaign
        self._question = question
        self._folder = folder
        self._oldest_first = oldest_first
        self._accept_older = accept_older
        self._reader = SheetReader(campaign, question)

    def name(self, person: str) -> str:
        return f"{person}.{self._question.name}" if self._question.has_rows else person

    def files_of(self, person: str) -> list[Path]:
        return [path for path in self._oldest_first if fold(path.stem) == fold(self.name(person))]

    def _read(self, path: Path, person: str) -> Sheet:
        try:
            sheet = self._reader.read(path, person)
            if not sheet.is_signed:
                check_unsigned(self._campaign, sheet, person, self._readable_sheets)
        except QamError as error:
            raise PersonError(str(error)) from None
        return sheet

    def _readable_sheets(self, person: str) -> list[Sheet]:
        sheets = []
        for path in self.files_of(person):
            with suppress(QamError):  # It is reported in its owner's turn.
                sheets.append(self._reader.read(path, person))
        return sheets

    def _answers(self, sheets: list[Sheet]) -> list[Answer]:
        """What one person's sheets say together."""
        answers: dict[Key, Answer] = {}
        for sheet in sheets:
            found = sheet.answers if self._accept_older else hold_back_if_older(self._campaign, sheet)
            for key, answer in found.items():
                answers[key] = _of_two(self._campaign, answers[key], answer, sheet) if key in answers else answer
        # A note that was pulled stays until another replaces it.
        notes = (a.note or last_note(pulled_before(self._campaign, a)) for a in answers.values())
        return [a if note == a.note else a._replace(note=note) for a, note in zip(answers.values(), notes, strict=True)]

    def receive(self, person: str) -> list[Answer]:
        sheets = [self._read(path, person) for path in self.files_of(person)]
        for sheet in sheets:
            for stray in sheet.strays:
                log.warning("%s", stray)
            if sheet.unasked:
                log.warning(
                    "%d row(s) that ask nothing have a label or a note, which was not pulled. The first is %s.",
                    *(len(sheet.unasked), sheet.unasked[0]),
                )
            if sheet.elsewhere:
                log.warning(
                    "%s has %d label(s) on other tabs that its main tab lacks, the first at %s. They were not pulled. "
                    "Copy them to the main tab, or delete that tab if the other is the right one.",
                    *(sheet.path, len(sheet.elsewhere), sheet.elsewhere[0]),
                )
        answers = self._answers(sheets)
        if older := [answer for answer in answers if answer.problem.startswith(OLDER)]:
            log.warning(
                "%s's sheet looks like an older copy, so %d change(s) to pulled answers are held back, the first at "
                "%s. If they are meant, pull again with --accept-older. If not, push.",
                *(person, len(older), older[0].place),
            )
        return answers

    def send(self, person: str, format: SheetFormat | None) -> _Sent:
        writable = [path for path in self.files_of(person) if path.suffix.lower()[1:] in ("xlsx", "csv")]
        fitting = [path for path in writable if format in (None, path.suffix.lower()[1:])]
        path = fitting[-1] if fitting else self._folder / f"{self.name(person)}.{format or 'xlsx'}"
        pages = tasks_by_page(self._campaign, self._question, person)
        tasks = {key: cells for its in pages.values() for key, cells in its.items()}
        held = self._read(path, person) if fitting else Sheet(path)
        is_complete = held.tasks.keys() == tasks.keys() and all(
            told is None or is_written_as(tasks[key].get("their_notes") or tasks[key].get(KNOWN_COLUMN, ""), told)
            for key, told in held.tasks.items()
        )
        unchanged = _Sent(0, 0, path if fitting else None)
        if is_complete and not held.has_old_manual and not is_behind(self._campaign, held):
            return unchanged
        if fitting and (obstacle := self._obstacle(held, person)):
            if is_complete:
                return unchanged
            raise PersonError(obstacle)
        self._write(held, person, pages)
        self._drop_held_back(person, tasks, path)
        if any(KNOWN_COLUMN in cells and not held.tasks.get(key) for key, cells in tasks.items()):
            log.info("%s shows under `%s` where %s differed on the qualifying pages.", path, KNOWN_COLUMN, person)
        for typed, where in ((held.elsewhere, "labels on other tabs"), (held.unasked, "text in rows that ask nothing")):
            if typed:
                log.warning("%s had %s. Only the copy that was kept has that now.", path, where)
        page_of = self._campaign.page_of
        added = {page_of[item].id for item, _ in tasks.keys() - held.tasks.keys()}
        removed = {page_of[item].id for item, _ in held.tasks.keys() - tasks.keys()}
        return _Sent(len(added), len(removed), path)

    def _drop_held_back(self, person: str, written: Iterable[Key], path: Path) -> None:
        """The new sheet has the pulled labels again, so what an older copy said no longer waits."""
        restored = [a for item, _ in written if (a := held_back_label(self._campaign, item, person))]
        self._campaign.store(restored)
        for answer in restored:
            log.warning("%s: %s is %s again in %s.", person, answer.item, answer.label, path)

    def _obstacle(self, held: Sheet, person: str) -> str | None:
        """Why the sheet may not be replaced yet."""
        if held.strays:
            return f"{held.strays[0]} The sheet was left as it is."
        sheets = [held if path == held.path else self._read(path, person) for path in self.files_of(person)]
        if any(is_new(self._campaign, a) and not stands(self._campaign, a) for a in self._answers(sheets)):
            return (
                f"{held.path} has answers that were not pulled yet, so it was left as it is. "
                f"Run `qam annotate pull --sheets {self._folder}`, then push again."
            )
        return None

    def _write(self, held: Sheet, person: str, pages: dict[str, dict[Key, Cells]]) -> None:
        campaign, columns = self._campaign, columns_of(self._campaign, self._question, person)
        edition = f"{edition_prefix(campaign, person)}{campaign.last_row}"
        stamp = {"person": person, "edition": edition, "qam_format": str(FORMAT_VERSION)}
        rows, looks = [], []
        for cells, look in rows_of(campaign, person, pages, held.done):
            rows.append([stamp.get(name) or cells.get(name, "") for name in columns])
            looks.append(look)
        if held.path.exists():
            log.info("The sheet that is replaced is kept as %s", keep_copy(held.path, self._folder / REPLACED_FOLDER))
        write_sheet(held.path, columns, rows, self._question, looks)


def _of_two(campaign: Campaign, earlier: Answer, later: Answer, later_sheet: Sheet) -> Answer:
    """What two sheets of one person say on a row. A file's date changes in the mail, so it only breaks a tie."""
    if later.problem == CLEARED:
        return later if held_label(campaign, later_sheet, later) else earlier
    if says_nothing(later) or later.problem.startswith((ROWS_DELETED, OLDER)):
        return earlier
    is_unfinished = later.problem == UNFINISHED or campaign.page_of[later.item].id in later_sheet.doubts
    if is_unfinished and earlier.label and not later.label:
        return earlier
    if earlier.problem.startswith(_TWO_SHEETS):
        return earlier
    pulled = {entry.answer.label for entry in pulled_before(campaign, later)}
    if not earlier.label or not later.label or earlier.label == later.label or earlier.label in pulled:
        return later
    if later.label in pulled:
        return earlier
    return later._replace(label=None, problem=f"{_TWO_SHEETS}: {earlier.place} has {earlier.label}")
