"""Where a sentence stands in its document and among its paragraphs, and how long the document is.

Only documents teach this. In QAM's windows the middle sentence is a claim far too often, and there are no paragraphs.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from qam.schema import Document

NO_PARAGRAPH = -1
_MARKS = 9
# Of a short text, a larger share is claims. Few articles lie outside these lengths, so the trend ends there.
_SHORTEST, _USUAL, _LONGEST = 20, 32, 128
# Shorter paragraphs only tell how the file was saved, or that it is a newspaper's.
_LEAST_MEAN_LENGTH = 1.5


class Layout(NamedTuple):
    marks: Tensor  # [sentences, marks]
    paragraphs: Tensor  # [sentences]: a number for each paragraph


def unknown_layout(count: int) -> Layout:
    return Layout(torch.zeros(count, _MARKS), torch.full((count,), NO_PARAGRAPH))


def layout_of(documents: Sequence[Document]) -> Layout:
    return Layout(*map(torch.cat, zip(*map(_of_document, documents), strict=True)))


def _breaks(document: Document) -> list[bool]:
    """For each sentence, whether the writer starts a new thought with it.

    A list goes on with the paragraph before it, a heading belongs to what follows, and so does a line among lines.
    """
    paragraphs, kinds, sizes = document.paragraphs, document.kinds, Counter(document.paragraphs)
    if len(paragraphs) < _LEAST_MEAN_LENGTH * len(sizes):
        return [False] * len(paragraphs)

    def is_break(number: int) -> bool:
        before, here = paragraphs[number - 1 : number + 1]
        if before == here or kinds[number] == "list_item" or kinds[number - 1] == "heading":
            return False
        return kinds[number] == "heading" or max(sizes[before], sizes[here]) > 1

    return [False, *map(is_break, range(1, len(paragraphs)))]


def _of_document(document: Document) -> Layout:
    count = len(document.sentences)
    numbers, paragraphs = torch.arange(count), torch.tensor(_breaks(document)).cumsum(0)
    from_the_end = count - 1 - numbers
    # From -1 at the start to 1 at the end.
    place = (2 * numbers + 1) / count - 1
    has_paragraphs = bool(paragraphs.any())
    opens = (paragraphs != paragraphs.roll(1)) & has_paragraphs
    is_heading = torch.tensor([kind == "heading" for kind in document.kinds])
    marks = [
        place,
        place.square(),
        numbers == 0,
        from_the_end == 0,
        from_the_end == 1,
        opens,
        opens.roll(-1),
        is_heading,
        torch.full((count,), _USUAL / min(max(count, _SHORTEST), _LONGEST)).log(),
    ]
    return Layout(
        torch.stack([mark.float() for mark in marks], 1),
        paragraphs if has_paragraphs else unknown_layout(count).paragraphs,
    )
