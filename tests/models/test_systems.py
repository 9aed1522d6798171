import json
from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from accelerate import PartialState
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModel, DebertaV2Config, DebertaV2Model

import qam
from qam.corpus.fragments import Fragments, LoneSentence, Pair
from qam.corpus.schemes import default_scheme
from qam.corpus.splits import WindowSplit, load_split
from qam.corpus.windows import WINDOW_SIZE, as_document
from qam.models.base.backbones import load_encoder
from qam.models.base.excerpts import ExcerptPredictor
from qam.models.base.loading import open_run
from qam.models.base.reading import Parts
from qam.models.base.recipes import load_recipe
from qam.models.base.registry import SYSTEMS
from qam.models.base.runs import Progress
from qam.models.base.trained import Trained
from qam.models.sentence import model as sentence_model
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.pipeline import Pipeline, stage_rows, stages_of
from qam.models.sentence.task import Exercise, Head, Lesson, SentenceTask
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.system import WindowTask
from qam.models.training.gold import Gold
from qam.models.training.loop import Trainer
from qam.schema import Quadruplet, Stance, Window
from tests.helpers import SAMPLE, cli, cli_json, refused, write_json

DEV = SAMPLE / "qam" / "dev.json"
TEXTS = [("A short one.", "Topic"), ("A longer sentence, with <s> typed in it.", "Another topic")]


def f1(gold, predictions):
    return qam.evaluate(gold, predictions)["window"]["quadruplet"]["f1"]


def test_the_tagging_baseline_learns_by_heart_without_its_decoder(tmp_path, recipe, few, tiny_t5):
    # Three times the steps that it needs, since processors round differently and so take different paths.
    schedule = {"epochs": 450, "evaluate_every": 450, "learning_rate": 3e-3, "schedule": "linear"}
    by_heart = recipe(batch_size=4, dropout=0, negative_ratio=99, **schedule)
    record = cli_json("train", "tagging", "--train", few, "--dev", few, "-o", tmp_path / "run", "--recipe", by_heart)
    assert record["dev"]["window"]["quadruplet"]["f1"] == 1
    assert "generation_loss" not in record["history"][0]
    qam.predict(few, tmp_path / "found.json", model=tmp_path / "run")
    assert f1(few, tmp_path / "found.json") == 1
    before, after = load_file(f"{tiny_t5}/model.safetensors"), load_file(tmp_path / "run" / "model.safetensors")
    assert all(torch.equal(before[name], after[name]) == name.startswith("decoder") for name in after)
    assert "generates no text" in refused(
        "predict", few, "--model", tmp_path / "run", "-o", tmp_path / "x", "--strings"
    )


def test_the_generative_baseline_is_quadtag_without_the_tagging_loss(tiny_t5, windows):
    def first_losses(system):
        torch.manual_seed(0)
        model = QuadTag(load_recipe(backbone=tiny_t5, precision="fp32"), default_scheme(), SYSTEMS[system])
        return Trainer(WindowTask(model, windows), 0, PartialState(cpu=True)).step(Progress())

    assert first_losses("generative") == first_losses("quadtag")[:1]


@pytest.mark.parametrize(
    ("dummy", "kept", "gone"), [("stance", "Research", "against"), ("type", "against", "Research")]
)
def test_a_dummy_value_replaces_one_part_of_every_target(tiny_t5, dummy, kept, gone):
    model = QuadTag(load_recipe(backbone=tiny_t5, dummy=dummy), default_scheme())
    task = WindowTask(model, [Window("1", "T", ("a", "b"), (Quadruplet(0, 1, Stance.AGAINST, "Research"),))])
    target = model.codec.text(Trainer(task, 0, PartialState(cpu=True)).batch(0)[0].target)
    assert kept in target
    assert gone not in target


