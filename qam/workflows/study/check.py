"""The hand check: a random sample as a sheet, and the sides that a person gave it."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from qam.annotation.sheets.files import keep_copy, likeness_key, writable
from qam.errors import QamError, suggest
from qam.files.atomic import write_bytes, write_json
from qam.files.csv_output import unprotect
from qam.files.tables import read_table
from qam.files.text import read_json
from qam.files.workbook_output import workbook_bytes
from qam.labels import fold
from qam.schema import Side
from qam.workflows.study.documents import Entry, Studied, Topic, parse_side, topic_key
from qam.workflows.study.folder import FORMATS, REPLACED_FOLDER, csv_bytes, digest

log = logging.getLogger(__name__)

_COLUMNS = ("id", "topic", "text", "side")
_WIDTHS = (12, 30, 100, 12)
_READABLE = (".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv")
# By topic, a hash of the documents that the sample was drawn from.
_DRAWN_FILE = ".check.json"

Checked = dict[Entry, Side]


def _sheets(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if fold(path.stem) == "check" and path.suffix.lower() in _READABLE)


def _population(topic: Topic) -> str:
    return digest(sorted((entry.document.id, entry.document.text) for entry in topic.distinct))


class _Finder:
    """A row is known by its text as well as its id, since a spreadsheet turns an id such as 007 into 7."""

    def __init__(self, studied: Studied) -> None:
        self._by_id: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._by_text: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for topic in studied.topics:
            for entry in topic.entries:
                for key in {topic_key(topic.name), ""}:
                    self._by_id[key, fold(entry.document.id)].append(entry)
                    self._by_text[key, likeness_key(entry.document.text)].append(entry)

    def find(self, name: str, topic: str, text: str, taken: set[Entry]) -> Entry | None:
        named, worded = self._by_id[topic_key(topic), fold(name)], self._by_text[topic_key(topic), likeness_key(text)]
        candidates = [entry for entry in named if likeness_key(entry.document.text) == likeness_key(text)]
        candidates = candidates or (worded if text else []) or named
        return next((entry for entry in candidates if entry not in taken), next(iter(candidates), None))


def _rows(path: Path, finder: _Finder) -> Iterator[tuple[str, Entry | None, Side | None]]:
    table = read_table(path, _COLUMNS)
    columns = [table.required("id"), table.column("topic"), table.column("text"), table.required("side")]
    taken: set[Entry] = set()
    for number, cells in table.rows:
        name, topic, text, side = ("" if column is None else unprotect(cells[column]) for column in columns)
        if name or text or side:
            where, entry = f"{table.place}, row {number}", finder.find(name, topic, text, taken)
            taken.update(filter(None, [entry]))
            yield where, entry, parse_side(side, where)


def _answers(folder: Path, studied: Studied) -> tuple[Checked, list[str], int]:
    """The sides, the places of those whose document is not in the study, and how many rows were passed over."""
    checked: Checked = {}
    strays: list[str] = []
    passed_over, sheets = 0, _sheets(folder)
    for path in sheets:
        blank: dict[str, int] = defaultdict(int)
        for where, entry, side in _rows(path, _Finder(studied)):
            if entry is None:
                strays += [where] * bool(side)
            elif side is None:
                blank[entry.document.topic] += 1
            elif checked.setdefault(entry.original or entry, side) != side:
                raise QamError(
                    f"{where}: {entry.document.id!r}, or a copy of it, has another side elsewhere. Keep one."
                )
            else:
                passed_over += blank.pop(entry.document.topic, 0)
    return checked, strays, passed_over


def read_check(folder: Path, studied: Studied) -> Checked:
    checked, strays, passed_over = _answers(folder, studied)
    drawn = read_json(folder / _DRAWN_FILE) if (folder / _DRAWN_FILE).is_file() else {}
    for topic in studied.topics:
        if drawn.get(topic.name, _population(topic)) != _population(topic) and not checked.keys().isdisjoint(
            topic.entries
        ):
            raise QamError(
                f"The documents on {topic.name!r} have changed since the sample was drawn, so it is no longer a random "
                f"one. Draw it again, which keeps the answers that it can: qam study {folder} --sample N"
            )
    if strays:
        raise QamError(
            f"{strays[0]} has a side for a document that is not in this study. Restore its id, or delete the row."
        )
    if passed_over:
        log.warning(
            "%d row(s) of the hand check were passed over. Fill them in: leaving out the hard ones biases the shares.",
            passed_over,
        )
    return checked


def _drawn(topic: Topic, size: int, seed: int) -> list[Entry]:
    """In an order that each document's own hash decides, so that a larger sample begins with the smaller."""
    return sorted(topic.distinct, key=lambda entry: digest(seed, entry.document.id, entry.document.text))[:size]


def write_sample(
    folder: Path, studied: Studied, size: int, seed: int, format: str, force: bool
) -> Mapping[str, object]:
    if format not in FORMATS:
        raise QamError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if size < 1:
        raise QamError("A sample has at least one document. About 60 give a usable interval.")
    drawn = [entry for topic in studied.topics for entry in _drawn(topic, size, seed)]
    checked, before = _answers(folder, studied)[0], _sheets(folder)
    were_drawn = read_json(folder / _DRAWN_FILE) if (folder / _DRAWN_FILE).is_file() else {}
    populations = {topic.name: _population(topic) for topic in studied.topics}
    if (lost := checked.keys() - set(drawn)) and not force and were_drawn in ({}, populations):
        raise QamError(
            f"{before[0]} has {len(lost)} answer(s) that this sample would leave out. Draw a larger one with the same "
            "seed, or add --force."
        )
    rows: list[Sequence[str]] = [_COLUMNS]
    rows += [(its.document.id, its.document.topic, writable(its.document.text), checked.get(its, "")) for its in drawn]
    content = (
        csv_bytes(rows) if format == "csv" else workbook_bytes({"check": rows}, _WIDTHS, {3: list(map(str, Side))})
    )
    path = folder / f"check.{format}"
    for sheet in before:
        if sheet.read_bytes() != content:
            log.info("The sheet that is replaced is kept as %s", keep_copy(sheet, folder / REPLACED_FOLDER))
    write_bytes(path, content)
    for sheet in before:
        if not sheet.samefile(path):
            sheet.unlink()
    write_json(folder / _DRAWN_FILE, populations)
    return {"sheet": str(path), "documents": len(drawn), "checked": len(checked.keys() & set(drawn))}
