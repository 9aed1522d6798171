"""What one person's sheet says."""

import hashlib
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from qam.annotation.campaign import Campaign
from qam.annotation.history import CLEARED, Answer, shown_text, split_shown
from qam.annotation.question import Question
from qam.annotation.sheets.answers import (
    NOTE_ALONE,
    SOURCE,
    Key,
    Sheet,
    answers_of_pages,
    last_note,
    pulled_before,
    says_nothing,
    was_answered,
)
from qam.annotation.sheets.done_marks import is_done_mark, is_unticked, is_yes
from qam.annotation.sheets.files import check_version, is_written_as, likeness_key, saved_at, uncomputed_labels
from qam.annotation.sheets.rows import (
    ADJUDICATOR_COLUMNS,
    ITEM_COLUMNS,
    KNOWN_COLUMN,
    PAGE_COLUMNS,
    STAMP_COLUMNS,
    Cells,
)
from qam.annotation.sheets.writing import MANUAL_TAB, manual_of
from qam.annotation.stored import ADJUDICATOR
from qam.errors import QamError
from qam.files.csv_output import unprotect
from qam.files.tables import Table, column_key, table_of
from qam.files.tabs import Tab, read_tabs, trim
from qam.labels import fold

_KNOWN = {*ITEM_COLUMNS, *PAGE_COLUMNS, *ADJUDICATOR_COLUMNS, *STAMP_COLUMNS}
_ROWS_SEARCHED = 50
# A few stray rows are slips. More mean that the file is somebody else's sheet.
_MOST_STRAYS = 0.1
_ID_START = re.compile(r"[a-z]{2}-[0-9a-f]{12}")
# The adjudicator's sheet shows labels in some of these, and a sentence may be a single word.
_WRITTEN_BY_QAM = (_KNOWN | {"settled", KNOWN_COLUMN}) - {"done", "note"}


def edition_prefix(campaign: Campaign, person: str) -> str:
    """Unlike a name such as 007 or José, no spreadsheet program changes it."""
    return f"qam-{hashlib.sha256(f'{campaign.id} {person}'.encode()).hexdigest()[:8]}-"


def _columns_known(tab: Tab) -> tuple[bool, bool]:
    """The first tab that has these columns is the sheet's own, whichever others it gained or lost."""
    headers = [_KNOWN.intersection(map(column_key, row.cells)) for row in tab.rows[:_ROWS_SEARCHED]]
    header = max(headers, key=len, default=set())
    return {"id", "label"} <= header, bool(header & {"evidence", "sentence"})


def _whole_number(cell: str) -> int | None:
    """pandas saves a column that has blanks as 2.0."""
    found = re.fullmatch(r"([0-9]{1,8})(?:[.,]0+)?", cell)
    return int(found[1]) if found else None


