"""Training goes on from a trained model, and cross-validates."""

import json
import shutil
from dataclasses import replace

import pytest
import torch

import qam
from qam import Argument, Stance
from qam.models.base import runs
from qam.models.base.loading import open_run
from qam.models.extractor.features import read_passages
from qam.models.extractor.heads import Correction, corrected, folded
from qam.models.extractor.system import load_reader
from qam.models.training.starting import warn_if_worse
from qam.text.splitting import split_document
from tests.helpers import cli, cli_json, read_csv, refused, write_json
from tests.models.test_documents import invented, written

OWN_TYPES = {"Case": "Tale", "Expert": "Fact"}


def in_our_field(count):
    """With types of its own, and a last sentence that is a claim without evidence."""
    documents = []
    for document in invented(count, claims=2):
        longer = split_document(document.id, "T", f"{document.text}\nSo so so", markup=False)
        claims = {**document.argument.claims, len(document.sentences): Stance.SUPPORT}
        links = {link: OWN_TYPES[kind] for link, kind in document.argument.links.items()}
        documents.append(replace(longer, argument=Argument(claims, links)))
    return documents


@pytest.fixture(scope="module")
def field(tmp_path_factory, tiny_extractor):
    """A folder with a corpus, a test file and the adapted run; and what training printed."""
    folder = tmp_path_factory.mktemp("field")
    write_json(folder / "scheme.json", ["Fact", "Tale"])
    train, _ = (written(folder / f"{name}.jsonl", in_our_field(n)) for name, n in (("train", 8), ("test", 3)))
    start = shutil.copytree(tiny_extractor, folder / "start")
    result = cli(
        "train", "extractor", "--from", start, "--train", train, "--folds", 2, "--epochs", 9, "-o", folder / "run"
    )
    assert result.exit_code == 0, result.stderr
    shutil.move(start, folder / "moved")
    return folder, result


def test_an_extractor_adapts_to_other_types_and_stands_alone(field):
    folder, result = field
    record = json.loads((folder / "run" / "record.json").read_text())
    before, after = (record[key]["document"]["quadruplet"] for key in ("before", "cross_validation"))
    assert (before["f1"], before["gold"], after["gold"]) == (0, 16, 16)
    assert after["f1"] > 0.8
    assert "cross-validated" in result.stdout
    assert "Ignoring --epochs" in result.stderr
    assert "lower F1" not in result.stderr
    qam.predict(folder / "test.jsonl", folder / "found.jsonl", model=folder / "run")
    views = qam.evaluate(folder / "test.jsonl", folder / "found.jsonl")["document"]
    assert min(view["f1"] for view in views.values()) > 0.8


def test_a_claim_without_evidence_is_in_every_output(field, tmp_path):
    folder, _ = field
    document = in_our_field(3)[0]
    last, text = len(document.sentences) - 1, tmp_path / "texts" / "a.txt"
    text.parent.mkdir()
    text.write_text(document.text.replace("\n", "\n\n"))
    options = "--topic", "should we do it?", "--model", folder / "run"
    found = cli_json("extract", text, *options, "--html", tmp_path / "page.html")
    assert found["topic_read_as"] == "We should do it."
    assert found["claims"][-1] == {"sentence": last, "stance": "Support", "score": pytest.approx(1, abs=0.5)}
    assert last not in {q["claim"] for q in found["quadruplets"]}
    assert "No evidence found" in (tmp_path / "page.html").read_text()
    assert "Claim (Support): So so so\n  No evidence found" in cli("extract", text, *options).stdout
    cli("extract", text.parent, *options, "-o", tmp_path / "out")
    row = read_csv(tmp_path / "out" / "claims.csv")[-1]
    assert (row["claim_text"], row["score"], row["evidence_count"]) == ("So so so", "", "0")
    assert float(row["claim_score"]) == found["claims"][-1]["score"]
    strict = cli_json("extract", text, *options, "--claim-threshold", 1)
    assert (strict["claims"], strict["quadruplets"]) == (found["claims"][:-1], found["quadruplets"])
    assert "from 0 to 1" in refused("extract", text.parent, *options, "--claim-threshold", 50, "-o", tmp_path / "x")


def test_a_topic_without_a_yes_or_no_is_warned_of_once(field, caplog):
    extractor = qam.Extractor.load(field[0] / "run")
    extractor.extract("So so so", topic="Should we say why?")
    assert not caplog.records
    list(extractor.extract_many(["So so so"] * 2, topic="Which is better, bus or tram?"))
    assert caplog.text.count("no yes or no") == 1


def test_folded_heads_read_as_corrected_ones_do(tiny_extractor):
    reader, passages = load_reader(open_run(tiny_extractor)), invented(1)
    torch.manual_seed(0)
    corrections = {"claim": Correction(torch.randn(2, 2), torch.randn(reader.width, 2), torch.randn(2))}
    expected = corrected(read_passages(reader, passages, torch.float32), corrections).logits["claim"]
    reader.heads.load_state_dict(folded(reader.heads.state_dict(), corrections), strict=False)
    assert torch.allclose(read_passages(reader, passages, torch.float32).logits["claim"], expected, atol=1e-4)


