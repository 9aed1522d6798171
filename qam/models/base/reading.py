"""What a model reads of a document, and which parts of a quadruplet it knows: the same in training and afterwards."""

from dataclasses import replace
from typing import NamedTuple

from qam.schema import Document, Quadruplet
from qam.text.languages import UNSPACED_LETTER

# T5 reads every word of a window, so one endless "sentence" could exhaust the memory.
_CHARACTERS_READ = 1000


class Parts(NamedTuple):
    """Whether the training data had any stances, and any types. A model never gives a part that it has not seen."""

    stance: bool = True
    type: bool = True

    def of(self, label: Quadruplet) -> Quadruplet:
        return label._replace(stance=label.stance if self.stance else None, type=label.type if self.type else None)


def as_read(document: Document) -> tuple[Document, list[int]]:
    """The document with only the sentences that a model reads, and the index that each has in the whole.

    A sentence of one word is passed over, since QAM has none. In Chinese, say, no space tells the words apart.
    """
    indices = [n for n, s in enumerate(document.sentences) if " " in s.plain or UNSPACED_LETTER.search(s.plain)]
    return shortened(document.only(indices)), indices


def shortened(document: Document) -> Document:
    sentences = tuple(sentence._replace(plain=sentence.plain[:_CHARACTERS_READ]) for sentence in document.sentences)
    return replace(document, sentences=sentences)
