import json
import re
import shutil
import subprocess

import pytest
from filelock import FileLock

import qam
from qam.models.training.loop import Trainer
from qam.paper.grid import Grid
from tests.helpers import ROOT, SAMPLE, cli, cli_json, read_csv, refused, write_json


@pytest.fixture(scope="module")
def small_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    windows = json.loads((SAMPLE / "qam" / "dev.json").read_text())
    for split, part in (("train", windows[:8]), ("dev", windows[8:12]), ("test", windows[12:18])):
        write_json(folder / "qam" / f"{split}.json", part)
    return folder


@pytest.fixture(scope="module")
def tiny_grid(tmp_path_factory, tiny_t5, tiny_encoder):
    """The paper's own grid, with tiny models and few seeds."""
    folder = tmp_path_factory.mktemp("grid")
    grid = (ROOT / "experiments" / "paper.toml").read_text().replace('recipe = "paper"', 'recipe = "recipe.toml"')
    grid = (
        grid.replace("[0, 1, 2]", "[0, 1]", 1)
        .replace("[0, 1, 2]", "[0]")
        .replace("1e-5, 3e-5, 1e-4, 3e-4", "1e-9, 1e-2")
    )
    (folder / "tiny.toml").write_text(
        f'{grid}\n[[runs]]\nname = "extractor"\nsystem = "extractor"\ncross_validated = true\n'
    )
    encoders = "".join(f"[{name}]\nbackbone = '{tiny_encoder}'\n" for name in ("classifier", "pipeline", "extractor"))
    settings = "steps = 2\nmax_target_tokens = 8\ntable_width = 8\nlinker_articles = 2\ncheckpoint_seconds = 0"
    (folder / "recipe.toml").write_text(f"backbone = '{tiny_t5}'\n{settings}\n{encoders}")
    return folder / "tiny.toml"


def options(folder, data, grid):
    return "--data", data, "--profile", grid, "--results", folder / "results", "--work", folder / "work"


def test_both_profiles_have_every_row_of_the_paper(small_data):
    paper, reduced = ({run.experiment for run in Grid(name).runs} for name in ("paper", "reduced"))
    assert ({name.removesuffix("-extra") for name in reduced} - paper, len(paper)) == ({"extractor"}, 16)
    assert {run.recipe.backbone for run in Grid("paper").runs} == {"google-t5/t5-base", "FacebookAI/roberta-base"}
    assert {run.recipe.epochs for run in Grid("paper").runs} == {10}
    assert "train.json" in refused("experiments", "--data", SAMPLE, "--profile", "paper", "--dry-run")
    assert "No run matches" in refused("experiments", "--data", small_data, "--only", "nothing")


def test_a_run_resumes_and_one_in_other_hands_is_left_alone(tmp_path, small_data, tiny_grid, monkeypatch):
    command = ("experiments", *options(tmp_path, small_data, tiny_grid), "--only", "classifier-*")
    assert cli_json(*command, "--dry-run")["to_do"] == ["classifier-seed0"]
    assert not (tmp_path / "results").exists()
    with FileLock(tmp_path / "work" / "tiny" / ".classifier-seed0.lock"):
        assert cli_json(*command)["ran"] == []
    step, taken = Trainer.step, []

    def interrupt_once(self, state):
        taken.append(state.steps)
        if taken == [0, 1]:
            raise KeyboardInterrupt
        return step(self, state)

    monkeypatch.setattr(Trainer, "step", interrupt_once)
    assert re.search(r"no GPU.*about 10 min 0 s left", cli(*command).stderr, re.DOTALL)
    assert [cli_json(*command)["ran"] for _ in range(2)] == [["classifier-seed0"], []]
    assert taken == [0, 1, 1]

    assert cli_json(*command)["outdated"] == []
    record = tmp_path / "results" / "tiny" / "classifier-seed0" / "record.json"
    record.write_text(record.read_text().replace('"steps": 2, "schedule"', '"steps": 3, "schedule"'))
    assert "classifier-seed0 was recorded with another steps" in cli(*command).stderr


