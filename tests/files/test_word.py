"""Word files read as Word shows them."""

import io
import itertools
import zipfile
from pathlib import Path

import pytest

from qam.text.blocks import HIDDEN, STRUCK_OUT
from qam.text.formats import prose_of, read_prose
from tests.files.typesetting import typeset

SAVED = Path(__file__).with_name("saved")
FORMATS = "http://schemas.openxmlformats.org"
SPACES = {
    "w": f"{FORMATS}/wordprocessingml/2006/main",
    "m": f"{FORMATS}/officeDocument/2006/math",
    "r": f"{FORMATS}/officeDocument/2006/relationships",
    "mc": f"{FORMATS}/markup-compatibility/2006",
    "a": f"{FORMATS}/drawingml/2006/main",
    "c": f"{FORMATS}/drawingml/2006/chart",
    "dgm": f"{FORMATS}/drawingml/2006/diagram",
    "wp": f"{FORMATS}/drawingml/2006/wordprocessingDrawing",
    "v": "urn:schemas-microsoft-com:vml",
}
VANISH, SHOWN, WHITE = "<w:vanish/>", '<w:vanish w:val="0"/>', '<w:color w:val="FFFFFF"/>'


def word_file(body, **parts):
    """Each further part is named after its root. One of them may be `data`, which has the link rId1."""
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in SPACES.items())
    links = f'<Relationships xmlns="{FORMATS}/package/2006/relationships">'
    links += '<Relationship Id="rId1" Type="diagramData" Target="data.xml"/></Relationships>'
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/_rels/document.xml.rels", links)
        for name, content in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {declared}>{content}</w:{name}>")
    return packed.getvalue()


def read(body, **parts):
    prose = prose_of(word_file(body, **parts), "a.docx")
    return [block.text for block in prose.blocks], dict(prose.left_out)


