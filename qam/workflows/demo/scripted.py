"""Scripted stand-ins for people, which answer their tasks through Label Studio's API."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from qam.annotation.studio.client import Client
from qam.progress import progress


def choice_result(label: str, control: str = "type", subject: str = "context") -> list[dict[str, Any]]:
    """What the labelling page submits."""
    return [{"from_name": control, "to_name": subject, "type": "choices", "value": {"choices": [label]}}]


def with_slip(label: str, labels: Sequence[str], slip_rate: float, seed: str) -> str:
    generator = random.Random(seed)
    return generator.choice([other for other in labels if other != label]) if generator.random() < slip_rate else label


def answer_open_tasks(
    client: Client, person: str, project: int, reference: Mapping[str, str], labels: Sequence[str], slip_rate: float
) -> None:
    """Give each item its reference type, or at `slip_rate` another. Slips are seeded by person and item."""
    tasks = [task for task in client.tasks(project) if not task.touched]
    with progress(f"{person} is labelling", len(tasks)) as advance:
        for task in tasks:
            # The few sentences that the reference lacks get the scheme's last label, its catch-all.
            label = with_slip(reference.get(task.item, labels[-1]), labels, slip_rate, f"{person} {task.item}")
            client.annotate(task.id, choice_result(label))
            advance()
