"""What one person's sheet says."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from qam.annotation.campaign import ADJUDICATOR, Campaign
from qam.annotation.history import Answer, Entry, shown_text, split_shown
from qam.annotation.sheet_files import check_version, is_written_as, likeness_key, saved_at
from qam.errors import QamError
from qam.files.csv_output import unprotect
from qam.files.tables import column_key, table_of
from qam.files.tabs import Tab, read_tabs
from qam.schema import fold

SOURCE = "sheet"
CLEARED = "the label was cleared"

TASK_COLUMNS = ("id", "topic", "claim", "evidence", "context", "label", "note")
ADJUDICATOR_COLUMNS = ("answers", "their_notes", "request")
STAMP_COLUMNS = ("person", "edition", "qam_format")
_KNOWN = {*TASK_COLUMNS, *ADJUDICATOR_COLUMNS, *STAMP_COLUMNS}
_OPTIONAL = ("note", "evidence", *ADJUDICATOR_COLUMNS, *STAMP_COLUMNS)
_ROWS_SEARCHED = 50
# A few stray rows are slips. More mean that the file is somebody else's sheet.
_MOST_STRAYS = 0.1


@dataclass
class Sheet:
    """Tasks and answers go by (item, `Task.shown`)."""

    path: Path
    columns: set[str] = field(default_factory=set)
    # The workspace's last answer row when the sheet was written. 0 if it does not say.
    edition: int = 0
    # When a workbook says that it was saved.
    saved: str = ""
    is_signed: bool = False
    # Each task that has a row, answered or not, with its cell of `their_notes`.
    tasks: dict[tuple[str, str], str | None] = field(default_factory=dict)
    answers: dict[tuple[str, str], Answer] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    # The tab and row of each label that another tab has and the sheet's own tab lacks.
    elsewhere: list[str] = field(default_factory=list)


def edition_prefix(campaign: Campaign, person: str) -> str:
    """Unlike a name such as 007 or José, no spreadsheet program changes it."""
    return f"qam-{hashlib.sha256(f'{campaign.id} {person}'.encode()).hexdigest()[:8]}-"


def pulled_before(campaign: Campaign, answer: Answer) -> list[Entry]:
    """What the same row of the person's sheet said at earlier pulls."""
    row = answer.person, SOURCE, answer.shown
    entries = campaign.histories[answer.item].entries
    return [entry for entry in entries if (entry.answer.person, entry.answer.source, entry.answer.shown) == row]


def last_note(entries: list[Entry]) -> str:
    return next((entry.answer.note for entry in reversed(entries) if entry.answer.note), "")


def _columns_known(tab: Tab) -> tuple[bool, int]:
    """The first tab that has these columns is the sheet's own, whichever others it gained or lost."""
    headers = [_KNOWN.intersection(map(column_key, row.cells)) for row in tab.rows[:_ROWS_SEARCHED]]
    header = max(headers, key=len, default=set())
    return {"id", "label"} <= header, len(header & {"id", "label", "evidence"})


