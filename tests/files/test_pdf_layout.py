"""What stands around a PDF's text stays out of its sentences, and none of the text goes with it."""

import textwrap

import pytest

from qam.text.formats import prose_of, read_prose
from qam.text.splitting import prose_document
from tests.files.typesetting import HERE as ESSAY, drawn, latex, page, show, typeset

PARAGRAPHS = [
    text.replace("“", "").replace("”", "").replace("\u2019", "").replace("é", "e")
    for text in (ESSAY / "essay.md").read_text("utf-8").split("\n\n")
    if len(text) > 200 and "\n" not in text
]
TEXT = " ".join(PARAGRAPHS)
LINES = textwrap.wrap(TEXT, 72, break_on_hyphens=False)
ROMAN = ["ix", "x", "xi", "xii"]


def book(around, pages=4, leading=14, first=False):
    """TEXT over some pages, with what `around` gives for each page's index. It is drawn last, or first."""
    each = -(-len(LINES) // pages)
    bodies = [column(LINES[n * each : (n + 1) * each], leading=leading) for n in range(pages)]
    return prose_of(drawn(*(around(n) + b if first else b + around(n) for n, b in enumerate(bodies))), "a.pdf")


def column(lines, top=700, size=12, leading=14):
    return "".join(show(line, 110, top - n * leading, size) for n, line in enumerate(lines))


def words(prose):
    return " ".join(prose.text.split())


def sentences(prose):
    return [sentence.plain for sentence in prose_document("a", "Cars", prose).sentences]


def bold(text, x, y, size=12):
    return show(text, x, y, state=f"/Bold {size} Tf")


HEADS = {
    "number inside": lambda n: show(f"Eastmere Review 12, page {n + 341}, May 2024.", 110, 740),
    "close above": lambda n: show(f"Okafor - {n + 1} - 3 May 2024." if n else "", 110, 716),
    "bold after the first page": lambda n: bold(f"Berg v. Eastmere, {n + 1} of 12." if n else "", 110, 740),
    "alternating": lambda n: show(f"{n + 7} A. Okafor et al." if n % 2 else f"Whose streets? {n + 7} / 30.", 110, 740),
    "a new chapter on each page": lambda n: bold(f"{['Air', 'Noise', 'Trade', 'Cost'][n]} {n + 20} Review", 110, 50),
    "page of": lambda n: show(f"Page {n + 1} of 12", 280, 40),
    "roman": lambda n: show(ROMAN[n], 300, 40) + show(f"Preface, {ROMAN[n]}, first edition.", 110, 740),
    "two rows": lambda n: show("Eastmere Council", 110, 754) + show(f"Report no. 5, p. {n + 1}.", 110, 740),
    "left margin": lambda n: show(f"Review {n + 1} / 4", 20, 672, 9),
    "right margin": lambda n: show("Eastmere", 540, 686) + show(f"p. {n + 1}", 540, 672),
    "outer margin": lambda n: (
        show(f"Review {n + 1}", 540 if n % 2 else 20, 700, 9) + show(n + 1, 560 if n % 2 else 30, 400)
    ),
    "on its side": lambda n: show(f"Downloaded on 3 May, page {n + 1}. " * 4, 0, 0, 8, "0 1 -1 0 30 100 Tm"),
}


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("head", HEADS)
def test_running_heads_are_left_out_and_counted(head, first):
    prose = book(HEADS[head], first=first)
    assert (sentences(prose), bool(prose.left_out)) == (sentences(book(lambda _: "")), True)


def test_a_stamp_on_its_side_does_not_outweigh_a_short_page():
    assert prose_of(drawn(show("Cars are loud.") + HEADS["on its side"](0)), "a.pdf").text == "Cars are loud."


def test_a_numbered_title_on_each_page_is_no_running_head():
    prose = book(lambda n: bold(f"Question {n + 1}", 110, 730, 14), first=True)
    assert [block.text for block in prose.blocks if block.kind] == [f"Question {n}" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(("x", "step", "leading"), [(80, 1, 14), (80, 5, 14), (540, 1, 14), (80, 1, 11)])
def test_line_numbers_are_left_out(x, step, leading, first):
    def numbers(_):
        return "".join(show(n, x, 700 + leading - n * leading, 8) for n in range(step, 29, step))

    assert sentences(book(numbers, pages=2, first=first)) == sentences(book(lambda _: "", pages=2))


def judgment(form, x):
    """One paragraph on each page begins at the same height."""
    pages = []
    for start in range(0, len(PARAGRAPHS), 3):
        content, y = "", 700
        for n, paragraph in enumerate(PARAGRAPHS[start : start + 3], start + 1):
            lines = textwrap.wrap(paragraph, 56, break_on_hyphens=False)
            number = show(form % n, x, y)
            content += (
                number + column(lines, y) if x < 110 else column(lines[:1], y) + number + column(lines[1:], y - 14)
            )
            y -= 14 * len(lines) + 8
        pages.append(content)
    return prose_of(drawn(*pages, font="/BaseFont/Courier"), "a.pdf")


@pytest.mark.parametrize(("form", "x"), [("%d.", 80), ("%d", 80), ("[%d]", 80), ("4.%d", 75), ("%d", 540)])
def test_a_judgments_paragraphs_keep_their_numbers_outside_the_sentences(form, x):
    prose = judgment(form, x)
    assert [block.text for block in prose.blocks] == [f"{form % n} {text}" for n, text in enumerate(PARAGRAPHS, 1)]
    assert " ".join(sentences(prose)) == TEXT


def test_speakers_and_a_tables_figures_stay():
    def hearing(start):
        turns = [show("QA"[n % 2], 70, 700 - 20 * n) + show(LINES[start + n], 110, 700 - 20 * n) for n in range(4)]
        rows = [show(1990 + 5 * n, 70, 500 - 14 * n) + show(f"about {n} buses", 200, 500 - 14 * n) for n in range(4)]
        return "".join(turns + rows)

    found = prose_of(drawn(hearing(0), hearing(4)), "a.pdf").text.split()
    assert [found.count(word) for word in ("Q", "1990", "1995", "2005")] == [4, 2, 2, 2]


def test_a_note_in_the_margin_comes_last():
    prose = book(lambda n: "" if n else show("Compare the", 530, 686, 8) + show("minutes.", 530, 676, 8), first=True)
    assert words(prose) == f"{TEXT} Compare the minutes."


def raised(mark):
    return f") Tj /F 7 Tf 4 Ts ({mark}) Tj 0 Ts /F %s Tf ("


RULE = "110 122 144 0.5 re f\n"
BEFORE = [*LINES[:3], "and so on. The council has studied the ban.%s It sent all of its findings to"]
AFTER = ["Eastmere, where the vote takes place in May. Nobody there has read them yet,", "or means to."]
NOTE = "See the minutes of the committee."


@pytest.mark.parametrize(
    ("mark", "opening", "size", "rule"),
    [
        (raised(1) % 12, raised(1) % 9, 9, ""),
        (raised(1) % 12, "1. ", 9, ""),
        (raised(1) % 12, raised(1) % 12, 12, RULE),
        (raised("a") % 12, raised("a") % 9, 9, RULE),
        (" " + raised(14) % 12, "14 ", 9, RULE),
        ("12", "12 ", 9, ""),
        (" [3]", "[3] ", 9, RULE),
        ("*", "* ", 9, ""),
        ("", raised(1) % 9, 9, ""),
        ("", "1 ", 9, RULE),
        ("", "", 9, ""),
    ],
)
def test_a_footnote_does_not_split_the_sentence_that_runs_over_the_page(mark, opening, size, rule):
    first = column([*BEFORE[:-1], BEFORE[-1] % mark], 190) + rule + show(opening + NOTE, 110, 108, size)
    prose = prose_of(drawn(first, column(AFTER)), "a.pdf")
    assert words(prose) == " ".join([*BEFORE, *AFTER, NOTE]) % ""


@pytest.mark.parametrize(("end", "rest"), [("They name", "Dr. Okafor."), ("They are long.", "Few read them.")])
def test_a_footnote_that_runs_on_to_the_next_page_is_one(end, rest):
    first = column([*BEFORE[:-1], BEFORE[-1] % (raised(1) % 12)], 190) + RULE + show(f"1 {NOTE} {end}", 110, 108, 9)
    second = column(AFTER[:1], 150) + RULE + show(rest, 110, 108, 9)
    prose = prose_of(drawn(first, second, column(AFTER[1:])), "a.pdf")
    assert words(prose) == " ".join([*BEFORE, *AFTER, NOTE, end, rest]) % ""
    assert prose.blocks[-1].text == f"{NOTE} {end} {rest}"


def test_a_numbered_quotation_in_small_print_is_no_footnote():
    body = column([*LINES[:3], f"and so on. The council has read the law.{raised(1) % 12} It says:"], 220)
    quotation = show("1. Everyone has the right to sleep.", 130, 155, 10)
    prose = prose_of(drawn(body + quotation + RULE + show(f"1 {NOTE}", 110, 108, 10)), "a.pdf")
    assert words(prose).endswith(f"the law. It says: 1. Everyone has the right to sleep. {NOTE}")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        latex("12pt", r"\usepackage{lineno}\linenumbers"),
        latex(
            "twocolumn", r"\usepackage[switch,modulo]{lineno}\linenumbers\setlength{\columnsep}{1cm}\textheight=11cm"
        ),
        latex("12pt,twoside", r"\textheight=9cm\renewcommand{\thefootnote}{\alph{footnote}}").replace(
            r"\begin{document}",
            r"\fancyhf{}\fancyhead[LE]{Okafor, \thepage, et al.}\fancyhead[RO]{Streets (\thepage) in May.}"
            r"\pagenumbering{roman}\begin{document}",
        ),
    ],
    ids=["line numbers", "every fifth line of two columns", "alternating heads and lettered notes"],
)
def test_typeset_margins_leave_the_essay_as_it_is(tmp_path, source):
    typeset(source, tmp_path / "a.pdf")
    assert sentences(read_prose(tmp_path / "a.pdf")) == sentences(read_prose(ESSAY / "essay.md"))


