"""Web pages, Word files and PDFs. The files in essay/ are what typesetting.py makes of essay.md."""

import io
import itertools
import random
import socket
import zipfile
from contextlib import suppress

import pypdfium2
import pytest
from matplotlib.figure import Figure

import qam
from qam.corpus.texts import prose_document
from qam.files.prose import formats, pdf, word
from qam.files.prose.formats import prose_of, read_prose
from qam.files.prose.hyphens import Joiner
from tests.files.typesetting import HERE as ESSAY, latex, typeset

FILES = sorted(path.name for path in ESSAY.glob("[!.]*") if path.suffix != ".md")
LONG = [f"This is paragraph {n} of the article, which argues at some length for a ban on cars." for n in range(6)]
ARTICLE = "".join(f"<p>{text}</p>" for text in LONG)


def reading(path):
    document = prose_document("essay", "Cars", read_prose(path))
    assert all(document.text[s.start : s.end] == s.text for s in document.sentences)
    return list(zip((s.plain for s in document.sentences), document.paragraphs, document.kinds, strict=True))


def texts(raw, name="a.html"):
    return [block.text for block in prose_of(raw.encode() if isinstance(raw, str) else raw, name).blocks]


@pytest.mark.parametrize("name", FILES)
def test_the_essay_reads_the_same_in_each_format_without_the_network(name, monkeypatch):
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.setattr(socket.socket, "connect", None)
    assert reading(ESSAY / name) == reading(ESSAY / "essay.md")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "preamble"),
    [
        ("12pt", r"\linespread{1.7}"),
        ("11pt", r"\raggedright\setlength{\parindent}{1.5em}\setlength{\textwidth}{9cm}"),
        ("11pt,twocolumn", r"\setlength{\parindent}{0pt}\setlength{\parskip}{6pt}\setlength{\textheight}{14cm}"),
        ("11pt,twocolumn", r"\sloppy\hyphenpenalty=0\exhyphenpenalty=0\setlength{\textwidth}{10cm}"),
    ],
)
def test_other_layouts_read_the_same(tmp_path, options, preamble):
    typeset(latex(options, preamble), tmp_path / "essay.pdf")
    assert reading(tmp_path / "essay.pdf") == reading(ESSAY / "essay.md")


@pytest.mark.parametrize(
    ("lines", "joined"),
    [
        (["a consid-", "erable cost"], "a considerable cost"),
        (["a car-", "free town"], "a car-free town"),
        (["to co-", "operate, and co-operate again"], "to co-operate, and co-operate again"),
        (["the neigh-", "bourhood of East-", "mere, or Eastmere"], "the neighbourhood of Eastmere, or Eastmere"),
        (["consid-", "erable, with-", "out doubt"], "considerable, without doubt"),
        (
            ["consid-", "erable, says Whit-", "combe of Leeds-", "based Arup"],
            "considerable, says Whitcombe of Leeds-based Arup",
        ),
        (["anti-", "French, COVID-", "19"], "anti-French, COVID-19"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["cars\u2014", "and buses -", "too"], "cars\u2014and buses - too"),
    ],
)
def test_only_the_typesetters_hyphens_go(lines, joined):
    assert Joiner([lines]).join(lines) == joined


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("Just words", ["Just words"]),
        ("<div title=header><p>Review</div><p>Buses win.<div type=FOOTER><p>Page 1 of 1</div>", ["Buses win."]),
        ("<p>Yes.</p><p>Yes.</p><ul><li>One<li>Two<ol><li>Three</ol></ul>", ["Yes.", "Yes.", "One", "Two", "Three"]),
        ("<p>a &lt; b, *c* &amp; 10<sup>6</sup> car&shy;s<script>x</script>.", ["a < b, *c* & 10⁶ cars."]),
        (
            "<div>One<br>wrapped line.<br><br>Two.<table><td>Left<td>Right</table>",
            ["One wrapped line.", "Two.", "Left", "Right"],
        ),
        ("<html><body><p>One.</p></body></html><p>Two.</p>", ["One.", "Two."]),
        ("<div>" * 500 + "Deep.", ["Deep."]),
        ('<p>True.<sup><a href="#fn1">1</a></sup> So <del>not </del>it is.', ["True. So it is."]),
        (
            '<nav>Home</nav><p>No.</p><div class="cookie-bar">We use cookies to improve this site for you.</div>',
            ["No."],
        ),
        ('<div class="consent">By going on, you agree to all of our terms.</div><p>Ban them.</p>', ["Ban them."]),
        (f'<form><div class="with-sidebar">{ARTICLE}<div class="sidebar">More</div></div></form>', LONG),
        (
            f'<article>{ARTICLE}<section id="related-work"><h2>Related work</h2>None.</section>',
            [*LONG, "Related work", "None."],
        ),
        (
            f"<header><h1>Cars</h1><p>By Ann</p></header><div>{ARTICLE * 2}<p>Enough.</p></div>",
            ["Cars", "By Ann", *LONG * 2, "Enough."],
        ),
        (f'<div>{ARTICLE}</div><div><a href="/">Home</a></div><div>Tel. 555</div><p hidden>Hidden.</p>', LONG),
        (f'<div>{ARTICLE}</div><div id="comments"><h2>Comments</h2>{ARTICLE * 9}</div>', LONG),
        (f'<div>We use cookies, as does everybody else.</div><div class="sidebar-layout">{ARTICLE}</div>', LONG),
        (f'<div>{ARTICLE}</div><div id="related"><h2>Related stories</h2><p>{LONG[0]}</p></div>', LONG),
    ],
    ids=itertools.count(),
)
def test_a_page_gives_all_its_prose_and_nothing_else(page, expected):
    assert texts(page) == expected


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


