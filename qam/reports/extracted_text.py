"""An extraction's text for a page: paragraphs, headings and list items, with what was found in each sentence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from qam.schema import Extraction, ScoredQuadruplet, Sentence, Stance, argument_in

_BLANK_LINE = re.compile(r"\n\s*\n")


class Block(NamedTuple):
    """A paragraph's sentences, and how many were left out before them."""

    kind: str | None
    sentences: list[int]
    left_out: int


class ExtractedText(NamedTuple):
    """`numbers` counts the claims from 1. `serves` is by evidence. `left_out` counts those after the last block."""

    sentences: Sequence[Sentence]
    claims: Mapping[int, Stance | None]
    numbers: Mapping[int, int]
    serves: Mapping[int, list[ScoredQuadruplet]]
    blocks: list[Block]
    left_out: int


def sides_among(stances: Iterable[Stance | None]) -> list[tuple[Stance | None, str]]:
    """The columns of claims, with their headings. A model that was trained without stances gives one."""
    present = set(stances)
    if present == {None}:
        return [(None, "Claims")]
    both: list[tuple[Stance | None, str]] = [(Stance.SUPPORT, "For"), (Stance.AGAINST, "Against")]
    return [*both, (None, "Without a stance")] if None in present else both


def _paragraphs(extraction: Extraction) -> Sequence[int]:
    """In an extraction that a program made by hand, blank lines tell them."""
    gaps = (extraction.text[first.end : second.start] for first, second in pairwise(extraction.sentences))
    return extraction.paragraphs or list(accumulate((bool(_BLANK_LINE.search(gap)) for gap in gaps), initial=0))


def extracted_text(extraction: Extraction, only: Iterable[int] | None = None) -> ExtractedText:
    """`only` names the sentences to show, in order."""
    claims, paragraphs = argument_in(extraction).claims, _paragraphs(extraction)
    serves = defaultdict(list)
    for quadruplet in extraction.quadruplets:
        serves[quadruplet.evidence].append(quadruplet)
    blocks: list[Block] = []
    following = 0
    for index in range(len(extraction.sentences)) if only is None else only:
        if not blocks or index > following or paragraphs[index] != paragraphs[index - 1]:
            blocks.append(Block(extraction.kinds[index] if extraction.kinds else None, [], index - following))
        blocks[-1].sentences.append(index)
        following = index + 1
    numbers = {claim: number for number, claim in enumerate(claims, 1)}
    return ExtractedText(extraction.sentences, claims, numbers, serves, blocks, len(extraction.sentences) - following)