@pytest.mark.parametrize("best", [1e-9, 1e-2])
def test_the_search_takes_the_rate_that_is_best_on_dev(tmp_path, small_data, tiny_grid, best):
    """Toy models score zero at any rate, so the two trials are given records: one perfect, and one empty."""
    dev = small_data / "qam" / "dev.json"
    nothing = write_json(tmp_path / "nothing.json", [[]] * 4)
    for rate in (1e-9, 1e-2):
        on_dev, on_test = (dev, nothing) if rate == best else (nothing, dev)
        record = {"system": "quadtag", "dev": qam.evaluate(dev, on_dev), "test": qam.evaluate(dev, on_test)}
        write_json(tmp_path / "results" / "tiny" / f"search-{rate:g}-seed0" / "record.json", record)
    cli_json("experiments", *options(tmp_path, small_data, tiny_grid), "--only", "tagging-seed0")
    record = json.loads((tmp_path / "results" / "tiny" / "tagging-seed0" / "record.json").read_text())
    assert record["recipe"]["learning_rate"] == best


@pytest.mark.slow
def test_every_kind_of_run_reaches_the_tables(tmp_path, small_data, tiny_grid, monkeypatch):
    outcome = cli_json("experiments", *options(tmp_path, small_data, tiny_grid))
    assert (outcome["to_do"], len(outcome["ran"])) == ([], 22)
    results = tmp_path / "results" / "tiny"
    records = {path.parent.name: json.loads(path.read_text()) for path in results.glob("*/record.json")}
    sentence = qam.read_split(small_data / "qam" / "test.json")[0].sentences[1]
    assert not any(sentence in path.read_text() for path in results.rglob("*.json"))

    # The shipped records belong to other data.
    monkeypatch.setattr("qam.paper.checking.resource", lambda name: results)
    tables = ("tables", "--data", small_data, "-o", tmp_path / "tables")
    assert cli_json(*tables)["checked"] == 2 * len(records)
    assert "not run" not in (tmp_path / "tables" / "index.html").read_text()
    quadtag = next(row for row in read_csv(tmp_path / "tables" / "table3.csv") if row["System"] == "QuadTAG")
    assert (quadtag["published: F1"], quadtag["tiny: Seeds"]) == ("21.39 ± 2.11", "2")
    assert "neither confirm nor refute" in (tmp_path / "tables" / "table5.md").read_text()
    write_json(results / "ratio-1-seed0" / "test-predictions.json", [[[0, 1, "1", "Case"]]] * 6)
    assert "ratio-1-seed0" in refused(*tables)


def test_a_users_bare_record_joins_the_shipped_ones(tmp_path):
    gold = SAMPLE / "qam" / "test.json"
    write_json(
        tmp_path / "mine" / "big_<b>" / "record.json",
        {"system": "tagging", "seed": 0, "test": qam.evaluate(gold, gold)},
    )
    files = cli_json("tables", "--results", tmp_path / "mine", "-o", tmp_path / "out")["files"]
    assert sorted(files) == sorted(path.name for path in (tmp_path / "out").iterdir())
    rows = {row["System"]: row for row in read_csv(tmp_path / "out" / "table3.csv") if row["Split"] == "test"}
    assert (rows["big_<b> (tagging)"]["mine: F1"], rows["QuadTAG"]["mine: F1"]) == ("100.00", "not run")
    assert "<b>" not in (tmp_path / "out" / "index.html").read_text()
    assert "has no record.json" in refused("tables", "--results", tmp_path / "out", "-o", tmp_path / "out")


