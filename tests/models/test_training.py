import json
import os
import resource
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, T5ForConditionalGeneration

import qam
from qam.models.seq2seq.system import WindowTask
from qam.models.training.loop import Trainer
from tests.helpers import SAMPLE, cli_json, fill, refused, start, unused_port, wait_for, window, write_json

DEV = SAMPLE / "qam" / "dev.json"
TEST = SAMPLE / "qam" / "test.json"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0", "OMP_NUM_THREADS": "1"}


def weights(run):
    return load_file(run / "model.safetensors") | load_file(run / "table.safetensors")


def same_weights(run, other):
    theirs = weights(other)
    return all(torch.equal(tensor, theirs[name]) for name, tensor in weights(run).items())


def test_a_small_model_learns_a_few_windows_by_heart(tmp_path, recipe, few):
    run = tmp_path / "run"
    by_heart = recipe(epochs=150, evaluate_every=150, batch_size=4, learning_rate=5e-3, dropout=0)
    record = cli_json("train", "quadtag", "--train", few, "-o", run, "--recipe", by_heart)
    assert (record["windows_seen"], record["dev"], record["kept_epoch"]) == (600, None, 150)
    assert record["history"][-1]["tagging_loss"] < 0.1 * record["history"][0]["tagging_loss"]
    unlabelled = write_json(tmp_path / "bare.json", [w | {"labels": []} for w in json.loads(few.read_text())])
    for number, options in enumerate([(), ("--no-constrain",), ("--strings",)]):
        cli_json("predict", unlabelled, "--model", run, "-o", tmp_path / f"{number}.json", *options)
        assert qam.evaluate(few, tmp_path / f"{number}.json")["window"]["quadruplet"]["f1"] == 1

    batched, alone = (qam.predict(DEV, tmp_path / f"by-{n}.json", model=run, batch_size=n) for n in (7, 1))
    assert batched == alone
    assert len({window.labels for window in batched}) > 1
    assert "already exists" in refused("predict", few, "--model", run, "-o", tmp_path / "0.json")
    assert "is the input" in refused("predict", few, "--model", run, "-o", few, "--force")
    assert T5ForConditionalGeneration.from_pretrained(run).config.d_model == 48
    assert AutoTokenizer.from_pretrained(run).tokenize("<SS>[SEP]") == ["<SS>", "[SEP]"]


def test_the_best_epoch_on_dev_is_kept(tmp_path, recipe, few, monkeypatch):
    scripted = iter([0.1, 0.3, 0.2])

    def score(self, dtype):
        f1 = next(scripted)
        return {"window": {view: {"f1": f1} for view in ("quadruplet", "claim_evidence", "claim")}}

    qam.train("quadtag", tmp_path / "second", train=few, recipe=recipe(epochs=2))
    monkeypatch.setattr(WindowTask, "validate", score)
    record = qam.train("quadtag", tmp_path / "chosen", train=few, dev=TEST, recipe=recipe(epochs=3))
    assert record["kept_epoch"] == 2
    assert same_weights(tmp_path / "chosen", tmp_path / "second")


def test_the_seed_decides_the_run_whether_or_not_it_is_interrupted(tmp_path, recipe, few, monkeypatch):
    options = {"train": few, "dev": TEST, "recipe": recipe(epochs=2, batch_size=1, checkpoint_seconds=0)}
    whole = qam.train("quadtag", tmp_path / "whole", **options)
    qam.train("quadtag", tmp_path / "other", seed=1, **options)
    qam.train("quadtag", tmp_path / "extended", epochs=1, **options)
    qam.train("quadtag", tmp_path / "extended", **options)
    step, taken = Trainer.step, []

    def interrupt_once(self, state):
        taken.append(state.steps)
        if taken == list(range(7)):
            raise KeyboardInterrupt
        return step(self, state)

    monkeypatch.setattr(Trainer, "step", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        qam.train("quadtag", tmp_path / "resumed", **options)
    resumed = qam.train("quadtag", tmp_path / "resumed", **options)
    assert qam.train("quadtag", tmp_path / "resumed", **options) == resumed
    assert taken == [*range(7), 6, 7]
    assert resumed | {"seconds": 0} == whole | {"seconds": 0}
    assert [same_weights(tmp_path / "whole", tmp_path / name) for name in ("resumed", "extended", "other")] == [
        True,
        True,
        False,
    ]


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, recipe, few):
    run, options = tmp_path / "run", {"train": few, "recipe": recipe()}
    qam.train("quadtag", run, epochs=1, **options)
    checkpoint = (run / "checkpoint.safetensors").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(checkpoint) // 2, limits[1]))
    try:
        with pytest.raises(qam.QamError, match=r"checkpoint\.safetensors cannot be written"):
            qam.train("quadtag", run, epochs=2, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run / "checkpoint.safetensors").read_bytes() == checkpoint
    assert not list(run.glob(".*part"))
    assert qam.train("quadtag", run, epochs=2, **options)["windows_seen"] == 8


