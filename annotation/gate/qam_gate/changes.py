"""The answers that have changed since the server started, so that a round reads only those."""

import threading
from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete, post_save
from tasks.models import Annotation, AnnotationDraft, Task

# The project and the page of each answer that has changed since the server started.
_changes: list[tuple[int, str]] = []
_changed = threading.Condition()


def _note_change(sender: Any, instance: Any, **_: object) -> None:
    """A draft is news only where it would change a submitted answer."""
    if sender is Annotation or instance.annotation_id:
        change = Task.objects.filter(pk=instance.task_id).values_list("project_id", "data__item").first()

        def tell() -> None:
            with _changed:
                _changes.extend([change] if change else [])
                _changed.notify_all()

        transaction.on_commit(tell)


for _signal in (post_save, post_delete):
    for _model in (Annotation, AnnotationDraft):
        _signal.connect(_note_change, sender=_model)


def changes_after(seen: int) -> list[tuple[int, str]]:
    """It waits up to a second for one."""
    with _changed:
        _changed.wait_for(lambda: len(_changes) > seen, timeout=1)
        return _changes[seen:]
