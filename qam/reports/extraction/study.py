"""The page of `qam extract -o DIR --html FILE`: each topic's sides in figures, and their strongest claims.

It holds only the texts that those claims come from, so it does not grow with the number of documents.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from qam.labels import fold
from qam.reports.base.pages import write_page
from qam.reports.base.provenance import ShortNames
from qam.reports.base.wording import chance, count
from qam.reports.extraction.blocks import extracted_text, sides_among
from qam.schema import Argument, Extraction, Stance

_STRONGEST = 10
# With many topics, each side shows fewer, down to one.
_CLAIMS_ON_A_PAGE = 1000
_WHOLE_UP_TO = 150
_CONTEXT = 5
_FOR, _AGAINST, _EVEN, _UNSIDED, _SILENT = "For", "Against", "Evenly", "Claims", "No claim"


class Found(NamedTuple):
    """What was found in a study's document of this number. `texts` has each claim's, by its sentence."""

    document: int
    topic: str
    argument: Argument
    texts: Mapping[int, str]


class _Claim(NamedTuple):
    score: float
    document: int
    sentence: int
    text: str
    evidence: int


@dataclass
class _Side:
    claims: list[_Claim] = field(default_factory=list)
    types: Counter[str] = field(default_factory=Counter)

    def strongest(self, count: int) -> list[_Claim]:
        """A sentence that many documents repeat is shown once."""
        distinct: dict[str, _Claim] = {}
        for claim in sorted(self.claims, key=lambda claim: -claim.score):
            distinct.setdefault(fold(claim.text), claim)
        return list(distinct.values())[:count]


@dataclass
class _Topic:
    leanings: Counter[str] = field(default_factory=Counter)
    sides: dict[Stance | None, _Side] = field(default_factory=lambda: defaultdict(_Side))

    def add(self, found: Found) -> None:
        argument, labels = found.argument, found.argument.quadruplets
        self.leanings[_leaning(Counter(argument.claims.values()))] += 1
        evidence = Counter(label.claim for label in labels)
        for sentence, stance in argument.claims.items():
            score, text = argument.claim_scores[sentence], found.texts[sentence]
            self.sides[stance].claims.append(_Claim(score, found.document, sentence, text, evidence[sentence]))
        # A sentence counts once for a side, however many of its claims it serves.
        for stance, _, kind in dict.fromkeys((q.stance, q.evidence, q.type) for q in labels):
            self.sides[stance].types[kind or "Of any type"] += 1


def _leaning(stances: Counter[Stance | None]) -> str:
    lead = stances[Stance.SUPPORT] - stances[Stance.AGAINST]
    if lead:
        return _FOR if lead > 0 else _AGAINST
    return _EVEN if stances[Stance.SUPPORT] else _UNSIDED if stances else _SILENT


def _excerpt(extraction: Extraction, cited: Sequence[int]) -> list[int] | None:
    """Of a long text: the cited claims and their evidence in context, and whichever claims all those serve."""
    count = len(extraction.sentences)
    if count <= _WHOLE_UP_TO:
        return None
    centres = {*cited, *(q.evidence for q in extraction.quadruplets if q.claim in cited)}
    shown = {n for centre in centres for n in range(max(0, centre - _CONTEXT), min(count, centre + _CONTEXT + 1))}
    while served := {q.claim for q in extraction.quadruplets if q.evidence in shown} - shown:
        shown |= served
    return sorted(shown)


def write_study_page(
    path: Path,
    results: Iterable[Found],
    *,
    read_as: Mapping[str, str],
    unread: int,
    reopen: Callable[[int], tuple[str, Extraction]],
    other_languages: Mapping[str, int],
) -> None:
    """`read_as` is by topic. `reopen` gives the title and the whole extraction of the document with a number.

    `other_languages` counts those of the `unread` documents whose language the model does not read, by its message.
    """
    topics: dict[str, _Topic] = defaultdict(_Topic)
    for found in results:
        topics[found.topic].add(found)
    columns = sides_among(stance for topic in topics.values() for stance in topic.sides)
    has_stances = len(columns) > 1
    leanings = (_FOR, _AGAINST, _EVEN, _SILENT) if has_stances else (_UNSIDED, _SILENT)
    each_side = max(1, min(_STRONGEST, _CLAIMS_ON_A_PAGE // max(1, len(columns) * len(topics))))

    sections: list[dict[str, Any]] = []
    cited: dict[int, list[int]] = defaultdict(list)
    for name, topic in sorted(topics.items(), key=lambda entry: -entry[1].leanings.total()):
        sides = []
        for stance, heading in columns:
            side = topic.sides[stance]
            strongest = side.strongest(each_side)
            for claim in strongest:
                cited[claim.document].append(claim.sentence)
            figures = {"claims": len(side.claims), "types": dict(side.types.most_common())}
            sides.append({"stance": stance, "heading": heading, "strongest": strongest, **figures})
        counts = {leaning: topic.leanings[leaning] for leaning in leanings}
        about = {"topic": name, "read_as": read_as[name], "documents": topic.leanings.total()}
        sections.append({**about, "leanings": counts, "sides": sides})

    sources: dict[int, dict[str, Any]] = {}
    for number, claims in cited.items():
        title, extraction = reopen(number)
        shown = extracted_text(extraction, _excerpt(extraction, claims))
        sources[number] = {"title": title, "topic": extraction.topic, "cited": claims, "shown": shown}
    values = {"topics": sections, "sources": sources, "leanings": leanings, "has_stances": has_stances}
    short = ShortNames(source["title"] for source in sources.values())
    warnings = [f"Left out of every figure: {count(n, 'document')}. {why}" for why, n in other_languages.items()]
    write_page(path, "extraction/study.html", warnings=warnings, unread=unread, short=short, chance=chance, **values)
