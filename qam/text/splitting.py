"""From a text to a document."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from qam.schema import Document, Sentence
from qam.text.blocks import Prose
from qam.text.formats import MARKDOWN_SUFFIXES
from qam.text.markdown import lines_of
from qam.text.sentences import Paragraph, check_length, split_paragraphs

_MARKDOWN_BLOCK = re.compile(r"(?:#{1,6}|[-*+>]) ")


def split_document(name: str, topic: str, text: str, *, markup: bool = True) -> Document:
    """The name tells whether the text is Markdown. Without `markup`, each line is a paragraph of plain characters."""
    is_markdown = name.lower().endswith(MARKDOWN_SUFFIXES)
    return _document(name, topic, text, split_paragraphs(text, markup=markup, is_markdown=is_markdown))


def split_by_lines(name: str, topic: str, text: str) -> Document:
    """Each line is a sentence, and blank lines part the paragraphs."""
    check_length(text)
    return _document(name, topic, text, list(_lines_as_sentences(text)))


def prose_document(name: str, topic: str, prose: Prose, *, lines: bool = False) -> Document:
    """A formatted file has told its paragraphs and their kinds. In plain text, they are still to be found."""
    if not prose.blocks:
        return split_by_lines(name, topic, prose.text) if lines else split_document(name, topic, prose.text)
    check_length(prose.text)
    found = _lines_as_sentences(prose.unnumbered) if lines else split_paragraphs(prose.unnumbered, markup=False)
    ends = list(accumulate(len(block.text) + len("\n\n") for block in prose.blocks))
    paragraphs = [p._replace(kind=prose.blocks[bisect_right(ends, p.sentences[0].start)].kind) for p in found]
    return _document(name, topic, prose.text, paragraphs)


def _document(name: str, topic: str, text: str, paragraphs: Sequence[Paragraph]) -> Document:
    return Document(
        id=name,
        topic=topic.strip(),
        text=text,
        sentences=tuple(sentence for paragraph in paragraphs for sentence in paragraph.sentences),
        paragraphs=tuple(number for number, paragraph in enumerate(paragraphs) for _ in paragraph.sentences),
        kinds=tuple(paragraph.kind for paragraph in paragraphs for _ in paragraph.sentences),
    )


def _lines_as_sentences(text: str) -> Iterator[Paragraph]:
    """A line that Markdown marks as a heading or a list item stands alone, without its mark."""
    for is_filled, run in groupby(lines_of(text), key=lambda line: bool(line.text)):
        sentences: list[Sentence] = []
        for line in run if is_filled else ():
            words = line.text.lstrip()
            marked = split_paragraphs(words)[:1] if _MARKDOWN_BLOCK.match(words) else []
            end = line.start + len(line.text)
            start = end - len(words) + (marked[0].sentences[0].start if marked else 0)
            plain = " ".join(s.plain for s in marked[0].sentences) if marked else " ".join(words.split())
            sentence = Sentence(text[start:end], start, end, plain)
            if marked and marked[0].kind:
                if sentences:
                    yield Paragraph(None, sentences)
                yield Paragraph(marked[0].kind, [sentence])
                sentences = []
            else:
                sentences.append(sentence)
        if sentences:
            yield Paragraph(None, sentences)
