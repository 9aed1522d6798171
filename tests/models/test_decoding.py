import random
from functools import cache
from itertools import compress

import pytest
import torch
from hypothesis import given, strategies as st
from transformers import AutoTokenizer

from benchmarks.plain import plain_generate
from qam import Quadruplet, Stance
from qam.corpus.schemes import default_scheme
from qam.labels import Label, Scheme
from qam.models.base.recipes import load_recipe
from qam.models.seq2seq.decoding import _Decoder, generate
from qam.models.seq2seq.encoding import Codec, extend_vocabulary
from qam.models.seq2seq.grammar import Constraint
from qam.models.seq2seq.quadtag import QuadTag
from qam.models.seq2seq.t5 import PackedT5
from qam.templates import TEMPLATES

# One label begins another, and one is beyond T5's vocabulary.
SCHEME = Scheme("test", tuple(map(Label, ["Case", "Case study", "Explanation", "事例"])))


@cache
def codec_for(template):
    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    extend_vocabulary(tokenizer, SCHEME)
    return Codec(tokenizer, TEMPLATES[template], SCHEME)


@pytest.mark.parametrize("template", TEMPLATES)
@given(
    types=st.dictionaries(st.tuples(st.integers(0, 30), st.integers(0, 30)), st.sampled_from(SCHEME.names), max_size=6)
)
@pytest.mark.slow
def test_the_constraint_allows_every_valid_target(template, types):
    labels = [Quadruplet(c, e, list(Stance)[c % 2], name) for (c, e), name in sorted(types.items())]
    codec = codec_for(template)
    constraint = Constraint(codec, 31)
    for token in codec.target(labels):
        assert token in constraint.allowed()
        constraint.advance(token)
    assert list(constraint.quadruplets) == labels


@pytest.mark.parametrize("template", TEMPLATES)
@given(seed=st.integers(), sentences=st.sampled_from([1, 2, 7, 17, 31]))
@pytest.mark.slow
def test_whatever_the_constraint_allows_is_well_formed(template, seed, sentences):
    codec, generator, tokens = codec_for(template), random.Random(seed), []
    constraint = Constraint(codec, sentences)
    while codec.end not in tokens:
        # It ends only when it must.
        tokens.append(generator.choice([token for token in constraint.allowed() if token != codec.end] or [codec.end]))
        constraint.advance(tokens[-1])
    assert codec.template.parse(codec.text(tokens), sentences, SCHEME.names) == (constraint.quadruplets, 0)
    assert len({label[:2] for label in constraint.quadruplets}) == len(constraint.quadruplets) > 0


@pytest.fixture(scope="module")
def t5_small():
    return QuadTag(load_recipe(max_target_tokens=24), default_scheme()).eval()


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.slow
def test_free_decoding_equals_transformers_generate(t5_small, windows, either_product, monkeypatch, fused):
    monkeypatch.setattr("qam.models.seq2seq.decoding._WINDOWS_IN_CACHE", 2)
    for module in ("attention", "decoding"):
        monkeypatch.setattr(f"qam.models.seq2seq.{module}.has_fast_fused_attention", lambda *_: fused)
    found = generate(PackedT5(t5_small.t5, torch.float32), t5_small.codec, windows[:5], limit=24, constrain=False)
    assert [g.text for g in found] == [t5_small.codec.text(plain_generate(t5_small, window)) for window in windows[:5]]
    assert len({g.text for g in found}) > 1
    assert sum(g.malformed for g in found) >= 5, "an untrained model writes prose, and that is counted"


@torch.no_grad()
@pytest.mark.slow
def test_windows_that_finish_early_leave_the_others_as_they_are(t5_small, windows, monkeypatch):
    monkeypatch.setattr("qam.models.seq2seq.decoding._WINDOWS_IN_CACHE", 2)
    packed, sources = PackedT5(t5_small.t5, torch.float32), t5_small.codec.sources(windows[:7])
    # A whole group finishes, and one window each of two others.
    kept = [False, True, False, False, True, False, True]
    shrinking, never_larger = _Decoder(packed, sources, 2), _Decoder(packed, list(compress(sources, kept)), 2)
    shrinking.step([0] * 7)
    never_larger.step([0] * 3)
    shrinking.keep(kept)
    torch.testing.assert_close(shrinking.step([5, 6, 7]), never_larger.step([5, 6, 7]))


def test_output_that_hits_the_limit_is_still_well_formed(tiny_t5, windows, monkeypatch):
    model = QuadTag(load_recipe(backbone=tiny_t5), default_scheme())
    allowed = Constraint.allowed
    monkeypatch.setattr(Constraint, "allowed", lambda self: [t for t in allowed(self) if t != 1] or [1])
    found = generate(PackedT5(model.t5, torch.float32), model.codec, windows, limit=14)
    assert not all(g.finished for g in found)
    for generation, window in zip(found, windows, strict=True):
        parsed = model.codec.template.parse(generation.text, len(window.sentences), default_scheme().names)
        assert parsed == (generation.quadruplets, 0)
        assert generation.quadruplets
