"""Web pages: the article of a site's page, the whole of a document, and nothing that a reader cannot see."""

import itertools
import json
from pathlib import Path

import pytest

from benchmarks.web_pages import kept_by
from qam.text.blocks import HIDDEN, STRUCK_OUT
from qam.text.formats import prose_of, read_prose
from qam.text.splitting import prose_document

SAVED = Path(__file__).with_name("saved")
LONG = [
    "Closing the centre to private cars would make the air cleaner for everyone who lives there.",
    "A study of forty towns found that asthma among children fell by a fifth within three years.",
    "Shopkeepers feared for their trade at first, but their takings rose in nearly every street.",
    "Buses run faster when they no longer wait in queues, so more people choose to ride them.",
    "Critics answer that the traffic merely moves to the ring road and harms the poorer districts.",
    "The council should therefore try a ban for one year and publish what it measures each month.",
]
MORE = "Deliveries could still be made before ten in the morning, as they are in most other towns."
SECRET = "Ask Dana whether any of this is true before it goes out."
ARTICLE = "".join(f"<p>{text}</p>" for text in LONG)


def read(page):
    return prose_of(page.encode() if isinstance(page, str) else page, "a.html")


def texts(page):
    return [block.text for block in read(page).blocks]


def site(content, head=""):
    menu = '<nav><a href="/">Home</a> <a href="/news">News</a></nav>'
    return f"<html><head>{head}</head><body>{menu}{content}<footer>Town Paper</footer></body></html>"


@pytest.mark.slow
def test_real_pages_are_read_no_worse_than_by_trafilatura_alone(data):
    ours, theirs = (kept_by(reader, data / "web") for reader in ("qam", "trafilatura"))
    assert ours.wanted >= theirs.wanted > 100
    assert ours.unwanted <= theirs.unwanted
    assert ours.lost == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("words-in-ids", ["Ban cars", *LONG]),
        ("widget", ["Ban cars", *LONG]),
        (
            "linked-paragraph",
            ["Ban cars", *LONG[:2], "Why should children breathe what drivers leave behind?", *LONG[2:5]],
        ),
        (
            "article-in-noscript",
            ["The latest news and views from the town hall on streets and transport.", "Ban cars", *LONG],
        ),
        (
            "body-inside-heading",
            [
                "Ban cars",
                "The high street on a Monday morning in the spring.",
                "Should the centre close to traffic for good?",
                *LONG,
            ],
        ),
        (
            "sections-with-toc-ids",
            [
                *("Ban cars", "Reason 1", *LONG[:2], "Reason 2", *LONG[2:4], "Reason 3", *LONG[4:], "Reason 4", MORE),
                "People with a disability would keep their permits and would find it easier to park nearby.",
            ],
        ),
    ],
)
def test_saved_pages(name, expected):
    blocks = read_prose(SAVED / f"{name}.html").blocks
    assert [block.text for block in blocks] == expected
    assert not any(block.kind for block in blocks if block.text in LONG)


@pytest.mark.parametrize("tag", ["section", "div"])
@pytest.mark.parametrize("heading", ["Should we ban ads?", "Social costs", "Related work", "Cookie law", "The author"])
def test_a_section_stays_whatever_its_heading_is_about(tag, heading):
    name = heading.lower().strip("?").replace(" ", "-")
    section = f'<{tag} id="{name}"><h2>{heading}</h2><p>{MORE}</p></{tag}>'
    assert texts(site(f"<article><h1>Cars</h1>{ARTICLE}{section}</article>")) == ["Cars", *LONG, heading, MORE]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f'<form><div class="with-sidebar">{ARTICLE}<div class="sidebar">More</div></div></form>', LONG),
        (f"<header><h1>Cars</h1></header><div>{ARTICLE * 2}<p>Enough.</p></div>", ["Cars", *LONG * 2, "Enough."]),
        (f"<header><h1>Town Paper</h1></header><article><h2>Cars</h2>{ARTICLE}</article>", ["Cars", *LONG]),
        (f'<div>{ARTICLE}</div><div id="comments"><h2>Comments</h2><p>{MORE}</p></div>', LONG),
        (f'<div>We use cookies, as does everybody else.</div><div class="sidebar-layout">{ARTICLE}</div>', LONG),
        (f"<article>{ARTICLE}<p>Like this? Sign up for our newsletter.</p></article>", LONG),
        (f"<article><aside>{LONG[3][:50]}</aside>{ARTICLE}</article>", LONG),
        (f'<article>{ARTICLE}<p class="social-note">{MORE}</p><p>{SECRET}</p></article>', [*LONG, MORE, SECRET]),
        (f'<main><p>{LONG[0]}</p></main><div class="sidebar"><p>{MORE}</p></div>', LONG[:1]),
        ('<p>No.</p><div class="cookie-bar">We use cookies to improve this site for you.</div>', ["No."]),
        (f"<nav>{ARTICLE}", LONG),
        (
            "<article><p>市中心应该禁止私家车通行。这样空气会更干净。</p></article>",
            ["市中心应该禁止私家车通行。这样空气会更干净。"],
        ),
    ],
    ids=itertools.count(),
)
def test_a_sites_page_gives_its_article(content, expected):
    assert texts(site(content)) == expected


