"""What a column's name says about it."""

import re
from enum import Enum, auto
from functools import lru_cache

from qam.labels import fold


class Role(Enum):
    ITEM = auto()
    ARTICLE = auto()
    OTHER_ID = auto()
    TEXT = auto()
    CONTEXT = auto()
    ROW_NUMBER = auto()
    ANNOTATOR = auto()
    LABEL = auto()
    FINAL = auto()
    NOTE = auto()
    BOOKKEEPING = auto()
    UNKNOWN = auto()


# Whole names. Where a table has several of one role, the earliest here counts.
NAMES = {
    Role.ITEM: ("item", "item_id", "task", "task_id", "unit", "sentence_id", "id", "unit_id", "hit_id"),
    Role.ANNOTATOR: (
        *("annotator", "annotator_id", "rater", "rater_id", "coder", "worker", "worker_id", "coder_id"),
        *("annotator_name", "rater_name", "coder_name", "annotated_by", "labeler", "labeller", "workerid"),
    ),
    Role.LABEL: ("label", "rating", "category", "type", "answer"),
    Role.ARTICLE: ("article", "article_id", "doc_id", "document"),
    Role.TEXT: ("evidence", "text", "sentence"),
    Role.CONTEXT: ("topic", "claim", "context", "batch", "split", "fold"),
    Role.BOOKKEEPING: ("annotation_id", "assignment_id", "created_at", "updated_at", "qam_format"),
}
_ROLE_OF_NAME = {name: role for role, names in NAMES.items() for name in names}

# One word of a name is enough for these.
_WORDS = {
    Role.NOTE: "notes?|comments?|remarks?|rationale|reason(ing|s)?|explanation|justification",
    Role.BOOKKEEPING: "(dis)?agree(d|s|ment)?|(mis)?match(es)?|diff|conflict|conf(idence)?|time(stamp)?|date|seconds",
    Role.FINAL: (
        "final|gold(en)?|adjudicat(ed|or|ion)|consensus|majority|resolved|resolution|reconciled|truth"
        "|mean|average|avg|median|total"
    ),
}
_ID_WORDS = re.compile("id|uid|uuid|idx|index|no|nr|num|number|key")
_RATER_WORDS = re.compile(r"annot\w*|rater\w*|coder\w*|judge|worker|label+er|reviewer|observer|evaluator")
_PERSON_WORDS = re.compile("user(name)?|participant|person|grader|assessor|who|by")
_LABEL_WORDS = re.compile("labels?|ratings?|class|category|annotation|code|choice|score|grade|judge?ment|decision|vote")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`WorkerId`, `worker id` and `_worker_id` have the same words, and `coder2` has two."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id)", " ", name)
    return tuple(re.findall(r"\d+|[^\W\d_]+", fold(spaced)))


def name_key(name: str) -> str:
    return "_".join(words(name)) or name


def _has(name: str, pattern: re.Pattern[str] | str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role:
    if name_key(name) in _ROLE_OF_NAME:
        return _ROLE_OF_NAME[name_key(name)]
    if re.fullmatch(r"(unnamed_[\d_]+|index|#)?", name_key(name)):
        return Role.ROW_NUMBER
    for role, pattern in _WORDS.items():
        if _has(name, pattern):
            return role
    is_id = words(name) and _ID_WORDS.fullmatch(words(name)[-1])
    return Role.OTHER_ID if is_id and not (names_a_person(name) or _has(name, _LABEL_WORDS)) else Role.UNKNOWN


def names_a_rater(name: str) -> bool:
    """As `annotator_1`, `Coder B` and `label_ann` do."""
    return len(words(name)) > 1 and (_has(name, _RATER_WORDS) or _has(name, "label|rating"))


def names_a_person(name: str) -> bool:
    """As `judge`, `user_id` and `Reviewer Name` do."""
    rest = [word for word in words(name) if word not in ("name", "email") and not _ID_WORDS.fullmatch(word)]
    return len(rest) == 1 and (_has(rest[0], _RATER_WORDS) or _has(rest[0], _PERSON_WORDS))


def names_a_label(name: str) -> bool:
    return role_of(name) is Role.LABEL or _has(name, _LABEL_WORDS)
