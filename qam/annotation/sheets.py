"""The transport that needs no server: a folder with a sheet for each person."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from qam.annotation.campaign import ADJUDICATOR, Campaign
from qam.annotation.history import Answer, split_shown
from qam.annotation.older_copies import OLDER, hold_back_if_older, is_behind
from qam.annotation.sheet_files import FORMAT_VERSION, is_written_as, keep_copy, write_sheet
from qam.annotation.sheet_reading import (
    ADJUDICATOR_COLUMNS,
    CLEARED,
    SOURCE,
    STAMP_COLUMNS,
    TASK_COLUMNS,
    Sheet,
    SheetReader,
    edition_prefix,
    last_note,
    pulled_before,
)
from qam.annotation.transport import PersonError
from qam.annotation.unsigned_sheets import check_unsigned
from qam.errors import QamError
from qam.files.atomic import remove_abandoned_drafts
from qam.schema import fold

log = logging.getLogger(__name__)

SheetFormat = Literal["xlsx", "csv"]
# The cells of each row by column, under the row's (item, `Task.shown`).
_Rows = dict[tuple[str, str], dict[str, str]]

REPLACED_FOLDER = "replaced"
_READABLE = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".txt")


class Sheets:
    def __init__(
        self, campaign: Campaign, folder: Path, format: SheetFormat | None = None, *, accept_older: bool = False
    ) -> None:
        if format not in (None, "xlsx", "csv"):
            raise QamError(f"Sheets are written as xlsx or csv, not {format!r}.")
        self._campaign = campaign
        self._folder = folder
        self._format = format
        self._accept_older = accept_older
        self._reader = SheetReader(campaign)
        # Names that begin with "." or "~" are drafts and lock files.
        self._all_files = [path for path in folder.glob("[!.~]*") if path.is_file()]
        readable = (path for path in self._all_files if path.suffix.lower() in _READABLE)
        self._oldest_first = sorted(readable, key=lambda path: (path.stat().st_mtime_ns, path.name))
        for written in (folder, folder / REPLACED_FOLDER):
            remove_abandoned_drafts(written)

    def _files_of(self, person: str) -> list[Path]:
        return [path for path in self._oldest_first if fold(path.stem) == fold(person)]

    def check_folder(self) -> None:
        names = set(map(fold, self._campaign.roles))
        for path in sorted(self._all_files):
            is_named, is_readable = fold(path.stem) in names, path.suffix.lower() in _READABLE
            if is_readable and not is_named:
                log.warning("%s is not named after anyone in the campaign, so it was not read.", path)
            elif is_named and not is_readable:
                log.warning("%s is in a format that qam cannot read. Save it as xlsx or CSV.", path)
        if not any(map(self._files_of, self._campaign.roles)):
            example = f"{self._campaign.active[0]}.xlsx"
            raise QamError(f"{self._folder} holds no sheet of this campaign, such as {example}. Check the folder.")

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
        for path in self._files_of(person):
            with suppress(QamError):  # It is reported in its owner's turn.
                sheets.append(self._reader.read(path, person))
        return sheets

    def _answers(self, sheets: list[Sheet]) -> list[Answer]:
        """What one person's sheets say together. The last counts, except where it is blank or an older copy."""
        answers: dict[tuple[str, str], Answer] = {}
        for sheet in sheets:
            found = sheet.answers if self._accept_older else hold_back_if_older(self._campaign, sheet)
            found = {k: a for k, a in found.items() if k not in answers or not a.problem.startswith((CLEARED, OLDER))}
            if any(key in answers and answers[key].label not in (None, a.label) for key, a in found.items()):
                log.warning("One person has several sheets that differ. The one saved last counts: %s", sheet.path)
            answers |= found
        # Like a label, a note that was pulled stays until another replaces it.
        return [a._replace(note=a.note or last_note(pulled_before(self._campaign, a))) for a in answers.values()]

    def receive(self, person: str) -> list[Answer]:
        sheets = [self._read(path, person) for path in self._files_of(person)]
        for sheet in sheets:
            for stray in sheet.strays:
                log.warning("%s", stray)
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
                "%s. If they are meant, pull again with --accept-older.",
                *(person, len(older), older[0].place),
            )
        return answers

    def send(self, person: str) -> dict[str, Any]:
        files = self._files_of(person)
        writable = [path for path in files if path.suffix.lower()[1:] in ("xlsx", "csv")]
        fitting = [path for path in writable if self._format in (None, path.suffix.lower()[1:])]
        path = fitting[-1] if fitting else self._folder / f"{person}.{self._format or 'xlsx'}"
        rows = self._rows(person)
        held = self._read(path, person) if fitting else Sheet(path)
        is_complete = held.tasks.keys() == rows.keys() and all(
            notes is None or is_written_as(rows[key]["their_notes"], notes) for key, notes in held.tasks.items()
        )
        unchanged = {"added": 0, "removed": 0, "where": str(path) if fitting else None}
        if is_complete and not is_behind(self._campaign, held):
            return unchanged
        if fitting and (obstacle := self._obstacle(held, person)):
            if is_complete:
                return unchanged
            raise PersonError(obstacle)
        self._write(path, person, rows)
        if held.elsewhere:
            log.warning("%s had labels on other tabs. They are now only in the copy that was kept.", path)
        added, removed = rows.keys() - held.tasks.keys(), held.tasks.keys() - rows.keys()
        return {"added": len(added), "removed": len(removed), "where": str(path)}

    def _obstacle(self, held: Sheet, person: str) -> str | None:
        """Why the sheet may not be replaced yet."""
        if held.strays:
            return f"{held.strays[0]} The sheet was left as it is."
        sheets = [held if path == held.path else self._read(path, person) for path in self._files_of(person)]
        if any(self._campaign.is_new(a) and not self._campaign.stands(a) for a in self._answers(sheets)):
            return (
                f"{held.path} has answers that were not pulled yet, so it was left as it is. "
                f"Run `qam annotate pull --sheets {self._folder}`, then push again."
            )
        return None

    def _write(self, path: Path, person: str, rows: _Rows) -> None:
        campaign = self._campaign
        columns = [*TASK_COLUMNS, *(ADJUDICATOR_COLUMNS if campaign.roles[person] == ADJUDICATOR else ())]
        stamp = [person, f"{edition_prefix(campaign, person)}{campaign.last_row}", str(FORMAT_VERSION)]
        cells = [[*(row[name] for name in columns), *stamp] for row in rows.values()]
        if path.exists():
            log.info("The sheet that is replaced is kept as %s", keep_copy(path, self._folder / REPLACED_FOLDER))
        write_sheet(path, [*columns, *STAMP_COLUMNS], cells, campaign.scheme)

    def _rows(self, person: str) -> _Rows:
        """A sheet has the person's open items, and the answers that they gave in a sheet, so that they can revise."""
        campaign, rows = self._campaign, {}
        open_items = set(campaign.open_items(person))
        for item in campaign.items.values():
            answer = None if item.id in open_items else campaign.answer(item.id, person)
            if item.id in open_items or (answer and answer.source == SOURCE):
                task = campaign.task(item.id, person)
                answer = answer or Answer(item.id, person, SOURCE, None, shown=task.shown)
                labels, request = split_shown(answer.shown)
                rows[item.id, answer.shown] = {
                    "id": item.id,
                    "topic": item.topic,
                    "claim": "\n".join(item.claim_lines()),
                    "evidence": item.evidence,
                    "context": f"{item.before} >>> {item.evidence} <<< {item.after}".strip(),
                    "label": answer.label or "",
                    "note": last_note(pulled_before(campaign, answer)),
                    "answers": labels,
                    "their_notes": task.notes,
                    "request": request,
                }
        return rows