def test_steps_end_a_run_within_an_epoch_and_the_rate_falls_to_it(tmp_path, recipe, few, windows):
    plan = recipe(steps=6, schedule="linear", warmup_steps=2, learning_rate=1e-3)
    record = qam.train("generative", tmp_path / "run", train=few, recipe=plan)
    assert (record["steps"], record["kept_epoch"]) == (6, 2)
    trainer = Trainer(WindowTask(QuadTag(load_recipe(plan), default_scheme()), windows), 0, PartialState(cpu=True))
    assert [1e3 * trainer.learning_rate(n) for n in range(1, 7)] == pytest.approx([0.5, 1, 0.8, 0.6, 0.4, 0.2])
    assert "Repeat its command" in refused(
        "train", "generative", "--train", few, "-o", tmp_path / "run", "--recipe", plan, "--epochs", 3
    )


def test_each_stage_reads_just_what_the_earlier_ones_gave():
    window = Window("1", "TOPIC", ("CLAIM", "PROOF", "OTHER"), (Quadruplet(0, 1, Stance.AGAINST, "Case"),))
    words = {"C": "CLAIM", "E": "PROOF", "S": "Against", "T": "Case"}
    stages = {stage for order in ("C-E-T-S", "C-E-S-T", "C-S-E-T") for stage in stages_of(order, Parts())}
    assert len(stages) == 8
    for stage in stages:
        row = stage_rows(stage, Gold(WindowSplit([window])), load_recipe(system="pipeline"), 0)[0]
        asked = {stage.letter} & {"C", "E"}
        assert {letter for letter, word in words.items() if word in " ".join(row.texts)} == {*stage.earlier, *asked}


def test_an_extra_row_teaches_the_stages_whose_inputs_it_gives():
    gold = Gold(
        WindowSplit([Window("1", "T", ("Own claim.", "Own proof."), (Quadruplet(0, 1, Stance.SUPPORT, "Case"),))])
    )
    extra = Fragments(
        [LoneSentence("T", "Lone claim.", True, Stance.AGAINST), LoneSentence("T", "Own claim.", False)],
        [
            Pair("T", "Untyped claim.", "Its proof.", True, Stance.AGAINST),
            Pair("", "Typed claim.", "A study.", True, None, "Research"),
            *(Pair("T", "Untyped claim.", f"Aside {n}.", False) for n in range(3)),
        ],
    )

    def added(order, letter, ratio=1):
        (stage,) = (its for its in stages_of(order, Parts()) if its.letter == letter)
        plan = load_recipe(system="pipeline").model_copy(update={"negative_ratio": ratio})
        rows = stage_rows(stage, gold, plan, 0, extra)
        return {row.texts[1]: row.targets["answer"] for row in rows if "Own" not in row.texts[1]}

    assert added("C-S-E-T", "S") == {"Lone claim.": "Against", "Untyped claim.": "Against"}
    assert added("C-E-S-T", "S") == {"Evidence: Its proof.": "Against"}
    assert added("C-E-T-S", "T") == {"Evidence: A study.": "Research"}
    assert added("C-E-T-S", "S") == added("C-S-E-T", "T") == {}
    # Four rows say no. At one for each yes, there is room for both extra links, and at four for none.
    assert [list(added("C-E-T-S", "E", ratio).values()).count("yes") for ratio in (1, 2, 4)] == [2, 1, 0]


def test_pipelines_learn_by_heart_and_share_their_stages(tmp_path, recipe, tiny_encoder, windows):
    few = tmp_path / "few.json"
    qam.write_split(few, [windows[0], windows[4]])
    settings = {"backbone": tiny_encoder, "steps": 60, "learning_rate": 1e-2, "negative_ratio": 99, "batch_size": 64}
    for order, reuse in (("C-E-T-S", ()), ("C-E-S-T", ("--reuse", tmp_path / "C-E-T-S"))):
        plan = recipe(order=order, evaluate_every=99, dropout=0, **settings)
        result = cli("train", "pipeline", "--train", few, "-o", tmp_path / order, "--recipe", plan, *reuse)
        assert result.stderr.count("Taking the stage") == (2 if reuse else 0)
        qam.predict(few, tmp_path / f"{order}.json", model=tmp_path / order)
        assert f1(few, tmp_path / f"{order}.json") == 1
    plan = recipe(**settings | {"steps": 1})
    other = cli("train", "pipeline", "--train", few, "-o", tmp_path / "other", "--recipe", plan, *reuse)
    assert (other.exit_code, other.stderr.count("Taking the stage")) == (0, 0)

    # With no threshold, every sentence is evidence for every claim.
    run, asked = open_run(tmp_path / "C-E-T-S"), load_split(few).texts
    lenient = Pipeline(replace(run, recipe=run.recipe.model_copy(update={"evidence_threshold": 0})))
    for window, found in zip(asked, lenient.find(asked), strict=True):
        assert {q[:2] for q in found} == {(q.claim, n) for q in window.labels for n in range(len(window.sentences))}

    # The second order shares the answers of two stages. Other weights share none.
    for name, remembered in (("C-E-T-S", 4), ("C-E-S-T", 6), ("C-E-T-S", 6), ("other", 10)):
        run, asked = open_run(tmp_path / name), load_split(few).texts
        assert Pipeline(replace(run, memory=tmp_path / "answers")).find(asked) == Pipeline(run).find(asked)
        assert len(list((tmp_path / "answers").iterdir())) == remembered


