import textwrap

import pytest
from hypothesis import given, strategies as st

from qam.corpus.sentences import split_sentences
from qam.corpus.windows import stitch
from qam.schema import Quadruplet, Stance, Window

PROSE = [
    "Dr. Okafor of the U.S. Bureau counted 3.5 million cars in New York and Los Angeles.",
    "“That is too many,” she said.",
    "Is it?",
    "Café owners \U0001f600 think so.[12]",
]


def plain(text):
    sentences = split_sentences(text)
    assert all(text[s.start : s.end] == s.text for s in sentences)
    return [sentence.plain for sentence in sentences]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("width", [25, 40, 57, 72, 1000])
def test_wrapping_and_line_ends_change_no_sentence(width, line_end):
    lines = ["Cars in town", "", *textwrap.wrap(" ".join(PROSE), width), ""]
    assert plain(line_end.join(lines)) == ["Cars in town", *PROSE]


def test_a_paragraph_on_each_line_keeps_its_headings_apart():
    assert plain(f"Cars in town\n{' '.join(PROSE)}\nThe other side\nShops need cars.") == [
        "Cars in town",
        *PROSE,
        "The other side",
        "Shops need cars.",
    ]


def test_markdown_is_read_as_its_prose():
    text = textwrap.dedent("""\
        ---
        title: Not prose. Not at all.
        ---
        # Cars in *town* #
        Bans **work**. See [the study](https://example.org/a_(b).html), or `this_one`.

        - Less noise
        - Cleaner air, which a
          survey confirms
        1. First point.
        2) Second point.

        > Quoted over
        > two lines.

        ```python
        print("Code. Not prose.")
        ```
        Costs
        -----
        ![A chart](chart.png) 2 * 3 is 6.
        """)
    assert plain(text) == [
        "Cars in town",
        "Bans work.",
        "See the study, or this_one.",
        "Less noise",
        "Cleaner air, which a survey confirms",
        "First point.",
        "Second point.",
        "Quoted over two lines.",
        "Costs",
        "2 * 3 is 6.",
    ]


def test_a_wrapped_number_is_no_list_and_an_open_fence_hides_nothing():
    assert plain("The ban would apply to all drivers aged over\n18. They object.")[0].endswith("over 18.")
    assert plain("```\nThis is still read.") == ["This is still read."]


PIECES = [
    "A b",
    "é",
    "\U0001f600",
    ". ",
    "?",
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "# ",
    "- ",
    "> ",
    "*",
    "`",
    "```",
    "[",
    "](x)",
]


@given(
    st.lists(st.sampled_from([*PIECES, '"', " ", "\t", "|", "1. ", "\u2028", "\xa0"]) | st.text(max_size=3)).map(
        "".join
    )
)
def test_offsets_are_true_and_ordered_in_any_text(text):
    end = 0
    for sentence in split_sentences(text):
        assert end <= sentence.start < sentence.end
        assert text[sentence.start : sentence.end] == sentence.text == sentence.text.strip()
        end = sentence.end


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 12)), min_size=1, max_size=8))
def test_every_window_and_label_is_found_in_its_passage(spans):
    label = Quadruplet(0, 0, Stance.SUPPORT, "Case")
    windows = [Window("1", "T", tuple(map(str, range(at, at + size))), (label,)) for at, size in spans]
    passages, places = stitch(windows)
    for window, (number, start) in zip(windows, places, strict=True):
        assert passages[number].sentences[start : start + len(window.sentences)] == window.sentences
        assert label._replace(claim=start, evidence=start) in passages[number].labels


def test_windows_join_only_within_an_article_and_where_they_agree():
    cuts = [("1", "abcd"), ("1", "fghi"), ("1", "cdefg"), ("2", "hijk"), ("1", "ixy"), ("1", "bcz")]
    passages, _ = stitch([Window(doc_id, "T", tuple(text)) for doc_id, text in cuts])
    assert ["".join(passage.sentences) for passage in passages] == ["abcdefghi", "ixy", "bcz", "hijk"]
