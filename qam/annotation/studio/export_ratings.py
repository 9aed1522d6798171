"""Label Studio's export files as ratings, whether or not qam made the project."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from qam.annotation.studio.annotations import Annotation, read_export
from qam.annotation.studio.answers import last_word, read_choice
from qam.errors import QamError
from qam.metrics.ratings import Rating

log = logging.getLogger(__name__)


def export_ratings(path: Path) -> Iterator[Rating]:
    """Ratings from any project with one Choices control, whether or not qam made it."""
    tasks = read_export(path, {})
    controls = sorted({name for task in tasks for annotation in task.annotations for name in annotation.choices})
    if len(controls) != 1:
        found = f"several Choices controls ({', '.join(controls)})" if controls else "no answers to a Choices control"
        raise QamError(f"{path} has {found}. Agreement needs exactly one: pass a table of its labels instead.")
    occurrences: Counter[str] = Counter()
    for task in tasks:
        ours = "qam_format" in task.data
        if ours and "answers" in task.data:  # The adjudicator's task.
            continue
        # Task ids differ between projects, so files are joined by the task's own id field, or else its content.
        item = next((str(task.data[key]) for key in ("item", "item_id", "id") if key in task.data), None)
        if item is None:
            content = json.dumps(task.data, sort_keys=True, ensure_ascii=False)
            occurrences[content] += 1
            item = f"{content} #{occurrences[content]}"
        by_annotator: dict[str, list[Annotation]] = defaultdict(list)
        for annotation in task.annotations:
            account = annotation.made_by
            by_annotator[str(task.data["person"]) if ours else account.email or str(account.id)].append(annotation)
        text = next((str(task.data[key]) for key in ("evidence", "text", "sentence") if key in task.data), "")
        for annotator, annotations in by_annotator.items():
            where = f"{path}, task {task.id}"
            choice, problem = read_choice(last_word(annotations))
            if problem.startswith("several"):
                log.warning("%s: %s gave %s, which counts as missing.", where, annotator, problem)
            yield Rating(item, annotator, choice or "", where, str(task.data.get("article", "")), text)