class SheetReader:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._sentences = {item.id: likeness_key(item.evidence) for item in campaign.items.values()}
        self._any_sentence = set(self._sentences.values())
        self._names = {fold(name): name for name in campaign.roles}
        self._prefixes = {edition_prefix(campaign, name): name for name in campaign.roles}

    def read(self, path: Path, person: str) -> Sheet:
        tabs = read_tabs(path, is_column=lambda name: column_key(name) in _KNOWN)
        own_tab = max(tabs, key=_columns_known, default=Tab("", []))
        table = table_of(path, own_tab, _KNOWN)
        columns = {name: table.required(name) for name in ("id", "label")}
        columns |= {name: position for name in _OPTIONAL if (position := table.column(name)) is not None}
        rows = {
            f"{path}, row {number}": {name: unprotect(cells[position]) for name, position in columns.items()}
            for number, cells in table.rows
        }
        sheet = Sheet(path, set(map(column_key, table.header)), saved=saved_at(path))
        self._read_stamps(sheet, person, rows)
        self._read_rows(sheet, person, rows)
        for tab in tabs:
            if tab is not own_tab:
                self._read_other_tab(sheet, person, tab)
        return sheet

    def _read_stamps(self, sheet: Sheet, person: str, rows: dict[str, dict[str, str]]) -> None:
        # Only the first row's, since a row of totals sums this column too.
        check_version(next(iter(rows.values()), {}).get("qam_format", ""), sheet.path)
        editions = []
        for place, row in rows.items():
            head, dash, number = row.get("edition", "").rpartition("-")
            written_for = self._prefixes.get(head + dash)
            named = row.get("person", "")
            # Without an edition, a column of that name may be one that somebody added.
            owner = self._names.get(fold(named)) or written_for or (named if head.startswith("qam-") else "")
            if owner and owner != person:
                raise QamError(
                    f"{place} is {owner}'s, and the file is named after {person}. Is this somebody else's sheet? "
                    f"Check its name; if {person} did fill it in, put that name in its `person` column."
                )
            sheet.is_signed |= bool(owner)
            if written_for and number.isdecimal() and len(number) < 20:
                editions.append(int(number))
        sheet.edition = min(editions, default=0)

    def _read_rows(self, sheet: Sheet, person: str, rows: dict[str, dict[str, str]]) -> None:
        foreign = []
        for place, row in rows.items():
            item = fold(row["id"])
            if not self._campaign.may_answer(item, person):
                complaint = f"{place}: {row['id']!r} is not one of {person}'s items."
                foreign += [complaint] if item.startswith("ev-") else []
                if row["label"] or row.get("note"):
                    sheet.strays.append(f"{complaint} Restore its id, or remove the row.")
                continue
            sentence = likeness_key(row.get("evidence", ""))
            if sentence and sentence != self._sentences[item] and sentence in self._any_sentence:
                raise QamError(f"{place}: the sentence is not that id's. Were some columns sorted alone? Undo that.")
            answer = self._answer(item, person, row, place)._replace(changed_at=sheet.saved)
            key = item, answer.shown
            sheet.tasks[key] = row.get("their_notes")
            if answer.label or answer.problem:
                sheet.answers[key] = _merged(sheet.answers.get(key), answer)
        if len(foreign) > max(1, _MOST_STRAYS * len(rows)):
            raise QamError(
                f"{foreign[0]} Nor are {len(foreign) - 1} more. Is this somebody else's sheet? Check its name."
            )
        for key, answer in sheet.answers.items():
            known = last_note(pulled_before(self._campaign, answer))
            if answer.note and is_written_as(known, answer.note):
                sheet.answers[key] = answer._replace(note=known)

    def _answer(self, item: str, person: str, row: dict[str, str], place: str) -> Answer:
        """A row on which nothing was ever typed has neither a label nor a problem."""
        campaign, typed, note = self._campaign, row["label"], row.get("note", "")
        answer = Answer(item, person, SOURCE, campaign.scheme.find(typed), note=note, place=place)
        if campaign.roles[person] == ADJUDICATOR:
            answer = answer._replace(shown=self._shown(answer, row))
        if answer.label and answer.shown and campaign.histories[item].rows_behind(answer.shown) is None:
            return answer._replace(label=None, problem="its `answers` are not what the annotators gave")
        if answer.label:
            return answer
        if typed:
            return answer._replace(problem=campaign.scheme.complaint(typed).rstrip("."))
        if any(entry.answer.label for entry in pulled_before(campaign, answer)):
            return answer._replace(problem=CLEARED)
        return answer._replace(problem="a note without a label" if note else "")

    def _shown(self, ruling: Answer, row: dict[str, str]) -> str:
        campaign = self._campaign
        labels, request = split_shown(row.get("answers", ""))
        seen = [campaign.scheme.find(name) or "" for name in labels.split("|")]
        if all(seen):
            request = request or row.get("request", "")
            return shown_text(seen, int(request) if request.isdecimal() and len(request) < 9 else 1)
        # A row that the adjudicator added: it speaks of the labels as they were when it was first pulled.
        pulled = [a for a in campaign.history(ruling.item, ruling.person) if a.source == SOURCE and a.label]
        return pulled[-1].shown if pulled and ruling.label in (None, pulled[-1].label) else campaign.shown(ruling.item)

    def _read_other_tab(self, sheet: Sheet, person: str, tab: Tab) -> None:
        """Such a tab may be a draft or a backup, so its labels are reported and never taken. It needs no header."""
        campaign = self._campaign
        own_labels = {(item, answer.label) for (item, _), answer in sheet.answers.items()}
        keys = {key[0]: key for key in sheet.tasks}
        for number, cells in tab.rows:
            item = next((fold(cell) for cell in cells if campaign.may_answer(fold(cell), person)), None)
            labels = list(filter(None, map(campaign.scheme.find, cells))) if item else []
            if item and labels and not any((item, label) in own_labels for label in labels):
                where = f"tab {tab.name!r}, row {number}"
                sheet.elsewhere.append(where)
                key = keys.get(item, (item, ""))
                if key not in sheet.answers:
                    problem, place = "the label is on another tab", f"{sheet.path}, {where}"
                    sheet.answers[key] = Answer(item, person, SOURCE, None, problem, shown=key[1], place=place)


def _merged(first: Answer | None, second: Answer) -> Answer:
    """Two rows for one task."""
    if first is None or first.problem == CLEARED:
        return second
    if second.problem == CLEARED:
        return first
    note = "\n".join(dict.fromkeys(filter(None, (first.note, second.note))))
    if first.label != second.label:
        return second._replace(label=None, problem="two rows give different labels", note=note)
    return first._replace(note=note)
