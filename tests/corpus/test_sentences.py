import json
import re
import textwrap
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import qam
from qam.corpus.splits import load_split
from qam.text.sentences import split_paragraphs, split_sentences

PROSE = [
    "Dr. Okafor of the U.S. Bureau counted 3.5 million cars in New York and Los Angeles.",
    "“That is too many,” she said.",
    "Is it?",
    "Café owners \U0001f600 think so.[12]",
]


def plain(text, is_markdown=False):
    sentences = split_sentences(text, is_markdown=is_markdown)
    assert all(text[s.start : s.end] == s.text for s in sentences)
    return [sentence.plain for sentence in sentences]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("width", [25, 40, 57, 72, 1000])
def test_wrapping_and_line_ends_change_no_sentence(width, line_end):
    lines = ["Cars in town", "", *textwrap.wrap(" ".join(PROSE), width), ""]
    assert plain(line_end.join(lines)) == ["Cars in town", *PROSE]


def test_a_greeting_above_a_short_comment_stands_alone():
    assert plain("Dear Commissioner Roe\nI agree.") == ["Dear Commissioner Roe", "I agree."]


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
    assert plain(text, is_markdown=True) == [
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
    assert plain("```\nThis is still read.", is_markdown=True) == ["This is still read."]


CASES = [json.loads(line) for line in Path(__file__).with_name("sentences.jsonl").read_text("utf-8").splitlines()]
STILL_WRONG = pytest.mark.xfail(strict=True, reason="docs/reading.md names it")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[STILL_WRONG] if re.search(r"U\.S\. E|approx\.|plan B", case["text"]) else [])
        for case in CASES
    ],
    ids=lambda case: case["text"][:25],
)
def test_citations_quotations_footnotes_and_broken_lines(case):
    assert plain(case["text"], is_markdown=True) == case["sentences"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["We burn coal.", "Cars are not free.", "Drivers pay tax.", "“Stop,” said Prof. Lee."],
        ["Smog fell.[1][2]", "It rose.[citation needed]", "It fell.[3]:25", "Then it stayed. [4]", "So it goes."],
        ["She said “no.”7", "It fell by 5%.8", "Version 2.1 Beta costs $3.50 Canadian."],
        ["St. Mary is in the U.S.", "They went there."],
        ["It failed.", "[3] showed why."],
        ["Some think so.", "Voters said no.", "Rule no. 5 applies."],
    ],
)
def test_where_a_sentence_ends(sentences):
    assert plain(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("    Indented prose. It stays.\n\n\tSo does this.", ["Indented prose.", "It stays.", "So does this."]),
        ("One.\n\n~~~\n\nTwo.\n\n~~~\n\nThree.", ["One.", "Two.", "Three."]),
        ("One\n~~~~~\nTwo.\n\nThree\n~~~~~\n", ["One", "Two.", "Three"]),
        ("~~~\nx = 1\n~~~\nProse.", ["Prose."]),
        ("```\nLeft open.\n\n```r\nx\n```", ["Left open.", "r x"]),
        ("2019. That was the year.", ["2019.", "That was the year."]),
        ("[Smith]: Never.\n\n[1]: https://example.org", ["[Smith]: Never."]),
        ("---\nNote: read this.\n\nIt matters.\n\n---", ["Note: read this.", "It matters."]),
        ("If a<b and c>d, stop.", ["If a<b and c>d, stop."]),
        ("> " * 30 + "Deep.\n\nAfter.", ["> " * 30 + "Deep.", "After."]),
        ("Cars in car-free towns are car-\nfree.", ["Cars in car-free towns are car-free."]),
        ("It is a well-\nknown improve-\nment.", ["It is a well-known improvement."]),
        ("Both the pre-\nand the post-\n1990 rules.", ["Both the pre- and the post-1990 rules."]),
    ],
)
def test_prose_that_looks_like_markup_is_kept(text, expected):
    assert plain(text, is_markdown=True) == expected


@pytest.mark.parametrize(
    ("text", "in_markdown", "in_plain_text"),
    [
        ("~~~\nCars are loud.\n~~~\nBan them.", ["Ban them."], ["Cars are loud.", "Ban them."]),
        ("```\nCars are loud.\n```\nBan them.", ["Ban them."], ["Cars are loud.", "Ban them."]),
        ("---\nWhy: cars are loud.\n---\nBan them.", ["Ban them."], ["Why: cars are loud.", "Ban them."]),
        ("See rule [a](iii)", ["See rule a"], ["See rule [a](iii)"]),
        ("See *[this](https://example.org)*", ["See this"], ["See this"]),
    ],
)
def test_only_a_markdown_file_has_parts_that_are_not_read(tmp_path, text, in_markdown, in_plain_text):
    (tmp_path / "texts").mkdir()
    for name in ("a.MD", "b.txt"):
        (tmp_path / "texts" / name).write_text(text)
    qam.import_documents(tmp_path / "texts", tmp_path / "corpus", topic="Ban cars?")
    markdown, typed = qam.read_documents(tmp_path / "corpus")
    assert [sentence.plain for sentence in markdown.sentences] == in_markdown
    assert [sentence.plain for sentence in typed.sentences] == in_plain_text
    assert not any(typed.kinds)


