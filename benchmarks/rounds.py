"""How soon a submitted page reaches the next person while `serve` runs, near the end of a large campaign."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import httpx

import qam
from benchmarks.lines import Line
from benchmarks.questions import ANNOTATORS, invented_documents
from benchmarks.scripted import rows_result
from benchmarks.studio_pages import DOCUMENTS, answer_every_page
from qam.annotation.campaign import open_campaign
from qam.annotation.studio.client import Client

_SPARED_DOCUMENTS = 4


def _seconds_until(is_there: Callable[[], bool]) -> float:
    started = time.perf_counter()
    while not is_there():
        if time.perf_counter() - started > 900:
            raise RuntimeError("The page never reached the next person.")
        time.sleep(0.1)
    return time.perf_counter() - started


def _nearly_finish(workspace: Path) -> float:
    """Returns the seconds of the last pull and push by hand."""
    with qam.serve(workspace, port=0, sync=False) as server:
        qam.push(workspace)
        for _ in ("claims", "evidence"):
            spared = set(map(str, range(_SPARED_DOCUMENTS)))
            answer_every_page(server.access_file.with_name("label_studio.sqlite3"), workspace, spared)
            started = time.perf_counter()
            qam.pull(workspace)
            qam.push(workspace)
        seconds = time.perf_counter() - started
        server.process.kill()  # There is nothing for a last pull.
        server.process.wait()
    return seconds


def measure(scratch: Path, documents: int = DOCUMENTS) -> list[Line]:
    workspace = scratch / "rounds" / "workspace"
    qam.write_documents(workspace.parent / "documents.jsonl", invented_documents(documents))
    qam.init_campaign(workspace.parent, workspace, annotators=ANNOTATORS, adjudicator="eva")
    by_hand = _nearly_finish(workspace)
    with open_campaign(workspace) as campaign:
        pages = [page for page in campaign.pages.values() if int(page.doc_id) < _SPARED_DOCUMENTS]
    with qam.serve(workspace, port=0) as server, ExitStack() as clients:
        owner = Client(server.access.url, server.access.token)
        people = {name: clients.enter_context(httpx.Client(base_url=server.public_url)) for name in campaign.active}
        for name, link in qam.links(workspace).items():
            people[name].get(link)

        def left() -> int:
            return int(people["eva"].get("qam/left/").json()["left"])

        times = []
        for disputes, page in enumerate(pages, 1):
            # The two agree on one claim, which opens its evidence, and differ on another.
            for name, marked in zip(campaign.raters[page.id], (page.items[:1], page.items[:2]), strict=True):
                (task,) = owner.tasks(campaign.projects[name][1], [page.id])
                result = rows_result(task.data, dict.fromkeys(marked, "Support"))
                people[name].post(
                    f"api/tasks/{task.id}/annotations/", json={"result": result}, timeout=120
                ).raise_for_status()
            times.append(_seconds_until(lambda: left() == disputes))  # noqa: B023
        server.process.kill()
        server.process.wait()
    first, *times = times
    note = f"the slowest took {max(times):.1f} s, and the first, behind the whole round at the start, {first:.0f} s"
    title = f"a submitted page reaches the adjudicator, {documents:,} documents"
    return [Line(title, "one pull and push by hand", [by_hand] * len(times), times, note=note)]