def word_file(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return packed.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_word_has_its_changes_accepted_and_its_tables_and_fields_read():
    changed = f"{run('Cars are ')}<w:del><w:r><w:delText>quiet</w:delText></w:r></w:del><w:ins>{run('loud.')}</w:ins>"
    cells = "".join(f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in ("For", "Against"))
    field = f'{run("See ")}<w:fldSimple w:instr="REF a">{run("Table 1")}</w:fldSimple>{run(".")}'
    body = f"<w:p>{changed}</w:p><w:p/><w:tbl><w:tr>{cells}</w:tr></w:tbl><w:p>{field}</w:p>"
    assert texts(word_file(body), "a.docx") == ["Cars are loud.", "For", "Against", "See Table 1."]


def scan():
    figure, drawn = Figure(), io.BytesIO()
    figure.figimage([[0, 1], [1, 0]])
    figure.savefig(drawn, format="pdf")
    return drawn.getvalue()


def test_a_scanned_page_among_others_is_reported():
    mixed, saved = pypdfium2.PdfDocument(ESSAY / "latex.pdf"), io.BytesIO()
    mixed.import_pages(pypdfium2.PdfDocument(scan()))
    mixed.save(saved)
    prose = prose_of(saved.getvalue(), "a.pdf")
    assert prose.text == read_prose(ESSAY / "latex.pdf").text
    assert [count for what, count in prose.left_out.items() if "OCR" in what] == [1]


def test_each_unreadable_file_gets_its_own_line(tmp_path, monkeypatch):
    monkeypatch.setattr(word, "MOST_XML_BYTES", 100_000)
    monkeypatch.setattr(formats, "MOST_TEXT_BYTES", 100_000)
    monkeypatch.setattr(pdf, "MOST_PAGES", 2)
    keys = f"/O <{'11' * 32}> /U <{'22' * 32}>"
    lock = f"trailer << /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {keys} >>".encode()
    old = b"\xd0\xcf\x11\xe0"
    files = {
        "bomb.docx": (word_file(" " * 100_001), "limit"),
        "cut.docx": ((ESSAY / "writer.docx").read_bytes()[:4000], "damaged"),
        "cut.pdf": ((ESSAY / "latex.pdf").read_bytes()[:4000], "damaged"),
        "large.txt": (b"a " * 50_001, "limit"),
        "locked.docx": (old + "EncryptedPackage".encode("utf-16-le"), "password"),
        "locked.pdf": (scan().replace(b"trailer\n<<", lock), "password"),
        "long.pdf": ((ESSAY / "writer.pdf").read_bytes(), "limit"),
        "menu.html": (b"<nav>Home</nav><script>start()</script>", "no prose"),
        "old.doc": (old, "Save it as .docx"),
        "scan.pdf": (scan(), "OCR"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "sound.txt").write_text("Cars are loud.")
    summary = qam.import_documents(tmp_path, tmp_path / "corpus", topic="Cars")
    assert (summary["documents"], [failure["id"] for failure in summary["failures"]]) == (1, list(files))
    for failure in summary["failures"]:
        assert files[failure["id"]][1] in failure["error"].partition(failure["id"])[2]


@pytest.mark.parametrize("name", ["essay.html", "writer.docx", "latex-two-columns.pdf", "chromium.pdf"])
def test_damage_anywhere_gives_prose_or_qams_own_error(name):
    chance, sound = random.Random(0), (ESSAY / name).read_bytes()
    for _ in range(20):
        start = chance.randrange(len(sound))
        damaged = sound[:start] + chance.randbytes(chance.randrange(4)) + sound[start + chance.randrange(200) :]
        with suppress(qam.QamError):
            assert prose_of(damaged, name).text.encode()


@pytest.mark.slow
def test_a_numbered_heading_in_plain_type_is_no_list_item(tmp_path):
    prose = " ".join(LONG)
    body = rf"{prose}\section{{Costs}}{prose}\begin{{enumerate}}\item Fuel\item Tax\end{{enumerate}}"
    typeset(rf"\documentclass{{amsart}}\begin{{document}}{body}\end{{document}}", tmp_path / "a.pdf")
    blocks = read_prose(tmp_path / "a.pdf").blocks
    assert [block for block in blocks if block.kind] == [
        ("Costs", "heading"),
        ("Fuel", "list_item"),
        ("Tax", "list_item"),
    ]
