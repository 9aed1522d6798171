"""Push and pull both questions of a campaign, beside a bare SDK import and export of the same tasks."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path
from typing import Any

from label_studio_sdk import LabelStudio

import qam
from benchmarks.lines import Line
from benchmarks.questions import ANNOTATORS, CLAIMS_EACH, SENTENCES, invented_documents, true_label
from benchmarks.scripted import rows_result
from qam.annotation.campaign import open_campaign
from qam.annotation.question import CLAIMS, EVIDENCE, NO
from qam.annotation.studio.forms import form_of
from qam.annotation.studio.server import Server

DOCUMENTS = 800


def answer_every_page(database: Path, workspace: Path, spared: Collection[str] = ()) -> None:
    """Answer the annotators' open tasks straight in Label Studio's database, since its API takes too long.

    The documents with the `spared` ids stay open.
    """
    with open_campaign(workspace) as campaign, closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        unanswered = "SELECT id, data FROM task WHERE project_id = ? AND total_annotations = 0"
        for _, project in (campaign.projects[name] for name in campaign.annotators):
            answers = []
            for task, stored in connection.execute(unanswered, (project,)):
                data = json.loads(stored)
                page = campaign.pages[data["item"]]
                if page.doc_id in spared:
                    continue
                labels = {item: true_label(page.claim, page.number_of(item)) for item in page.items}
                result = rows_result(data, {item: label for item, label in labels.items() if label != NO})
                answers.append((task, project, json.dumps(result), len(result)))
            connection.executemany(
                "INSERT INTO task_completion (task_id, project_id, result, result_count, completed_by_id, "
                "updated_by_id, was_cancelled, ground_truth, created_at, updated_at) "
                "VALUES (?, ?, ?, ?, 1, 1, 0, 0, datetime(), datetime())",
                answers,
            )
            answered = ((task,) for task, *_ in answers)
            connection.executemany("UPDATE task SET total_annotations = 1, is_labeled = 1 WHERE id = ?", answered)


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _one_question(server: Server, workspace: Path, bare_projects: dict[str, int]) -> list[float]:
    """Seconds for the bare import, push, the bare export, and pull. Each export holds the earlier question too."""
    url, token = server.access.url, server.access.token
    sdk: Any = LabelStudio(base_url=url, api_key=token, timeout=900, max_retries=0)
    with open_campaign(workspace) as campaign:
        forms = {name: form_of(campaign, name) for name in ANNOTATORS}
        configs = {name: form.label_config("bare") for name, form in forms.items()}
        batches = {
            name: [{"data": data} for data in form.open_tasks(campaign.work_of(name), []).values()]
            for name, form in forms.items()
        }

    def bare_import() -> None:
        for name, batch in batches.items():
            if name not in bare_projects:
                bare_projects[name] = sdk.projects.create(title="bare", label_config=configs[name]).id
            sdk.projects.import_tasks(bare_projects[name], request=batch)

    times = [_seconds(bare_import), _seconds(lambda: qam.push(workspace, url=url, token=token))]
    answer_every_page(server.access_file.with_name("label_studio.sqlite3"), workspace)
    people = qam.campaign_status(workspace)["people"]
    times.append(_seconds(lambda: [sdk.projects.exports.as_json(people[name]["project_id"]) for name in ANNOTATORS]))
    times.append(_seconds(lambda: qam.pull(workspace, url=url, token=token)))
    return times


def _one_campaign(server: Server, corpus: Path, workspace: Path, documents: int) -> list[float]:
    qam.init_campaign(corpus, workspace, annotators=ANNOTATORS, adjudicator="eva")
    bare_projects: dict[str, int] = {}
    times = [seconds for _ in (CLAIMS, EVIDENCE) for seconds in _one_question(server, workspace, bare_projects)]
    status = qam.campaign_status(workspace)
    if status["agreed"] != status["items"] or status["questions"][EVIDENCE]["pages"] != documents * CLAIMS_EACH:
        raise RuntimeError("The pulls did not bring every answer back.")
    return times


def measure(scratch: Path, repeats: int, documents: int = DOCUMENTS) -> list[Line]:
    folder = scratch / "studio-pages"
    qam.write_documents(folder / "corpus" / "documents.jsonl", invented_documents(documents))
    with qam.serve(folder / "server", port=0) as server:
        runs = [_one_campaign(server, folder / "corpus", folder / f"workspace-{n}", documents) for n in range(repeats)]
    columns = map(list, zip(*runs, strict=True))
    sizes = (
        f"the claims of {documents:,} documents of {SENTENCES} sentences",
        f"the evidence of {documents * CLAIMS_EACH:,} claims",
    )
    return [
        Line(f"{command}, {size}", f"bare SDK {call}", next(columns), next(columns))
        for size in sizes
        for command, call in (("push", "import"), ("pull", "export"))
    ]
