import json
import logging
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

import qam
from qam.annotation.studio.process import running, wait_until_up
from qam.annotation.studio.server import server_settings, start_command
from qam.annotation.studio.server_folder import write_access
from tests.helpers import PEOPLE, SAMPLE, unused_port
from tests.language_server import serving

# Resolved now, since tests change the working directory.
DATA = os.environ.get("QAM_DATA") and Path(os.environ["QAM_DATA"]).resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """These fixtures start a server or a browser, or download a tokenizer."""
    for item in items:
        if {"studio", "browser", "tiny_t5", "tiny_encoder"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No test may reach the developer's own servers, nor inherit another test's logging."""
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    logger = logging.getLogger("qam")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def data():
    if not DATA:
        pytest.skip("needs the real data: make test DATA=...")
    return DATA


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """Not through the environment, by which the downloaded models are found too."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("qam.models.llm.cache.user_cache_path", lambda name: folder)
    return folder


@pytest.fixture
def llm(own_cache, monkeypatch):
    with serving() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        yield mock


@pytest.fixture
def corpus(tmp_path):
    qam.build_from_iam(SAMPLE / "iam", tmp_path / "corpus")
    return tmp_path / "corpus"


@pytest.fixture
def workspace(tmp_path, corpus):
    qam.init_campaign(corpus, tmp_path / "workspace", annotators=PEOPLE, adjudicator="eva")
    return tmp_path / "workspace"


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    """A T5 with random weights, small enough to train in seconds, and the real tokenizer."""
    import torch
    from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

    folder = tmp_path_factory.mktemp("tiny-t5")
    torch.manual_seed(0)
    config = T5Config(d_model=48, d_kv=12, d_ff=96, num_layers=2, num_heads=4, decoder_start_token_id=0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained("google-t5/t5-small").save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The same for the sentence models: a RoBERTa."""
    import torch
    from transformers import AutoTokenizer, RobertaConfig, RobertaModel

    folder = tmp_path_factory.mktemp("tiny-encoder")
    torch.manual_seed(0)
    config = RobertaConfig(hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2)
    RobertaModel(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained("FacebookAI/roberta-base").save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_extractor(tmp_path_factory, tiny_encoder):
    """A run that loads in no time. What it finds means nothing."""
    folder = tmp_path_factory.mktemp("tiny-extractor")
    (folder / "recipe.toml").write_text("linker_articles = 1\nepochs = 1")
    options = {"train": SAMPLE / "qam" / "dev.json", "backbone": tiny_encoder, "recipe": folder / "recipe.toml"}
    qam.train("extractor", folder / "run", **options)
    return folder / "run"


@pytest.fixture(scope="session", autouse=True)
def servers_folder(tmp_path_factory):
    """The data of the tests' servers stays out of the developer's own folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user-data")))
        yield


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    """A real Label Studio, shared by the tests. Each campaign has projects of its own."""
    with qam.serve(tmp_path_factory.mktemp("studio"), port=0) as server:
        yield server


def _copy_database(source, target):
    shutil.copy(source / ".env", target)
    name = "label_studio.sqlite3"
    with closing(sqlite3.connect(source / name)) as original, closing(sqlite3.connect(target / name)) as copy:
        original.backup(copy)


@pytest.fixture(scope="session")
def plain_studio(studio, tmp_path_factory):
    """A Label Studio as users run it themselves: without the gate, and with open sign-up."""
    folder, port = tmp_path_factory.mktemp("plain-studio"), unused_port()
    _copy_database(studio.access_file.parent, folder)
    access, log_file = replace(studio.access, url=f"http://127.0.0.1:{port}"), folder / "server.log"
    write_access(folder, access)
    with running(start_command(port), server_settings(folder, access), log_file) as process:
        wait_until_up(process, access.url, log_file)
        yield replace(studio, access=access, access_file=folder / "access.json", log_file=log_file, process=process)


@pytest.fixture(scope="session")
def own_server(studio):
    """Give a workspace a copy of the shared server's database, which saves a first start's minute of migrations.

    The copy lies where earlier releases kept it, and the next `serve` moves it.
    """

    def prepare(workspace, server=studio):
        target = workspace / "label-studio"
        target.mkdir(parents=True)
        (target / "access.json").write_text(json.dumps({"format_version": 1, **vars(server.access)}))
        _copy_database(server.access_file.parent, target)

    return prepare


@pytest.fixture
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=program, args=quiet)