class SheetReader:
    """Reads the sheets of one question."""

    def __init__(self, campaign: Campaign, question: Question) -> None:
        self._campaign = campaign
        self._question = question
        self._sentence_column = "sentence" if question.has_rows else "evidence"
        on_pages = ("page", "number", "done") if question.has_rows else ()
        self._optional = ("note", KNOWN_COLUMN, self._sentence_column, *on_pages, *ADJUDICATOR_COLUMNS, *STAMP_COLUMNS)
        self._names = {fold(name): name for name in campaign.roles}
        self._prefixes = {edition_prefix(campaign, name): name for name in campaign.roles}

    def read(self, path: Path, person: str) -> Sheet:
        tabs = read_tabs(path, is_column=lambda name: column_key(name) in _KNOWN)
        own_tab = max(tabs, key=_columns_known, default=Tab("", []))
        table = table_of(path, own_tab, _KNOWN)
        columns = {name: table.required(name) for name in ("id", "label")}
        columns |= {name: position for name in self._optional if (position := table.column(name)) is not None}
        rows = {
            f"{path}, row {number}": {name: unprotect(cells[position]) for name, position in columns.items()}
            for number, cells in table.rows
        }
        for number, formula in uncomputed_labels(path, own_tab.name).items():
            if (row := rows.get(f"{path}, row {number}")) and not row["label"]:
                row["formula"] = formula
        sheet = Sheet(path, set(map(column_key, table.header)), saved=saved_at(path))
        self._read_stamps(sheet, person, rows)
        asked = self._read_rows(sheet, person, rows)
        if self._question.has_rows:
            self._find_misplaced_labels(sheet, table, rows)
        for tab in tabs:
            if tab is not own_tab:
                asked = self._read_other_tab(sheet, person, tab, asked)
        shown = {name.strip() for row in rows.values() for name in (row["label"], *row.get("answers", "").split("|"))}
        sheet.has_old_manual |= not shown.isdisjoint(self._campaign.former)
        self._read_answers(sheet, asked)
        return sheet

    def _read_stamps(self, sheet: Sheet, person: str, rows: dict[str, Cells]) -> None:
        # Only the first row's, since a row of totals sums this column too.
        check_version(next(iter(rows.values()), {}).get("qam_format", ""), sheet.path)
        first_places: dict[tuple[str, str], str] = {}
        for place, row in rows.items():
            first_places.setdefault((row.get("person", ""), row.get("edition", "")), place)
        editions = []
        for (named, edition), place in first_places.items():
            head, dash, number = edition.rpartition("-")
            written_for = self._prefixes.get(head + dash)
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

    def _is_theirs(self, item: str, person: str) -> bool:
        return self._campaign.may_answer(item, person) and self._campaign.question(item) is self._question

    def _read_rows(self, sheet: Sheet, person: str, rows: dict[str, Cells]) -> list[Answer]:
        """Each row that asks something, blank or not, as it reads on its own."""
        found: dict[Key, Answer] = {}
        foreign, without_id = [], {}
        marks: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for place, row in rows.items():
            item = fold(row["id"])
            if self._is_theirs(item, person):
                self._check_sentence(item, row, place)
                answer = self._answer(item, person, row, place, sheet.saved)
                key, page = (item, answer.shown), self._campaign.page_of[item].id
                sheet.tasks[key], found[key] = (
                    row.get("their_notes", row.get(KNOWN_COLUMN)),
                    _merged(found.get(key), answer),
                )
            elif not item and self._question.has_rows:
                without_id[place], page = row, fold(row.get("page", ""))
            else:
                foreign += [(place, item)] if _ID_START.match(item) else []
                if row["label"] or row.get("note"):
                    sheet.strays.append(_stray(place, row, person))
                continue
            if mark := row.get("done"):
                marks[page].append((mark, place))
        for page, its in marks.items():
            self._read_done(sheet, person, page, its)
        if len(foreign) > max(1, _MOST_STRAYS * (len(rows) - len(without_id))):
            raise self._misnamed(*foreign[0], len(foreign), person)
        for place, row in without_id.items():
            self._read_row_without_id(sheet, person, row, place)
        return list(found.values())

    def _read_done(self, sheet: Sheet, person: str, page: str, marks: list[tuple[str, str]]) -> None:
        """`marks` are what the page's rows have under `done`, each with its place."""
        for mark, place in [(mark, place) for mark, place in marks if not is_unticked(mark)] or marks[:1]:
            if is_done_mark(mark, person):
                sheet.done[page] = mark
            elif fold(mark) != "nan":  # As a script writes an empty cell.
                sheet.doubts[page] = f"{mark!r} under `done` does not say that the page is done. If it is, put x", place

    def _find_misplaced_labels(self, sheet: Sheet, table: Table, rows: dict[str, Cells]) -> None:
        """A blank row means No only if it has no label in another cell, and no formula that should give one."""
        names = [column_key(name) for name in table.header]
        typed_in = [position for position, name in enumerate(names) if name not in _WRITTEN_BY_QAM]
        for (_, cells), (place, row) in zip(table.rows, rows.items(), strict=True):
            if row["label"] or not (page := self._campaign.page_of.get(fold(row["id"]))):
                continue
            if row.get("formula"):
                sheet.doubts[page.id] = _no_value(row), place
            for position in typed_in:
                typed, name = cells[position].strip("?! "), names[position]
                # An added column may number the rows, and a yes is one even if a scheme has such a label.
                is_other = not typed or (typed.isdecimal() and name != "note") or (name == "done" and is_yes(typed))
                if not is_other and self._question.marks.find(typed):
                    column = f"`{table.header[position]}`" if name else "no heading"
                    problem = f"{cells[position]!r} is under {column}, and `label` is blank. Give the row a label"
                    sheet.doubts[page.id] = problem, place

    def _misnamed(self, place: str, item: str, count: int, person: str) -> QamError:
        campaign = self._campaign
        if campaign.may_answer(item, person):
            asked = campaign.question(item).name
            return QamError(f"{place} asks about {asked}, not {self._question.name}. Check the name of the file.")
        return QamError(
            f"{place}: {item!r} is not one of {person}'s items. Nor are {count - 1} more. "
            "Is this somebody else's sheet? Check its name."
        )

    def _read_row_without_id(self, sheet: Sheet, person: str, row: Cells, place: str) -> None:
        """It is context or a page's title, unless its id was erased."""
        question, campaign = self._question, self._campaign
        is_marked = row["label"] and question.scheme.find(row["label"]) != question.unmarked
        if not is_marked and not row.get("note"):
            return
        page, number = campaign.pages.get(fold(row.get("page", ""))), _whole_number(row.get("number", ""))
        if page and number is not None and number in page.numbers and campaign.roles[person] != ADJUDICATOR:
            item = page.items[page.numbers.index(number)]
            if item in campaign.asked_on(page, person) and (item, "") not in sheet.tasks:
                sheet.strays.append(f"{place} has lost its id. Restore it, as {item}, or remove the row.")
                return
        sheet.unasked.append(place)

    def _sentence(self, item: str) -> str:
        return self._campaign.page_of[item].texts(item, self._campaign.documents)[0]

    @cached_property
    def _any_sentence(self) -> set[str]:
        return set(map(likeness_key, set(map(self._sentence, self._campaign.page_of))))

    def _check_sentence(self, item: str, row: Cells, place: str) -> None:
        cell, own = row.get(self._sentence_column, ""), self._sentence(item)
        is_another = cell and cell != own and likeness_key(cell) != likeness_key(own)
        if is_another and likeness_key(cell) in self._any_sentence:
            raise QamError(f"{place}: the sentence is not that id's. Were some columns sorted alone? Undo that.")

    def _answer(self, item: str, person: str, row: Cells, place: str, saved: str) -> Answer:
        """A row on which nothing was ever typed has neither a label nor a problem."""
        scheme, typed, note = self._question.scheme, row["label"], row.get("note", "")
        label = scheme.find(typed) if typed else None
        answer = Answer(item, person, SOURCE, label, note=note, place=place, changed_at=saved)
        if self._campaign.roles[person] == ADJUDICATOR:
            answer = answer._replace(shown=self._shown(answer, row))
        if answer.label:
            return answer
        if typed:
            draft = typed if self._question.has_rows else ""
            return answer._replace(problem=scheme.complaint(typed).rstrip("."), draft=draft)
        if row.get("formula") and not self._question.has_rows:
            return answer._replace(problem=_no_value(row))
        if was_answered(self._campaign, answer):
            return answer._replace(problem=CLEARED)
        return answer._replace(problem=NOTE_ALONE) if note else answer

    def _shown(self, ruling: Answer, row: Cells) -> str:
        campaign = self._campaign
        labels, request = split_shown(row.get("answers", ""))
        seen = [self._question.scheme.find(name) or "" for name in labels.split("|")]
        if all(seen):
            return shown_text(seen, _whole_number(request or row.get("request", "")) or 1)
        # A row that the adjudicator added: it speaks of the labels as they were when it was first pulled.
        pulled = [a for a in campaign.history(ruling.item, ruling.person) if a.source == SOURCE and a.label]
        return pulled[-1].shown if pulled and ruling.label in (None, pulled[-1].label) else campaign.shown(ruling.item)

    def _read_answers(self, sheet: Sheet, rows: list[Answer]) -> None:
        campaign = self._campaign
        if self._question.has_rows:
            answers = answers_of_pages(campaign, rows, sheet, self._question.unmarked)
        else:
            answers = [row for row in rows if not says_nothing(row)]
        for answer in answers:
            mended = answer
            # One that was pulled may speak of an annotator who has been replaced since.
            is_new_ruling = answer.label and answer.shown and not was_answered(campaign, answer)
            if is_new_ruling and campaign.histories[answer.item].behind(answer.shown) is None:
                mended = answer._replace(label=None, problem="its `answers` are not what the annotators gave")
            if answer.note and is_written_as(known := last_note(pulled_before(campaign, answer)), answer.note):
                mended = mended._replace(note=known)
            sheet.answers[answer.item, answer.shown] = mended

    @cached_property
    def _manual(self) -> set[str]:
        return {
            likeness_key(trim(text)) for name, meaning, _ in manual_of(self._question)[1:] for text in (name, meaning)
        }

    def _read_other_tab(self, sheet: Sheet, person: str, tab: Tab, asked: list[Answer]) -> list[Answer]:
        """Such a tab may be a draft or a backup, so its labels are never taken. But a blank row then stays open.

        It needs no header. Returns `asked`, with that problem.
        """
        if tab.name == MANUAL_TAB:
            texts = {"", *(likeness_key(cell) for row in tab.rows for cell in row.cells)}
            sheet.has_old_manual = not self._manual <= texts
        own = {row.item: row for row in asked}
        elsewhere = {}
        for number, cells in tab.rows:
            item = next((fold(cell) for cell in cells if self._is_theirs(fold(cell), person)), None)
            labels = list(filter(None, map(self._question.marks.find, cells))) if item else []
            row = own.get(item or "")
            if item and labels and not (row and row.label in labels):
                sheet.elsewhere.append(where := f"tab {tab.name!r}, row {number}")
                row = row or Answer(item, person, SOURCE, None)
                if (says_nothing(row) or row.problem == NOTE_ALONE) and not self._campaign.answer(item, person):
                    place = f"{sheet.path}, {where}"
                    elsewhere[item] = row._replace(problem="the label is on another tab", place=place)
        return [row for row in asked if row.label or row.item not in elsewhere] + list(elsewhere.values())


def _no_value(row: Cells) -> str:
    return f"the formula under `label` has no value ({row['formula'][:40]}). Type the label"


def _stray(place: str, row: Cells, person: str) -> str:
    return f"{place}: {row['id']!r} is not one of {person}'s items. Restore its id, or remove the row."


def _merged(first: Answer | None, second: Answer) -> Answer:
    """Two rows for one task."""
    if first is None or says_nothing(first) or first.problem == CLEARED:
        return second
    if says_nothing(second) or second.problem == CLEARED:
        return first
    note = "\n".join(dict.fromkeys(filter(None, (first.note, second.note))))
    if first.label != second.label:
        return second._replace(label=None, problem="two rows give different labels", note=note, draft="")
    # If one of them has a mistyped label, the row must not pass for blank.
    return (second if second.draft else first)._replace(note=note)
