"""Find the sentences of plain text or Markdown, with true offsets."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sentencex import get_sentence_boundaries

from qam.errors import QamError
from qam.schema import Sentence

MOST_CHARACTERS = 10_000_000

# Stands in for markup, so that what is left keeps its place.
_MARKUP = "\0"
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
_FRONT_MATTER = re.compile(r"\A---\r?\n\w[\w-]*:.{0,5000}?\n---[ \t]*(?=[\r\n]|\Z)", re.DOTALL)
_FENCE = re.compile(r"[ \t]*(```|~~~)[\w+-]*[ \t]*$")
_NO_PROSE = re.compile(r"[-=*_|:+~\s]*$|\s*\[[^\]]{1,80}\]:\s+\S+://")
_QUOTE = re.compile(r"[ \t]*(?:>[ \t]*)*")
_HEADING = re.compile(r"#{1,6}[ \t]+")
_ITEM = re.compile(r"(?:[-*+\u2022\u2013]|\(?(?P<number>\d{1,3})[.)])[ \t]+(?:\[[ xX]\][ \t]+)?")
_INLINE = re.compile(
    r"!\[[^\]\n]{0,300}\]\([^)\n]{0,2000}\)"  # an image
    r"|\[(?=[^\[\]]{1,300}\]\()|\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}(?: \"[^\"\n]{0,200}\")?\)"  # around a link
    r"|(?<![\w*])[*_]{1,3}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,3}(?![\w*])|`+"  # emphasis and code
    r"|<!--.{0,2000}?-->|</?(?:b|i|em|strong|br|p|sup|sub|span|div)\b[^<>\n]{0,200}>",
    re.DOTALL,
)
# No editor wraps at more than this, so longer lines are whole paragraphs.
_WIDEST_WRAP = 160


class Paragraph(NamedTuple):
    """`kind` is "heading", "list_item" or None."""

    kind: str | None
    sentences: list[Sentence]


class _Line(NamedTuple):
    """`start` is past any quote or list marker, and `width` counts them."""

    start: int
    text: str
    width: int
    kind: str | None = None


def _runs(text: str) -> Iterator[list[_Line]]:
    """Lines of prose between blank lines, headings and list markers. Code and front matter are passed over."""
    run: list[_Line] = []
    fence, in_list = "", False
    front_matter = _FRONT_MATTER.match(text)
    for match in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        line = match[1].rstrip()
        marker = _FENCE.match(line)
        if marker and (fence == marker[1] or (not fence and text.find(marker[1], match.end()) >= 0)):
            fence = "" if fence else marker[1]
        skip = _QUOTE.match(line).end()  # type: ignore[union-attr]
        if fence or marker or _NO_PROSE.match(line, skip):
            yield run
            run = []
            continue
        heading, item = _HEADING.match(line, skip), _ITEM.match(line, skip)
        # A wrapped line may begin with a number and a full stop by chance: "aged\n18. They ...".
        if item and item["number"] not in (None, "1") and run and not in_list and run[-1].text[-1:].isalnum():
            item = None
        if opening := heading or item:
            skip = opening.end()
        if opening or not run:
            in_list = bool(item)
        if opening or line.startswith("|"):
            yield run
            run = []
        kind = "heading" if heading else "list_item" if item else None
        run.append(_Line(match.start() + skip, (line.rstrip("# ") if heading else line)[skip:], len(line), kind))
        if heading or line.startswith("|"):
            yield run
            run = []
    yield run


def _paragraphs(run: list[_Line]) -> Iterator[list[_Line]]:
    """A line break ends a paragraph, unless it is there only because the next word did not fit."""
    width = max(line.width for line in run)
    paragraph = run[:1]
    for line, following in pairwise(run):
        next_word = following.text.partition(" ")[0]
        full = width <= _WIDEST_WRAP and line.width + 1 + len(next_word) > 0.8 * width
        if not (full or next_word[:1].islower() or line.text.endswith(",")):
            yield paragraph
            paragraph = []
        paragraph.append(following)
    yield paragraph


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise QamError(f"The text has more than {MOST_CHARACTERS:,} characters, which is qam's limit. Split it.")


def split_sentences(text: str) -> list[Sentence]:
    """English sentences, in order. `text[start:end]` is always a sentence's `text`."""
    return [sentence for paragraph in split_paragraphs(text) for sentence in paragraph.sentences]


def split_paragraphs(text: str, *, markup: bool = True) -> list[Paragraph]:
    """The paragraphs that have a sentence. Without `markup`, each line is one, and no character is Markdown."""
    check_length(text)
    if markup:
        blocks = [paragraph for run in _runs(text) if run for paragraph in _paragraphs(run)]
    else:
        blocks = [[_Line(line.start(), line[1], len(line[1]))] for line in _LINE.finditer(text)]
    paragraphs = (Paragraph(lines[0].kind, _sentences(text, lines, markup)) for lines in blocks)
    return [paragraph for paragraph in paragraphs if paragraph.sentences]


def _sentences(text: str, lines: list[_Line], markup: bool) -> list[Sentence]:
    sentences = []
    gaps = [0, *(after.start - line.start - len(line.text) for line, after in pairwise(lines))]
    joined = "".join(" " * gap + line.text for gap, line in zip(gaps, lines, strict=True))
    masked = _INLINE.sub(lambda match: _MARKUP * len(match[0]), joined) if markup else joined
    spaced = masked.replace(_MARKUP, " ")
    for boundary in get_sentence_boundaries("en", spaced):
        start, end = boundary["start_index"], boundary["end_index"]
        piece = spaced[start:end]
        if any(character.isalnum() for character in piece):
            plain = " ".join(masked[start:end].replace(_MARKUP, "").split())
            start += lines[0].start + len(piece) - len(piece.lstrip())
            end = start + len(piece.strip())
            sentences.append(Sentence(text[start:end], start, end, plain))
    return sentences
