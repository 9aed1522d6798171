import json
import random
from dataclasses import replace

import pytest
import torch

import qam
from qam.corpus.fragments import Fragments, LoneSentence, Pair, read_fragments
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import WindowSplit
from qam.corpus.window_files import labels_to_json
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.names import SHIPPED
from qam.models.base.recipes import load_recipe
from qam.models.extractor import system
from qam.models.extractor.calibration import calibrate
from qam.models.extractor.reader import as_statement, reader_lesson
from qam.reports.base.wording import f1_with_interval
from qam.schema import Quadruplet, Stance, Window
from tests.helpers import ROOT, cli_json, refused, write_json


@pytest.mark.parametrize(
    ("topic", "statement"),
    [
        ("Should we ban cars?", "We should ban cars."),
        ("Shouldn't alcohol be forbidden", "Alcohol should be forbidden."),
        ("cars  must go.", "Cars must go."),
    ],
)
def test_a_topic_becomes_a_statement(topic, statement):
    assert as_statement(topic) == statement


def test_the_reader_learns_all_that_fragments_say_of_a_sentence():
    fragments = Fragments(
        [LoneSentence("T?", "Claim.", True, Stance.AGAINST), LoneSentence("T", "Aside.", False)],
        [Pair("T", "claim", "Proof.", True, Stance.AGAINST, "Case"), Pair("", "No topic.", "Unused.", True)],
    )
    lesson = reader_lesson(fragments, default_scheme(), load_recipe("default", "extractor"), seed=0)
    assert {row.texts[0]: row.targets for row in lesson.train} == {
        "Claim.": {"claim": "yes", "stance": "Against", "own_evidence": "no"},
        "Aside.": {"claim": "no", "evidence": "no"},
        "Proof.": {"claim": "no", "evidence": "yes", "evidence_type": "Case", "served_stance": "Against"},
    }


