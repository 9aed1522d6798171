"""An extraction's text for a page: paragraphs, headings and list items, with what was found in each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qam.schema import Argument, Extraction, Sentence, Stance
from qam.text.markdown import MARKUP, mask_inline
from qam.text.stray_html import html_in

_LINE_END = re.compile(r"\r*\n|\r")
# What Markdown draws, and a reader does not read: rules, fences, a table's bars, and the marks that begin a line.
_DRAWN = re.compile(r"\A(?:[-=*_|:+~`#>\s]*+\Z|(?:\s*+(?:>|(?:#++|[-*+\u2022\u2013])(?!\S)))+)")
# The kind of a block that has no sentence, such as code or a title between dashes.
_UNREAD = "unread"


@dataclass
class Block:
    """A paragraph: its sentences by index, and as strings whatever else it says."""

    kind: str | None
    pieces: list[int | str] = field(default_factory=list)


class ExtractedText(NamedTuple):
    sentences: Sequence[Sentence]
    argument: Argument
    blocks: list[Block]


def sides_among(stances: Iterable[Stance | None]) -> list[tuple[Stance | None, str]]:
    """The columns of claims, with their headings. A model that was trained without stances gives one."""
    present = set(stances)
    if present == {None}:
        return [(None, "Claims")]
    both: list[tuple[Stance | None, str]] = [(Stance.SUPPORT, "For"), (Stance.AGAINST, "Against")]
    return [*both, (None, "Without a stance")] if None in present else both


def _said(line: str) -> list[str]:
    """The line as a reader sees it, unless that is nothing."""
    said = _DRAWN.sub("", line).rstrip()
    return [said] if said else []


def _gaps(extraction: Extraction) -> Iterator[list[str]]:
    """The lines before each sentence, and after the last. The first of them ends the line of the sentence before."""
    text, sentences = extraction.text, extraction.sentences
    seen = list(mask_inline(text, is_markdown=True))
    for start, end, shown in html_in(text):
        seen[start:end] = shown.ljust(end - start, MARKUP)
    for start, end in zip([0, *(s.end for s in sentences)], [*(s.start for s in sentences), len(text)], strict=True):
        yield _LINE_END.split("".join(seen[start:end]).replace(MARKUP, ""))


def extracted_text(extraction: Extraction) -> ExtractedText:
    """The whole text, with what stands between its sentences."""
    paragraphs = extraction.paragraphs
    gaps = list(_gaps(extraction))
    blocks: list[Block] = []

    def add_lines(lines: list[str]) -> None:
        """After the last block: the end of its line, and then lines of their own."""
        if blocks and lines:
            blocks[-1].pieces += _said(lines[0])
        if unread := [said for line in lines[bool(blocks) :] for said in _said(line)]:
            blocks.append(Block(_UNREAD, ["\n".join(unread)]))

    for index in range(len(extraction.sentences)):
        *lines, start_of_line = gaps[index]
        if blocks and paragraphs[index] == paragraphs[index - 1]:
            blocks[-1].pieces += [*(said for line in gaps[index] for said in _said(line)), index]
        else:
            add_lines(lines)
            number, kind = _said(start_of_line), extraction.kinds[index]
            # No bullet for an item that has a number, nor for an unmarked line right under an item.
            if kind == "list_item" and (number or (len(lines) == 1 and not start_of_line.strip())):
                kind = None
            blocks.append(Block(kind, [*number, index]))
    add_lines(gaps[-1])
    return ExtractedText(extraction.sentences, extraction.argument or Argument(), blocks)