def test_a_stage_stored_before_head_rate_existed_is_shared_at_that_keys_default_only(
    tmp_path, recipe, tiny_encoder, few
):
    def stages_taken(name, **changes):
        plan = recipe(backbone=tiny_encoder, steps=1, **changes)
        options = ("--train", few, "-o", tmp_path / name, "--recipe", plan, "--reuse", tmp_path / "old")
        result = cli("train", "pipeline", *options)
        assert result.exit_code == 0
        return result.stderr.count("Taking the stage")

    qam.train("pipeline", tmp_path / "old", train=few, recipe=recipe(backbone=tiny_encoder, steps=1))
    for path in (tmp_path / "old").glob("*/stage.json"):
        stored = json.loads(path.read_text())
        del stored["identity"]["head_rate"]
        write_json(path, stored)
    assert (stages_taken("same"), stages_taken("faster", head_rate=2)) == (4, 0)


def test_head_rate_speeds_up_the_heads_alone(tiny_encoder):
    plan = load_recipe(system="classifier", backbone=tiny_encoder, learning_rate=1e-3, warmup_steps=0, head_rate=10)
    rows = [Exercise(texts, {"h": answer}) for texts, answer in zip(TEXTS, "ab", strict=True)]
    task = SentenceTask(plan.model_copy(update={"schedule": "constant"}), Lesson({"h": Head(("a", "b"))}, rows))
    trainer, state, before = Trainer(task, 0, PartialState(cpu=True)), Progress(), deepcopy(task.model.encoder)
    trainer.step(state)
    assert float(task.model.heads["h"].weight.detach().abs().max()) == pytest.approx(1e-2, rel=0.01)
    # The encoder's gradient is zero until the heads have left zero.
    trainer.step(state)
    pairs = zip(task.model.encoder.parameters(), before.parameters(), strict=True)
    assert 5e-4 < max(float((new - old).detach().abs().max()) for new, old in pairs) < 1e-3


def test_the_classifier_types_given_pairs_and_drops_extra_rows_that_leak(tmp_path, recipe, tiny_encoder, windows, few):
    leak = {"claim": "New.", "evidence": windows[0].sentences[0].upper() + " !", "type": "case"}
    rows = [leak, leak | {"evidence": "Fresh.", "article_id": windows[0].doc_id}, leak | {"evidence": "Fresh too."}]
    write_json(tmp_path / "extra" / "pairs.json", rows)
    plan = recipe(backbone=tiny_encoder, epochs=40, evaluate_every=40, learning_rate=1e-2, dropout=0)
    options = ("--train", few, "--dev", few, "--recipe", plan, "--extra", tmp_path / "extra")
    record = cli_json("train", "classifier", "-o", tmp_path / "run", *options)
    assert (record["data"]["extra"]["rows"], record["dev"]["macro"]["f1"]) == (1, 1)
    untyped = [replace(w, labels=tuple(q._replace(type=None) for q in w.labels)) for w in qam.read_split(few)]
    qam.write_split(tmp_path / "untyped.json", untyped)
    assert qam.predict(tmp_path / "untyped.json", tmp_path / "typed.json", model=tmp_path / "run") == qam.read_split(
        few
    )
    assert AutoModel.from_pretrained(tmp_path / "run").config.hidden_size == 32
    assert "is a classifier" in refused(
        "extract", few, "-o", tmp_path / "o", "--topic", "T", "--text-column", "topic", "--model", tmp_path / "run"
    )
    assert "BERT's kind" in refused(
        "train", "classifier", "--train", few, "-o", tmp_path / "other", "--recipe", recipe()
    )


