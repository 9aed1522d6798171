"""Split tasks of several sentences into a task for each item, which is then judged like any other."""

import re
from collections.abc import Iterable, Iterator, Sequence

from qam.annotation.campaign import Campaign
from qam.annotation.history import renamed_shown
from qam.annotation.pages import Page
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.studio.annotations import Annotation, ExportedTask
from qam.annotation.studio.rows import FEEDBACK, AskedRow, asked_rows

# As in "7: cut off?" and "7, 8: one sentence".
_NAMED_SENTENCES = re.compile(r"^\s*(\d{1,9}(?:[ ,]+\d{1,9})*) *:", re.MULTILINE)


def _noted_items(annotation: Annotation, page: Page, rows: Sequence[AskedRow]) -> set[str]:
    """What a page's note is about: the sentences that it names, or else those marked, or else the claim or the first.

    If it were about every row, `refer --noted` would have the adjudicator rule on whole pages.
    """
    if not annotation.note:
        return set()
    numbers = {int(n) for named in _NAMED_SENTENCES.findall(annotation.note) for n in re.findall(r"\d+", named)}
    return (
        {row.item for row in rows if page.number_of(row.item) in numbers}
        or {row.item for row in rows if annotation.choices.get(row.control)}
        or {row.item for row in rows if page.number_of(row.item) == page.claim}
        or {rows[0].item}
    )


def _by_row(annotation: Annotation, page: Page, rows: Sequence[AskedRow], unmarked: str | None) -> list[Annotation]:
    # A mark that belongs to no row was meant for some sentence, so then a blank row cannot be trusted.
    has_strays = bool(annotation.choices.keys() - {row.control for row in rows})
    blank = annotation._replace(choices={"": [unmarked]} if unmarked and not has_strays else {}, note="")
    noted = _noted_items(annotation, page, rows)
    parts = []
    for row in rows:
        marks = annotation.choices.get(row.control)
        part = blank._replace(choices={"": marks}) if marks else blank
        parts.append(part._replace(note=annotation.note) if row.item in noted else part)
    return parts


def _split(campaign: Campaign, person: str, task: ExportedTask) -> Iterator[ExportedTask]:
    page = campaign.pages.get(str(task.data.get("item")))
    rows = [row for row in asked_rows(task.data) if page and row.item in page.items]
    if page and task.data.get("answers") == FEEDBACK:
        return
    if not page or not rows or not campaign.may_answer(rows[0].item, person):
        yield task._replace(data={})  # To be reported as one task that is not theirs.
    elif task.annotations or task.drafts or task.touched_at:
        # A ruling is never implied.
        unmarked = None if campaign.roles[person] == ADJUDICATOR else campaign.questions[page.question].unmarked
        annotations, drafts = (
            [_by_row(annotation, page, rows, unmarked) for annotation in made]
            for made in (task.annotations, task.drafts)
        )
        for n, row in enumerate(rows):
            data = {"item": row.item, "answers": renamed_shown(row.shown, campaign.former)}
            made, begun = [parts[n] for parts in annotations], [parts[n] for parts in drafts]
            yield task._replace(data=data, annotations=made, drafts=begun)


def _without_replaced_blanks(tasks: Sequence[ExportedTask]) -> list[ExportedTask]:
    """A row that was left without a label comes again in a new task. Once that has one, the blank says nothing."""

    def is_ruled(task: ExportedTask) -> bool:
        return any(annotation.choices and not annotation.skipped for annotation in task.annotations)

    ruled = {tuple(task.data.values()) for task in tasks if is_ruled(task)}
    return [task for task in tasks if is_ruled(task) or tuple(task.data.values()) not in ruled]


def item_tasks(campaign: Campaign, person: str, tasks: Iterable[ExportedTask]) -> list[ExportedTask]:
    split = [part for task in tasks for part in _split(campaign, person, task)]
    may_be_blank = campaign.roles[person] == ADJUDICATOR or not all(its.unmarked for its in campaign.questions.values())
    return _without_replaced_blanks(split) if may_be_blank else split
