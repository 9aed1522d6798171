"""A user's own table of baselines."""

import json
import subprocess
from dataclasses import replace
from statistics import mean, stdev

import pytest

import qam
from tests.annotation.test_models import TRUTH
from tests.helpers import SAMPLE, cli, cli_json, read_csv, refused
from tests.language_server import by_key_words, completion

DOCUMENTS = list(TRUTH.values())


@pytest.fixture
def corpus(tmp_path):
    qam.write_documents(tmp_path / "corpus" / "train.documents.jsonl", DOCUMENTS[:8])
    qam.write_documents(tmp_path / "corpus" / "test.documents.jsonl", DOCUMENTS[8:])
    return tmp_path / "corpus"


def test_language_models_are_scored_compared_and_paid_for_once(llm, corpus, tmp_path):
    def answer(request):
        if request["model"] == "org/mute" and "town 9." in request["messages"][-1]["content"]:
            return completion("No.")
        return (
            completion('{"claims": [], "side": "Neither"}') if request["model"] == "org/mute" else by_key_words(request)
        )

    llm.answer = answer
    command = ("leaderboard", corpus, "--systems", "llm:org/mute, llm:mock", "-o", tmp_path / "board")
    assert (len(cli_json(*command, "--dry-run")["to_do"]), llm.requests) == (2, [])
    report = cli_json(*command)
    mute, mock = report["systems"].values()
    assert (mock["seeds"], mock["claim"]["mean"], mock["claim"]["deviation"]) == (1, pytest.approx(2 / 3), None)
    assert mock["claim"]["interval"][0] < 2 / 3 < mock["claim"]["interval"][1]
    assert (report["best"], mute["unanswered"], mute["against_best"]["difference"]) == ("llm:mock", 1, -1)
    table = (tmp_path / "board" / "results.md").read_text()
    assert "| llm:mock | 1 | 66.7 |" in table
    assert "llm:mock is better than llm:org/mute" in table and "gave no answer on 1 document" in table
    row = next(
        row
        for row in read_csv(tmp_path / "board" / "results.csv")
        if (row["system"], row["view"]) == ("llm:mock", "claim")
    )
    assert [float(row[key]) for key in ("low", "high")] == pytest.approx(mock["claim"]["interval"], abs=1e-6)
    llm.requests = []
    assert (cli_json(*command), len(llm.requests)) == (report, 1)

    (tmp_path / "board" / "results.tex").write_text("mine")
    assert "results.tex" in refused(*command)
    assert (tmp_path / "board" / "results.tex").read_text() == "mine"


def test_a_view_that_the_gold_lacks_is_null(llm, tmp_path):
    claims = [replace(its, argument=qam.Argument(its.argument.claims)) for its in DOCUMENTS]
    qam.write_documents(tmp_path / "claims" / "test.documents.jsonl", claims)
    report = qam.leaderboard(tmp_path / "claims", tmp_path / "board", systems=["llm:mock"])
    assert (report["view"], report["systems"]["llm:mock"]["quadruplet"]) == ("claim_stance", None)
    assert "Quadruplet" not in (tmp_path / "board" / "results.md").read_text()


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ("quadtog", "Did you mean 'quadtag'?"),
        ("classifier", "only types given links"),
        ("fast,fast", "named twice"),
        ("tagging", "no annotated train split"),
        ("llm:mock", "needs a server"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, systems, message):
    assert message in refused("leaderboard", SAMPLE / "qam", "--systems", systems, "-o", tmp_path / "board")
    assert not (tmp_path / "board").exists()


def test_systems_train_over_seeds_and_resume_but_not_on_other_data(corpus, tmp_path, tiny_encoder, tiny_extractor):
    board = tmp_path / "board"
    command = ("leaderboard", corpus, "-o", board, "--seeds", 2, "--backbone", tiny_encoder, "--epochs", 1)
    command += ("--systems", f"extractor,extractor:{tiny_extractor},{tiny_extractor}")
    first = cli(*command, "--json")
    report = json.loads(first.stdout)
    assert {name: its["seeds"] for name, its in report["systems"].items()} == {
        "extractor": 2,
        "extractor:run": 2,
        "run": 1,
    }
    assert "5 of 5 to go, about" in first.stderr
    files = sorted((board / "predictions").glob("extractor-seed*"))
    scores = [qam.evaluate(corpus / "test.documents.jsonl", path)["document"]["claim"]["f1"] for path in files]
    figure = report["systems"]["extractor"]["claim"]
    assert (figure["mean"], figure["deviation"]) == pytest.approx((mean(scores), stdev(scores)))

    files[1].unlink()
    again = cli(*command, "--json")
    assert (json.loads(again.stdout), again.stderr.count("to go"), "Epoch" in again.stderr) == (report, 1, False)
    qam.write_documents(corpus / "test.documents.jsonl", DOCUMENTS[9:], force=True)
    assert len(cli_json(*command, "--dry-run")["to_do"]) == 5

    (board / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{results}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=board, check=True, capture_output=True)
