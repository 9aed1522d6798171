"""The vocabulary that every layer shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from qam.display.frames import data_frame
from qam.display.notebook import marked_text
from qam.errors import QamError

if TYPE_CHECKING:
    import pandas as pd

    from qam.labels import Scheme

_Value = TypeVar("_Value")


class Stance(StrEnum):
    """A claim's position on the topic.

    >>> import qam
    >>> qam.Stance("Against") is qam.Stance.AGAINST
    True
    """

    SUPPORT = "Support"
    AGAINST = "Against"


class Side(StrEnum):
    """A whole document's position on the topic. Chatter, and a text on something else, take neither side.

    >>> import qam
    >>> qam.Side("Neither") is qam.Side.NEITHER
    True
    """

    SUPPORT = "Support"
    AGAINST = "Against"
    NEITHER = "Neither"


class Quadruplet(NamedTuple):
    """One label. `claim` and `evidence` index sentences from 0. A stance or type that nobody gave is None.

    >>> import qam
    >>> claim, evidence, stance, kind = qam.Quadruplet(0, 2, qam.Stance.SUPPORT, "Research")
    >>> print(stance, kind)
    Support Research
    """

    claim: int
    evidence: int
    stance: Stance | None
    type: str | None


def shifted(label: Quadruplet, by: int) -> Quadruplet:
    """The same label in a text that starts `by` sentences earlier."""
    return label._replace(claim=label.claim + by, evidence=label.evidence + by)


@dataclass(frozen=True)
class Window:
    """Consecutive sentences of one article, with the quadruplets among them.

    >>> import qam
    >>> label = qam.Quadruplet(0, 1, qam.Stance.SUPPORT, "Case")
    >>> window = qam.Window("1_1", "Should we ban cars?", ("Bans work.", "Oslo's did."), (label,))
    >>> window.sentences[window.labels[0].evidence]
    "Oslo's did."
    """

    doc_id: str
    topic: str
    sentences: tuple[str, ...]
    labels: tuple[Quadruplet, ...] = ()


class Sentence(NamedTuple):
    """`text` is the document's characters from `start` to `end`. `plain` is the same without markup or line breaks.

    >>> import qam
    >>> document = qam.read_documents("data/qam/dev.json")[0]
    >>> sentence = document.sentences[1]
    >>> document.text[sentence.start : sentence.end] == sentence.text
    True
    """

    text: str
    start: int
    end: int
    plain: str


Link = tuple[int, int]
# A document's id and topic.
Key = tuple[str, str]


@dataclass(frozen=True)
class Argument:
    """One reading of a document: a person's, the adjudicated one, or a model's.

    `claims` maps a sentence's index to its stance, and `links` maps (claim, evidence) to the evidence's type. A stance
    or a type that nobody gave is None. A claim needs no link. Only a model's reading has scores.

    >>> import qam
    >>> argument = qam.Argument(claims={0: qam.Stance.SUPPORT, 3: None}, links={(0, 1): "Case"})
    >>> argument.quadruplets
    (Quadruplet(claim=0, evidence=1, stance=<Stance.SUPPORT: 'Support'>, type='Case'),)
    """

    claims: Mapping[int, Stance | None] = field(default_factory=dict)
    links: Mapping[Link, str | None] = field(default_factory=dict)
    claim_scores: Mapping[int, float] = field(default_factory=dict, repr=False)
    link_scores: Mapping[Link, float] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, quadruplets: Iterable[Quadruplet]) -> "Argument":
        """Where two quadruplets disagree on a stance or a type, the last that gives one stands."""
        claims: dict[int, Stance | None] = {}
        links: dict[Link, str | None] = {}
        for claim, evidence, stance, kind in quadruplets:
            claims[claim] = stance or claims.get(claim)
            links[claim, evidence] = kind or links.get((claim, evidence))
        return cls(claims, links)

    @property
    def quadruplets(self) -> tuple[Quadruplet, ...]:
        """One for each link."""
        return tuple(Quadruplet(*link, self.claims[link[0]], kind) for link, kind in self.links.items())

    @property
    def leaning(self) -> Side:
        """The side of most of its claims."""
        stances = list(self.claims.values())
        lead = stances.count(Stance.SUPPORT) - stances.count(Stance.AGAINST)
        return Side.SUPPORT if lead > 0 else Side.AGAINST if lead else Side.NEITHER

    @cached_property
    def claim_numbers(self) -> dict[int, int]:
        """For showing the argument: each claim's place among the claims, from 1."""
        return {claim: number for number, claim in enumerate(sorted(self.claims), 1)}

    @cached_property
    def served_by(self) -> dict[int, list[Quadruplet]]:
        """The quadruplets of each evidence sentence."""
        served: dict[int, list[Quadruplet]] = {}
        for label in sorted(self.quadruplets):
            served.setdefault(label.evidence, []).append(label)
        return served

    def renumbered(self, new_index: Mapping[int, int]) -> "Argument":
        """The part that lies in these sentences, under their new indices."""

        def of_claims(values: Mapping[int, _Value]) -> dict[int, _Value]:
            return {new_index[claim]: value for claim, value in values.items() if claim in new_index}

        def of_links(values: Mapping[Link, _Value]) -> dict[Link, _Value]:
            return {
                (new_index[c], new_index[e]): v for (c, e), v in values.items() if c in new_index and e in new_index
            }

        return Argument(
            of_claims(self.claims), of_links(self.links), of_claims(self.claim_scores), of_links(self.link_scores)
        )


