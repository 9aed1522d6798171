import pytest

from qam.models.base.loading import load_predictor, open_run
from qam.models.extractor.layout import NO_PARAGRAPH, layout_of
from qam.text.splitting import split_document


def document(shape):
    """Each S is a sentence, and each | a blank line."""
    return split_document("1", "T", shape.replace("S", "It is so.").replace("|", "\n\n"))


@pytest.mark.parametrize(
    ("shape", "paragraphs"),
    [
        ("S S S", None),
        ("S|S|S", None),
        ("S|S S|S|S", None),
        ("S S|S", [0, 0, 1]),
        ("S S S S|S|S", [0, 0, 0, 0, 1, 1]),
        ("S S S|- S\n- S|S S S", [0, 0, 0, 0, 0, 1, 1, 1]),
        ("S S S|S|# S|S S", [0, 0, 0, 1, 2, 2, 2]),
    ],
)
def test_paragraphs_count_only_where_they_group_sentences(shape, paragraphs):
    found = layout_of([document(shape)]).paragraphs.tolist()
    assert found == (paragraphs or [NO_PARAGRAPH] * len(found))


def test_a_model_that_never_saw_a_paragraph_still_keeps_to_them(tiny_extractor):
    predictor = load_predictor(open_run(tiny_extractor, precision="fp32"))
    found = predictor.arguments([document(shape) for shape in ("S S S S", "S|S|S|S", "S S|S S")])
    running, lines, parted = (its.link_scores for its in found)
    assert lines == pytest.approx(running)
    assert parted.get((1, 2), 0) < running[1, 2] / 2
    assert parted[0, 1] > running[0, 1] / 2
