"""The alternative annotator test, held to a plain computation, and a model in a table or a corpus."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.multitest import multipletests

import qam
from tests.helpers import SAMPLE, cli, cli_json, refused

LABELS = ["Case", "Expert", "Research"]


def ratings(seed, model_slips, people=("ann", "bo", "cy"), labels=LABELS, slips=0.25):
    generator = random.Random(seed)
    truth = generator.choices(labels, k=120)
    rates = dict.fromkeys(people, slips) | {"gpt": model_slips}
    columns = {n: [generator.choice(labels) if generator.random() < p else t for t in truth] for n, p in rates.items()}
    return pd.DataFrame({"item": [f"s{n}" for n in range(120)], **columns})


def plain_test(frame, people, epsilon):
    p_values, advantages = [], []
    for person in people:
        rest = frame[[other for other in people if other != person]]
        own, models = (rest.eq(frame[name], axis=0).mean(axis=1) for name in (person, "gpt"))
        leads = (own >= models).astype(int) - (models >= own).astype(int)
        p_values.append(stats.ttest_1samp(leads, epsilon, alternative="less").pvalue)
        advantages.append((models >= own).mean())
    return multipletests(p_values, 0.05, "fdr_by")[0].mean(), np.mean(advantages)


def test_the_figures_are_those_of_a_plain_computation():
    rates = set()
    for seed in range(12):
        frame, epsilon = ratings(seed, 0.15 + seed / 25), (0.1, 0.15, 0.2)[seed % 3]
        test = qam.agreement(frame, model_rater="gpt", epsilon=epsilon)["models"]["gpt"]["alt_test"]
        rate, advantage = plain_test(frame, ["ann", "bo", "cy"], epsilon)
        assert (test["winning_rate"], test["advantage"], test["passes"]) == (
            rate,
            pytest.approx(advantage),
            rate >= 0.5,
        )
        rates.add(rate)
    assert len(rates) > 2


@pytest.mark.parametrize("layout", ["wide", "long", "files"])
def test_the_peoples_figures_do_not_move(tmp_path, layout):
    frame = ratings(0, 0.1)
    frame.loc[:5, "gpt"] = "Unsure"
    frame[["item", "ann", "bo", "cy"]].to_csv(tmp_path / "people.csv", index=False)
    tables = {
        "wide": {"all": frame.rename(columns={"gpt": "GPT"})},
        "long": {"all": frame.melt("item", var_name="annotator", value_name="label")},
        "files": {name: frame[["item", name]].rename(columns={name: "label"}) for name in frame.columns[1:]},
    }[layout]
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    report = cli_json("iaa", *(tmp_path / f"{name}.csv" for name in tables), "--model-rater", "gpt")
    (model,) = report.pop("models").values()
    assert report | {"read_as": []} == cli_json("iaa", tmp_path / "people.csv") | {"read_as": []}
    assert (model["items"], model["alt_test"]["passes"]) == (120, True)


def test_beside_one_person_there_is_a_kappa_and_no_test(tmp_path):
    frame = ratings(0, 0.2, people=["ann"])
    frame.to_csv(tmp_path / "two.csv", index=False)
    model = cli_json("iaa", tmp_path / "two.csv", "--model-rater", "gpt", "--html", tmp_path / "page.html")["models"][
        "gpt"
    ]
    assert model["cohen_kappa"]["value"] == pytest.approx(cohen_kappa_score(frame["ann"], frame["gpt"]))
    assert model["alt_test"]["passes"] is None
    assert "too little to tell" in (tmp_path / "page.html").read_text()
    assert "The model 'claude' is not in the ratings" in refused("iaa", tmp_path / "two.csv", "--model-rater", "claude")


def test_one_answer_to_everything_fails_though_it_wins_often_enough(tmp_path):
    frame = ratings(0, 0, labels=["Claim", *["No"] * 9], slips=0.4).assign(gpt="No")
    frame.to_csv(tmp_path / "claims.csv", index=False)
    test = qam.agreement(frame, model_rater="gpt")["models"]["gpt"]["alt_test"]
    assert (test["winning_rate"], test["passes"]) == (1, False)
    assert "has not shown that it could" in cli("iaa", tmp_path / "claims.csv", "--model-rater", "gpt").stdout


def test_predictions_can_be_a_models_corpus(tmp_path):
    documents = qam.read_documents(SAMPLE / "qam")
    for name in ("ann", "bo"):
        qam.write_documents(tmp_path / name / "documents.jsonl", documents)
    qam.write_documents(
        tmp_path / "none" / "documents.jsonl", [replace(its, argument=qam.Argument()) for its in documents]
    )
    report = qam.agreement(*(tmp_path / name for name in ("ann", "bo", "none")), model_rater="none")
    assert (report["annotators"], report["cohen_kappa"]["value"]) == (["ann", "bo"], 1)
    assert report["models"]["none"]["layers"]["claim"]["alt_test"]["passes"] is False
