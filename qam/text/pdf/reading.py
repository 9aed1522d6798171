"""The prose of a PDF. Footnotes come last."""

import logging
from collections import Counter
from contextlib import closing
from itertools import chain
from unicodedata import category

import pypdfium2

from qam.errors import QamError
from qam.files.text import PathLike
from qam.text.blocks import Block, Prose
from qam.text.hyphens import Joiner
from qam.text.pdf.footnotes import take_footnotes
from qam.text.pdf.ligatures import Ligatures
from qam.text.pdf.lines import Line, Page, read_page
from qam.text.pdf.margins import remove_running_heads
from qam.text.pdf.paragraphs import Layout, Paragraph
from qam.text.pdf.sides import place_paragraph_numbers, remove_line_numbers, remove_side_heads, take_side_notes
from qam.text.pdf.visibility import SCAN

log = logging.getLogger(__name__)

MOST_PAGES = 2000

_HIDDEN = "words that a PDF hides, as under a box or in white"
_RUNNING = "running heads and page numbers"
_LINE_NUMBERS = "line numbers"
_SLANTED = "pieces of slanted text, such as watermarks"
_SCANNED = "pages that are only a picture (run OCR on them)"
# A stamp on a scan has at most so many characters and points, and mostly stands within this share of the edge.
_STAMP_LENGTH, _STAMP_SIZE, _STAMP_MARGIN = 300, 14, 0.15
_PAGES_NAMED = 10
_OCR = "as with ocrmypdf --redo-ocr"


def read_pdf(raw: bytes, path: PathLike) -> Prose:
    ligatures = Ligatures()
    pages = _pages(raw, path, ligatures)
    left_out = Counter({_HIDDEN: sum(page.hidden for page in pages), _SLANTED: sum(page.has_slanted for page in pages)})
    _check_text(pages, path)
    left_out[_LINE_NUMBERS] = remove_line_numbers(pages)
    left_out[_RUNNING] = remove_side_heads(pages)
    layout = Layout(_lines(pages))
    left_out[_RUNNING] += remove_running_heads(pages, layout.size, layout.leading(layout.size))
    scans = [number for number, page in enumerate(pages, 1) if _is_scan(page)]
    for page in (pages[number - 1] for number in scans):
        if all(_is_stamp(line, page) for line in page.lines):
            page.lines.clear()
    _check_text(pages, path)
    left_out[_SCANNED] = sum(page.picture_share > 0 and not page.lines for page in pages)
    _warn_of_scans(scans, path)
    place_paragraph_numbers(pages)
    side_notes = take_side_notes(pages, layout.size)
    lines = [*_lines(pages), *chain(*side_notes)]
    for line, text in zip(lines, ligatures.spelled([line.text for line in lines], path), strict=True):
        line.text = text
    notes = [*take_footnotes(pages, layout.size), *side_notes]
    paragraphs = [*Layout(_lines(pages)).paragraphs(), *map(Paragraph, notes)]
    texts = [[line.text for line in paragraph.lines] for paragraph in paragraphs]
    joiner = Joiner(texts)
    blocks = [Block(joiner.join(text), paragraph.kind) for text, paragraph in zip(texts, paragraphs, strict=True)]
    return Prose.of(blocks, left_out, [paragraph.number for paragraph in paragraphs])


def _lines(pages: list[Page]) -> list[Line]:
    return [line for page in pages for line in page.lines]


def _pages(raw: bytes, path: PathLike, ligatures: Ligatures) -> list[Page]:
    try:
        with closing(pypdfium2.PdfDocument(raw)) as pdf:
            if len(pdf) > MOST_PAGES:
                raise QamError(f"{path} has more than {MOST_PAGES:,} pages, which is qam's limit. Split it.")
            pages = []
            for number in range(len(pdf)):
                with closing(pdf[number]) as page:
                    pages.append(read_page(page, number, ligatures))
            return pages
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise QamError(f"{path} is a PDF that is locked with a password. Save a copy without one.") from None
        raise QamError(f"{path} is a damaged PDF, or no PDF at all. Copy or download it again.") from None


def _is_scan(page: Page) -> bool:
    """Whether it is a picture whose words no OCR has read."""
    if page.has_ocr:
        return False
    return page.picture_share > SCAN and sum(len(line.text) for line in page.lines) < _STAMP_LENGTH


def _is_stamp(line: Line, page: Page) -> bool:
    return line.size <= _STAMP_SIZE and min(line.y, page.height - line.y) < _STAMP_MARGIN * page.height


def _warn_of_scans(numbers: list[int], path: PathLike) -> None:
    if numbers:
        named = ", ".join(map(str, numbers[:_PAGES_NAMED])) + (" and more" if len(numbers) > _PAGES_NAMED else "")
        pages = f"page {named}" if len(numbers) == 1 else f"pages {named}"
        message = "%s may be a scan on %s: a picture fills the page, and its words are not read. Run OCR on it, %s."
        log.warning(message, path, pages, _OCR)


def _check_text(pages: list[Page], path: PathLike) -> None:
    text = "".join(line.text for line in _lines(pages))
    if not text and any(page.picture_share > SCAN for page in pages):
        raise QamError(f"{path} is a scan, with no text beyond a stamp or a page number. Run OCR on it first, {_OCR}.")
    if not text and any(page.hidden for page in pages):
        raise QamError(
            f"{path} has no text that a reader can see: it is covered, white or off the page. Get another copy."
        )
    if not text:
        raise QamError(f"{path} has no text: it may be a scan. Run OCR on it first, as with ocrmypdf.")
    if sum(category(character) in ("Co", "Cn") for character in text) > len(text) / 5:
        raise QamError(
            f"{path} has fonts that do not say which letters they draw. Run OCR on it, as with ocrmypdf --force-ocr."
        )
