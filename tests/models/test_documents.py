"""Every system trains and predicts on documents, and on the parts that they have."""

import json
import random
from dataclasses import replace

import pandas as pd
import pytest
import torch

import qam
from qam import Argument, Quadruplet, Stance, Window
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import Split, load_split
from qam.metrics.scoring.scores import score
from qam.models.base.reading import Parts
from qam.models.base.recipes import load_recipe
from qam.models.base.registry import SYSTEMS
from qam.models.sentence.pipeline import stage_rows, stages_of
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.seq2seq.table import ANY_TYPE, Cell, cell_loss
from qam.models.training.gold import Gold
from qam.templates import TEMPLATES
from qam.text.splitting import split_document
from tests.helpers import SAMPLE, cli, cli_json, fill, refused

FINDERS = [name for name, system in SYSTEMS.items() if not system.only_types]


def invented(count, *, stances=True, types=True, claims=4):
    """A claim says "yes" or "no", and the next sentence is its evidence. The title, of one word, is never read."""
    generator, documents = random.Random(count), []
    for number in range(count):
        lines, labels = ["Title"], []
        for _ in range(claims):
            lines += ["Nothing much"] * generator.randint(1, 3)
            stance, kind = generator.choice(list(Stance)), generator.choice(["Case", "Expert"])
            labels.append(Quadruplet(len(lines), len(lines) + 1, stance if stances else None, kind if types else None))
            lines += ["Yes yes yes" if stance == Stance.SUPPORT else "No no no", f"{kind} {kind} {kind}"]
        text = "\n".join([lines[0], *(f"{line} {count}{number:02}{n:02}" for n, line in enumerate(lines[1:]))])
        document = split_document(f"{count}-{number}", "T", text, markup=False)
        documents.append(replace(document, metadata={"year": "2020"}, argument=Argument.of(labels)))
    return documents


def written(path, documents):
    qam.write_documents(path, documents)
    return path


@pytest.mark.parametrize("system", FINDERS)
@pytest.mark.parametrize("whole", [True, False], ids=["all parts", "links alone"])
def test_each_system_goes_from_documents_to_documents(tmp_path, recipe, tiny_encoder, system, whole):
    documents = invented(3, stances=whole, types=whole, claims=10)
    empty = replace(split_document("empty", "T", "Nothing to see.\n\nNothing at all."), argument=Argument())
    waiting, wordless = (
        split_document("waiting", "T", "Not read yet."),
        replace(split_document("-", "T", "Hm."), argument=Argument()),
    )
    train = written(tmp_path / "corpus" / "documents.jsonl", [*documents, empty, waiting, wordless])
    dev = written(tmp_path / "dev.jsonl", invented(2, stances=whole, types=whole))
    plan = recipe(steps=2, max_target_tokens=24, **({} if SYSTEMS[system].uses_t5 else {"backbone": tiny_encoder}))
    trained = cli("train", system, "--train", train.parent, "--dev", dev, "-o", tmp_path / "run", "--recipe", plan)
    assert "1 of 6 documents are not annotated" in trained.stderr
    assert ("none of the 30 labels has a type" in trained.stderr) != whole
    assert ("dev F1 of claim, evidence:" in trained.stdout) != whole
    record = json.loads((tmp_path / "run" / "record.json").read_text())
    assert record["data"]["train"]["documents"] == 5

    found = qam.predict(dev, tmp_path / "dev-found.jsonl", model=tmp_path / "run")
    assert score(load_split(dev), Split(found)) == record["dev"]
    assert (
        cli_json("predict", train.parent, "--model", tmp_path / "run", "-o", tmp_path / "p", "--threshold", 0)[
            "documents"
        ]
        == 6
    )
    predicted = qam.read_documents(tmp_path / "p")
    assert [replace(d, argument=None) for d in predicted] == [
        replace(d, argument=None) for d in qam.read_documents(train)
    ]
    extractions = qam.Extractor.load(tmp_path / "run").extract_many(qam.read_documents(train), threshold=0)
    for document, extraction in zip(predicted, extractions, strict=True):
        argument = document.argument
        assert [(*q, argument.link_scores[q[:2]]) for q in argument.quadruplets] == list(extraction.quadruplets)
        assert argument.claim_scores.keys() == argument.claims.keys()
        assert all(bool(q.stance) == bool(q.type) == whole for q in argument.quadruplets)


@pytest.mark.parametrize(
    ("system", "stances", "types"), [("extractor", True, True), ("extractor", False, False), ("pipeline", True, False)]
)
def test_what_is_learned_from_documents_is_found_in_new_ones(tmp_path, recipe, tiny_encoder, system, stances, types):
    train, test = (written(tmp_path / f"{n}.jsonl", invented(n, stances=stances, types=types)) for n in (12, 3))
    plan = recipe(backbone=tiny_encoder, epochs=8, learning_rate=1e-2, warmup_steps=0, dropout=0, reach=1)
    qam.train(system, tmp_path / "run", train=train, recipe=plan)
    found = qam.predict(test, tmp_path / "found.jsonl", model=tmp_path / "run")
    views = score(load_split(test), Split(found))["document"]
    assert (views["claim_stance"] is not None, views["claim_evidence_type"] is not None) == (stances, types)
    assert min(view["f1"] for view in views.values() if view) > 0.8


def test_quadtag_learns_a_long_document_by_heart_without_its_types(tmp_path, recipe):
    (document,) = invented(1, types=False, claims=2)
    train = written(tmp_path / "documents.jsonl", [document])
    plan = recipe(epochs=80, evaluate_every=80, learning_rate=5e-3, dropout=0)
    qam.train("quadtag", tmp_path / "run", data=tmp_path, recipe=plan)
    (found,) = qam.predict(train, tmp_path / "found", model=tmp_path / "run")
    assert found.argument.quadruplets == document.argument.quadruplets
    assert "--strings needs" in refused(
        "predict", train, "--model", tmp_path / "run", "-o", tmp_path / "x", "--strings"
    )