def test_a_saved_adapter_reads_as_the_model_that_trained_it(tmp_path, tiny_encoder):
    plan = load_recipe(
        system="extractor",
        backbone=tiny_encoder,
        trained_layers=1,
        learning_rate=0.02,
        warmup_steps=0,
        epochs=9,
        precision="fp32",
    )
    rows = [Exercise(texts, {"h": answer}) for texts, answer in zip(TEXTS, "ab", strict=True)]
    task = SentenceTask(plan, Lesson({"h": Head(("a", "b"))}, rows))
    untrained = task.model.read(TEXTS, torch.float32)
    Trainer(task, 0, PartialState(cpu=True)).fit(tmp_path, Progress())
    trained = task.model.read(TEXTS, torch.float32)
    assert not torch.allclose(trained.vectors, untrained.vectors, atol=0.05)
    run = Trained(tmp_path, SYSTEMS["extractor"], plan, default_scheme(), Parts(), torch.device("cpu"))
    assert_close(SentenceModel.load(tmp_path, run).read(TEXTS, torch.float32), trained, atol=5e-3, rtol=0)
    assert all(".layer.1." in name for name in load_file(tmp_path / "adapter.safetensors"))


def test_packed_layers_give_the_plain_gradients(tiny_encoder, monkeypatch):
    def gradients():
        torch.manual_seed(0)
        model = SentenceModel.to_train(load_recipe(system="extractor", backbone=tiny_encoder), {"h": 2})
        model(model.tokenize(TEXTS), torch.float32).vectors[:, 0].sum().backward()
        return [parameter.grad for parameter in model.encoder.parameters() if parameter.requires_grad]

    packed = gradients()
    monkeypatch.setattr(sentence_model, "pack_frozen_layers", lambda model: None)
    assert any(gradient.any() for gradient in packed)
    assert_close(packed, gradients())


@pytest.mark.parametrize("length", [3, 14, 40])
def test_cropping_debertas_distances_changes_nothing(tmp_path, tiny_encoder, length):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    relative = {"relative_attention": True, "position_buckets": 16, "pos_att_type": ["p2c", "c2p"]}
    plain = DebertaV2Model(DebertaV2Config(vocab_size=50, initializer_range=0.5, **sizes, **relative)).eval()
    plain.save_pretrained(tmp_path)
    load_encoder(tiny_encoder)[1].save_pretrained(tmp_path)
    tokens = torch.arange(length)[None]
    assert_close(load_encoder(str(tmp_path))[0](tokens).last_hidden_state, plain(tokens).last_hidden_state)


@pytest.mark.parametrize("size", [1, 31, 32, 46, 47, 100])
def test_windows_cover_a_document_and_are_merged_back(size):
    class EachWithTheNext(ExcerptPredictor):
        vectors = None

        def find(self, windows):
            assert all(len(window.sentences) <= WINDOW_SIZE for window in windows)
            pairs = ([(n, n + d) for d in (0, 1) for n in range(len(w.sentences) - d)] for w in windows)
            return [{Quadruplet(*pair, Stance.SUPPORT, "Case"): 1.0 for pair in its} for its in pairs]

    documents = [as_document(Window("", "T", ("s",) * size))]
    (found,) = EachWithTheNext(open_run(None)).arguments(documents)
    assert (len(found.links), set(found.link_scores.values())) == (2 * size - 1, {1})


def test_a_recipe_has_a_table_for_each_system(tmp_path):
    (tmp_path / "mine.toml").write_text("epochs = 7\n[Classifier]\nEpochs = 3")
    assert [load_recipe(tmp_path / "mine.toml", system).epochs for system in ("classifier", "pipeline")] == [3, 7]
    assert load_recipe("paper", "pipeline").backbone == "FacebookAI/roberta-base"
