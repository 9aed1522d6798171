"""Documents and extractions as the rows of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qam.display.view import View

if TYPE_CHECKING:
    import pandas as pd

# Each column with its type in pandas, so that a frame without rows, or without scores, is like any other.
_DOCUMENT_COLUMNS = {"doc_id": "object", "topic": "object"}
CLAIM_COLUMNS = {
    "claim": "int64",
    "evidence": "Int64",
    "stance": "object",
    "type": "object",
    "claim_text": "object",
    "evidence_text": "object",
    "claim_score": "float64",
    "score": "float64",
}
_SENTENCE_COLUMNS = {
    "sentence": "int64",
    "text": "object",
    "start": "int64",
    "end": "int64",
    "is_claim": "boolean",
    "is_evidence": "boolean",
    "stance": "object",
}


def claim_rows(view: View) -> Iterator[tuple[Any, ...]]:
    """A row for each link, and one for each claim without evidence."""
    plain = [sentence[3] for sentence in view.sentences]
    for claim, evidence in sorted([*view.links, *_without_evidence(view)], key=lambda pair: (pair[0], pair[1] or 0)):
        stance, claim_score = _stance(view, claim), view.claim_scores.get(claim)
        if evidence is None:
            yield claim, None, stance, None, plain[claim], None, claim_score, None
        else:
            kind, score = view.links[claim, evidence], view.link_scores.get((claim, evidence))
            yield claim, evidence, stance, kind, plain[claim], plain[evidence], claim_score, score


def _without_evidence(view: View) -> list[tuple[int, int | None]]:
    return [(claim, None) for claim in view.claims.keys() - {claim for claim, _ in view.links}]


def _stance(view: View, sentence: int) -> str | None:
    stance = view.claims.get(sentence)
    return stance and str(stance)


def _sentence_rows(view: View) -> Iterator[tuple[Any, ...]]:
    evidence = {evidence for _, evidence in view.links}
    for index, (_, start, end, plain) in enumerate(view.sentences):
        roles = (index in view.claims, index in evidence) if view.annotated else (None, None)
        yield index, plain, start, end, *roles, _stance(view, index)


def metadata_columns(metadata: Iterable[Mapping[str, Any]], ours: Iterable[str]) -> dict[str, str]:
    """The column for each key. A key that is the name of one of our columns gets the prefix metadata_."""
    keys = dict.fromkeys(key for values in metadata for key in values)
    reserved = {name.casefold() for name in ours}
    columns = {}
    for key in keys:
        column = str(key)
        if column.strip().casefold() in reserved:
            while column in keys:
                column = f"metadata_{column}"
        columns[key] = column
    return columns


def data_frame(views: Sequence[View], *, sentences: bool) -> "pd.DataFrame":
    import pandas as pd

    types = _DOCUMENT_COLUMNS | (_SENTENCE_COLUMNS if sentences else CLAIM_COLUMNS)
    extra = metadata_columns((view.metadata for view in views), types)
    rows = [
        (view.id, view.topic, *row, *map(view.metadata.get, extra))
        for view in views
        for row in (_sentence_rows if sentences else claim_rows)(view)
    ]
    return pd.DataFrame(rows, columns=[*types, *extra.values()]).astype(types)
