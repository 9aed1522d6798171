"""A full push and pull at the paper's size, beside a bare SDK import and export of the same tasks."""

import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

from label_studio_sdk import LabelStudio

import qam
from benchmarks.lines import Line
from qam.annotation.campaign import open_campaign
from qam.annotation.pages import ItemPage
from qam.annotation.studio.page import label_config, task_data
from qam.annotation.studio.server import Server
from qam.resources import resource
from qam.workflows.demo.scripted import choice_result

SENTENCES = 8400
_ANNOTATORS = ("a", "b", "c", "d")


def write_large_corpus(folder: Path) -> Path:
    """The sample's sentences, doubled to the length of real ones, in as many articles as it takes."""
    sample = qam.read_split(resource("sample", "qam", "dev.json"))
    labels = tuple(qam.Quadruplet(0, evidence, qam.Stance.SUPPORT, None) for evidence in range(1, 5))
    windows = []
    for number in range(SENTENCES // len(labels)):
        source = sample[number % len(sample)]
        windows.append(qam.Window(str(number), source.topic, tuple(f"{s} {s}" for s in source.sentences), labels))
    qam.write_split(folder / "train.json", windows)
    return folder / "train.json"


def answer_everything(database: Path, projects: Sequence[int]) -> None:
    """Answer each task straight in Label Studio's database: through its API, 16,800 answers take half an hour."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.executemany(
            "INSERT INTO task_completion (task_id, project_id, result, completed_by_id, updated_by_id, was_cancelled, "
            "ground_truth, result_count, created_at, updated_at) "
            "SELECT id, project_id, ?, 1, 1, 0, 0, 1, datetime(), datetime() FROM task WHERE project_id = ?",
            [(json.dumps(choice_result("Case")), project) for project in projects],
        )


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _one_round(server: Server, corpus: Path, workspace: Path) -> list[float]:
    """Seconds for the bare import, push, the bare export, and pull."""
    url, token = server.access.url, server.access.token
    sdk: Any = LabelStudio(base_url=url, api_key=token, timeout=900, max_retries=0)
    qam.init_campaign(corpus, workspace, annotators=_ANNOTATORS, adjudicator="e")
    with open_campaign(workspace) as campaign:
        config = label_config(campaign.scheme, "bare", adjudicating=False)
        batches = [
            [{"data": task_data(cast(ItemPage, page).item, name)} for page in campaign.open_pages(name)]
            for name in _ANNOTATORS
        ]

    def bare_import() -> None:
        for batch in batches:
            sdk.projects.import_tasks(sdk.projects.create(title="bare", label_config=config).id, request=batch)

    times = [_seconds(bare_import), _seconds(lambda: qam.push(workspace, url=url, token=token))]
    projects = [qam.campaign_status(workspace)["people"][name]["project_id"] for name in _ANNOTATORS]
    answer_everything(server.access_file.with_name("label_studio.sqlite3"), projects)
    times.append(_seconds(lambda: [sdk.projects.exports.as_json(project) for project in projects]))
    times.append(_seconds(lambda: qam.pull(workspace, url=url, token=token)))
    if qam.campaign_status(workspace)["agreed"] != SENTENCES:
        raise RuntimeError("The pull did not bring every answer back.")
    return times


def measure(scratch: Path, repeats: int) -> list[Line]:
    corpus = write_large_corpus(scratch)
    with qam.serve(scratch / "server", port=0) as server:
        rounds = [_one_round(server, corpus, scratch / f"workspace-{number}") for number in range(repeats)]
    imports, pushes, exports, pulls = map(list, zip(*rounds, strict=True))
    return [
        Line("push, 16,800 tasks", "bare SDK import", imports, pushes),
        Line("pull, 16,800 answers", "bare SDK export", exports, pulls),
    ]
