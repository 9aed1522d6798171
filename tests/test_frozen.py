"""What users stored with an earlier qam still opens, and what a later qam stores is refused."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from transformers import AutoTokenizer, T5ForConditionalGeneration

import qam
from qam.models.base.recipes import load_recipe
from tests.helpers import read_csv, refused, write_csv, write_json
from tests.studies import without_the_encoder

FROZEN = Path(__file__).parent / "frozen"


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(FROZEN / "v1", tmp_path / "v1")


def test_no_sample_is_ever_rewritten():
    files = (path for path in FROZEN.glob("*/**/*") if path.is_file())
    found = {
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(FROZEN).as_posix()}" for path in files
    }
    assert found == set((FROZEN / "SHA256SUMS").read_text().splitlines())


def test_a_workspace_and_its_sheets_finish_their_campaign(v1):
    states = ("agreed", "disputed", "waiting")
    assert [qam.campaign_status(v1 / "workspace")[state] for state in states] == [2, 1, 1]
    qam.pull(v1 / "workspace", sheets=v1 / "sheets")
    qam.finalize(v1 / "workspace", v1 / "typed")
    assert qam.read_split(v1 / "typed" / "train.json") == qam.read_split(v1 / "corpus" / "train.json")


def test_a_quadtag_run_predicts_and_loads_in_plain_transformers(v1):
    split = v1 / "corpus" / "train.json"
    assert qam.predict(split, v1 / "found.json", model=v1 / "quadtag") == qam.read_split(split)
    assert T5ForConditionalGeneration.from_pretrained(v1 / "quadtag").config.d_model == 16
    assert AutoTokenizer.from_pretrained(v1 / "quadtag").tokenize("<SS>") == ["<SS>"]


def test_a_quadtag_run_trains_on(v1, monkeypatch):
    monkeypatch.chdir(v1)
    shutil.copytree("quadtag", load_recipe("recipe.toml").backbone)
    record = qam.train("quadtag", "quadtag", data="corpus", recipe="recipe.toml", epochs=61)
    assert (record["steps"], len(record["history"])) == (61, 61)
    assert record["history"][-1]["generation_loss"] < 0.1 * record["history"][0]["generation_loss"]


def test_an_extractor_run_gives_the_scores_that_it_gave(v1):
    stored = json.loads((v1 / "extraction.json").read_text())
    text = " ".join(sentence["text"] for sentence in stored["sentences"])
    found = qam.Extractor.load(v1 / "extractor").extract(text, topic=stored["topic"], threshold=0).to_json()
    assert len(stored["quadruplets"]) > 1
    assert found["quadruplets"] == [pytest.approx(q, abs=1e-3) for q in stored["quadruplets"]]


def test_a_document_file_opens_whole(tmp_path):
    *annotated, waiting = qam.read_documents(FROZEN / "documents-v1")
    first = annotated[0]
    assert (first.kinds[0], first.paragraphs, first.metadata) == ("heading", (0, 1, 1, 1, 2, 2), {"year": 2020})
    assert (first.sentences[2].text, first.sentences[2].plain) == ("A survey says **so**.", "A survey says so.")
    assert first.argument == qam.Argument({1: "Support", 5: "Against"}, {(1, 2): None})
    assert (len(annotated), waiting.argument) == (4, None)


def test_an_adapted_run_without_types_gives_the_scores_that_it_gave(tmp_path):
    run = FROZEN / "run-v2"
    found = qam.predict(FROZEN / "documents-v1", tmp_path / "found.jsonl", model=run / "extractor", threshold=0.05)
    for now, then in zip(found, qam.read_documents(run / "predicted.jsonl"), strict=True):
        assert (now.argument.claims, now.argument.links) == (then.argument.claims, then.argument.links)
        assert now.argument.claim_scores == pytest.approx(then.argument.claim_scores, abs=1e-3)
        assert now.argument.link_scores == pytest.approx(then.argument.link_scores, abs=1e-3)


def test_a_record_reaches_the_tables(v1):
    qam.write_tables(v1 / "tables", results=[v1 / "results"])
    (row,) = (r for r in read_csv(v1 / "tables" / "table3.csv") if (r["System"], r["Split"]) == ("QuadTAG", "test"))
    assert row["frozen: F1"] == "100.00"


def test_a_later_version_is_refused(v1):
    def from_the_future(path):
        write_json(v1 / path, json.loads((v1 / path).read_text()) | {"format_version": 99})

    from_the_future("quadtag/run.json")
    assert "Upgrade qam" in refused("predict", v1 / "corpus" / "train.json", "--model", v1 / "quadtag", "-o", v1 / "p")
    from_the_future("results/frozen/quadtag-seed0/record.json")
    assert "Upgrade qam" in refused("tables", "--results", v1 / "results", "-o", v1 / "tables")
    from_the_future("corpus/scheme.json")
    assert "Upgrade qam" in refused("stats", v1 / "corpus")
    write_csv(v1 / "sheets" / "eva.csv", [row | {"qam_format": 99} for row in read_csv(v1 / "sheets" / "eva.csv")])
    with pytest.raises(qam.QamError, match="Upgrade qam"):
        qam.pull(v1 / "workspace", sheets=v1 / "sheets")
    with closing(sqlite3.connect(v1 / "workspace" / "workspace.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade qam" in refused("annotate", "status", "-w", v1 / "workspace")


def test_a_workspace_with_models_opens_without_their_server(tmp_path):
    workspace = shutil.copytree(FROZEN / "campaign-v5" / "workspace", tmp_path / "workspace")
    qam.push(workspace, sheets=tmp_path / "sheets")
    assert qam.finalize(workspace, tmp_path / "gold")["documents_read_by_a_model"] == 3
    documents = qam.read_documents(tmp_path / "gold")
    assert {tuple(document.argument.claims) for document in documents} == {(0, 3, 5)}
    assert sum("chosen_by_model" in document.metadata for document in documents) == 2
    assert list(qam.agreement(workspace)["models"]) == ["llm:mock", "other"]


def test_a_study_keeps_its_hand_check(tmp_path):
    with without_the_encoder():
        (topic,) = qam.study(shutil.copytree(FROZEN / "study-v1", tmp_path / "study"))["topics"]
    assert (topic["documents"], topic["copies"], topic["checked"]) == (19, 2, 8)
