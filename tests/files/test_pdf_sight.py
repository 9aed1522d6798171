"""A PDF gives the words that a reader sees, and says what it could not read."""

from pathlib import Path

import pypdfium2
import pytest

import qam
from qam.errors import QamError
from qam.text.formats import prose_of, read_prose
from tests.files.typesetting import drawn, show, stream

HERE = Path(__file__).with_name("pdf")
FIRST, SECOND = "Cars should be banned from the centre of every town.", "They pollute the air that children breathe."
OPEN = show(FIRST, y=640) + show(SECOND, y=626)
# It has letters with tails, which stick out of a careless box.
WORDS = "Peggy Quigly said so."
LINE, BOX = show(WORDS), "70 595 200 17 re f\n"
RESOURCES = "/ExtGState<</Clear<</ca 0>>/Half<</ca 0.4>>/Multiply<</BM/Multiply>>>>/XObject<</X 5 0 R/Form 6 0 R>>"
GREY = stream("\x80", "/Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray")
FILL_PAGE = "q 612 0 0 792 0 0 cm /X Do Q\n"
QUADS = "/Rect[70 595 270 612]/QuadPoints[70 612 270 612 70 595 270 595]"


def read(*pages, entries="", picture=GREY, form=""):
    objects = [picture, stream(form, "/Subtype/Form/BBox[0 0 612 792]")]
    return prose_of(drawn(*pages, entries=entries, resources=RESOURCES, objects=objects), "a.pdf")


def words(prose):
    return " ".join(prose.text.split())


def counted(prose, what):
    return sum(count for name, count in prose.left_out.items() if what in name)


def photograph(content):
    bitmap = pypdfium2.PdfDocument(drawn(content))[0].render(grayscale=True)
    size = f"/Width {bitmap.width}/Height {bitmap.height}"
    pixels = bitmap.to_numpy().tobytes().decode("latin-1")
    return stream(pixels, f"/Subtype/Image{size}/BitsPerComponent 8/ColorSpace/DeviceGray")


def test_covered_text_is_counted_and_not_imported(tmp_path):
    summary = qam.import_documents(HERE / "covered.pdf", tmp_path / "corpus", topic="Cars")
    written = (tmp_path / "corpus/documents.jsonl").read_text()
    assert (summary["sentences"], list(summary["left_out"].values())) == (2, [7])
    assert "Berg" not in written


