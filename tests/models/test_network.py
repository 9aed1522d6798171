import random
from dataclasses import replace

import pytest
import torch
from accelerate import PartialState
from torch.testing import assert_close

from benchmarks.plain import examples_of, plain_losses
from qam import Quadruplet, Stance, Window, read_split
from qam.corpus.schemes import default_scheme
from qam.models.base.hardware import compute_dtype
from qam.models.base.linear import product
from qam.models.base.recipes import load_recipe
from qam.models.base.registry import SYSTEMS
from qam.models.base.runs import Progress
from qam.models.seq2seq.dropout import dropout
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.sparse import relu_feed_forward
from qam.models.seq2seq.system import WindowTask
from qam.models.seq2seq.table import ANY_STANCE, NULL_TAG, BiaffineTable, Cell, cell_loss, training_cells
from qam.models.training.loop import Trainer
from qam.templates import TEMPLATES

TYPES = default_scheme().names


def build(backbone, **changes):
    torch.manual_seed(0)
    return QuadTag(load_recipe(backbone=backbone, **{"precision": "fp32", **changes}), default_scheme())


def trainer_of(model, windows):
    return Trainer(WindowTask(model, windows), 0, PartialState(cpu=True))


def test_the_table_agrees_with_a_brute_force_loop():
    torch.manual_seed(0)
    table, states = BiaffineTable(6, 4, 8), torch.randn(4, 6)
    expected = torch.empty(3, 4, 8)
    for i in range(3):
        for j in range(4):
            x_i, x_j = table.as_claim(states[i + 1]), table.as_evidence(states[j])
            for tag in range(8):
                alone = table.claim_alone.weight[tag] @ x_i + x_j @ table.evidence_alone.weight[tag]
                expected[i, j, tag] = x_i @ table.pair[:, tag] @ x_j + alone
    assert_close(table(states), expected)


def test_cells_hold_stance_type_and_sampled_negatives():
    labels = (Quadruplet(1, 1, Stance.AGAINST, "Expert"), Quadruplet(1, 39, Stance.AGAINST, "Case"))
    cells = training_cells(Window("1", "T", ("s",) * 40, labels), TYPES, 5, random.Random(0))
    assert [cell for cell in cells if cell.tag != NULL_TAG] == [(1, 0, 2), (1, 2, 4), (1, 40, 3)]
    assert len({cell[:2] for cell in cells}) == len(cells) == 3 + 15
    assert len(training_cells(Window("1", "T", ("s", "t"), labels[:1]), TYPES, 5, random.Random(0))) == 2 * 3


def test_the_stance_weight_is_on_the_choice_between_stances_and_makes_no_claim_likelier():
    logits = torch.tensor([[[0.5, 0.3, 0.1, 0.1]]]).log().requires_grad_()
    added = cell_loss(logits, [Cell(0, 0, 1)], 3) - cell_loss(logits, [Cell(0, 0, 1)])
    assert_close(added, -2 * torch.tensor(0.3 / 0.4).log())
    assert_close(torch.autograd.grad(added, logits)[0][0, 0], torch.tensor([0, -0.5, 0.5, 0]))
    others = [Cell(0, 0, tag) for tag in (NULL_TAG, ANY_STANCE, 3)]
    assert cell_loss(logits, others, 3) == cell_loss(logits, others)


@pytest.mark.parametrize(("system", "is_weighted"), [("tagging", True), ("quadtag", False)])
def test_the_stance_weight_goes_to_the_half_that_predicts(tiny_t5, windows, system, is_weighted):
    def tagging_loss(weight):
        torch.manual_seed(0)
        recipe = load_recipe(backbone=tiny_t5, stance_weight=weight, dropout=0, attention_dropout=0)
        model = QuadTag(recipe, default_scheme(), SYSTEMS[system])
        return model([WindowTask(model, windows).example(0, random.Random(0))], torch.float32)[-1]

    assert (tagging_loss(4) != tagging_loss(1)) == is_weighted


def test_the_table_can_read_the_mean_state_of_each_sentence(tiny_t5):
    model = build(tiny_t5, table_input="Mean")
    (source,) = model.codec.sources([Window("1", "Tax", ("One.", "Two, and a few more."))])
    states = torch.randn(len(source.tokens), model.t5.config.d_model)
    ends = [n for n, token in enumerate(source.tokens) if token == model.codec.tokenizer.convert_tokens_to_ids("<SE>")]
    means = [states[start : end + 1].mean(0) for start, end in zip(source.markers, ends, strict=True)]
    assert_close(model.tag(source, states), model.table(torch.stack(means)))
    assert_close(build(tiny_t5).tag(source, states), model.table(states[source.markers]))


