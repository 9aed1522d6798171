"""Web pages, Word files and PDFs. The files in essay/ are what typesetting.py makes of essay.md."""

import io
import random
import socket
from contextlib import suppress

import pypdfium2
import pytest
from matplotlib.figure import Figure

import qam
from qam.text import formats
from qam.text.formats import prose_of, read_prose
from qam.text.hyphens import Joiner
from qam.text.pdf import reading as pdf
from qam.text.splitting import prose_document
from qam.text.word import reading as word
from tests.files.test_word import word_file
from tests.files.typesetting import HERE as ESSAY, latex, typeset

FILES = sorted(path.name for path in ESSAY.glob("[!.]*") if path.suffix != ".md")
LONG = [f"This is paragraph {n} of the article, which argues at some length for a ban on cars." for n in range(6)]


def reading(path):
    document = prose_document("essay", "Cars", read_prose(path))
    assert all(document.text[s.start : s.end] == s.text for s in document.sentences)
    return list(zip((s.plain for s in document.sentences), document.paragraphs, document.kinds, strict=True))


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
        ("1. Costs", "heading"),
        ("(1) Fuel", "list_item"),
        ("(2) Tax", "list_item"),
    ]
