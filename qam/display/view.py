"""What there is to show of a document or an extraction, in plain values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class View(NamedTuple):
    """A sentence is (text, start, end, plain). A link is (claim, evidence). A lone extraction has no `id`."""

    id: str | int | None
    topic: str
    text: str
    sentences: Sequence[tuple[str, int, int, str]]
    metadata: Mapping[str, Any]
    annotated: bool
    claims: Mapping[int, str | None]
    links: Mapping[tuple[int, int], str | None]
    claim_scores: Mapping[int, float]
    link_scores: Mapping[tuple[int, int], float]
    # Why a model did not read it.
    unread: str