def test_the_input_is_marked_whole_and_typed_markers_stay_text(tiny_t5):
    codec = build(tiny_t5).codec
    short, long = codec.sources([Window("1", "Tax", ("One.", "Two.")), Window("1", "T", ("word <SS> " * 30,) * 40)])
    decoded = codec.tokenizer.decode(short.tokens).replace(" ", "")
    assert decoded == "<SS>#0:Topic:Tax<SE><SS>#1:One.<SE><SS>#2:Two.<SE></s>"
    marker = codec.tokenizer.convert_tokens_to_ids("<SS>")
    assert len(long.tokens) > 2496
    assert [n for n, token in enumerate(long.tokens) if token == marker] == long.markers
    assert long.sentence_count == 40


@pytest.mark.parametrize("template", TEMPLATES)
def test_every_gold_label_survives_the_real_tokenizer(tiny_t5, data, template):
    codec = build(tiny_t5, template=template).codec
    for window in read_split(data / "qam" / "dev.json"):
        parsed = codec.template.parse(codec.text(codec.target(window.labels)), len(window.sentences), TYPES)
        assert (set(parsed.quadruplets), parsed.malformed) == (set(window.labels), 0)
        assert codec.weighted_target(window.labels).tokens == codec.target(window.labels)


def test_each_loss_reaches_its_weights_and_all_weights_are_trained(tiny_t5, windows):
    model = build(tiny_t5)
    examples = examples_of(model, windows[:2], random.Random(0))
    for part, own, foreign in ((0, "t5.decoder", "table"), (1, "table", "t5.decoder")):
        model.zero_grad()
        model(examples, torch.float32)[part].backward()
        reached = {name: p.grad is not None and bool(p.grad.to_dense().any()) for name, p in model.named_parameters()}
        assert all(found for name, found in reached.items() if name.startswith((own, "t5.encoder", "t5.shared")))
        assert not any(found for name, found in reached.items() if name.startswith(foreign))

    model = build(tiny_t5, weight_decay=0)
    before = {name: parameter.clone() for name, parameter in model.named_parameters()}
    trainer_of(model, windows).step(Progress())
    assert [name for name, parameter in model.named_parameters() if torch.equal(parameter, before[name])] == []


@pytest.mark.parametrize(("asked", "count"), [(3, 3), (8, 4)])
@pytest.mark.slow
def test_frozen_layers_and_the_embeddings_stay_as_they_were(windows, asked, count):
    model = build("google/flan-t5-small", frozen_layers=asked, weight_decay=0)
    before = {name: parameter.clone() for name, parameter in model.named_parameters()}
    trainer_of(model, windows).step(Progress())
    frozen = ("t5.shared", *(f"t5.encoder.block.{n}." for n in range(count)))
    for name, parameter in model.named_parameters():
        assert torch.equal(parameter, before[name]) == name.startswith(frozen), name


def test_relative_rates_move_each_matrix_by_the_same_share_of_its_size(tiny_t5, windows):
    def shares_moved(**changes):
        model = build(tiny_t5, learning_rate=0.01, **changes)
        before = [parameter.detach().clone() for parameter in model.t5.parameters()]
        trainer_of(model, windows).step(Progress())
        # Adam's first step moves a weight by its rate.
        pairs = zip(model.t5.parameters(), before, strict=True)
        return [float((new.detach() - old).abs().max() / old.square().mean().sqrt()) for new, old in pairs]

    relative, absolute = shares_moved(relative_rates=True), shares_moved()
    assert relative == pytest.approx([0.01] * len(relative), rel=0.1)
    assert max(absolute) > 10 * min(absolute)


@pytest.mark.parametrize("relative_rates", [False, True])
def test_the_head_rate_speeds_up_the_table_and_nothing_else(tiny_t5, windows, relative_rates):
    def moved(head_rate):
        model = build(tiny_t5, learning_rate=0.01, relative_rates=relative_rates, head_rate=head_rate)
        weights = model.table.pair, model.t5.encoder.final_layer_norm.weight
        before = [weight.detach().clone() for weight in weights]
        trainer_of(model, windows).step(Progress())
        return [float((new.detach() - old).abs().max()) for new, old in zip(weights, before, strict=True)]

    table, t5 = moved(1)
    assert table > 0
    assert moved(4) == pytest.approx([4 * table, t5], rel=0.05)


