"""Find the sentences of plain text or Markdown, with true offsets."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import regex

from qam.errors import QamError
from qam.schema import Sentence
from qam.text.markdown import MARKUP, lines_of, mask_inline, prose_blocks
from qam.text.stray_html import html_in, without_html
from qam.text.wrapping import Unwrapper, paragraphs_of

if TYPE_CHECKING:
    from nupunkt.tokenizers.sentence_tokenizer import PunktSentenceTokenizer

MOST_CHARACTERS = 10_000_000

_CLOSERS = "\"'\u201d\u2019)"
_CAPITAL = "[\"'\u201c\u2018(]?[A-ZÀ-Þ]"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_FOOTNOTE_MARK = re.compile(
    rf"([.?!][{_CLOSERS}]{{0,3}})("
    r"(?:\[[^\[\]]{1,40}\](?::\d+)?)++"  # [12], [^air], [citation needed]
    rf"|[{_SUPERSCRIPTS}][{_SUPERSCRIPTS},\u2013⁻]*+"
    rf"|(?:(?<=[a-z]{{2}}\.)|(?<=[{_CLOSERS}%]\.)|(?<=[{_CLOSERS}]))\d{{1,3}}(?:[,\u2013-]\d{{1,3}})*+(?= +{_CAPITAL})"
    rf"|(?: \[\^?\d{{1,3}}\]){{1,20}}(?= +{_CAPITAL}| *\Z)"
    r")"
)
# nupunkt learned from law reports, and takes "coal", "tax" and "free" for abbreviations. Before a capital,
# a full stop after three or more small letters, or after a common word of two, is shown to it as "!".
_SMALL_WORDS = ("(?:so|no|at|or|am|ok|OK)", *(f"[a-z]{{{letters}}}" for letters in range(3, 15)))
_AFTER_SMALL_WORD = "|".join(rf"(?<=[^\w.]{word}\.)" for word in _SMALL_WORDS)
_STOP_AFTER_PLAIN_WORD = re.compile(rf"\.(?=[{_CLOSERS}]{{0,3}} +{_CAPITAL}[a-z '\u2019])(?:{_AFTER_SMALL_WORD})")
# nupunkt's time grows by the square of the stops in a stretch without spaces.
_ENDLESS_WORD = re.compile(r"[.?!]\S{100,}(?=\S{3})")
# nupunkt knows only the stops of English, and wants a space after them.
_OTHER_SCRIPTS_END = regex.compile(
    r"(?:[\p{Sentence_Terminal}--[.?!]](?!(?<=\d\uff0e)\d)|(?<=[\p{Han}\p{Hiragana}\p{Katakana}])[?!])"
    r"[\p{Sentence_Terminal}\p{Pe}\p{Pf}]*+(?:[\"'](?!\w))?+"
    r"(?!(?<=\p{Pe})(?:と|って|\p{Po}))",  # A Japanese sentence goes on after what it quotes.
    regex.V1,
)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Paragraph(NamedTuple):
    """`kind` is "heading", "list_item" or None."""

    kind: str | None
    sentences: list[Sentence]


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise QamError(f"The text has more than {MOST_CHARACTERS:,} characters, which is qam's limit. Split it.")


def split_sentences(text: str, *, is_markdown: bool = False) -> list[Sentence]:
    """In order. `text[start:end]` is always a sentence's `text`."""
    return [sentence for found in split_paragraphs(text, is_markdown=is_markdown) for sentence in found.sentences]


def split_paragraphs(text: str, *, markup: bool = True, is_markdown: bool = False) -> list[Paragraph]:
    """The paragraphs that have a sentence. Without `markup`, each line is one, and every character is text."""
    check_length(text)
    if markup:
        unwrapper = Unwrapper(text)
        paragraphs = [
            Paragraph(block.kind, _sentences(text, lines[0].start + start, part, markup=True))
            for block in prose_blocks(text, is_markdown=is_markdown)
            for lines in paragraphs_of(block.lines)
            for start, part in _without_tags(mask_inline(unwrapper.joined(lines), is_markdown=is_markdown))
        ]
    else:
        paragraphs = [Paragraph(None, _sentences(text, line.start, line.text)) for line in lines_of(text) if line.text]
    return [paragraph for paragraph in paragraphs if paragraph.sentences]


def _without_tags(paragraph: str) -> Iterator[tuple[int, str]]:
    """Its parts and their starts, with stray HTML masked. A `<br>` ends a part, unless a small letter follows."""
    pieces, breaks, done = [], [], 0
    for start, end, shown in html_in(paragraph):
        if not shown.strip():
            pieces += [paragraph[done:start], (" " if shown else MARKUP) * (end - start)]
            breaks += [end] * ("\n" in shown)
            done = end
    masked = "".join([*pieces, paragraph[done:]])
    cuts = [cut for cut, limit in pairwise([*breaks, len(masked)]) if _may_open_a_sentence(masked[cut:limit])]
    return ((start, masked[start:end]) for start, end in pairwise([0, *cuts, len(masked)]))


def _may_open_a_sentence(words: str) -> bool:
    first = words.lstrip(f" {MARKUP}")[:1]
    return bool(first) and not first.islower()


def _sentences(text: str, offset: int, masked: str, *, markup: bool = False) -> list[Sentence]:
    """`masked` is a paragraph that starts at `offset`. It is only ever cut, so no word of it can be lost."""
    spaced = masked.replace(MARKUP, " ")
    has_html = markup and ("&" in masked or "<" in masked)
    sentences = []
    for cut, next_cut in pairwise([0, *_later_starts(_decoded_in_place(spaced) if has_html else spaced), len(spaced)]):
        piece, plain = spaced[cut:next_cut], masked[cut:next_cut].replace(MARKUP, "")
        plain = without_html(plain) if has_html else plain
        if _LETTER_OR_DIGIT.search(plain):
            start = offset + next_cut - len(piece.lstrip())
            end = offset + cut + len(piece.rstrip())
            sentences.append(Sentence(text[start:end], start, end, " ".join(plain.split())))
    return sentences


def _decoded_in_place(paragraph: str) -> str:
    """An entity's character is repeated to its length, so that `&quot;` after a full stop is a closing quote."""
    characters = list(paragraph)
    for start, end, shown in html_in(paragraph):
        characters[start:end] = (shown or " ")[0] * (end - start)
    return "".join(characters)


def _later_starts(paragraph: str) -> list[int]:
    """Where each sentence but the first begins. The splitter reads a copy of the same length."""
    starts = set() if paragraph.isascii() else {end.end() for end in _OTHER_SCRIPTS_END.finditer(paragraph)}
    copy = _FOOTNOTE_MARK.sub(lambda match: match[1] + " " * len(match[2]), paragraph)
    copy = _ENDLESS_WORD.sub(lambda match: "x" * len(match[0]), copy)
    copy = _STOP_AFTER_PLAIN_WORD.sub("!", copy)
    starts |= {start for start, _ in _splitter().span_tokenize(copy) if start and copy[start - 1].isspace()}
    return sorted(starts)


@cache
def _splitter() -> "PunktSentenceTokenizer":
    from nupunkt.models import load_default_model

    splitter = load_default_model()
    # An abbreviation that ended sentences as seldom as this in its training text ends none: "St. Mary".
    splitter.BREAK_RATE_LOW = 0.05
    return splitter