def test_extra_files_are_read_by_their_keys_and_complete_each_other(tmp_path):
    (tmp_path / "claims.txt").write_text("C\tT\tA claim.\t7_1\t-1\n")
    rows = [
        {"Claim": "a claim", "Sentence": "No.", "is_evidence": "False"},
        {"topic": "T", "sentence": "S", "is_claim": 0},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = read_fragments([tmp_path], default_scheme())
    assert found.pairs == [Pair("T", "a claim", "No.", False, Stance.AGAINST, None, "7_1")]
    assert [row.is_claim for row in found.sentences] == [True, False]
    write_json(tmp_path / "rows.jsonl", [rows[1], rows[1] | {"is_claim": "perhaps"}])
    with pytest.raises(qam.QamError, match="row 2: 'is_claim' is 'perhaps'"):
        read_fragments([tmp_path], default_scheme())


def invented_corpus(articles):
    """A claim says "yes" or "no", and the one or two sentences after it are its evidence."""
    generator, windows = random.Random(articles), []
    for article in range(articles):
        sentences, labels = [], []
        for _ in range(4):
            sentences += ["Nothing much"] * generator.randint(2, 4)
            claim, stance = len(sentences), generator.choice(list(Stance))
            sentences.append("yes yes yes" if stance == Stance.SUPPORT else "no no no")
            for kind in generator.sample(["Fact", "Tale"], generator.randint(1, 2)):
                labels.append([claim, len(sentences), stance, kind])
                sentences.append(f"{kind} {kind} {kind}")
        numbered = [f"{sentence} {articles}{article:02}{n:02}" for n, sentence in enumerate(sentences)]
        windows.append({"doc_id": f"{articles}-{article}", "topic": "T", "sents": numbered, "labels": labels})
    return windows


def test_it_trains_on_any_scheme_with_each_stage_on_articles_of_its_own(tmp_path, recipe, tiny_encoder, monkeypatch):
    train, test = (write_json(tmp_path / f"{n}.json", invented_corpus(n)) for n in (12, 3))
    write_json(tmp_path / "scheme.json", ["Fact", "Tale"])
    read = []
    monkeypatch.setattr(system, "reader_lesson", lambda *given: read.append(given[0]) or reader_lesson(*given))
    plan = recipe(backbone=tiny_encoder, epochs=8, learning_rate=1e-2, warmup_steps=0, linker_articles=6)
    record = cli_json("train", "extractor", "--train", train, "--dev", test, "--recipe", plan, "-o", tmp_path / "run")
    linked = json.loads((tmp_path / "run" / "cross-validation.json").read_text())["windows"]
    assert {row.article for row in read[0].sentences} == {f"12-{n}" for n in range(12) if n not in linked}
    assert len(linked) == 6
    assert record["cross_validation"]["window"]["quadruplet"]["f1"] > 0.8
    qam.predict(test, tmp_path / "found.json", model=tmp_path / "run")
    assert qam.evaluate(test, tmp_path / "found.json") == record["dev"]
    assert record["dev"]["window"]["quadruplet"]["f1"] > 0.8
    assert "from 0 to 1" in refused(
        "predict", test, "--model", tmp_path / "run", "-o", tmp_path / "x", "--threshold", 15
    )


def candidates(predictor, windows):
    split = WindowSplit(windows)
    found = split.by_text(predictor.arguments(split.passages))
    return [{q: its.link_scores[q[:2]] for q in its.quadruplets} for its in found]


def test_scores_do_not_depend_on_where_a_sentence_stands(tiny_extractor, windows):
    predictor = load_predictor(open_run(tiny_extractor, precision="fp32"))
    text = tuple(dict.fromkeys(sentence for window in windows for sentence in window.sentences))[:60]
    whole, late = candidates(predictor, [Window("1", "T", text), Window("2", "T", text[9:])])
    inner = {q._replace(claim=q.claim - 9, evidence=q.evidence - 9): s for q, s in whole.items() if min(q[:2]) > 20}
    assert len(inner) > 20
    assert inner == pytest.approx({q: score for q, score in late.items() if min(q[:2]) > 11}, abs=1e-5)
    first, second = candidates(predictor, [Window("1", "T", text[:40]), Window("1", "T", text[30:])])
    assert first == pytest.approx({q: score for q, score in whole.items() if max(q[:2]) < 40}, abs=1e-5)
    assert len(second) == sum(min(q[:2]) >= 30 for q in whole)


@pytest.mark.slow
def test_the_shipped_scores_stay_close_in_bf16():
    sentences = "Banning cars would make the air cleaner.", "A study of forty towns found less smog after a ban."
    text = [Window("", "Should we ban cars in city centres?", sentences)]
    exact, rounded = (candidates(load_predictor(open_run(None, precision=name)), text)[0] for name in ("fp32", "bf16"))
    likely = [q for q in exact if exact[q] > 0.1]
    assert likely
    assert exact != rounded
    assert [rounded[q] for q in likely] == pytest.approx([exact[q] for q in likely], abs=0.02)


@pytest.mark.parametrize("model", SHIPPED)
def test_the_shipped_files_are_small_and_score_what_the_docs_say(data, model):
    assert sum(path.stat().st_size for path in SHIPPED[model].folder.rglob("*")) < 10_000_000
    scores = qam.evaluate(data / "qam" / "test.json", SHIPPED[model].folder / "test-predictions.json")
    figure = f1_with_interval(scores["window"]["quadruplet"])
    assert all(figure in (folder / "README.md").read_text() for folder in (ROOT, SHIPPED["shipped"].folder))


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.slow
def test_the_shipped_weights_give_the_stored_predictions(data, model):
    windows = qam.read_split(data / "qam" / "test.json")
    recorded = json.loads((SHIPPED[model].folder / "test-predictions.json").read_text())
    articles = list(dict.fromkeys(window.doc_id for window in windows))[:2]
    chosen = [number for number, window in enumerate(windows) if window.doc_id in articles]
    predicted = (
        load_predictor(open_run(model, precision="fp32")).predict(WindowSplit([windows[n] for n in chosen])).entries
    )
    assert [labels_to_json(window.labels) for window in predicted] == [recorded[number] for number in chosen]
    assert sum(len(window.labels) for window in predicted) > 10


def test_calibration_undoes_overconfidence():
    generator = random.Random(0)
    chances = {Quadruplet(n, n, Stance.SUPPORT, "Case"): generator.random() ** 3 for n in range(3000)}
    window = Window(
        "1", "T", tuple(map(str, range(3000))), tuple(q for q, p in chances.items() if generator.random() < p)
    )
    true = torch.tensor(list(chances.values()))
    boasted = (2 * true.logit(1e-4) + 1).sigmoid()
    scores = {q[:2]: score for q, score in zip(chances, boasted.tolist(), strict=True)}
    calibration = calibrate(WindowSplit([window]), [replace(qam.Argument.of(chances), link_scores=scores)])
    assert float((calibration(boasted) - true).abs().mean()) < 0.02
    assert 0.2 < calibration.threshold <= 0.5
