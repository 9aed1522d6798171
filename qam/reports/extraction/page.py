"""The page of `qam extract --html`: each text with its claims and evidence marked."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.files.text import PathLike
from qam.reports.base.pages import check_page_name, write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import chance
from qam.reports.extraction.blocks import extracted_text, sides_among
from qam.schema import Extraction, argument_in


def _section(title: str, extraction: Extraction) -> dict[str, Any]:
    argument = argument_in(extraction)
    return {
        "title": title,
        "extraction": extraction,
        "shown": extracted_text(extraction),
        "claim_scores": argument.claim_scores,
        "evidence": extraction.by_claim(),
        "sides": sides_among(argument.claims.values()),
    }


def write_extraction_page(path: PathLike, extractions: Mapping[str, Extraction], *, force: bool = False) -> None:
    """Write one page that needs no other file. `extractions` are by title, and a whole path is cut to its end.

    `force` lets it replace a file that qam did not write.

    >>> import qam
    >>> nothing_found = qam.Extraction("Should we ban cars?", "It rained.", (), ())
    >>> qam.write_extraction_page("arguments.html", {"essay.txt": nothing_found})
    """
    check_page_name(path, force)
    short = ShortNames(map(str, extractions))
    sections = [_section(short(str(title)), extraction) for title, extraction in extractions.items()]
    has_stances = any(stance for section in sections for stance in section["shown"].claims.values())
    write_page(Path(path), "extraction/page.html", sections=sections, has_stances=has_stances, chance=chance)