def test_the_ranking_says_what_holds_what_is_reversed_and_what_cannot_be_told(tmp_path):
    """The user's generative runs are copies of a strong model's, and their tagging runs of their weak QuadTAG's."""
    for name, source in (("quadtag", "quadtag"), ("generative", "extractor"), ("tagging", "quadtag")):
        record = json.loads((ROOT / "results" / "reduced" / f"{source}-seed0" / "record.json").read_text())
        write_json(tmp_path / "mine" / f"{name}-seed0" / "record.json", record | {"experiment": name})
    cli_json("tables", "--results", tmp_path / "mine", "-o", tmp_path / "out")
    rows = {row["Comparison"]: row for row in read_csv(tmp_path / "out" / "ranking.csv")}
    compared = "QuadTAG above generative", "QuadTAG above tagging", "generative above tagging"
    assert [rows[name]["mine: Verdict"] for name in compared] == ["reversed", "cannot be told", "holds"]
    assert [rows["QuadTAG above pipeline"][f"{whose}: Difference"] for whose in ("published", "mine")] == [
        "+7.0",
        "not run",
    ]


@pytest.mark.parametrize(("steps", "told"), [((900, 1200, 800), "800 to 1,200"), ((900, 900), "900")])
def test_table_3_gives_the_steps_of_all_seeds(tmp_path, steps, told):
    record = json.loads((ROOT / "results" / "reduced" / "quadtag-extra-seed0" / "record.json").read_text())
    for seed, count in enumerate(steps):
        path = tmp_path / "mine" / f"quadtag-extra-seed{seed}" / "record.json"
        write_json(path, record | {"seed": seed, "steps": count})
    cli_json("tables", "--results", tmp_path / "mine", "-o", tmp_path / "out")
    table = (tmp_path / "out" / "table3.md").read_text()
    assert re.findall(r"In yours \(mine\), QuadTAG, with extra rows has .*? for (.*?) steps", table) == [told]


@pytest.mark.parametrize("extra", [[], ["forum-posts"]])
def test_table_1_names_a_classifiers_extra_sentences(tmp_path, extra):
    record = json.loads((ROOT / "results" / "reduced" / "classifier-seed0" / "record.json").read_text())
    write_json(tmp_path / "mine" / "classifier-seed0" / "record.json", record | {"extra": extra})
    cli_json("tables", "--results", tmp_path / "mine", "-o", tmp_path / "out")
    notes = re.findall(r"In yours \(mine\), the classifier .* in (\S+)\.", (tmp_path / "out" / "table1.md").read_text())
    assert notes == extra


def test_the_shipped_records_match_their_predictions_and_the_manual(tmp_path, data):
    outcome = cli_json("tables", "--data", data, "-o", tmp_path)
    assert outcome["checked"] == 2 * outcome["records"] > 0
    assert cli_json("experiments", "--data", data, "--results", ROOT / "results", "--dry-run")["outdated"] == []
    manual = (ROOT / "docs" / "results.md").read_text()
    assert [path.name for path in tmp_path.glob("*.md") if path.read_text() not in manual] == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_the_papers_numbers(tmp_path):
    qam.write_tables(tmp_path)
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "tables.tex"], cwd=tmp_path, text=True)
    assert "Overfull" not in log
    assert re.findall(r"\\numberline \{(\d+)\}", (tmp_path / "tables.aux").read_text()) == list("123457")


def test_tsne_is_seeded_and_matches_topics_loosely(tmp_path, tiny_extractor):
    source = SAMPLE / "qam" / "dev.json"
    topic = qam.read_split(source)[0].topic
    command = ("analyze", "tsne", source, "--model", tiny_extractor, "-o", tmp_path / "types.png")
    whole = cli_json(*command)
    assert len(whole["panels"]) > 1
    assert (tmp_path / "types.png").read_bytes().startswith(b"\x89PNG")
    (panel,) = cli_json(*command, "--force", "--topic", topic.upper().rstrip("?").replace("SHOULD", "Shouldn't"))[
        "panels"
    ]
    assert panel in whole["panels"]
    assert "No typed evidence has the topic" in refused(*command, "--force", "--topic", "Cheese")
    assert "no image suffix" in refused(*command[:-1], tmp_path / "types.txt")
