"""Windows as documents and documents as windows, with a warning for whatever the other form cannot hold."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from qam.corpus.splits import Split, WindowSplit
from qam.corpus.windows import WINDOW_SIZE, as_window, cut, excerpt_at
from qam.schema import Argument, Document, Key

log = logging.getLogger(__name__)


def _warn(split: str, what: str, ids: Sequence[str], consequence: str) -> None:
    """`ids` has the document's id for each case."""
    if ids:
        log.warning("%s: %s: %d, the first in %s. %s", split, what, len(ids), ids[0], consequence)


def as_documents(name: str, split: Split) -> Split:
    given: dict[tuple[str, Key, object], set[str | None]] = defaultdict(set)
    for text in split.texts if not split.is_whole else ():
        for claim, evidence, stance, kind in text.labels:
            given["claims with two stances", text.key, text.plain[claim]].add(stance)
            given["links with two types", text.key, (text.plain[claim], text.plain[evidence])].add(kind)
    for what in ("claims with two stances", "links with two types"):
        ids = [key[0] for (its, key, _), values in given.items() if its == what and len(values - {None}) > 1]
        _warn(name, f"{what} in the windows", ids, "A document holds one, so one is kept.")
    return Split(split.documents)


def _excerpts(document: Document) -> list[Document]:
    """The usual ones, and one more for a link that would fit in an excerpt but crosses the edge of each."""
    starts = {place.start for place in cut([document])[1]}
    for first, last in sorted(map(sorted, (document.argument or Argument()).links)):
        holders = range(last - WINDOW_SIZE + 1, first + 1)
        if holders and starts.isdisjoint(holders):
            starts.add(first)
    return [excerpt_at(document, start) for start in sorted(starts)]


def as_windows(name: str, split: Split) -> Split:
    if not split.is_whole:
        return split
    unlinked: list[str] = []
    too_long: list[str] = []
    for document in split.documents:
        if argument := document.argument:
            unlinked += [document.id] * len(argument.claims.keys() - {claim for claim, _ in argument.links})
            too_long += [document.id for claim, evidence in argument.links if abs(claim - evidence) >= WINDOW_SIZE]
    # A window cannot say that it is not annotated. Among those that are, it would be gold without claims.
    annotated = [document for document in split.documents if document.argument]
    unannotated = [document.id for document in split.documents if annotated and document.argument is None]
    _warn(name, "claims without evidence", unlinked, "Windows cannot hold them.")
    _warn(name, f"links longer than a window of {WINDOW_SIZE} sentences", too_long, "They are left out.")
    _warn(name, "documents that are not annotated", unannotated, "They are left out.")
    return WindowSplit([as_window(its) for document in annotated or split.documents for its in _excerpts(document)])