@dataclass(frozen=True)
class Document:
    """A text under a topic, with its sentences as they were split at import. `argument` is None until it is annotated.

    `paragraphs` and `kinds` have an entry for each sentence: the index of its paragraph, and "heading", "list_item" or
    None.

    In a notebook it shows its text, with the claims and evidence marked.

    >>> import qam
    >>> document = qam.read_documents("data/qam/dev.json")[0]
    >>> claims = [document.sentences[index].plain for index in document.argument.claims]
    >>> set(document.to_pandas()["claim_text"]) == set(claims)
    True
    """

    id: str
    topic: str
    text: str = field(repr=False)
    sentences: tuple[Sentence, ...] = field(repr=False)
    paragraphs: tuple[int, ...] = field(repr=False)
    kinds: tuple[str | None, ...] = field(repr=False)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    argument: Argument | None = None

    @property
    def key(self) -> Key:
        """One text under two topics is two documents."""
        return self.id, self.topic

    @cached_property
    def plain(self) -> tuple[str, ...]:
        """Each sentence as models and annotators read it."""
        return tuple(sentence.plain for sentence in self.sentences)

    @property
    def labels(self) -> tuple[Quadruplet, ...]:
        """One for each link."""
        return self.argument.quadruplets if self.argument else ()

    def only(self, indices: Sequence[int]) -> "Document":
        """These sentences alone, with the part of the argument that lies in them."""
        return replace(
            self,
            sentences=tuple(self.sentences[index] for index in indices),
            paragraphs=tuple(self.paragraphs[index] for index in indices),
            kinds=tuple(self.kinds[index] for index in indices),
            argument=self.argument and self.argument.renumbered({old: new for new, old in enumerate(indices)}),
        )

    def to_pandas(self, *, sentences: bool = False) -> "pd.DataFrame":
        """A row for each link and each claim without evidence; or, with `sentences`, for each sentence."""
        return data_frame([(self.id, self)], sentences=sentences)

    def _repr_html_(self) -> str:
        return marked_text(self, [self.id])


class Query(NamedTuple):
    """What a page of a campaign asks about these sentences, for a model to answer.

    With `claim`, they are judged as evidence for that sentence, and otherwise as claims. Each gets one of the `labels`,
    or else `unmarked`, where that is allowed.
    """

    document: Document
    numbers: Sequence[int]
    claim: int | None
    prompt: str
    labels: "Scheme"
    unmarked: str | None


class ScoredQuadruplet(NamedTuple):
    """A quadruplet that a model found, with a score from 0 to 1. The indices are into the document's sentences.

    A model that was trained without stances, or without types, gives None for them.

    >>> import qam
    >>> qam.ScoredQuadruplet(0, 1, qam.Stance.SUPPORT, "Case", 0.8).score
    0.8
    """

    claim: int
    evidence: int
    stance: Stance | None
    type: str | None
    score: float


