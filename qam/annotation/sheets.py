"""The transport that needs no server: a folder with a sheet for each person."""

import logging
from pathlib import Path
from typing import Any, Literal, NamedTuple

from qam.annotation.campaign import ADJUDICATOR, Answer, Campaign
from qam.annotation.history import shown_text, split_shown
from qam.annotation.sheet_files import check_version, write_sheet
from qam.annotation.transport import PersonError
from qam.errors import QamError
from qam.files.csv_output import unprotect
from qam.files.tables import read_table
from qam.schema import fold

log = logging.getLogger(__name__)

SheetFormat = Literal["xlsx", "csv"]

SOURCE = "sheet"
COLUMNS = ("id", "topic", "claim", "evidence", "context", "label", "note")
ADJUDICATOR_COLUMNS = (*COLUMNS, "answers", "their_notes")
_READABLE = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".txt")
# A few stray rows are slips. More mean that the file is somebody else's sheet.
_MOST_STRAYS = 0.1


class _Sheet(NamedTuple):
    # Each (item, shown labels) that has a row, answered or not.
    tasks: set[tuple[str, str]]
    answers: dict[tuple[str, str], Answer]
    strays: list[str]


class Sheets:
    def __init__(self, campaign: Campaign, folder: Path, format: SheetFormat | None = None) -> None:
        if format not in (None, "xlsx", "csv"):
            raise QamError(f"Sheets are written as xlsx or csv, not {format!r}.")
        self._campaign = campaign
        self._folder = folder
        self._format = format
        self._sentences = {item.evidence for item in campaign.items.values()}
        # Oldest first. Names that begin with "." or "~" are drafts and lock files.
        found = (path for path in folder.glob("[!.~]*") if path.suffix.lower() in _READABLE)
        self._files = sorted(found, key=lambda path: (path.stat().st_mtime_ns, path.name))

    def _files_of(self, person: str) -> list[Path]:
        return [path for path in self._files if fold(path.stem) == fold(person)]

    def check_folder(self) -> None:
        known = {path for person in self._campaign.roles for path in self._files_of(person)}
        if not known:
            example = f"{self._campaign.active[0]}.xlsx"
            raise QamError(f"{self._folder} holds no sheet of this campaign, such as {example}. Check the folder.")
        for path in self._files:
            if path not in known:
                log.warning("%s is not named after anyone in the campaign, so it was not read.", path)

    def receive(self, person: str) -> list[Answer]:
        answers: dict[tuple[str, str], Answer] = {}
        for path in self._files_of(person):
            sheet = self._read(path, person)
            for stray in sheet.strays:
                log.warning("%s", stray)
            if any(key in answers and answers[key].label != found.label for key, found in sheet.answers.items()):
                log.warning("%s has several sheets that differ. The one saved last counts: %s", person, path)
            answers |= sheet.answers
        return list(answers.values())

    def send(self, person: str) -> dict[str, Any]:
        campaign = self._campaign
        writable = [path for path in self._files_of(person) if path.suffix.lower()[1:] in ("xlsx", "csv")]
        fitting = [path for path in writable if self._format in (None, path.suffix.lower()[1:])]
        path = fitting[-1] if fitting else self._folder / f"{person}.{self._format or 'xlsx'}"
        open_items = set(campaign.open_items(person))
        rows = dict(filter(None, (self._row(item, person, item in open_items) for item in campaign.items)))
        held = self._read(path, person) if fitting else _Sheet(set(), {}, [])
        if held.tasks == rows.keys() and (fitting or not rows):
            return {"added": 0, "removed": 0, "where": str(path) if fitting else None}
        if held.strays:
            raise PersonError(f"{held.strays[0]} The sheet was left as it is.")
        if fitting and any(map(campaign.is_new, self.receive(person))):
            raise PersonError(
                f"{path} has answers that were not pulled yet, so it was left as it is. "
                f"Run `qam annotate pull --sheets {self._folder}`, then push again."
            )
        columns = ADJUDICATOR_COLUMNS if campaign.roles[person] == ADJUDICATOR else COLUMNS
        write_sheet(path, columns, [row[: len(columns)] for row in rows.values()], campaign.scheme)
        return {"added": len(rows.keys() - held.tasks), "removed": len(held.tasks - rows.keys()), "where": str(path)}

    def _row(self, item_id: str, person: str, is_open: bool) -> tuple[tuple[str, str], list[str]] | None:
        """A sheet has the person's open items, and the answers that they gave in a sheet, so that they can revise."""
        answer = None if is_open else self._campaign.answer(item_id, person)
        if not is_open and (answer is None or answer.source != SOURCE):
            return None
        item, shown, their_notes = self._campaign.task(item_id, person)
        shown = answer.shown if answer else shown
        notes = [a.note for a in self._campaign.history(item_id, person) if (a.source, a.shown) == (SOURCE, shown)]
        context = f"{item.before} >>> {item.evidence} <<< {item.after}".strip()
        label, note = answer.label or "" if answer else "", notes[-1] if notes else ""
        claims = "\n".join(item.claim_lines())
        return (item_id, shown), [item_id, item.topic, claims, item.evidence, context, label, note, shown, their_notes]

    def _read(self, path: Path, person: str) -> _Sheet:
        try:
            table = read_table(path, ADJUDICATOR_COLUMNS)
            columns = {name: table.required(name) for name in ("id", "label")}
            optional = ("note", "evidence", "answers", "qam_format")
            columns |= {name: position for name in optional if (position := table.column(name)) is not None}
            rows = [
                (number, {name: unprotect(cells[n]) for name, n in columns.items()}) for number, cells in table.rows
            ]
            check_version(rows[0][1].get("qam_format", "") if rows else "", path)
        except QamError as error:
            raise PersonError(str(error)) from None
        sheet, foreign = _Sheet(set(), {}, []), []
        for number, row in rows:
            item, place = fold(row["id"]), f"{path}, row {number}"
            if not self._campaign.may_answer(item, person):
                complaint = f"{place}: {row['id']!r} is not one of {person}'s items."
                foreign += [complaint] if item.startswith("ev-") else []
                if row["label"] or row.get("note"):
                    sheet.strays.append(f"{complaint} Restore its id, or remove the row.")
                continue
            if row.get("evidence") in self._sentences and row["evidence"] != self._campaign.items[item].evidence:
                raise PersonError(f"{place}: the sentence is not that id's. Were some columns sorted alone? Undo that.")
            answer = self._answer(item, person, row, place)
            key = item, answer.shown
            sheet.tasks.add(key)
            if row["label"] or answer.note:
                first = sheet.answers.setdefault(key, answer)
                if first.label != answer.label:
                    sheet.answers[key] = answer._replace(label=None, problem="two rows give different labels")
        if len(foreign) > max(1, _MOST_STRAYS * len(rows)):
            raise PersonError(
                f"{foreign[0]} Nor are {len(foreign) - 1} more. Is this somebody else's sheet? Check its name."
            )
        return sheet

    def _answer(self, item: str, person: str, row: dict[str, str], place: str) -> Answer:
        scheme, typed = self._campaign.scheme, row["label"]
        label = scheme.find(typed)
        problem = "" if label else scheme.complaint(typed).rstrip(".") if typed else "a note without a label"
        answer = Answer(item, person, SOURCE, label, problem, row.get("note", ""), place=place)
        if self._campaign.roles[person] != ADJUDICATOR:
            return answer
        labels, request = split_shown(row.get("answers", ""))
        seen = [scheme.find(name) or "" for name in labels.split("|")]
        if all(seen):
            return answer._replace(shown=shown_text(seen, int(request or 1)))
        # A row that the adjudicator added: it speaks of the labels as they were when it was first pulled.
        earlier = [a for a in self._campaign.history(item, person) if a.source == SOURCE][-1:]
        return answer._replace(
            shown=earlier[0].shown if earlier and earlier[0].label == label else self._campaign.shown(item)
        )
