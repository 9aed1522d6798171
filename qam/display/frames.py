"""Documents and extractions as the rows of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from qam.schema import Document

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


def claim_rows(document: "Document") -> Iterator[tuple[Any, ...]]:
    """A row for each link, and one for each claim without evidence."""
    if (argument := document.argument) is None:
        return
    alone = [(claim, None) for claim in argument.claims.keys() - {claim for claim, _ in argument.links}]
    for claim, evidence in sorted([*argument.links, *alone], key=lambda pair: (pair[0], pair[1] or 0)):
        stance, text, claim_score = (
            _name(argument.claims[claim]),
            document.plain[claim],
            argument.claim_scores.get(claim),
        )
        if evidence is None:
            yield claim, None, stance, None, text, None, claim_score, None
        else:
            kind, score = argument.links[claim, evidence], argument.link_scores.get((claim, evidence))
            yield claim, evidence, stance, kind, text, document.plain[evidence], claim_score, score


def _name(stance: str | None) -> str | None:
    return stance and str(stance)


def _sentence_rows(document: "Document") -> Iterator[tuple[Any, ...]]:
    claims = document.argument.claims if document.argument else {}
    evidence = {label.evidence for label in document.labels}
    for index, (_, start, end, plain) in enumerate(document.sentences):
        roles = (index in claims, index in evidence) if document.argument else (None, None)
        yield index, plain, start, end, *roles, _name(claims.get(index))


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


def data_frame(named: Sequence[tuple[object, "Document"]], *, sentences: bool) -> "pd.DataFrame":
    import pandas as pd

    types = _DOCUMENT_COLUMNS | (_SENTENCE_COLUMNS if sentences else CLAIM_COLUMNS)
    extra = metadata_columns((document.metadata for _, document in named), types)
    rows = [
        (name, document.topic, *row, *map(document.metadata.get, extra))
        for name, document in named
        for row in (_sentence_rows if sentences else claim_rows)(document)
    ]
    return pd.DataFrame(rows, columns=[*types, *extra.values()]).astype(types)