@pytest.mark.parametrize(
    ("backbone", "tokens_per_pass"),
    [("google-t5/t5-small", 10_000), ("google-t5/t5-small", 1), ("google/flan-t5-small", 10_000)],
)
@pytest.mark.slow
def test_loss_and_gradients_match_plain_transformers(windows, either_product, backbone, tokens_per_pass):
    """Long and short windows, and targets, take different paths through attention and the feed-forward layers."""
    short = Window("1", "Tax", ("One.", "Two."), (Quadruplet(0, 1, Stance.AGAINST, "Case"),))
    model = build(backbone, dropout=0, batch_size=4, tokens_per_pass=tokens_per_pass).eval()
    many_links = replace(windows[1], labels=tuple(Quadruplet(n, n, Stance.SUPPORT, "Case") for n in range(8)))
    trainer = trainer_of(model, [windows[0], many_links, replace(windows[5], labels=()), short])
    batch = trainer.batch(0)
    assert len(batch[0].source.tokens) > 150 > 100 > len(batch[-1].source.tokens)
    target_lengths = [len(example.target.tokens) for example in batch]
    assert max(target_lengths) > model.t5.config.d_kv > sum(target_lengths) / len(batch)
    losses = trainer.accumulate_gradients(batch)
    fast = {name: parameter.grad.clone() for name, parameter in model.named_parameters()}
    model.zero_grad()
    plain = torch.stack(plain_losses(model, batch))
    plain.sum().backward()
    assert losses == pytest.approx(plain.tolist(), rel=1e-5)
    for name, parameter in model.named_parameters():
        assert (fast[name] - parameter.grad).norm() <= 1e-3 * parameter.grad.norm(), name


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("units", [40, 300])
def test_the_sparse_layer_equals_the_dense_one(either_product, dtype, tolerance, units):
    torch.manual_seed(0)
    inputs, to_units, from_units = (torch.randn(rows, 16).to(dtype) for rows in (50, units, units))
    # Tokens that fire nothing, and units that never fire, at both ends.
    inputs[[0, -1]] = to_units[[0, -1]] = 0
    leaves = [tensor.requires_grad_() for tensor in (inputs, to_units, from_units)]
    sparse = relu_feed_forward(*leaves, dropout=lambda values: 2 * values)
    dense = 2 * (inputs @ to_units.T).relu() @ from_units
    upstream = torch.randn_like(dense)
    found, expected = ([output, *torch.autograd.grad(output, leaves, upstream)] for output in (sparse, dense))
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()


@pytest.mark.parametrize("rows", [0, 1, 5, 50])
@pytest.mark.parametrize("layout", [torch.clone, torch.t, lambda matrix: matrix[:, :7]])
def test_a_product_and_its_gradients_equal_torchs(either_product, rows, layout):
    torch.manual_seed(0)
    left, right = torch.randn(rows, 20, requires_grad=True), torch.randn(20, 20, requires_grad=True)
    ours, theirs = product(left, layout(right)), left @ layout(right)
    upstream = torch.randn_like(theirs)
    assert_close(*([output, *torch.autograd.grad(output, (left, right), upstream)] for output in (ours, theirs)))


def test_recomputing_attention_draws_the_same_dropout(tiny_t5, windows, either_product, monkeypatch):
    def gradients():
        model = build(tiny_t5, attention_dropout=0.3)
        trainer = trainer_of(model, windows)
        trainer.accumulate_gradients(trainer.batch(0))
        return [parameter.grad for parameter in model.parameters()]

    recomputed = gradients()
    monkeypatch.setattr("qam.models.seq2seq.t5.checkpoint", lambda mix, *tensors, use_reentrant: mix(*tensors))
    torch.testing.assert_close(recomputed, gradients())


def test_bf16_stays_close_to_fp32(tiny_t5, windows):
    trainers = [trainer_of(build(tiny_t5, dropout=0, precision=name), windows) for name in ("fp32", "bf16")]
    exact, rounded = (trainer.step(Progress()) for trainer in trainers)
    assert exact != rounded == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(("supported", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_follows_the_processor(monkeypatch, supported, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: supported)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    assert compute_dtype("auto", torch.device("cpu")) == expected
    assert compute_dtype("fp32", torch.device("cpu")) == compute_dtype("auto", torch.device("mps")) == torch.float32


def test_dropout_has_its_rate_keeps_the_mean_and_follows_the_seed():
    torch.manual_seed(0)
    first, second = dropout(torch.ones(999, 401), 0.1), dropout(torch.ones(999, 401), 0.1)
    assert [float((first == 0).float().mean()), float(first.mean())] == pytest.approx([0.1, 1], abs=0.003)
    torch.manual_seed(0)
    assert torch.equal(dropout(torch.ones(999, 401), 0.1), first)
    assert not torch.equal(first, second)
