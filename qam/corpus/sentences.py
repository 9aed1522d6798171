"""Find the sentences of plain text or Markdown, with true offsets."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from qam.corpus.markdown import MARKUP, lines_of, mask_inline, prose_blocks
from qam.corpus.wrapping import Unwrapper, paragraphs_of
from qam.errors import QamError
from qam.schema import Sentence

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
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Paragraph(NamedTuple):
    """`kind` is "heading", "list_item" or None."""

    kind: str | None
    sentences: list[Sentence]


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
        unwrapper = Unwrapper(text)
        paragraphs = [
            Paragraph(block.kind, _sentences(text, lines[0].start, mask_inline(unwrapper.joined(lines))))
            for block in prose_blocks(text)
            for lines in paragraphs_of(block.lines)
        ]
    else:
        paragraphs = [Paragraph(None, _sentences(text, line.start, line.text)) for line in lines_of(text) if line.text]
    return [paragraph for paragraph in paragraphs if paragraph.sentences]


def _sentences(text: str, offset: int, masked: str) -> list[Sentence]:
    """`masked` is a paragraph that starts at `offset`. It is only ever cut, so no word of it can be lost."""
    spaced = masked.replace(MARKUP, " ")
    sentences = []
    for cut, next_cut in pairwise([0, *_later_starts(spaced), len(spaced)]):
        piece = spaced[cut:next_cut]
        if _LETTER_OR_DIGIT.search(piece):
            start = offset + next_cut - len(piece.lstrip())
            end = offset + cut + len(piece.rstrip())
            plain = " ".join(masked[cut:next_cut].replace(MARKUP, "").split())
            sentences.append(Sentence(text[start:end], start, end, plain))
    return sentences


def _later_starts(paragraph: str) -> list[int]:
    """Where each sentence but the first begins. The splitter reads a copy of the same length."""
    copy = _FOOTNOTE_MARK.sub(lambda match: match[1] + " " * len(match[2]), paragraph)
    copy = _ENDLESS_WORD.sub(lambda match: "x" * len(match[0]), copy)
    copy = _STOP_AFTER_PLAIN_WORD.sub("!", copy)
    return [start for start, _ in _splitter().span_tokenize(copy) if start and copy[start - 1].isspace()]


@cache
def _splitter() -> "PunktSentenceTokenizer":
    from nupunkt.models import load_default_model

    splitter = load_default_model()
    # An abbreviation that ended sentences as seldom as this in its training text ends none: "St. Mary".
    splitter.BREAK_RATE_LOW = 0.05
    return splitter