@pytest.mark.slow
def test_a_browser_prints_heads_in_the_side_margin_and_hides_words(tmp_path):
    style = """h2 { background: navy; color: white }
    li { color: #bbb; text-decoration: underline } body { font-size: 15pt }
        h1::after { content: " Tom Berg"; background: black } p:last-child::after { content: " Tom"; color: white }
        @page { margin: 2cm 3cm; @left-middle { content: "Review " counter(page) }
            @top-center { content: "Sheet " counter(page) " of " counter(pages) ", in May." } }"""
    typeset(page(style), tmp_path / "a.pdf")
    assert sentences(read_prose(tmp_path / "a.pdf")) == sentences(read_prose(ESSAY / "essay.md"))


@pytest.mark.slow
def test_a_numbered_heading_in_plain_type_is_no_list_item(tmp_path):
    body = rf"{TEXT}\section{{Costs}}{TEXT}\begin{{enumerate}}\item Fuel\item Tax\end{{enumerate}}"
    typeset(rf"\documentclass{{amsart}}\begin{{document}}{body}\end{{document}}", tmp_path / "a.pdf")
    assert [block for block in read_prose(tmp_path / "a.pdf").blocks if block.kind] == [
        ("1. Costs", "heading"),
        ("(1) Fuel", "list_item"),
        ("(2) Tax", "list_item"),
    ]
