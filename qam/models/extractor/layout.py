"""Where a sentence stands in its document, and among its paragraphs.

Only documents teach this. In QAM's windows the middle sentence is a claim far too often, and there are no paragraphs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from qam.schema import Document

NO_PARAGRAPH = -1
_MARKS = 8


class Layout(NamedTuple):
    marks: Tensor  # [sentences, marks]
    paragraphs: Tensor  # [sentences]: a number for each paragraph


def unknown_layout(count: int) -> Layout:
    return Layout(torch.zeros(count, _MARKS), torch.full((count,), NO_PARAGRAPH))


def layout_of(documents: Sequence[Document]) -> Layout:
    return Layout(*map(torch.cat, zip(*map(_of_document, documents), strict=True)))


def _of_document(document: Document) -> Layout:
    count = len(document.sentences)
    numbers, paragraphs = torch.arange(count), torch.tensor(document.paragraphs)
    from_the_end = count - 1 - numbers
    # From -1 at the start to 1 at the end.
    place = (2 * numbers + 1) / count - 1
    # One paragraph for the whole text, or one for each sentence, only tells how the file was saved.
    has_paragraphs = 1 < len(set(document.paragraphs)) < count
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
    ]
    return Layout(
        torch.stack([mark.float() for mark in marks], 1),
        paragraphs if has_paragraphs else unknown_layout(count).paragraphs,
    )
