"""The manual's commands work as written, on the sample. A comment that says "long" or "online" excuses one."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import qam
from benchmarks.scripted import answer_open_pages
from qam.annotation.studio.client import Client
from qam.annotation.studio.server import local_access
from qam.cli.reference import reference
from qam.workflows.demo.from_texts import reference_readings
from tests.helpers import ROOT, SAMPLE, wait_for, write_csv

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXCUSED = re.compile(r"#.*\b(long|online)\b")


def steps(page):
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            yield [sys.executable, "-c", block]
        else:
            yield from (["bash", "-c", line] for line in block.splitlines() if line and not EXCUSED.search(line))


def lay_out_what_a_reader_has(folder):
    shutil.copytree(SAMPLE, folder / "data")
    shutil.copytree(SAMPLE, folder / "sample")
    (folder / "essays").mkdir()
    essay = Path(shutil.copy(SAMPLE / "essay.txt", folder / "essays")).read_text()
    write_csv(folder / "speeches.csv", [{"id": 1, "motion": "Should we ban cars?", "speech": essay}])
    lines = filter(None, essay.splitlines())
    write_csv(folder / "comments.csv", [{"text": line, "region": "NS"[n % 2]} for n, line in enumerate(lines)])
    write_csv(folder / "ratings.csv", [{"item": n, "ana": n % 2, "ben": n % 3} for n in range(9)])


def do_the_labelling(folder):
    """Scripts stand in for the team, until nothing is open. The server's own rounds carry their answers."""
    workspace, readings = folder / "qam-workspace", reference_readings(folder)
    access = local_access(workspace)
    client = Client(access.url, access.token)

    def is_done():
        status = qam.campaign_status(workspace)
        for name, person in status["people"].items():
            if person["project_id"]:
                answer_open_pages(client, workspace, name, readings, 0.03 * (name != "eva"))
        return not status["waiting"] + status["disputed"]

    wait_for(is_done, 600)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.name)
def test_the_commands_run(tmp_path, page, request):
    lay_out_what_a_reader_has(tmp_path)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    has_server = False
    with ExitStack() as running:
        for step in steps(page):
            command = step[-1].partition("#")[0].strip()
            if command == "qam annotate serve":  # It never returns, and its usual port may be taken.
                request.getfixturevalue("own_server")(tmp_path / "qam-workspace")
                running.enter_context(qam.serve(tmp_path / "qam-workspace", port=0))
                has_server = True
                continue
            if has_server and command.startswith(("qam iaa", "qam annotate finalize", "qam annotate grow")):
                do_the_labelling(tmp_path)
            done = subprocess.run(step, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{step[-1]}\n{done.stderr}"


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", ROOT / "models/pretrained/extractor/README.md"],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_of_commands_is_that_of_the_code():
    assert (ROOT / "docs" / "commands.md").read_text() == reference(), "run: make reference"