def test_with_extra_rows_the_reader_itself_goes_on_training(tmp_path, tiny_extractor, recipe, field):
    rows = [{"topic": "We should ban cars", "sentence": f"Row {n}", "is_claim": n % 2, "stance": 1} for n in range(8)]
    train, extra = written(tmp_path / "train.jsonl", invented(6)), write_json(tmp_path / "rows.json", rows)
    command = "train", "extractor", "--from", tiny_extractor, "--extra", extra, "--recipe"
    plan = recipe(steps=2, learning_rate=1e-4, warmup_steps=0, adapter_rank=3, reworded=1)
    assert cli_json(*command, plan, "--train", train, "-o", tmp_path / "run")["steps"] == 2
    old, new = (runs.read_tensors(run / "reader" / "adapter.safetensors") for run in (tiny_extractor, tmp_path / "run"))
    assert 0 < max((new[name] - old[name]).abs().max() for name in old) < 1e-3
    other_types = "--train", field[0] / "train.jsonl", "-o", tmp_path / "other"
    assert "corpus's evidence types" in refused(*command, plan, *other_types)


def test_a_model_that_ends_worse_says_so(caplog):
    def scores(claim, link):
        return {"document": {"claim": {"f1": claim}, "claim_evidence": {"f1": link}, "quadruplet": None}}

    warn_if_worse(scores(0.5, 0.3), scores(0.6, 0.3))
    assert not caplog.records
    warn_if_worse(scores(0.5, 0.3), scores(0.6, 0.25))
    assert "(claim, evidence: 25.0, from 30.0)" in caplog.text


def test_what_cannot_start_or_be_folded_is_refused(field, tmp_path, monkeypatch):
    folder, _ = field
    data, out = ("--train", folder / "train.jsonl"), ("-o", tmp_path / "run")
    assert "cannot start" in refused("train", "quadtag", "--from", folder / "run", *data, *out)
    assert "Leave out --from" in refused("train", "pipeline", "--from", "shipped", *data, *out)
    assert "stays as it is" in refused("train", "extractor", "--from", folder / "run", *data, "-o", folder / "run")
    assert "documents, 8" in refused("train", "extractor", "--from", "shipped", *data, "--folds", 9, *out)
    two = written(tmp_path / "two.jsonl", invented(2))
    assert "at least 3" in refused("train", "extractor", "--from", "shipped", "--train", two, *out)
    assert not (tmp_path / "run").exists()
    again = "train", "extractor", *data, "--folds", 2, "-o", folder / "run"
    assert "already trained" in cli(*again, "--from", folder / "moved").stderr
    assert "another model to start from" in refused(*again, "--from", "shipped")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder / "run", "shipped")
    assert open_run("shipped").scheme.names == ("Fact", "Tale")


def test_a_t5_goes_on_from_a_run_with_its_table_and_cross_validates(tmp_path, recipe):
    train = written(tmp_path / "train.jsonl", invented(4, claims=1))
    qam.train("quadtag", tmp_path / "first", train=train, recipe=recipe(steps=2, learning_rate=1e-2))
    gentle = recipe(steps=1, learning_rate=1e-7, table_width=8, max_target_tokens=8)
    record = qam.train(
        "quadtag", tmp_path / "next", train=train, recipe=gentle, seed=1, start_from=tmp_path / "first", folds=2
    )
    for file in (runs.WEIGHTS_FILE, runs.TABLE_FILE):
        first, then = (runs.read_tensors(tmp_path / name / file) for name in ("first", "next"))
        assert all(torch.allclose(first[name], then[name], atol=1e-5) for name in first)
    held_out = [[d.id for d in qam.read_documents(path)] for path in sorted((tmp_path / "next" / "folds").iterdir())]
    assert sorted(map(len, held_out)) == [2, 2]
    assert sorted(held_out[0] + held_out[1]) == [f"4-{n}" for n in range(4)]
    assert [record[key]["document"]["claim"]["gold"] for key in ("before", "cross_validation")] == [4, 4]
    assert not list((tmp_path / "next").glob(".fold*"))


@pytest.mark.parametrize(("system", "table_input"), [("tagging", "marker"), ("generative", "mean")])
def test_only_a_trained_table_keeps_its_input(tmp_path, recipe, system, table_input):
    train = written(tmp_path / "train.jsonl", invented(1, claims=1))
    qam.train(system, tmp_path / "first", train=train, recipe=recipe(steps=1, max_target_tokens=8))
    other = recipe(steps=1, table_input="mean")
    record = qam.train("tagging", tmp_path / "next", train=train, recipe=other, start_from=tmp_path / "first")
    assert record["recipe"]["table_input"] == table_input
