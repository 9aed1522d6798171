"""Kills at the paper's size: 8,400 sentences, 16,800 tasks."""

import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress

import pytest

import qam
from benchmarks.campaign import SENTENCES, answer_everything, write_large_corpus
from qam.annotation.campaign import open_campaign
from qam.annotation.studio.client import Client
from qam.annotation.studio.server_folder import prepare_folder
from tests.annotation.studio_helpers import project_of
from tests.helpers import PEOPLE, start, wait_for

pytestmark = pytest.mark.slow


def count(database, table):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database, timeout=0)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    return 0


def test_push_and_pull_survive_kills_of_client_and_server(tmp_path, own_server):
    workspace = tmp_path / "w"
    qam.init_campaign(write_large_corpus(tmp_path), workspace, annotators=PEOPLE, adjudicator="eva")
    own_server(workspace)
    theirs, ours = prepare_folder(workspace, "") / "label_studio.sqlite3", workspace / "workspace.sqlite"
    projects_before = count(theirs, "project")

    def interrupt(command, database, table, delay, server=None):
        """Kill the command, or the server under it, `delay` seconds after it has added to a table."""
        before = wait_for(lambda: count(database, table)) if database == theirs else count(database, table)
        process = start("annotate", command, "-w", workspace)
        wait_for(lambda: count(database, table) > before)
        time.sleep(delay)
        (server.process if server else process).kill()
        assert process.wait() != 0, "it finished before the kill"

    with qam.serve(workspace, port=0, sync=False) as server:
        Client(server.access.url, server.access.token).create_project(title="Somebody else's")
        interrupt("push", theirs, "project", 0)
        # The import that this one leaves in flight races with the next push.
        interrupt("push", theirs, "project", 0.7)
        interrupt("push", theirs, "project", 0.3, server)
    with qam.serve(workspace, port=0, sync=False) as server:
        qam.push(workspace)
        client = Client(server.access.url, server.access.token)
        held = Counter((task.item, name) for name in PEOPLE for task in client.tasks(project_of(workspace, name)))
        with open_campaign(workspace) as campaign:
            assert held == Counter((item, name) for item, pair in campaign.raters.items() for name in pair)
        assert held.total() == 2 * SENTENCES
        assert count(theirs, "project") == projects_before + 1 + 5

        answer_everything(theirs, [project_of(workspace, name) for name in PEOPLE])
        interrupt("pull", ours, "answers", 0)
        interrupt("pull", ours, "answers", 0.5, server)
    with qam.serve(workspace, port=0, sync=False):
        qam.pull(workspace)
    assert count(ours, "answers") == 2 * SENTENCES
    assert qam.campaign_status(workspace)["waiting"] == 0
