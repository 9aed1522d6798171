"""Scripted stand-ins for people on pages of sentences, for benchmarks and tests."""

from collections.abc import Iterable, Mapping
from typing import Any

from qam.annotation.campaign import open_campaign
from qam.annotation.question import NO
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.studio.client import Client
from qam.annotation.studio.rows import asked_rows
from qam.files.text import PathLike
from qam.progress import progress
from qam.schema import Document
from qam.workflows.demo.scripted import choice_result, with_slip


def rows_result(data: Mapping[str, Any], marks: Mapping[str, str]) -> list[dict[str, Any]]:
    """What the page of sentences submits for a task with this data. `marks` maps items to labels."""
    marked = (row for row in asked_rows(data) if row.item in marks)
    return [part for row in marked for part in choice_result(marks[row.item], row.control, f"{row.control}_text")]


def answer_open_pages(
    client: Client, workspace: PathLike, person: str, reference: Iterable[Document], slip_rate: float
) -> int:
    """Mark each pushed page as the reference has it, or a row at `slip_rate` otherwise. Returns how many pages.

    The reference has the campaign's documents, with the same ids, topics and sentences.
    """
    documents = {document.key: document for document in reference}
    with open_campaign(workspace) as campaign:
        _, project = campaign.projects[person]
        is_ruling = campaign.roles[person] == ADJUDICATOR
    # A round may have added pages since.
    tasks = [task for task in client.tasks(project) if not task.touched and task.item in campaign.pages]
    with progress(f"{person} is labelling", len(tasks)) as advance:
        for task in tasks:
            page, marks = campaign.pages[task.item], {}
            question = campaign.questions[page.question]
            for row in asked_rows(task.data):
                label = question.known_label(documents[page.key], page, row.item)
                label = with_slip(label, question.scheme.names, slip_rate, f"{person} {row.item}")
                if is_ruling or label != NO:
                    marks[row.item] = label
            client.annotate(task.id, rows_result(task.data, marks))
            advance()
    return len(tasks)
