"""What `qam stats`, `qam validate` and `qam split` print with `--json`."""

from typing import NotRequired, TypedDict


class SplitStats(TypedDict):
    """`types` and `untyped` count evidence."""

    topics: int
    documents: int
    paragraphs: int
    claims: int
    evidence: int
    quadruplets: int
    types: dict[str, int]
    untyped: int
    sentences: int
    unannotated: int
    stances: dict[str, int]
    claims_without_stance: int
    claims_without_evidence: int


class Validation(TypedDict):
    errors: list[str]
    warnings: list[str]


class SplitSize(TypedDict):
    documents: int
    windows: NotRequired[int]


class SplitManifest(TypedDict):
    """`sentences_not_kept_together` counts the shared sentences that stand in more than one split."""

    format_version: int
    qam_version: str
    made_by: str
    ratio: list[float]
    by: str
    seed: int
    splits: dict[str, SplitSize]
    sentences_not_kept_together: int
    derived_from: NotRequired[list[str]]
