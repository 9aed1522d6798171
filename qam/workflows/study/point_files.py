"""points.csv and matches.csv. A list of points that someone wrote or edited is never lost."""

import logging
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from qam.annotation.sheets.files import keep_copy
from qam.errors import QamError, suggest
from qam.files.atomic import write_bytes, write_json
from qam.files.csv_output import unprotect
from qam.files.tables import read_table
from qam.files.text import read_json
from qam.labels import fold
from qam.schema import Side
from qam.workflows.study.documents import Entry, Studied, parse_side, topic_key
from qam.workflows.study.folder import PREDICTIONS_FILE, REPLACED_FOLDER, csv_bytes, file_digest
from qam.workflows.study.points import Match, Point, is_sure

log = logging.getLogger(__name__)

POINTS_FILE, MATCHES_FILE = "points.csv", "matches.csv"
_COLUMNS = ("point", "topic", "stance", "text")
# Hashes of the two files and of the predictions behind them, and whether the points were given.
_RECORD_FILE = ".points.json"


def read_points(path: Path, studied: Studied) -> list[Point]:
    """`point` may be left blank, and so may `topic` where there is only one."""
    table = read_table(path, _COLUMNS)
    stances = table.required("stance") if studied.has_sides and table.column("side") is None else table.column("side")
    columns = [table.column("point"), table.column("topic"), stances, table.required("text")]
    topics = {topic_key(topic.name): topic.name for topic in studied.topics}
    points, names, strangers = [], set(), []
    for number, cells in table.rows:
        name, topic, stance, text = (
            "" if column is None else " ".join(unprotect(cells[column]).split()) for column in columns
        )
        where = f"{table.place}, row {number}"
        if not text:
            continue
        if not topic and len(topics) > 1:
            raise QamError(f"{where}: the point has no topic, and the study has several. Fill it in.")
        if (known := topics.get(topic_key(topic)) if topic else next(iter(topics.values()))) is None:
            strangers.append(f"{where}: the study has no topic {topic!r}. {suggest(topic, topics.values())[:300]}")
            continue
        if (side := parse_side(stance, where) if studied.has_sides else None) in (
            None,
            Side.NEITHER,
        ) and studied.has_sides:
            raise QamError(f"{where}: a point is for the topic or against it. Write Support or Against as its stance.")
        if name and (known, fold(name)) in names:
            raise QamError(f"{where}: another point is called {name!r} too. Give it another name, or none.")
        names.add((known, fold(name)))
        points.append(Point(name, known, side, text))
    if not points:
        raise QamError(strangers[0] if strangers else f"{path} has no point. Write each under `text`.")
    if strangers:
        log.warning("%d point(s) are left out. %s", len(strangers), strangers[0])
    return points


def number(points: Sequence[Point]) -> None:
    """Name those that have no name."""
    taken = {fold(point.name) for point in points}
    free = (name for its in count(1) if fold(name := f"P{its}") not in taken)
    for point in points:
        point.name = point.name or next(free)


def _record(folder: Path) -> dict[str, Any]:
    return dict(read_json(folder / _RECORD_FILE)) if (folder / _RECORD_FILE).is_file() else {}


def _is_as_written(path: Path, record: Mapping[str, Any]) -> bool:
    return file_digest(path) == record.get(path.name)


def check_unedited(folder: Path, given: Path | None, force: bool) -> None:
    path = folder / POINTS_FILE
    if path.is_file() and not (given or force or _is_as_written(path, _record(folder))):
        raise QamError(
            f"{path} has been edited. Use it with --points {path}, or have the points found anew with --force."
        )


def write_points(
    folder: Path, points: Sequence[Point], matches: Mapping[Entry, Match | None], *, are_given: bool, count_copies: bool
) -> None:
    def row_of(entry: Entry, found: Match | None) -> tuple[object, ...]:
        counts = bool(found and is_sure(found) and (count_copies or entry.original is None))
        best = (found.point.name, round(found.score, 6)) if found else ("", "")
        return entry.document.id, *best, str(counts).lower(), entry.document.topic

    files = {
        POINTS_FILE: csv_bytes([_COLUMNS, *((its.name, its.topic, its.side or "", its.text) for its in points)]),
        MATCHES_FILE: csv_bytes(
            [("id", "point", "score", "counted", "topic"), *(row_of(*its) for its in matches.items())]
        ),
    }
    record = _record(folder)
    for name, content in files.items():
        path = folder / name
        is_theirs = not _is_as_written(path, record) or (name == POINTS_FILE and record.get("given"))
        if path.is_file() and is_theirs and path.read_bytes() != content:
            log.info("The %s that is replaced is kept as %s", name, keep_copy(path, folder / REPLACED_FOLDER))
        write_bytes(path, content)
    hashes = {name: file_digest(folder / name) for name in (*files, PREDICTIONS_FILE)}
    write_json(folder / _RECORD_FILE, hashes | {"given": are_given})


def discard_outdated(folder: Path) -> None:
    """Once the documents have changed, what qam found on the earlier ones goes."""
    record = _record(folder)
    if record and not _is_as_written(folder / PREDICTIONS_FILE, record):
        for name in (MATCHES_FILE, *[POINTS_FILE] * (not record["given"])):
            if _is_as_written(folder / name, record):
                (folder / name).unlink()
