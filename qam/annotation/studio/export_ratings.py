"""Label Studio's export files as tables of ratings, whether or not qam made the project."""

import json
import logging
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.annotation.studio.annotations import Annotation, ExportedTask, parse_tasks
from qam.errors import QamError, suggest
from qam.metrics.agreement.tables.names import Role, role_of
from qam.metrics.agreement.tables.sources import Column, Source, record_source

log = logging.getLogger(__name__)

# An uploaded file gets its project's number and a random prefix, so its path differs between installs.
_UPLOAD = re.compile(r"^(?:https?://[^/]+)?(?:/data)?/?upload/\d+/(?:[0-9a-f]{8}-)?")
_OUR_KEYS: tuple[str, ...] = ("item", "article", "evidence")


def is_full_export(entries: list[Any]) -> bool:
    return any(isinstance(entry, dict) and "data" in entry and "annotations" in entry for entry in entries)


def is_flat_export(source: Source) -> bool:
    """JSON-MIN and CSV have a row for each annotation."""
    return {"id", "annotator", "annotation_id", "lead_time"} <= {column.name for column in source.columns}


def full_export_sources(path: Path, entries: list[Any], control: str | None) -> list[Source]:
    """The JSON export, with a row for each task and account. An adjudicator's project gives no table."""
    tasks = parse_tasks(entries, {}, str(path))
    if any("qam_format" in task.data and "rows" in task.data for task in tasks):
        raise QamError(
            f"{path} holds pages of sentences. Read it with `qam annotate pull --export`, then run `qam iaa`."
        )
    tasks = [task for task in tasks if not ("qam_format" in task.data and "answers" in task.data)]
    if not tasks:
        return []
    control = _control(path, tasks, control)
    if not any(task.annotations for task in tasks):
        log.warning("%s has no annotations yet, so it is left out.", path)
        return []
    records, numbers, task_numbers, revised = [], [], [], 0
    for position, task in enumerate(tasks, 1):
        number = task.id if isinstance(task.id, int) else position
        ours = "qam_format" in task.data
        # The names that this table needs for itself must not be taken by the task's data.
        data: dict[str, Any] = {
            f"data {key}"
            if key == control or role_of(key) is Role.ANNOTATOR or role_of(key) is Role.NOTE
            else key: cell
            for key, cell in task.data.items()
        }
        for annotator, annotations in _by_annotator(path, task).items():
            answers = [a for a in annotations if not a.skipped and a.choices.get(control)]
            revised += len({tuple(answer.choices[control]) for answer in answers}) > 1
            label = _one_choice(answers[-1].choices[control]) if answers else ""
            note = answers[-1].note if answers else ""
            shown: dict[str, Any] = {key: data[key] for key in _OUR_KEYS if key in data} if ours else data
            records.append({"annotator": annotator, "note": note, **shown, control: label})
            numbers.append(number)
            task_numbers.append(str(position if task.id is None else task.id))
    source = record_source(path, records)
    source.row_word, source.row_numbers, source.tasks = "task", numbers, Column("id", task_numbers)
    source.label = next(column for column in source.columns if column.name == control)
    return [_tidied(source, revised)]


def _control(path: Path, tasks: list[ExportedTask], chosen: str | None) -> str:
    controls = sorted({name for task in tasks for annotation in task.annotations for name in annotation.choices})
    if not controls and not any(task.annotations for task in tasks):
        return ""
    if not controls:
        raise QamError(f"{path} has no answers to a Choices control. Agreement on spans and boxes is not measured.")
    if chosen is not None and chosen not in controls:
        raise QamError(f"{path} has no Choices control {chosen!r}. {suggest(chosen, controls)}")
    if chosen is None and len(controls) > 1:
        raise QamError(f"{path} has several Choices controls ({', '.join(controls)}). Choose one with --control.")
    return chosen or controls[0]


def _by_annotator(path: Path, task: ExportedTask) -> dict[str, list[Annotation]]:
    found = defaultdict(list)
    for annotation in task.annotations:
        account = annotation.made_by
        name = account.email or ("" if account.id is None else str(account.id))
        if "qam_format" in task.data:
            name = str(task.data.get("person", name))
        if not name and len(task.annotations) > 1:
            raise QamError(
                f"{path}, task {task.id}: its annotations do not say who made them (completed_by). Export the project "
                "again as JSON, or give a file for each annotator."
            )
        found[name or path.stem].append(annotation)
    return found


def _one_choice(choices: list[str]) -> str:
    """Several choices are written as JSON-MIN writes them."""
    distinct = list(dict.fromkeys(choices))
    return distinct[0] if len(distinct) == 1 else json.dumps({"choices": distinct}, ensure_ascii=False)


def flat_export_source(source: Source, control: str | None) -> Source:
    """JSON-MIN or CSV, with each account's latest row for a task. Their `id` is the task's."""
    tasks, accounts = source.named("id"), source.named("annotator")
    changed = source.find("updated_at") or source.find("created_at") or tasks
    oldest_first = sorted(range(len(tasks.cells)), key=changed.cells.__getitem__)
    kept = sorted({(tasks.cells[row], accounts.cells[row]): row for row in oldest_first}.values())

    def narrowed(column: Column) -> Column:
        return Column(column.name, [column.cells[row] for row in kept])

    columns = [narrowed(column) for column in source.columns if column is not tasks]
    flat = replace(source, columns=columns, row_numbers=[source.row_numbers[row] for row in kept])
    flat.tasks, flat.label = narrowed(tasks), flat.named(control) if control else None
    return _tidied(flat, len(tasks.cells) - len(kept))


def _tidied(source: Source, revised: int) -> Source:
    """Uploads under the names that they came with, and answers with several choices as missing."""
    if revised:
        log.warning("%s: an account answered a task more than once, %d time(s). Its latest counts.", source, revised)
    for column in source.columns:
        column.cells = [_UPLOAD.sub("", cell) for cell in column.cells]
        several = [row for row, cell in enumerate(column.cells) if _is_several(cell)]
        if several and source.label in (None, column):
            log.warning(
                "%s: %d answer(s) to %r have several choices, and count as missing. The first is in %s %s.",
                *(source, len(several), column.name, source.row_word, source.row_numbers[several[0]]),
            )
            for row in several:
                column.cells[row] = ""
    return source


def _is_several(cell: str) -> bool:
    with suppress(ValueError, RecursionError):
        return cell.startswith('{"choices"') and bool(json.loads(cell))
    return False