HIDDEN = {
    "black box": {"content": LINE + BOX},
    "white box": {"content": f"{LINE} 1 g {BOX}"},
    "careless box": {"content": f"{LINE} 70 599.5 200 8 re f"},
    "thick stroke": {"content": f"{LINE} 14 w 70 603 m 270 603 l S"},
    "picture": {"content": f"{LINE} q 200 0 0 17 70 595 cm /X Do Q"},
    "black on black": {"content": BOX + LINE},
    "red on red": {"content": f"1 0 0 rg {BOX}{LINE}"},
    "white": {"content": f"1 g {LINE}"},
    "nearly white": {"content": f"0.98 g {LINE}"},
    "white behind other words": {"content": "", "before": show(WORDS, y=640, state="1 g")},
    "transparent": {"content": f"/Clear gs {LINE}"},
    "unpainted": {"content": f"3 Tr {LINE}"},
    "unpainted on other words": {"content": show(WORDS, y=626, state="3 Tr")},
    "unpainted on letter paper": {"content": f"3 Tr {LINE}", "before": FILL_PAGE},
    "box on letter paper": {"content": LINE + BOX, "before": FILL_PAGE},
    "clipped": {"content": f"0 0 10 10 re W n {LINE}"},
    "off the page": {"content": show(WORDS, x=700) + show(" ", y=-50)},
    "cropped": {"content": LINE, "entries": "/CropBox[50 618 500 700]"},
    "tiny": {"content": show(WORDS, size=1)},
    "switched off": {"content": f"/OC /Off BDC {LINE} EMC"},
    "in a form": {"content": f"q 1 0 0 1 0 -100 cm /Form Do Q {BOX}", "form": show(WORDS, y=700)},
    "under a form": {"content": f"{LINE} /Form Do", "form": BOX},
    "redaction": {"content": LINE, "entries": f"/Annots[<</Subtype/Redact{QUADS}>>]"},
    "redacted area": {"content": LINE, "entries": "/Annots[<</Subtype/Redact/Rect[70 595 270 612]>>]"},
    "square": {"content": LINE, "entries": "/Annots[<</Subtype/Square/Rect[68 593 270 614]/IC[0 0 0]>>]"},
    "black highlight": {"content": LINE, "entries": f"/Annots[<</Subtype/Highlight{QUADS}/C[0 0 0]>>]"},
    **{
        f"turned by {n}": {"content": LINE + BOX, "entries": f"/Rotate {n}/CropBox[30 40 500 700]"}
        for n in (90, 180, 270)
    },
}
SHOWN = {
    "white on black": {"content": f"{BOX} 1 g {LINE}"},
    "white on a picture": {"content": f"q 200 0 0 17 70 595 cm /X Do Q 1 g {LINE}"},
    "red on green as bright": {"content": f"0 0.51 0 rg {BOX} 1 0 0 rg {LINE}"},
    "shaded": {"content": f"0.8 g {BOX} 0 g {LINE}"},
    "light grey": {"content": f"0.88 g {LINE}"},
    "under a marker": {"content": f"{LINE} /Multiply gs 1 1 0 rg {BOX}"},
    "under a veil": {"content": f"{LINE} /Half gs {BOX}"},
    "underlined": {"content": f"{LINE} 70 598 200 1 re f"},
    "outlined": {"content": f"1 Tr {LINE}"},
    "small print": {"content": show(WORDS, size=4)},
    "drawn twice": {"content": LINE + LINE},
    "covered and drawn again": {"content": f"{LINE} 1 g {BOX} 0 g {LINE}"},
    "corrected": {"content": f"{show('Tom Berg said no.')} 1 g {BOX} 0 g {LINE}"},
    "watermarked": {"content": f"{LINE} 0.7 g BT /F 90 Tf .7 .7 -.7 .7 100 540 Tm (DRAFT) Tj ET"},
    "switched on": {"content": f"/OC /On BDC {LINE} EMC"},
    "in a form": {"content": "q 1 0 0 1 0 -100 cm /Form Do Q", "form": show(WORDS, y=700)},
    "highlighted": {"content": LINE, "entries": f"/Annots[<</Subtype/Highlight{QUADS}/C[1 1 0]>>]"},
    "framed": {"content": LINE, "entries": "/Annots[<</Subtype/Square/Rect[68 593 270 614]/C[1 0 0]>>]"},
    "with a sticky note": {"content": LINE, "entries": "/Annots[<</Subtype/Text/Rect[80 595 100 615]>>]"},
    "on a huge page": {"content": LINE, "entries": "/MediaBox[-5000 -5000 9000 9000]"},
}


def page_with(content, before="", **options):
    return read(before + OPEN + content, **options)


@pytest.mark.parametrize("way", HIDDEN)
def test_what_a_reader_cannot_see_is_left_out_and_counted(way):
    prose = page_with(**HIDDEN[way])
    assert (words(prose), counted(prose, "hides")) == (f"{FIRST} {SECOND}", 4)


@pytest.mark.parametrize("way", SHOWN)
def test_what_a_reader_can_see_stays(way):
    assert words(page_with(**SHOWN[way])) == f"{FIRST} {SECOND} {WORDS}"


def test_a_box_takes_only_the_words_under_it():
    prose = read(show("The witness, Peggy Quigly, said so.") + "140 596 71.5 14 re f")
    assert (prose.text, counted(prose, "hides")) == ("The witness, , said so.", 2)


def test_a_file_that_shows_no_text_is_refused():
    with pytest.raises(QamError, match="no text that a reader can see"):
        read(LINE + BOX)