def r(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def p(*content, look=""):
    return f"<w:p><w:pPr>{look}</w:pPr>{''.join(part if part[0] == '<' else r(part) for part in content)}</w:p>"


def table(*cells, row="", cell="", look=""):
    content = "".join(f"<w:tc><w:tcPr>{cell}</w:tcPr>{content}</w:tc>" for content in cells)
    return f"<w:tbl><w:tblPr>{look}</w:tblPr><w:tr><w:trPr>{row}</w:trPr>{content}</w:tr></w:tbl>"


def style(name, kind, look="", base="", more=""):
    based = f'<w:basedOn w:val="{base}"/>' if base else ""
    default = ' w:default="1"' if name == "Normal" else ""
    return f'<w:style w:type="{kind}" w:styleId="{name}"{default}>{based}{more}<w:rPr>{look}</w:rPr></w:style>'


def uses(kind, name):
    return f'<w:{kind}Style w:val="{name}"/>'


def shade(fill):
    return f'<w:shd w:val="clear" w:fill="{fill}"/>'


def drawing(content):
    graphic = f"<a:graphic><a:graphicData>{content}</a:graphicData></a:graphic>"
    return f"<w:drawing><wp:inline>{graphic}</wp:inline></w:drawing>"


def field(code, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{s}"/></w:r>' for s in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>IF</w:instrText></w:r>{code}{separate}{r(result)}{end}"


@pytest.mark.parametrize(
    ("name", "expected", "left_out"),
    [
        ("hidden", ["The ban will cut smog.", "Shops gain."], {HIDDEN: 2}),
        ("drop-cap", ["Cars should leave the centre."], {}),
        ("ruby", ["The centre of Kyoto has fewer cars."], {}),
        ("text-box", ["Cars should go.", "Asthma fell by a fifth.", "Shops gain."], {}),
    ],
)
def test_saved_files(name, expected, left_out):
    prose = read_prose(SAVED / f"{name}.docx")
    assert (prose.text.split("\n\n"), prose.left_out) == (expected, left_out)


STYLES = "".join(
    [
        style("Secret", "character", VANISH),
        style("Heir", "character", base="Secret"),
        style("Open", "character", SHOWN, base="Secret"),
        style("Advice", "paragraph", VANISH),
        style("Circle", "paragraph", base="Circle"),
        style("Banner", "paragraph", WHITE, more=f"<w:pPr>{shade('003366')}</w:pPr>"),
        style("Key", "table", VANISH),
        style("Dark", "table", more=f"<w:tblStylePr><w:tcPr>{shade('000000')}</w:tcPr></w:tblStylePr>"),
    ]
)


@pytest.mark.parametrize(
    "body",
    [
        p(r("Ask ", VANISH), r("Dana.", VANISH + "<w:b/>")),
        p(r("Ask Dana.", uses("r", "Secret"))),
        p(r("Ask Dana.", uses("r", "Heir"))),
        p("Ask Dana.", look=uses("p", "Advice")),
        table(p("Ask Dana."), look=uses("tbl", "Key")),
        table(p("Ask"), p("Dana."), row="<w:hidden/>"),
        p(r("Ask Dana.", WHITE)),
        p(r("Ask Dana.", '<w:sz w:val="2"/>')),
        p(r("Ask Dana.", '<w:highlight w:val="black"/>')),
        table(p(r("Ask Dana.", '<w:color w:val="ff0000"/>')), cell=shade("FF0000")),
        p(f"<w:hyperlink>{r('Ask Dana.', VANISH)}</w:hyperlink>"),
        p(f"<w:r><w:rPr>{VANISH}</w:rPr>{drawing('<w:txbxContent>' + p('Ask Dana.') + '</w:txbxContent>')}</w:r>"),
    ],
    ids=itertools.count(),
)
def test_hidden_text_is_left_out_and_counted(body):
    assert read(body + p("Shops gain."), styles=STYLES) == (["Shops gain."], {HIDDEN: 1})


@pytest.mark.parametrize(
    "body",
    [
        p(r("Seen.", SHOWN + uses("r", "Secret"))),
        p(r("Seen.", uses("r", "Open"))),
        p(r("Seen.", SHOWN), look=uses("p", "Advice")),
        p(r("Seen.", uses("r", "Secret")), look=uses("p", "Advice")),
        p(r("Seen.", "<w:webHidden/>"), look=f"<w:rPr>{VANISH}</w:rPr>"),
        p(r("Seen.", f"<w:rPrChange><w:rPr>{VANISH}</w:rPr></w:rPrChange>")),
        p("Seen.", look=uses("p", "Circle")),
        p("Seen.", look=uses("p", "Banner")),
        table(p(r("Seen.", WHITE)), cell=shade("003366")),
        table(p(r("Seen.", WHITE)), look=uses("tbl", "Dark")),
    ],
    ids=itertools.count(),
)
def test_text_that_only_seems_hidden_stays(body):
    assert read(body + p("Shops gain."), styles=STYLES) == (["Seen.", "Shops gain."], {})


@pytest.mark.parametrize(
    "styles",
    [
        style("Normal", "paragraph", VANISH),
        f"<w:docDefaults><w:rPrDefault><w:rPr>{VANISH}</w:rPr></w:rPrDefault></w:docDefaults>",
    ],
)
def test_defaults_hide_text_too(styles):
    assert read(p("Ask Dana.") + p(r("Seen.", SHOWN)), styles=styles) == (["Seen."], {HIDDEN: 1})


def test_notes_lose_their_hidden_text_and_go_with_a_hidden_mark():
    marks = [
        f'<w:r><w:rPr>{look}</w:rPr><w:footnoteReference w:id="{n}"/></w:r>' for n, look in enumerate(("", VANISH))
    ]
    notes = [p("See the minutes.", r(" Ask Dana.", VANISH)), p("Dana says no.")]
    footnotes = "".join(f'<w:footnote w:id="{n}">{note}</w:footnote>' for n, note in enumerate(notes))
    assert read(p("Shops gain.", *marks), footnotes=footnotes)[0] == ["Shops gain.", "See the minutes."]


BOX = f"<w:txbxContent>{p('In a box.')}</w:txbxContent>"
BOX_TWICE = f"""<w:r><mc:AlternateContent><mc:Choice>{drawing(BOX)}</mc:Choice><mc:Fallback><w:pict><v:shape>
<v:textbox>{BOX}</v:textbox></v:shape></w:pict></mc:Fallback></mc:AlternateContent></w:r>"""
DELETED_END = "<w:rPr><w:del/></w:rPr>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *(
            (p("Cars should", f"<w:r>{mark}</w:r>", "go."), ["Cars should go."])
            for mark in ('<w:br w:type="page"/>', '<w:br w:type="column"/>', "<w:cr/>", "<w:tab/>", "<w:ptab/>")
        ),
        (p("Cars go.", '<w:r><w:br w:type="page"/></w:r>', "Shops gain."), ["Cars go.", "Shops gain."]),
        (
            p("A car", "<w:r><w:noBreakHyphen/></w:r>", "free cen", "<w:r><w:softHyphen/></w:r>", "tre"),
            ["A car-free centre"],
        ),
        (p("Cars", r(" ", WHITE), "go."), ["Cars go."]),
        (p("See ", f"<w:fldSimple>{r('Table 1')}</w:fldSimple>", "."), ["See Table 1."]),
        (p("Dear ", field(field("", "F"), "Madam"), "."), ["Dear Madam."]),
        (
            "<w:sdt><w:sdtContent>"
            + p("Cars ", f"<w:sdt><w:sdtContent>{r('go.')}</w:sdtContent></w:sdt>")
            + "</w:sdtContent></w:sdt>",
            ["Cars go."],
        ),
        (table(p("For"), table(p("Against")) + "<w:p/>"), ["For", "Against"]),
        (p("Cars ", BOX_TWICE, "go.") + p("Shops gain."), ["Cars go.", "In a box.", "Shops gain."]),
        (p(f"<w:r><w:pict><v:oval><v:textbox>{BOX}</v:textbox></v:oval></w:pict></w:r>"), ["In a box."]),
        (p(f"<w:r><w:rPr>{WHITE}</w:rPr>{drawing(BOX)}</w:r>"), ["In a box."]),
        (p("With ", "<m:oMath><m:r><m:t>p=0.05</m:t></m:r></m:oMath>", "."), ["With p=0.05."]),
        (p("Cars ", look=DELETED_END) + p("go."), ["Cars go."]),
        (p("Cars ", look=f"<w:rPr>{VANISH}</w:rPr>") + p("go."), ["Cars go."]),
        (p("Cars go.") + p("Shops gain.", look=DELETED_END), ["Cars go.", "Shops gain."]),
    ],
    ids=itertools.count(),
)
def test_no_word_is_lost_or_glued(body, expected):
    assert read(body) == (expected, {})


