"""What `qam stats`, `qam validate` and `qam split` print with `--json`."""

from typing import NotRequired, TypedDict


class SplitStats(TypedDict):
    """`types` and `untyped` count evidence. The keys that are not required are for documents."""

    topics: int
    documents: int
    paragraphs: int
    claims: int
    evidence: int
    quadruplets: int
    types: dict[str, int]
    untyped: int
    sentences: NotRequired[int]
    unannotated: NotRequired[int]
    stances: NotRequired[dict[str, int]]
    claims_without_stance: NotRequired[int]
    claims_without_evidence: NotRequired[int]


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
