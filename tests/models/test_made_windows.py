"""A T5 system learns from single sentences and pairs."""

import random
from collections import Counter

import pytest
import torch

import qam
from qam import Quadruplet, Stance, Window
from qam.corpus.fragments import Fragments, LoneSentence, Pair
from qam.corpus.schemes import default_scheme
from qam.corpus.windows import WINDOW_SIZE
from qam.models.base.recipes import load_recipe
from qam.models.seq2seq.curriculum import curriculum
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.synthetic import Made, made_windows
from qam.models.seq2seq.system import WindowTask
from qam.templates import TEMPLATES
from tests.helpers import cli, write_json


def links_of(windows):
    return {
        (w.topic, w.sentences[q.claim], w.sentences[q.evidence], q.stance, q.type) for w in windows for q in w.labels
    }


@pytest.mark.parametrize("seed", range(5))
def test_made_windows_say_all_that_the_rows_say_and_no_more(seed):
    generator = random.Random(seed)
    stances = {(topic, f"{topic} claim {n}"): generator.choice([*Stance, None]) for topic in "AB" for n in range(30)}
    pairs = [
        Pair(topic, claim, sentence, True, stance, generator.choice(["Case", None]))
        for (topic, claim), stance in stances.items()
        for sentence in generator.sample([claim, *(f"{topic} proof {n}" for n in range(40))], generator.randint(1, 5))
    ]
    sentences = [LoneSentence("A", "A lone claim", True, Stance.AGAINST), LoneSentence("a?", "A proof 0", False)]
    sentences += [LoneSentence("A", f"A aside {n}", False) for n in range(9)]
    unusable = Pair("", "No topic", "No use", True, Stance.SUPPORT)
    made = made_windows(Fragments(sentences, [*pairs, unusable]), seed)

    assert links_of(made.with_links) == {(p.topic, p.claim, p.sentence, p.stance, p.type) for p in pairs}
    for window in made.with_links:
        assert window.labels
        assert len(set(window.sentences)) == len(window.sentences) <= WINDOW_SIZE
        assert all(sentence.startswith(window.topic) for sentence in window.sentences)
    shown = {sentence for window in made.with_links for sentence in window.sentences}
    assert "A lone claim" not in shown
    assert any("aside" in sentence for sentence in shown)
    known = {(*claim, stance) for claim, stance in stances.items() if stance} | {("A", "A lone claim", Stance.AGAINST)}
    assert {(topic, claim, stance) for topic, claim, _, stance, _ in links_of(made.for_stance)} == known


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_window_for_stance_teaches_nothing_else(tiny_t5, template):
    model = QuadTag(load_recipe(backbone=tiny_t5, template=template), default_scheme())
    labels = Quadruplet(0, 0, Stance.AGAINST, None), Quadruplet(1, 1, Stance.SUPPORT, None)
    example = WindowTask(model, [], made=Made([], [Window("", "T", ("a", "b"), labels)])).example(0, random.Random(0))
    whole = model.codec.target([label._replace(type="Others") for label in labels])
    assert example.target.tokens == whole[: len(example.target.tokens)]
    taught = [token for token, weight in zip(*example.target, strict=True) if weight]
    assert taught == [model.codec.phrase(TEMPLATES[template].stances[label.stance])[0] for label in labels]
    assert len(set(taught)) == 2
    assert example.cells == [(0, 0, 2), (1, 0, 1)]


def test_a_stance_counts_as_often_as_the_recipe_says(tiny_t5):
    window = Window("1", "T", ("a", "b"), (Quadruplet(0, 1, Stance.AGAINST, "Case"),))

    def loss_and_divisor(weight, made_for_stance=False):
        model = QuadTag(load_recipe(backbone=tiny_t5, dropout=0, stance_weight=weight), default_scheme())
        task = WindowTask(model, [window], made=Made([], [window]))
        batch = [task.example(int(made_for_stance), random.Random(0))]
        return torch.tensor([task.losses(batch, torch.float32)[0].item(), task.loss_divisors(batch)[0]])

    stance_alone = loss_and_divisor(1, made_for_stance=True)
    torch.testing.assert_close(loss_and_divisor(4), loss_and_divisor(1) + 3 * stance_alone)


def test_a_made_window_keeps_to_one_article_and_to_the_order_of_its_evidence():
    links = [("a", "First"), ("b", "First"), ("b", "Second"), ("b", "b"), ("c", "Second"), ("b", "c"), ("c", "Third")]
    pairs = [Pair("T", claim, evidence, True, article="1") for claim, evidence in links]
    windows = made_windows(Fragments([], [*pairs, Pair("T", "d", "Elsewhere", True, article="2")]), 0).with_links
    assert [window.sentences for window in windows] == [("a", "b", "First", "Second", "c", "Third"), ("d", "Elsewhere")]


def test_each_pass_deals_the_claims_anew():
    rows = Fragments([LoneSentence("T", f"Claim {n}", True, Stance.AGAINST) for n in range(50)], [])
    windows = made_windows(rows, 0, stance_passes=3).for_stance
    assert set(Counter(sentence for window in windows for sentence in window.sentences).values()) == {3}
    assert len(set(windows)) > len(windows) / 2


@pytest.mark.parametrize(("made", "lessons"), [(203, 101), (0, 9), (9, 0)])
def test_lessons_in_stance_grow_and_real_windows_come_last(made, lessons):
    real, with_links = range(100), range(100, 100 + made)
    sizes = {with_links.stop + n: 1 + n % 7 for n in range(lessons)}
    order = curriculum(real, with_links, sizes, random.Random(0))
    assert sorted(order) == list(range(100 + made + lessons))
    assert [sizes[number] for number in order if number in sizes] == sorted(sizes.values())
    assert set([number for number in order if number not in sizes][-20:]) <= set(real)


def test_extra_rows_join_the_training_unless_dev_has_them(tmp_path, recipe, few, windows):
    qam.write_split(tmp_path / "dev.json", windows[-1:])
    rows = [
        {"topic": "T", "claim": "Cars must go.", "evidence": "They are loud.", "stance": "1"},
        {"topic": "U", "sentence": windows[-1].sentences[0], "is_claim": True, "stance": "-1"},
    ]
    options = "--train", few, "--dev", tmp_path / "dev.json", "--extra", write_json(tmp_path / "rows.json", rows)
    result = cli("train", "quadtag", *options, "--recipe", recipe(epochs=1), "-o", tmp_path / "run")
    assert "Made 1 windows with links from the extra rows, and 1 that teach only stance" in result.stderr
    assert "It takes 6 steps, and needs" in result.stderr
    assert (tmp_path / "run" / "record.json").exists()


def test_running_out_of_memory_names_the_remedy_and_keeps_the_checkpoint(tmp_path, recipe, few, monkeypatch):
    losses, passes = WindowTask.losses, []

    def greedy(task, examples, dtype):
        passes.append(len(examples))
        if len(passes) > 1 and len(examples) > 1:
            torch.empty(2**60, dtype=torch.uint8)
        return losses(task, examples, dtype)

    monkeypatch.setattr(WindowTask, "losses", greedy)
    settings = {"epochs": 1, "batch_size": 2, "checkpoint_seconds": 0}
    with pytest.raises(qam.QamError, match="Set tokens_per_pass below 9999"):
        qam.train("generative", tmp_path / "run", train=few, recipe=recipe(**settings, tokens_per_pass=9999))
    qam.train("generative", tmp_path / "run", train=few, recipe=recipe(**settings, tokens_per_pass=1))
    assert passes == [2, 2, 1, 1]
