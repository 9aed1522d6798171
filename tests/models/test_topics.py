"""A topic in any wording."""

import random

import pytest

from qam.corpus.fragments import Fragments, LoneSentence
from qam.corpus.schemes import default_scheme
from qam.models.base.recipes import load_recipe
from qam.models.extractor.reader import reader_lesson, what_support_means
from qam.models.extractor.wordings import reworded
from qam.schema import Stance


def wordings_of(topic):
    generator = random.Random(0)
    return {reworded(topic, generator) for _ in range(3000)}


@pytest.mark.parametrize("topic", ["Should we ban cars?", "Cars should be banned", "Shouldn't cars be banned"])
def test_a_wording_knows_whether_it_turns_the_sides_round(topic):
    found = wordings_of(topic)
    same = ["This house would ban cars", "Shouldn't we ban cars?", "Should cars be banned?", "This house opposes cars"]
    opposite = ["We should not ban cars", "Is it wrong to ban cars?", "Cars", "Should cars be allowed?"]
    assert found >= {(text, False) for text in same} | {(text, True) for text in opposite}
    assert len(dict(found)) == len(found)


@pytest.mark.parametrize("topic", ["Is science a threat", "Which is better?", "This house would never have children"])
def test_a_topic_that_fits_no_pattern_stays(topic):
    assert wordings_of(topic) == {(topic, False)}


def test_the_lesson_turns_stances_with_the_topic_and_denies_claims_under_unrelated_ones():
    topics = {"Fumes": "We should ban cars", "Cages": "We should ban zoos", "Horns": "We should ban cars at night"}
    claims = [
        LoneSentence(topic, f"{word} {n}", True, Stance.SUPPORT) for word, topic in topics.items() for n in range(99)
    ]
    recipe = load_recipe("default", "extractor", reworded=0.5, off_topic=1)
    rows = reader_lesson(Fragments(claims), default_scheme(), recipe, seed=0).train
    stances = {(row.texts[1], row.targets.get("stance")) for row in rows if row.texts[0].startswith("Fumes")}
    assert stances >= {("We should ban cars.", "Support"), ("Cars.", "Against"), ("We should ban zoos.", None)}
    assert not stances & {
        ("We should ban cars.", "Against"),
        ("Cars.", "Support"),
        ("We should ban cars at night.", None),
    }
    assert [row.targets["claim"] for row in rows] == ["yes"] * len(claims) + ["no"] * (len(rows) - len(claims))


@pytest.mark.parametrize(
    ("topic", "meaning"),
    [
        ("Shouldn't we ban cars?", "We should ban cars."),
        ("We should not ban cars", "We should not ban cars."),
        ("Shouldn't Spain ban cars", "Yes to “Should Spain ban cars?”"),
        ("Do you think we should ban cars?", "Yes to “Do you think we should ban cars?”"),
        ("nuclear  power", "In favour of “nuclear power”"),
    ],
)
def test_support_is_never_a_guess(topic, meaning):
    assert what_support_means(topic) == meaning