class ScoredClaim(NamedTuple):
    """A claim that a model found, with or without evidence. The score is the chance that it and its stance are right.

    >>> import qam
    >>> qam.ScoredClaim(3, qam.Stance.AGAINST, 0.6).sentence
    3
    """

    sentence: int
    stance: Stance | None
    score: float


@dataclass(frozen=True)
class Extraction(Document):
    """A document whose argument a model found. `Extractor.extract` returns one.

    `topic_read_as` is what a claim with the stance Support agrees with. `language` is a code such as "en", or empty if
    the text is too short to tell. If the model could not read it, `unread` says why, and there is no argument.
    `side` is that of the whole text. It is None for an unread text, and from a model that knows no stances.

    >>> import qam
    >>> found = qam.Extractor.load("fast").extract("It rained.", topic="Should we ban cars?")
    >>> found.plain, found.quadruplets
    (('It rained.',), ())
    """

    # Of a text that came without one, it is only its place among the others.
    id: str = field(compare=False)
    topic_read_as: str = ""
    language: str = ""
    unread: str = ""
    side: Side | None = None

    @classmethod
    def of(cls, document: Document, **about: Any) -> "Extraction":
        """A document whose argument has scores, such as one that `predict` wrote. `about` has the further fields."""
        values: dict[str, Any] = {its.name: getattr(document, its.name) for its in fields(Document)}
        return cls(**values, **about)

    @cached_property
    def claims(self) -> tuple[ScoredClaim, ...]:
        """Those without evidence too."""
        found = self.argument or Argument()
        return tuple(ScoredClaim(claim, stance, found.claim_scores[claim]) for claim, stance in found.claims.items())

    @cached_property
    def quadruplets(self) -> tuple[ScoredQuadruplet, ...]:
        """In order of claim and evidence."""
        found = self.argument or Argument()
        return tuple(ScoredQuadruplet(*q, found.link_scores[q.claim, q.evidence]) for q in found.quadruplets)

    def by_claim(self) -> dict[int, list[ScoredQuadruplet]]:
        """The quadruplets of each claim that has evidence, by the index of its sentence."""
        return {claim: list(found) for claim, found in groupby(self.quadruplets, key=lambda q: q.claim)}

    def to_json(self) -> dict[str, Any]:
        """What `qam extract --json` prints."""
        return {
            "topic": self.topic,
            "topic_read_as": self.topic_read_as or self.topic,
            "language": self.language,
            "side": self.side and str(self.side),
            **({"unread": self.unread} if self.unread else {}),
            "sentences": [{"text": s.text, "start": s.start, "end": s.end} for s in self.sentences],
            "claims": [c._asdict() | {"stance": c.stance and str(c.stance)} for c in self.claims],
            "quadruplets": [q._asdict() | {"stance": q.stance and str(q.stance)} for q in self.quadruplets],
        }

    def to_pandas(self, *, sentences: bool = False) -> "pd.DataFrame":
        """A row for each quadruplet and each claim without evidence; or, with `sentences`, for each sentence."""
        return super().to_pandas(sentences=sentences).drop(columns="doc_id")

    def _repr_html_(self) -> str:
        return marked_text(self, [], self.unread)


def to_pandas(items: Iterable[Document] | Mapping[Any, Document], *, sentences: bool = False) -> "pd.DataFrame":
    """One DataFrame of many documents or extractions, with the rows and columns of `Document.to_pandas`.

    An extraction's `doc_id` is its position in the list, or its key in the dict.

    >>> import qam
    >>> frame = qam.to_pandas(qam.read_documents("data/qam"))
    >>> list(frame.columns[:6])
    ['doc_id', 'topic', 'claim', 'evidence', 'stance', 'type']
    """
    if isinstance(items, Document):
        return items.to_pandas(sentences=sentences)
    named = []
    for key, item in items.items() if isinstance(items, Mapping) else enumerate(items):
        if not isinstance(item, Document):
            raise QamError(f"to_pandas takes documents or extractions, not {type(item).__name__}. Try read_documents.")
        named.append((key if isinstance(item, Extraction) else item.id, item))
    return data_frame(named, sentences=sentences)