@pytest.mark.parametrize(
    "layers",
    [f"{FILL_PAGE} 3 Tr %s", f"{FILL_PAGE} /Clear gs %s", f"%s {FILL_PAGE}", "q 612 0 0 792 0 0 cm /Form Do Q 3 Tr %s"],
    ids=["unpainted", "transparent", "beneath", "picture in a form"],
)
@pytest.mark.parametrize("is_sharp", [True, False])
def test_a_scans_recognised_text_stays_unless_a_box_covers_it(layers, is_sharp, caplog):
    options = {"picture": photograph(OPEN + LINE) if is_sharp else GREY, "form": "/X Do"}
    content = f"q {layers % (OPEN + LINE)} Q "
    assert words(read(content, **options)) == f"{FIRST} {SECOND} {WORDS}"
    for colour in ("0 g ", "1 g "):
        assert words(read(content + colour + BOX, **options)) == f"{FIRST} {SECOND}"
    assert not caplog.records


def test_a_blot_in_the_scan_itself_hides_the_recognised_text():
    assert words(read(f"{FILL_PAGE} 3 Tr {OPEN}{LINE}", picture=photograph(OPEN + BOX))) == f"{FIRST} {SECOND}"


def test_the_recognised_text_of_a_pasted_clipping_stays():
    assert words(read(f"{FILL_PAGE}{OPEN} 3 Tr {LINE}", picture=photograph(LINE))) == f"{FIRST} {SECOND} {WORDS}"


STAMP = "Downloaded from the county archive on 3 May 2024."


@pytest.mark.parametrize(
    "stamp", [show(STAMP, y=20), show(STAMP, y=760, size=8), show(STAMP, 0, 0, state="0 1 -1 0 20 200 Tm")]
)
@pytest.mark.parametrize("pages", [1, 3])
def test_a_stamp_is_not_taken_for_the_text_of_a_scan(stamp, pages):
    with pytest.raises(QamError, match=r"is a scan.*stamp.*OCR"):
        read(*[FILL_PAGE + stamp] * pages)


def test_a_few_words_across_a_picture_stay_with_a_warning(caplog):
    assert read(FILL_PAGE + show("Received on 3 May.", y=400)).text == "Received on 3 May."
    assert "a.pdf may be a scan on page 1" in caplog.text


def test_scanned_pages_among_others_are_named(caplog):
    prose = read(OPEN, FILL_PAGE + show(STAMP, y=20), LINE, FILL_PAGE)
    assert (words(prose), counted(prose, "OCR")) == (f"{FIRST} {SECOND} {WORDS}", 2)
    assert "scan on pages 2, 4:" in caplog.text


def test_a_ligature_without_letters_is_read_from_its_words(caplog):
    assert read_prose(HERE / "ligature.pdf").text == "Less traffic brings benefits to all."
    assert "ligatures" in caplog.text


def with_glyphs(text, meanings):
    """The codes 1, 2 and 3 draw "fi", "fl" and "ï", and the font says that they mean `meanings`."""
    pairs = " ".join(f"<0{code}> <{meaning:04X}>" for code, meaning in enumerate(meanings, 1))
    ranges = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <20> <7E> <0020> endbfrange"
    font = "/BaseFont/Times-Roman/Encoding<</Differences[1/fi/fl/idieresis]>>/ToUnicode 5 0 R"
    table = stream(f"begincmap {ranges} 3 beginbfchar {pairs} endbfchar endcmap")
    return prose_of(drawn(show(text), font=font, objects=[table]), "a.pdf").text


@pytest.mark.parametrize("meanings", [(0, 0, 0), (0xFFFD,) * 3, (1, 2, 3), (0xF001, 0xF002, 0xF003), (0x1F, 0x1E, 3)])
def test_ligatures_are_told_apart_and_other_glyphs_are_not_guessed(meanings, caplog):
    text = with_glyphs("The \1rst \2at has a \2oor, and the na\3ve of\1cer has none.", meanings)
    assert text == "The first flat has a floor, and the na\ufffdve officer has none."
    assert 'missing from words such as "na\ufffdve"' in caplog.text
