"""Typeset essay/essay.md with LibreOffice, pdflatex and Chromium: `python -m tests.files.typesetting`."""

import shutil
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).with_name("essay")
HEAD = "The Eastmere Review"
# The essay's last two paragraphs are the footnotes of these words.
NOTED = ("two years of a ban.", "hole in the budget.")


def body(forms, item, items, note=None):
    *blocks, first, second = (HERE / "essay.md").read_text("utf-8").strip().split("\n\n")
    lines = [line for block in blocks + ([] if note else [first, second]) for line in block.split("\n")]
    parts = []
    for mark, group in groupby(lines, key=lambda line: line.split()[0] if line[0] in "#-" else ""):
        texts = [line.removeprefix(mark).strip() for line in group]
        parts += [items % "".join(item % text for text in texts)] if mark == "-" else [forms[mark] % t for t in texts]
    text = "\n\n".join(parts)
    for words, said in zip(NOTED, (first, second), strict=True) if note else ():
        text = text.replace(words, words + note % said)
    return text


def latex(options, preamble=""):
    forms = {"#": r"\title{%s}\author{}\date{}\maketitle", "##": r"\section{%s}", "": "%s"}
    text = body(forms, "\\item %s\n", r"\begin{itemize}%s\end{itemize}", r"\footnote{%s}")
    return rf"""\documentclass[{options}]{{article}}\usepackage{{fancyhdr}}{preamble}
\pagestyle{{fancy}}\fancyhf{{}}\lhead{{{HEAD}}}\rhead{{\leftmark}}\cfoot{{\thepage}}
\begin{{document}}{text}\end{{document}}"""


def page(style=""):
    text = body({"#": "<h1>%s</h1>", "##": "<h2>%s</h2>", "": "<p>%s</p>"}, "<li>%s</li>", "<ul>%s</ul>")
    return f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>{HEAD}</title>
<style>@media print {{ body > :not(.story) {{ display: none }} }} {style}</style>
<div id="cookieNotice"><p>We use cookies to give you the best experience of our site.</p><button>Accept</button></div>
<header><a href="/">{HEAD}</a><nav><ul><li><a href="/news">News</a><li><a href="/sport">Sport</a></ul></nav></header>
<script>document.title += " | Opinion. This sentence is code.";</script>
<div class="story">{text}</div>
<div class="x7"><a href="/1">Ten things that we learned about bicycles this year</a></div>
<div class="x8">© 2024 {HEAD}. All rights are reserved by the publisher.</div></html>
"""


def writer(columns=1, paragraph='fo:margin-bottom="0.25cm"'):
    forms = {
        "#": '<text:p text:style-name="Title">%s</text:p>',
        "##": '<text:h text:style-name="Heading_20_1" text:outline-level="1">%s</text:h>',
        "": '<text:p text:style-name="Prose">%s</text:p>',
    }
    note = '<text:note text:note-class="footnote"><text:note-body><text:p text:style-name="Footnote">%s</text:p>'
    item = "<text:list-item><text:p>%s</text:p></text:list-item>"
    text = body(forms, item, '<text:list text:style-name="L">%s</text:list>', note + "</text:note-body></text:note>")
    spaces = {"office": "office", "style": "style", "text": "text", "fo": "xsl-fo-compatible"}
    declared = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in spaces.items())
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {declared} office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>
<style:style style:name="Prose" style:family="paragraph"><style:paragraph-properties {paragraph}/></style:style>
<style:style style:name="Title" style:family="paragraph"><style:text-properties fo:font-size="22pt"/></style:style>
<style:style style:name="Footnote" style:family="paragraph"><style:text-properties fo:font-size="10pt"/></style:style>
<style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph">
<style:text-properties fo:font-weight="bold"/></style:style>
<text:list-style style:name="L"><text:list-level-style-bullet text:level="1" text:bullet-char="•">
<style:list-level-properties text:space-before="0.5cm" text:min-label-width="0.6cm"/></text:list-level-style-bullet>
</text:list-style></office:styles>
<office:automatic-styles><style:page-layout style:name="P">
<style:page-layout-properties fo:page-width="17cm" fo:page-height="20cm" fo:margin="2cm">
<style:columns fo:column-count="{columns}" fo:column-gap="0.6cm"/></style:page-layout-properties>
<style:header-style><style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style>
<style:footer-style><style:header-footer-properties fo:margin-top="0.5cm"/></style:footer-style>
</style:page-layout></office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="P">
<style:header><text:p>{HEAD}</text:p></style:header>
<style:footer><text:p>Page <text:page-number text:select-page="current"/></text:p></style:footer>
</style:master-page></office:master-styles>
<office:body><office:text>{text}</office:text></office:body></office:document>"""


def typeset(source, target):
    """`source` is LaTeX, HTML or flat OpenDocument."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if source.startswith("\\"):
            command = ["pdflatex", "-interaction=batchmode", "in.tex"]
        elif source.startswith("<?xml"):
            profile = f"-env:UserInstallation={folder.as_uri()}/profile"
            command = ["soffice", profile, "--headless", "--convert-to", target.suffix[1:], "in.fodt"]
        else:
            quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run", "--no-sandbox"]
            command = ["chromium", "--headless", *quiet, f"--user-data-dir={name}", "--print-to-pdf=in.pdf", "in.html"]
        (folder / command[-1]).write_text(source, "utf-8")
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
        shutil.copy(folder / f"in{target.suffix}", target)


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"


def show(text, x=72, y=600, size=12, state=""):
    """PDF's operators for a line of text."""
    return f"q BT /F {size} Tf {state} {x} {y} Td ({text}) Tj ET Q\n"


def drawn(*pages, entries="", resources="", objects=(), font="/BaseFont/Helvetica"):
    """A PDF from the operators of each page. `entries` go into each page, and `objects` are numbered from 5.

    The layers /On and /Off are switched as they are named.
    """
    first = 5 + len(objects)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(pages)))
    fonts = f"/Font<</F<</Type/Font/Subtype/Type1{font}>>/Bold<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold>>>>"
    shared = f"/MediaBox[0 0 612 792]/Resources<<{fonts}/Properties<</On 3 0 R/Off 4 0 R>>{resources}>>{entries}"
    bodies = [
        "<</Type/Catalog/Pages 2 0 R/OCProperties<</OCGs[3 0 R 4 0 R]/D<</OFF[4 0 R]>>>>>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        *["<</Type/OCG/Name(Layer)>>"] * 2,
        *objects,
    ]
    for content in pages:
        bodies += [f"<</Type/Page/Parent 2 0 R/Contents {len(bodies) + 2} 0 R{shared}>>", stream(content)]
    text, places = "%PDF-1.7\n", ""
    for number, written in enumerate(bodies, 1):
        places += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{written}\nendobj\n"
    size = len(bodies) + 1
    end = f"xref\n0 {size}\n0000000000 65535 f \n{places}trailer<</Size {size}/Root 1 0 R>>\n"
    end += f"startxref\n{len(text)}\n%%EOF"
    return (text + end).encode("latin-1")


if __name__ == "__main__":
    (HERE / "essay.html").write_text(page(), "utf-8")
    for file, written in {
        "writer.docx": writer(),
        "writer.pdf": writer(),
        "writer-two-columns.pdf": writer(2, 'fo:text-indent="0.5cm" fo:text-align="justify"'),
        "latex.pdf": latex("12pt"),
        "latex-two-columns.pdf": latex("twocolumn", r"\setlength{\textheight}{11cm}\setlength{\textwidth}{13cm}"),
        "chromium.pdf": page("body { font-size: 15pt }"),
    }.items():
        typeset(written, HERE / file)