def test_what_a_web_form_left_in_a_text_is_decoded():
    text = (
        "<p>Dear Ms. Roe<br/><br/>I don&#39;t own<BR>a car.<br />She said &quot;Smog &amp; noise harm us.&quot; "
        "&quot;Yes,&quot; I said.&nbsp;AT&T saw ?a=1&copy=2.</p><p>&nbsp;</p>"
    )
    assert plain(text) == [
        "Dear Ms. Roe",
        "I don't own a car.",
        'She said "Smog & noise harm us."',
        '"Yes," I said.',
        "AT&T saw ?a=1&copy=2.",
    ]
    assert [s.plain for _, found in split_paragraphs("Type &amp;<br>", markup=False) for s in found] == [
        "Type &amp;<br>"
    ]


@pytest.mark.parametrize(
    ("between", "sentences"),
    [
        ("", ["汽车很吵。", "他说：“应该禁止。”", "为什么？", "空气变好了！！", "真的吗?", "下降了３．５个点。"]),
        ("", ["車はうるさい。", "「禁止すべきだ。」と彼は言った。", "本当ですか？", "「はい。」", "以上です。"]),
        (" ", ["कारें शोर करती हैं।", "क्या उन्हें रोकना चाहिए?", "हाँ, रोकना चाहिए॥", "बस।"]),
        (" ", ["السيارات مزعجة.", "هل نمنعها؟", "نعم."]),
        (" ", ["자동차는 시끄럽다.", "금지해야 할까?", "그렇다."]),
        (" ", ["Машины шумят.", "Надо ли их запретить?", "Да."]),
    ],
    ids=["Chinese", "Japanese", "Hindi", "Arabic", "Korean", "Russian"],
)
def test_other_scripts_end_sentences_at_their_own_marks(between, sentences):
    assert plain(between.join(sentences)) == sentences


def test_wrapped_chinese_gains_no_spaces_and_keeps_its_heading():
    assert plain("汽车\n市中心的汽车非常吵而且\n污染空气。我们应该禁止\n它们。") == [
        "汽车",
        "市中心的汽车非常吵而且污染空气。",
        "我们应该禁止它们。",
    ]


def test_paragraphs_know_their_kind_unless_nothing_is_markup():
    text = "# Title\n\nOne. Two.\n\n\u2022 An *item*\n(2) Another"
    found = [(kind, [s.plain for s in sentences]) for kind, sentences in split_paragraphs(text)]
    assert found[:2] == [("heading", ["Title"]), (None, ["One.", "Two."])]
    assert found[2:] == [("list_item", ["An item"]), ("list_item", ["Another"])]
    as_is = split_paragraphs(text, markup=False)
    assert [(kind, " ".join(s.plain for s in sentences)) for kind, sentences in as_is] == [
        (None, line) for line in text.split("\n") if line
    ]


def test_four_in_five_of_qam_devs_sentences_come_out_whole(data):
    passages = load_split(data / "qam" / "dev.json").passages
    whole = []
    for passage in passages:
        gold = [sentence.text for sentence in passage.sentences]
        found = {sentence.text for sentence in split_sentences(" ".join(gold))}
        whole += [sentence in found for sentence in gold]
    assert sum(whole) / len(whole) > 0.81


OPENINGS = [
    "",
    "    ",
    "\t",
    "# ",
    "> ",
    ">" * 25,
    "- ",
    "\u2022 ",
    "1. ",
    "(2) ",
    "| ",
    "<div>",
    "[",
    "- [x] ",
    "\xa0",
]
BETWEEN = [" ", ". ", "? ", ".[1] ", " '", '" ', " (", ") ", " *", "_ ", " `", "]: ", " <", " ![", " " + "long " * 30]
ENDINGS = ["", ".", "-", " #", "  ", "\n", "\n---", "\n===", "\n-", "\n\n* * *\n", "\n~~~~\n", "\x0c", "\u2028", "\0"]


@given(
    st.lists(st.tuples(*map(st.sampled_from, (OPENINGS, OPENINGS, BETWEEN, ENDINGS))), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.sampled_from(["", "```\n"]),
    st.sampled_from([{"markup": False}, {"is_markdown": False}, {"is_markdown": True}]),
)
def test_no_word_is_ever_dropped_repeated_or_moved(lines, line_end, open_fence, how):
    text = open_fence + "".join(
        f"{outer}{inner}Word{n}a{between}word{n}b{ending}\n" for n, (outer, inner, between, ending) in enumerate(lines)
    )
    text = text.replace("\n", line_end)
    sentences = [sentence for paragraph in split_paragraphs(text, **how) for sentence in paragraph.sentences]
    for found in ([s.plain for s in sentences], [text[s.start : s.end] for s in sentences]):
        assert re.findall(r"ord\d[ab]", " ".join(found)) == re.findall(r"ord\d[ab]", text)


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
    st.lists(
        st.sampled_from([*PIECES, '"', " ", "\t", "|", "1. ", "\u2028", "\xa0", "。", "<br>", "&nbsp;"])
        | st.text(max_size=3)
    ).map("".join)
)
def test_offsets_are_true_and_ordered_in_any_text(text):
    end = 0
    for sentence in split_sentences(text):
        assert end <= sentence.start < sentence.end
        assert text[sentence.start : sentence.end] == sentence.text == sentence.text.strip()
        end = sentence.end


def test_decomposed_accents_do_not_widen_a_line():
    text = "Cars are loud, and shops suffer a lot.\nCafé, café, café, café, café, café, café, café.\nThey agree."
    composed, decomposed = (split_paragraphs(unicodedata.normalize(form, text)) for form in ("NFC", "NFD"))
    assert len(decomposed) == len(composed) == 1