def test_an_article_that_is_only_in_a_scripts_data_is_read():
    story = json.dumps({"@type": "NewsArticle", "articleBody": " ".join(LONG * 2)})
    assert texts(site('<div id="app"></div>', f'<script type="application/ld+json">{story}</script>')) == [
        " ".join(LONG * 2)
    ]


def test_losing_most_of_the_prose_is_said(caplog):
    read(site(f"<article>{ARTICLE}</article>"))
    assert not caplog.records
    read(site(f'<article>{ARTICLE}</article><div id="comments">{f"<p>{MORE}</p>" * 18}</div>'))
    assert "a.html: only 25% of the page's prose" in caplog.text


WORD = """<meta name=Generator content="Microsoft Word 15"><style><!-- p.MsoNormal {margin:0} --></style>
<div class=WordSection1><p class=MsoToc1><a href="#_Toc1">Costs</a></p><h1><a name="_Toc1">Costs</a></h1>
<p class=MsoNormal>Cars cost<span style='display:none;mso-hide:all'> Dana</span> money.<a class=msocomanchor
href="#_msocom_1">[D1]</a><o:p></o:p></p>
<p class=MsoListParagraph><![if !supportLists]><span>·<span>&nbsp;</span></span><![endif]>Fuel
</p></div><div style='mso-element:comment-list'><div id="_com_1" class=msocomtxt><p>Do they?</p></div></div>"""
GOOGLE = """<style>.c1{color:#000000;font-size:11pt}.c2{background-color:#ffffff}</style><body class="c2 doc-content">
<h1 id="h.1"><span class="c1">Costs</span></h1>
<p><span class="c1">Cars cost money.</span><sup><a href="#cmnt1">[a]</a></sup></p>
<ul class="lst-kix_1-0"><li><span class="c1">Fuel</span></li></ul>
<div><p><a href="#cmnt_ref1">[a]</a>Do they?</p></div>"""
PANDOC = """<meta name="generator" content="pandoc"><nav id="TOC"><a href="#comments">Costs</a></nav>
<div id="comments" class="section"><h1>Costs</h1><p>Cars cost money.</p><ul><li><a href="https://a.example">Fuel</a></ul></div>"""
LIBREOFFICE = """<div title="header"><p>Review</p></div><h1>Costs</h1><p>Cars cost <strike>no</strike> money.</p>
<ul><li><p>Fuel</p></ul><div type=FOOTER><p>Page 1 of 1</p></div>"""


@pytest.mark.parametrize("page", [WORD, GOOGLE, PANDOC, LIBREOFFICE], ids=["Word", "Google", "pandoc", "LibreOffice"])
def test_an_essay_reads_the_same_whichever_program_saved_it(page):
    assert read(page).blocks == (("Costs", "heading"), ("Cars cost money.", None), ("Fuel", "list_item"))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("Just words", ["Just words"]),
        ("<p>Yes.</p><p>Yes.</p><ul><li>One<li>Two<ul><li>Three</ul></ul>", ["Yes.", "Yes.", "One", "Two", "Three"]),
        ("<p>a &lt; b, *c* &amp; 10<sup>6</sup> car&shy;s<script>x</script>.", ["a < b, *c* & 10⁶ cars."]),
        (
            "<div>One<br>wrapped line.<br><br>Two.<table><td>Left<td>Right</table>",
            ["One wrapped line.", "Two.", "Left", "Right"],
        ),
        ("<html><body><p>One.</p></body></html><p>Two.</p>", ["One.", "Two."]),
        ("<div>" * 1500 + "Deep.", ["Deep."]),
        ('<p>True.<sup><a href="#fn1">1</a></sup> So it is.', ["True. So it is."]),
        (
            f'<header><h1>Cars</h1><p class="author">Ann</p></header>{ARTICLE}<aside>Note</aside><h2>Sources</h2><ul>'
            + '<li><a href="https://a.example">A study</a>' * 3,
            ["Cars", "Ann", *LONG, "Note", "Sources", *["A study"] * 3],
        ),
        ("<style>p:odd(, { display: none } } @media { <</style><p style='color:;;}'>Seen.", ["Seen."]),
    ],
    ids=itertools.count(),
)
def test_a_document_gives_all_its_text(page, expected):
    assert texts(page) == expected


