"""The page of `qam extract --html`: each text with its claims and evidence marked."""

from collections.abc import Mapping
from pathlib import Path

from qam.files.text import PathLike
from qam.reports.base.pages import check_page_name, write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import chance
from qam.reports.extraction.blocks import extracted_text, sides_among
from qam.schema import Extraction


def write_extraction_page(path: PathLike, extractions: Mapping[str, Extraction], *, force: bool = False) -> None:
    """Write one page that needs no other file. `extractions` are by title, and a whole path is cut to its end.

    `force` lets it replace a file that qam did not write.

    >>> import qam
    >>> nothing_found = qam.Extractor.load("fast").extract("It rained.", topic="Should we ban cars?")
    >>> qam.write_extraction_page("arguments.html", {"essay.txt": nothing_found})
    """
    check_page_name(path, force)
    short = ShortNames(map(str, extractions))
    sections = [
        {"title": short(str(title)), "extraction": extraction, "shown": extracted_text(extraction)}
        for title, extraction in extractions.items()
    ]
    has_stances = any(claim.stance for extraction in extractions.values() for claim in extraction.claims)
    values = {"sections": sections, "has_stances": has_stances, "chance": chance, "sides_among": sides_among}
    write_page(Path(path), "extraction/page.html", **values)