def test_the_classifier_types_the_links_of_documents(tmp_path, recipe, tiny_encoder):
    plan = recipe(backbone=tiny_encoder, epochs=30, evaluate_every=30, learning_rate=1e-2, dropout=0)
    qam.train("classifier", tmp_path / "run", train=written(tmp_path / "train.jsonl", invented(4)), recipe=plan)
    untyped = written(tmp_path / "untyped.jsonl", [*invented(2, types=False), split_document("new", "T", "Not read.")])
    *typed, waiting = qam.predict(untyped, tmp_path / "typed.jsonl", model=tmp_path / "run")
    assert [d.argument.quadruplets for d in typed] == [d.argument.quadruplets for d in invented(2)]
    assert waiting.argument is None
    assert (
        len(qam.plot_tsne(tmp_path / "typed.jsonl", tmp_path / "t.png", model=tmp_path / "run")["panels"][0]["points"])
        == 8
    )


def test_a_claim_without_evidence_and_a_document_without_claims_both_teach():
    lone = replace(split_document("1", "T", "Cars must go. It is Monday."), argument=Argument({0: Stance.SUPPORT}))
    empty = replace(split_document("2", "T", "Nothing to see."), argument=Argument())
    gold = Gold(Split([lone, empty]))
    assert [window.labels for window in gold.read.excerpts] == [(), ()]
    assert {row.text for row in gold.fragments.sentences if row.is_claim} == {"Cars must go."}
    rows = stage_rows(stages_of("C-E-T-S", Parts())[0], gold, load_recipe(system="pipeline"), 0)
    assert {row.texts[1]: row.targets["answer"] for row in rows} == {
        "Cars must go.": "yes",
        "It is Monday.": "no",
        "Nothing to see.": "no",
    }


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_part_that_nobody_gave_is_left_out_of_the_generators_loss(tiny_t5, template):
    model = QuadTag(load_recipe(backbone=tiny_t5, template=template, dropout=0), default_scheme())
    labels = Quadruplet(0, 1, Stance.AGAINST, None), Quadruplet(2, 1, None, "Case")
    example = WindowTask(model, [Window("1", "T", ("a", "b", "c"), labels)]).example(0, random.Random(0))
    stand_ins = labels[0]._replace(type="Others"), labels[1]._replace(stance=Stance.SUPPORT)
    complete = model.codec.weighted_target(stand_ins)
    assert example.target.tokens == complete.tokens == model.codec.target(stand_ins)
    left_out = model.codec.text([token for token, weight in zip(*example.target, strict=True) if not weight])
    left_out = left_out.replace(",", "")
    assert sorted(left_out.split()) == sorted(["Others", *TEMPLATES[template].stances[Stance.SUPPORT].split()])
    with torch.no_grad():
        assert model([example], torch.float32)[0] < model([replace(example, target=complete)], torch.float32)[0]


def test_a_link_without_a_type_teaches_the_table_that_it_is_a_link():
    chances = torch.tensor([[[0.1, 0.1, 0.1, 0.3, 0.4]]])
    assert float(cell_loss(chances.log(), [Cell(0, 0, ANY_TYPE)]).neg().exp()) == pytest.approx(0.7)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_partly_typed_corpus_trains_and_its_gaps_are_counted(tmp_path, workspace, recipe, tiny_encoder, system):
    qam.push(workspace, sheets=tmp_path / "sheets", format="csv")
    for name in ("ana", "ben", "cho"):
        fill(tmp_path / "sheets" / f"{name}.csv", "Case")
    qam.pull(workspace, sheets=tmp_path / "sheets")
    qam.finalize(workspace, tmp_path / "partial", partial=True)
    labels = [label for window in qam.read_split(tmp_path / "partial" / "dev.json") for label in window.labels]
    plan = recipe(steps=1, **({} if SYSTEMS[system].uses_t5 else {"backbone": tiny_encoder}))
    result = cli(
        "train", system, "--train", tmp_path / "partial" / "dev.json", "-o", tmp_path / "run", "--recipe", plan
    )
    assert result.exit_code == 0
    assert f"{sum(label.type is None for label in labels)} of {len(labels)} labels have no type" in result.stderr


def test_documents_that_nobody_has_annotated_are_refused(tmp_path):
    written(tmp_path / "documents.jsonl", [split_document("1", "T", "Not read yet.")])
    assert "is annotated yet" in refused("train", "extractor", "--data", tmp_path, "-o", tmp_path / "run")


def test_a_dataframe_is_read_by_its_named_columns(tiny_extractor):
    extractor, essay = qam.Extractor.load(tiny_extractor), (SAMPLE / "essay.txt").read_text()
    frame = pd.DataFrame({"speech": [essay, None], "motion": ["Ban cars", "Tax sugar"]}, index=[7, 3])
    found = list(extractor.extract_many(frame, text_column="speech", topic_column="motion"))
    assert found == list(extractor.extract_many([essay, ""], topic=["Ban cars", "Tax sugar"]))
    assert found == list(extractor.extract_many(frame.rename(columns={"speech": "text", "motion": "topic"})))
    assert found[0] == next(extractor.extract_many(frame["speech"][:1], topic=frame["motion"][:1]))
    with pytest.raises(qam.QamError, match=r"no column 'text'\. Give text_column"):
        next(extractor.extract_many(frame, topic="T"))