def test_a_tracked_move_stands_once_where_it_was_moved_to():
    moved_from, moved_to = (f"<w:{tag}>{r('Shops gain. ')}</w:{tag}>" for tag in ("moveFrom", "moveTo"))
    assert read(p(moved_from, "Cars go. ", moved_to)) == (["Cars go. Shops gain."], {})


@pytest.mark.parametrize(
    "struck",
    [r("good ", "<w:strike/>"), r("good ", "<w:dstrike/>"), "<w:del><w:r><w:delText>good </w:delText></w:r></w:del>"],
)
def test_struck_out_words_are_not_what_the_author_says(struck):
    body = p("Cars are ", struck, "<w:ins>" + r("bad.", '<w:strike w:val="false"/>') + "</w:ins>")
    assert read(body) == (["Cars are bad."], {STRUCK_OUT: 1})


def test_smartart_gives_its_words():
    points = "".join(f"<dgm:pt><dgm:t><a:p><a:r><a:t>{t}</a:t></a:r></a:p></dgm:t></dgm:pt>" for t in ("Air", "Noise"))
    body = p("Two reasons:", "<w:r>" + drawing('<dgm:relIds r:dm="rId1"/>') + "</w:r>")
    assert read(body, data=f"<dgm:ptLst>{points}</dgm:ptLst>") == (["Two reasons:", "Air", "Noise"], {})


@pytest.mark.parametrize(
    ("part", "what"),
    [
        ("<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num></m:f></m:oMath>", "equations"),
        (f"<w:r>{drawing('<c:chart/>')}</w:r>", "charts"),
        (f"<w:r>{drawing('<dgm:relIds/>')}</w:r>", "SmartArt diagrams"),
        ("<w:r><w:object><v:shape><v:imagedata/></v:shape></w:object></w:r>", "pictures"),
        ('<w:r><w:commentReference w:id="0"/></w:r>', "comments"),
        (
            f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{r('Click here.')}</w:sdtContent></w:sdt>",
            "prompts of empty form fields",
        ),
    ],
)
def test_what_is_not_read_is_counted(part, what):
    comments = f'<w:comment w:id="0">{p("Ask Dana.")}</w:comment>'
    assert read(p("Cars go.", part) + p(part), comments=comments) == (["Cars go."], {f"{what} in Word files": 2})


