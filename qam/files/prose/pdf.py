"""The prose of a PDF. Footnotes come last."""

from collections import Counter
from contextlib import closing

import pypdfium2

from qam.errors import QamError
from qam.files.prose.blocks import Block, Prose
from qam.files.prose.hyphens import Joiner
from qam.files.prose.pdf_lines import Page, read_lines
from qam.files.prose.pdf_margins import remove_running_heads, take_footnotes
from qam.files.prose.pdf_paragraphs import Layout, Paragraph
from qam.files.text import PathLike

MOST_PAGES = 2000

_RUNNING = "running heads and page numbers"
_SLANTED = "pieces of slanted text, such as watermarks"
_SCANNED = "pages that are only a picture (run OCR on them)"


def read_pdf(raw: bytes, path: PathLike) -> Prose:
    pages = _pages(raw, path)
    _check_text(pages, path)
    layout = Layout([line for page in pages for line in page.lines])
    left_out = Counter({_RUNNING: remove_running_heads(pages, layout.size, layout.leading(layout.size))})
    _check_text(pages, path)
    left_out[_SLANTED] = sum(page.slanted > 0 for page in pages)
    left_out[_SCANNED] = sum(page.has_picture and not page.lines for page in pages)
    notes = take_footnotes(pages, layout.size)
    paragraphs = [*Layout([line for page in pages for line in page.lines]).paragraphs(), *map(Paragraph, notes)]
    texts = [[line.text for line in paragraph.lines] for paragraph in paragraphs]
    joiner = Joiner(texts)
    return Prose.of([Block(joiner.join(lines), p.kind) for lines, p in zip(texts, paragraphs, strict=True)], left_out)


def _pages(raw: bytes, path: PathLike) -> list[Page]:
    try:
        with closing(pypdfium2.PdfDocument(raw)) as pdf:
            if len(pdf) > MOST_PAGES:
                raise QamError(f"{path} has more than {MOST_PAGES:,} pages, which is qam's limit. Split it.")
            pages = []
            for number in range(len(pdf)):
                with closing(pdf[number]) as page:
                    pages.append(read_lines(page, number))
            return pages
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise QamError(f"{path} is a PDF that is locked with a password. Save a copy without one.") from None
        raise QamError(f"{path} is a damaged PDF, or no PDF at all. Copy or download it again.") from None


def _check_text(pages: list[Page], path: PathLike) -> None:
    text = "".join(line.text for page in pages for line in page.lines)
    if not text:
        raise QamError(f"{path} has no text: it may be a scan. Run OCR on it first, as with ocrmypdf.")
    if (
        sum(not character.isprintable() or character == "\ufffd" for character in text.replace("\t", ""))
        > len(text) / 5
    ):
        raise QamError(f"{path} has fonts that do not say which letters they draw. Run OCR on it, as with ocrmypdf.")
