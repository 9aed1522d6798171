import pytest
from hypothesis import given, strategies as st

from qam import Quadruplet, Stance
from qam.templates import TEMPLATES

TYPES = ["Case", "Case study", "Expert", "1st hand, quoted", "2", "Others"]
quadruplets = st.sets(
    st.builds(Quadruplet, st.integers(0, 39), st.integers(0, 39), st.sampled_from(Stance), st.sampled_from(TYPES)),
    max_size=8,
)


def test_the_default_template_groups_evidence_under_its_claim():
    labels = [
        Quadruplet(6, 7, Stance.AGAINST, "Case"),
        Quadruplet(2, 1, Stance.SUPPORT, "Expert"),
        Quadruplet(2, 0, Stance.SUPPORT, "Expert"),
    ]
    expected = "#3 supports the topic : #1 Expert | #2 Expert [SEP] #7 is against the topic : #8 Case"
    assert TEMPLATES["default"].render(labels) == expected


@pytest.mark.parametrize("name", TEMPLATES)
@given(labels=quadruplets)
def test_parsing_undoes_rendering(name, labels):
    parsed = TEMPLATES[name].parse(TEMPLATES[name].render(labels), 40, TYPES)
    assert (set(parsed.quadruplets), parsed.malformed) == (labels, 0)


@pytest.mark.parametrize(
    ("text", "found", "malformed"),
    [
        ("", 0, 0),
        ("<pad> #1 supports the topic: #2 Case[SEP]#2 is against the topic :#1 Case</s>", 2, 0),
        ("#1 supports the topic : #2 Case | #2 Case", 1, 0),
        ("#1 supports the topic : #2 Case [SEP] supports the topic : #1 Case", 1, 1),
        ("#1 supports the topic : #0 Case | #4 Case | #2 Rumour | #3 Case", 1, 3),
        ("#1 likes the topic : #2 Case", 0, 1),
    ],
)
def test_malformed_parts_are_counted_and_the_rest_is_kept(text, found, malformed):
    parsed = TEMPLATES["default"].parse(text, 3, TYPES)
    assert (len(parsed.quadruplets), parsed.malformed) == (found, malformed)