def test_a_lists_numbers_are_in_the_text_and_in_no_sentence():
    inner = '<ol type="a"><li>Soot.<li hidden>Dana.<li>Dust.</ol>'
    page = f'<ol start="12"><li><p>Air.</p><p>Smog.</p>{inner}<li value="20">Noise.<li>21. Space.</ol>'
    document = prose_document("a", "Cars", read(page + '<ol reversed type="I"><li>Tax.<li></ol>End.'))
    expected = ["12. Air.", "Smog.", "a. Soot.", "b. Dust.", "20. Noise.", "21. Space.", "II. Tax.", "End."]
    assert document.text.split("\n\n") == expected
    assert [document.text[s.start : s.end] for s in document.sentences[:4]] == ["Air.", "Smog.", "Soot.", "Dust."]


@pytest.mark.parametrize("wrap", [str, site], ids=["document", "site"])
@pytest.mark.parametrize(
    ("attributes", "sheet"),
    [
        ("hidden", ""),
        *((f'class="note {name}"', "") for name in ("hidden", "d-none", "sr-only", "visually-hidden", "is-hidden")),
        *(
            (f'style="{style}"', "")
            for style in ("DISPLAY : None !important", "visibility:hidden", "opacity:0", "font-size:0px", "color:#FFF")
        ),
        ('style="position:absolute; left:-9999px"', ""),
        ('style="color:black; background:#000"', ""),
        ('class="x"', "/* a */ h6, article .x { display: none }"),
        ('id="x" style="display:block"', "@media screen { #x { display: none !important } } p { display: block }"),
    ],
)
def test_what_a_reader_cannot_see_is_left_out_and_counted(wrap, attributes, sheet):
    inline = f"<p>Cars <span {attributes}>ask <b>Dana</b> </span>pollute.</p>"
    prose = read(wrap(f"<style>{sheet}</style><article><p {attributes}>{SECRET}</p>{ARTICLE}{inline}</article>"))
    assert (prose.text.split("\n\n"), prose.left_out[HIDDEN]) == ([*LONG, "Cars pollute."], 2)


@pytest.mark.parametrize("wrap", [str, site], ids=["document", "site"])
def test_hidden_text_stays_out_although_it_is_most_of_a_short_page(wrap):
    assert texts(wrap(f'<p>Shops gain.</p><div class="hidden"><p>{SECRET}</p><p>{MORE}</p></div>')) == ["Shops gain."]


@pytest.mark.parametrize(
    ("attributes", "sheet"),
    [
        *(
            (f'class="{names}"', "")
            for names in ("hidden-xs", "overflow-hidden", "hidden md:block", "d-none d-lg-flex")
        ),
        ('hidden="until-found"', ""),
        ('aria-hidden="false"', ""),
        ('style="color:white; background:url(night.png)"', ""),
        ('class="x"', "@media print { .x { display: none } } @media (max-width: 30em) { .x { display: none } }"),
        ('class="x"', ".x { display: none } @media (min-width: 30em) { .x { display: block } }"),
        ('class="x"', ".x::before, .menu .x, .x:hover { display: none }"),
        ('class="x"', "div.x { display: block } .x { display: none }"),
        ('class="x"', ".x { font-size: 0 } .x p { font-size: 1rem }"),
    ],
)
def test_text_that_only_seems_hidden_stays(attributes, sheet):
    assert texts(f"<style>{sheet}</style>{ARTICLE}<div {attributes}><p>{MORE}</p></div>") == [*LONG, MORE]


@pytest.mark.parametrize(
    "page",
    [
        f'<body style="display:none">{ARTICLE}<p hidden>{SECRET}</p>',
        f'<div id="page" hidden>{ARTICLE}<p hidden>{SECRET}</p></div><script>page.hidden = false</script>',
        site(f'<article class="hidden">{ARTICLE}<p hidden>{SECRET}</p></article><noscript>Turn on scripts.</noscript>'),
    ],
    ids=itertools.count(),
)
def test_an_article_that_a_script_will_show_is_read(page):
    assert texts(page) == LONG


@pytest.mark.parametrize(
    "struck", ["<del>good</del>", "<s>good</s>", '<i style="text-decoration:line-through">good</i>']
)
def test_struck_out_words_are_not_what_the_author_says(struck):
    prose = read(f"<p>Cars are {struck} bad.</p>")
    assert (prose.text, prose.left_out) == ("Cars are bad.", {STRUCK_OUT: 1})


@pytest.mark.parametrize(
    ("text", "declared", "actual"),
    [
        ("Город без машин.", "windows-1251", "cp1251"),
        ("“Café”", "iso-8859-1", "cp1252"),
        ("車のない街", "Shift_JIS", "shift_jis"),
        ("Café", "iso-8859-1", "utf-8"),
        ("Café", "utf-8", "utf-16"),
    ],
)
def test_a_page_is_decoded_as_it_declares(text, declared, actual):
    assert texts(f'<meta charset="{declared}"><p>{text}</p>'.encode(actual)) == [text]
