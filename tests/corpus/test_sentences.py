import textwrap

import pytest
from hypothesis import given, strategies as st

from qam.corpus.sentences import split_sentences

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
