"""Label Studio's JSON, reduced to what matters. Its API accepts much that is no answer."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qam.annotation.studio.page import FORMAT_VERSION
from qam.errors import QamError, check_format_version
from qam.files.text import read_json


class Account(NamedTuple):
    id: int | None
    email: str

    def __str__(self) -> str:
        return self.email or f"account {self.id}"


class Annotation(NamedTuple):
    task: int | None
    made_by: Account
    edited_by: Account
    # ISO 8601 in UTC, so later ones sort later.
    changed_at: str
    skipped: bool
    # The choices of each Choices control.
    choices: dict[str, list[str]]
    note: str
    # How long the task was open.
    seconds: float


class ExportedTask(NamedTuple):
    id: int | None
    data: dict[str, Any]
    # Oldest first.
    annotations: list[Annotation]
    # Work that was begun and not submitted.
    drafts: list[Annotation]
    created_at: str = ""
    # When somebody last changed the task or its annotations. Empty if nobody has.
    touched_at: str = ""


def _account(value: Any, emails: Mapping[int, str]) -> Account:
    """It is a number in some replies and an object in others."""
    if isinstance(value, dict):
        return Account(value.get("id"), value.get("email") or emails.get(value.get("id", 0), ""))
    return Account(None, value) if isinstance(value, str) else Account(value, emails.get(value, ""))


def _listed(value: Any) -> list[str]:
    return [str(entry) for entry in value] if isinstance(value, list) else [] if value is None else [str(value)]


def _seconds(lead_time: Any) -> float:
    return float(lead_time) if isinstance(lead_time, int | float) and 0 < lead_time < math.inf else 0


def _annotation(task: int | None, raw: dict[str, Any], emails: Mapping[int, str]) -> Annotation:
    choices: dict[str, list[str]] = {}
    notes = []
    results = raw.get("result")
    for result in results if isinstance(results, list) else ():
        value = result.get("value") if isinstance(result, dict) else None
        if isinstance(value, dict) and "choices" in value:
            choices.setdefault(str(result.get("from_name")), []).extend(_listed(value["choices"]))
        elif isinstance(value, dict) and result.get("type") == "textarea":
            notes += _listed(value.get("text"))
    made_by, edited_by = _account(raw.get("completed_by"), emails), _account(raw.get("updated_by"), emails)
    if not edited_by.email and edited_by.id in (None, made_by.id):
        edited_by = made_by
    changed_at = str(raw.get("updated_at") or raw.get("created_at") or "")
    skipped, note = bool(raw.get("was_cancelled")), "\n".join(notes).strip()
    return Annotation(task, made_by, edited_by, changed_at, skipped, choices, note, _seconds(raw.get("lead_time")))


def _draft(task: int | None, raw: Any, emails: Mapping[int, str]) -> Annotation:
    """Some exports give only a draft's number."""
    return _annotation(task, raw | {"completed_by": raw.get("user")} if isinstance(raw, dict) else {}, emails)


def parse_tasks(entries: Any, emails: Mapping[int, str], where: str) -> list[ExportedTask]:
    remedy = "In Label Studio choose Export, then JSON: JSON-MIN and CSV leave out skips."
    if not isinstance(entries, list) or not entries:
        raise QamError(f"{where} holds no Label Studio tasks. {remedy}")
    tasks = []
    for number, entry in enumerate(entries, 1):
        try:
            data, raw = dict(entry["data"]), sorted(entry.get("annotations") or (), key=lambda a: a.get("id") or 0)
            annotations = sorted((_annotation(entry.get("id"), a, emails) for a in raw), key=lambda a: a.changed_at)
            drafts = [_draft(entry.get("id"), draft, emails) for draft in entry.get("drafts") or ()]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise QamError(f"{where}, entry {number}: not a task with its data and annotations. {remedy}") from None
        check_format_version(data.get("qam_format", FORMAT_VERSION), FORMAT_VERSION, f"{where}, task {entry.get('id')}")
        touched_at = str(entry.get("updated_at")) if entry.get("updated_by") else ""
        tasks.append(ExportedTask(entry.get("id"), data, annotations, drafts, str(entry.get("created_at")), touched_at))
    return tasks


def read_export(path: Path, emails: Mapping[int, str]) -> list[ExportedTask]:
    return parse_tasks(read_json(path), emails, str(path))