def test_a_taxonomy_of_ones_own_goes_from_sheets_to_scores(tmp_path, recipe):
    (tmp_path / "scheme.txt").write_text("Hard fact, checked\n伝聞\n", encoding="utf-8")
    corpus = write_json(tmp_path / "train.json", [window("1"), window("2", ("Say.", "So I heard.", "End."))])
    workspace, sheets, typed = tmp_path / "w", tmp_path / "sheets", tmp_path / "typed"
    qam.init_campaign(corpus, workspace, annotators=["a", "b"], adjudicator="c", scheme=tmp_path / "scheme.txt")
    qam.push(workspace, sheets=sheets, format="csv")
    for name in "ab":
        fill(sheets / f"{name}.csv", lambda row: "伝聞" if "heard" in row["evidence"] else "hard fact, checked")
    qam.pull(workspace, sheets=sheets)
    assert list(qam.agreement(workspace)["labels"]) == ["Hard fact, checked", "伝聞"]
    qam.finalize(workspace, typed)
    by_heart = recipe(epochs=80, evaluate_every=80, learning_rate=5e-3, dropout=0)
    qam.train("quadtag", tmp_path / "run", data=typed, recipe=by_heart)
    qam.predict(typed / "train.json", tmp_path / "found.json", model=tmp_path / "run", strings=True, constrain=False)
    assert qam.evaluate(typed / "train.json", tmp_path / "found.json")["window"]["quadruplet"]["correct"] == 2


def test_articles_that_overlap_the_held_out_file_are_left_out(tmp_path, recipe, few):
    record = qam.train("quadtag", tmp_path / "run", train=DEV, hold_out=few, recipe=recipe(epochs=1))
    assert (record["left_out"], record["windows_seen"]) == (["1_1", "1_2", "2_1", "2_2"], 16)


def test_mistakes_get_one_message_and_spoil_nothing(tmp_path, recipe, few, corpus):
    train = ("train", "quadtag", "-o", tmp_path / "run")
    assert "no train.json" in refused(*train, "--data", corpus)
    assert "has an evidence type yet" in refused("train", "classifier", *train[2:], "--train", corpus / "dev.json")
    assert "Did you mean 'epochs'" in refused(*train, "--train", few, "--recipe", recipe(epoch=1))
    assert "precision" in refused(*train, "--train", few, "--recipe", recipe(precision="fp16"))
    assert "hf download" in refused(*train, "--train", few, "--backbone", tmp_path / "nowhere")
    assert "not a training run" in refused("train", "quadtag", "--train", few, "-o", corpus)
    assert "not a training run" in refused("predict", few, "--model", corpus, "-o", tmp_path / "p.json")
    assert not (tmp_path / "run").exists()
    cli_json(*train, "--train", few, "--recipe", recipe(epochs=1))
    assert "seed 0, not 1" in refused(*train, "--train", few, "--recipe", recipe(epochs=1), "--seed", 1)
    assert "other data" in refused(*train, "--train", DEV, "--recipe", recipe(epochs=1))


def saving(run):
    return (run / "checkpoint.safetensors").exists() and list(run.glob(".checkpoint*part"))


@pytest.mark.slow
def test_a_kill_during_a_save_changes_nothing(tmp_path, recipe):
    command = (
        "train",
        "quadtag",
        "--train",
        DEV,
        "--dev",
        TEST,
        "--recipe",
        recipe(epochs=3, checkpoint_seconds=0),
        "-o",
    )
    assert start(*command, tmp_path / "whole").wait() == 0
    run = tmp_path / "killed"
    for moment in (lambda: saving(run), lambda: (run / "model.safetensors").exists()):
        process = start(*command, run)
        wait_for(moment)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert start(*command, run).wait() == 0
    assert same_weights(tmp_path / "whole", run)
    assert not list(run.glob(".*part"))


@pytest.mark.slow
def test_two_processes_match_one_with_twice_the_batch(tmp_path, recipe, windows):
    # With 21 windows and 4 to a step, the last step leaves one process idle.
    qam.write_split(tmp_path / "train.json", windows[:21])
    options = {"train": tmp_path / "train.json", "dev": TEST, "recipe": recipe(dropout=0, evaluate_every=2)}
    single = qam.train("quadtag", tmp_path / "one", batch_size=4, epochs=2, **options)

    def launch(output, epochs):
        launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
        launcher += ["--main_process_ip", "127.0.0.1", "--main_process_port", unused_port(), "-m", "qam"]
        command = ["train", "quadtag", "-o", output, "--batch-size", 2, "--epochs", epochs, "--json"]
        command += [part for name, value in options.items() for part in (f"--{name}", value)]
        done = subprocess.run(
            list(map(str, launcher + command)), env=os.environ | LOOPBACK, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr

    launch(tmp_path / "two", 1)
    # Only the checkpoint is compared: which epoch is best on dev may differ, since this run evaluates both.
    double, messages = launch(tmp_path / "two", 2)
    assert messages.count("Resuming") == 1
    assert (double["hardware"]["processes"], double["windows_seen"]) == (2, single["windows_seen"])
    assert double["history"][1] == pytest.approx(single["history"][1], rel=1e-4)
    ours, theirs = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-3)


@pytest.mark.slow
def test_only_the_main_process_writes(tmp_path, recipe, few):
    """Each is given a folder of its own, as on two machines."""
    group = os.environ | LOOPBACK | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused_port())}
    command = ("train", "quadtag", "--train", few, "--dev", TEST, "--recipe", recipe(epochs=1), "-o")
    ranks = [start(*command, tmp_path / f"rank{n}", env=group | {"RANK": n, "LOCAL_RANK": "0"}) for n in "01"]
    assert [process.wait(300) for process in ranks] == [0, 0]
    assert [path.name for path in tmp_path.glob("rank*")] == ["rank0"]