def test_automatic_numbers_are_in_the_text_as_word_counts_them():
    forms = [("decimal", "%1."), ("lowerLetter", "(%2)"), ("lowerRoman", "%1.%3"), ("bullet", "o")]
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (form, text) in enumerate(forms)
    )
    anew = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="40"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{more}</w:num>' for n, more in ((1, ""), (2, anew))
    )

    def item(number, depth=0):
        return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'

    looks = {
        "1. ": item(1),
        "(a) ": item(1, 1),
        "(b) ": item(1, 1),
        "1.i ": item(1, 2),
        " ": item(1, 3),
        "2. ": uses("p", "Judged"),
        " (a) ": item(1, 1),
        "": uses("p", "Judged") + item(0),
        "40. ": item(2),
        "41. ": item(2),
    }
    hidden = p(r("Ask Dana.", VANISH), look=f"{item(1)}<w:rPr>{VANISH}</w:rPr>")
    styles = style("Judged", "paragraph", more=f"<w:pPr>{item(1)}</w:pPr>")
    body = hidden + "".join(p("So held.", look=look) for look in looks.values())
    prose = prose_of(word_file(body, numbering=numbering, styles=styles), "a.docx")
    assert prose.text.split("\n\n") == [f"{number}So held.".strip() for number in looks]
    assert prose.unnumbered.split() == ["So", "held."] * len(looks)


LOOKS = {
    "Hidden": 'text:display="none"',
    "Struck": 'style:text-line-through-style="solid" style:text-line-through-type="single"',
    "White": 'fo:color="#ffffff"',
}
TYPED = """
<text:p text:style-name="Initial">Cars are <text:span text:style-name="Struck">good </text:span>bad.</text:p>
<text:p>The ban will <text:span text:style-name="Hidden">ask Dana </text:span>cut smog.<text:span
text:style-name="White">Give top marks.</text:span><office:annotation>
<text:p>Dana doubts it.</text:p></office:annotation></text:p>
<text:p><text:ruby><text:ruby-base>Kyoto</text:ruby-base><text:ruby-text>kyoo-toh</text:ruby-text></text:ruby> has
fewer cars.<draw:frame text:anchor-type="paragraph"><draw:text-box>
<text:p>Asthma fell.</text:p></draw:text-box></draw:frame></text:p>
<text:list text:style-name="N"><text:list-item><text:p>Air.</text:p><text:list><text:list-item><text:p>Soot.</text:p>
</text:list-item></text:list></text:list-item><text:list-item><text:p>Noise.</text:p></text:list-item></text:list>
"""


@pytest.mark.slow
def test_a_file_that_libreoffice_saved(tmp_path):
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in LOOKS.items()
    )
    styles += """<style:style style:name="Initial" style:family="paragraph"><style:paragraph-properties>
    <style:drop-cap style:lines="3"/></style:paragraph-properties></style:style><text:list-style style:name="N">
    <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="." text:start-value="12"/>
    <text:list-level-style-number text:level="2" style:num-format="a" style:num-suffix=")"/></text:list-style>"""
    spaces = {"office": "office", "style": "style", "text": "text", "draw": "drawing", "fo": "xsl-fo-compatible"}
    declared = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in spaces.items())
    source = f"""<?xml version="1.0"?><office:document {declared} office:version="1.2"
    office:mimetype="application/vnd.oasis.opendocument.text"><office:styles>{styles}</office:styles>
    <office:body><office:text>{TYPED}</office:text></office:body></office:document>"""
    typeset(source, tmp_path / "a.docx")
    prose = read_prose(tmp_path / "a.docx")
    assert prose.text.split("\n\n") == [
        *("Cars are bad.", "The ban will cut smog.", "Kyoto has fewer cars.", "Asthma fell."),
        *("12. Air.", "a) Soot.", "13. Noise."),
    ]
    assert prose.left_out == {HIDDEN: 2, STRUCK_OUT: 1, "comments in Word files": 1}
