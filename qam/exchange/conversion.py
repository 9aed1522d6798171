"""Windows as documents and documents as windows, with a warning for whatever the other form cannot hold."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from qam.corpus.splits import Content
from qam.corpus.windows import WINDOW_SIZE, cut, join
from qam.schema import Argument, Document, Window, shifted

log = logging.getLogger(__name__)


def _warn(split: str, what: str, ids: Sequence[str], consequence: str) -> None:
    """`ids` has the document's id for each case."""
    if ids:
        log.warning("%s: %s: %d, the first in %s. %s", split, what, len(ids), ids[0], consequence)


def as_documents(split: str, content: Content) -> list[Document]:
    if content.documents:
        return content.documents
    documents, places = join(content.windows)
    stances, types = defaultdict(set), defaultdict(set)
    for window, (number, start) in zip(content.windows, places, strict=True):
        for claim, evidence, stance, kind in (shifted(label, start) for label in window.labels):
            stances[number, claim].add(stance)
            types[number, (claim, evidence)].add(kind)
    for what, given in (("claims with two stances", stances.items()), ("links with two types", types.items())):
        ids = [documents[number].id for (number, _), values in given if len(values - {None}) > 1]
        _warn(split, f"{what} in the windows", ids, "A document holds one, so one is kept.")
    return documents


def _excerpt(document: Document, argument: Argument, start: int) -> Document:
    """As much of the document from `start` on as fills one window."""
    part = slice(start, start + WINDOW_SIZE)
    return replace(
        document,
        sentences=document.sentences[part],
        paragraphs=document.paragraphs[part],
        kinds=document.kinds[part],
        argument=argument.renumbered({start + index: index for index in range(WINDOW_SIZE)}),
    )


def _windows_of(document: Document) -> list[Window]:
    """The usual windows, and one more for a link that would fit in a window but crosses the edge of each."""
    windows, places = cut([document])
    by_start = {place.start: window for place, window in zip(places, windows, strict=True)}
    argument = document.argument or Argument()
    for first, last in sorted(map(sorted, argument.links)):
        holders = range(last - WINDOW_SIZE + 1, first + 1)
        if holders and not any(start in by_start for start in holders):
            by_start[first] = cut([_excerpt(document, argument, first)])[0][0]
    return [by_start[start] for start in sorted(by_start)]


def as_windows(split: str, content: Content) -> list[Window]:
    if content.windows:
        return content.windows
    unlinked: list[str] = []
    too_long: list[str] = []
    for document in content.documents:
        if argument := document.argument:
            unlinked += [document.id] * len(argument.claims.keys() - {claim for claim, _ in argument.links})
            too_long += [document.id for claim, evidence in argument.links if abs(claim - evidence) >= WINDOW_SIZE]
    # A window cannot say that it is not annotated. Among those that are, it would be gold without claims.
    annotated = [document for document in content.documents if document.argument]
    unannotated = [document.id for document in content.documents if annotated and document.argument is None]
    _warn(split, "claims without evidence", unlinked, "Windows cannot hold them.")
    _warn(split, f"links longer than a window of {WINDOW_SIZE} sentences", too_long, "They are left out.")
    _warn(split, "documents that are not annotated", unannotated, "They are left out.")
    return [window for document in annotated or content.documents for window in _windows_of(document)]
