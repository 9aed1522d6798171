"""From a text to a document."""

from qam.corpus.sentences import split_paragraphs
from qam.schema import Document


def split_document(name: str, topic: str, text: str, *, markup: bool = True) -> Document:
    """Without `markup`, each line is a paragraph, and no character is Markdown."""
    paragraphs = split_paragraphs(text, markup=markup)
    return Document(
        id=name,
        topic=topic.strip(),
        text=text,
        sentences=tuple(sentence for paragraph in paragraphs for sentence in paragraph.sentences),
        paragraphs=tuple(number for number, paragraph in enumerate(paragraphs) for _ in paragraph.sentences),
        kinds=tuple(paragraph.kind for paragraph in paragraphs for _ in paragraph.sentences),
    )
