"""The page of `qam extract --html`: each text with its claims and evidence marked."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.files.text import PathLike
from qam.reports.pages import write_page
from qam.schema import Extraction, Stance, argument_in


def _sides(extraction: Extraction) -> list[tuple[Stance | None, str]]:
    """The columns of claims, with their headings. A model that was trained without stances gives one."""
    stances = set(argument_in(extraction).claims.values())
    if stances == {None}:
        return [(None, "Claims")]
    both: list[tuple[Stance | None, str]] = [(Stance.SUPPORT, "For"), (Stance.AGAINST, "Against")]
    return [*both, (None, "Without a stance")] if None in stances else both


def _section(title: str, extraction: Extraction) -> dict[str, Any]:
    argument = argument_in(extraction)
    claims = argument.claims
    numbers = {claim: number for number, claim in enumerate(claims, 1)}
    serves = defaultdict(list)
    for quadruplet in extraction.quadruplets:
        serves[quadruplet.evidence].append(quadruplet)
    pieces: list[dict[str, Any]] = []
    position = 0
    for index in sorted(claims.keys() | serves.keys()):
        sentence = extraction.sentences[index]
        pieces.append({"index": index, "before": extraction.text[position : sentence.start], "text": sentence.text})
        position = sentence.end
    return {
        "title": title,
        "extraction": extraction,
        "claims": claims,
        "claim_scores": argument.claim_scores,
        "evidence": extraction.by_claim(),
        "sides": _sides(extraction),
        "numbers": numbers,
        "serves": serves,
        "pieces": pieces,
        "rest": extraction.text[position:].rstrip(),
    }


def write_extraction_page(path: PathLike, extractions: Mapping[str, Extraction]) -> None:
    """Write one page that needs no other file. `extractions` are by title.

    >>> import qam
    >>> nothing_found = qam.Extraction("Should we ban cars?", "It rained.", (), ())
    >>> qam.write_extraction_page("arguments.html", {"essay.txt": nothing_found})
    """
    write_page(Path(path), "extraction.html", sections=[_section(*entry) for entry in extractions.items()])
