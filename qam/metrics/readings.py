"""Gold and predictions of windows and of documents in one form, with exactly the labels that a score counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from qam.corpus.windows import join
from qam.metrics.extraction import VIEWS
from qam.metrics.trials import DocumentTrial, Trial, WindowTrial
from qam.schema import Argument, Document, Link, Quadruplet, Stance


@dataclass(frozen=True)
class Reading:
    """The gold's or a system's labels of one text. The windows of an article may differ on a stance or a type.

    `counted` is what the view scores: labels without the parts that it ignores. In a view without links, a claim stands
    there as its own evidence.
    """

    claims: Mapping[int, set[Stance | None]]
    links: Mapping[Link, set[str | None]]
    counted: frozenset[Quadruplet]
    scores: Mapping[Link, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    document: Document
    gold: Reading
    systems: Sequence[Reading]


def parts_of(view: str) -> list[str]:
    """Those of claim, link, stance and type that the view compares."""
    return [("claim", "link", "stance", "type")[part] for part in VIEWS[view]]


def _in_view(label: Quadruplet, parts: Sequence[str]) -> Quadruplet:
    return Quadruplet(
        label.claim,
        label.evidence if "link" in parts else label.claim,
        label.stance if "stance" in parts else None,
        label.type if "type" in parts else None,
    )


def _of_labels(labels: Sequence[Quadruplet], parts: Sequence[str]) -> Reading:
    claims: dict[int, set[Stance | None]] = defaultdict(set)
    links: dict[Link, set[str | None]] = defaultdict(set)
    for label in labels:
        claims[label.claim].add(label.stance)
        links[label.claim, label.evidence].add(label.type)
    return Reading(dict(claims), dict(links), frozenset(_in_view(label, parts) for label in labels))


def _labels_in_view(argument: Argument, parts: Sequence[str]) -> list[Quadruplet]:
    claims = (Quadruplet(claim, claim, stance, None) for claim, stance in argument.claims.items())
    return [_in_view(label, parts) for label in (argument.quadruplets if "link" in parts else claims)]


def _of_argument(argument: Argument, gold: Argument, parts: Sequence[str]) -> Reading:
    undecided = {
        (label.claim, label.evidence)
        for label in _labels_in_view(gold, parts)
        if ("stance" in parts and not label.stance) or ("type" in parts and not label.type)
    }
    claim_scores = {(claim, claim): score for claim, score in argument.claim_scores.items()}
    return Reading(
        {claim: {stance} for claim, stance in argument.claims.items()},
        {link: {kind} for link, kind in argument.links.items()},
        frozenset(q for q in _labels_in_view(argument, parts) if (q.claim, q.evidence) not in undecided),
        argument.link_scores if "link" in parts else claim_scores,
    )


def _sides(trial: WindowTrial) -> list[list[tuple[Quadruplet, ...]]]:
    """The labels of each window: the gold's, then each system's."""
    return [[window.labels for window in trial.gold], *([p.quadruplets for p in system] for system in trial.systems)]


def window_readings(trial: WindowTrial, view: str) -> list[list[Reading]]:
    """Of each window apart: the gold's, then each system's."""
    return [[_of_labels(labels, parts_of(view)) for labels in side] for side in _sides(trial)]


def _article_cases(trial: WindowTrial, parts: Sequence[str]) -> Iterable[Case]:
    articles, places = join(trial.gold)
    # By article, a sentence is known by its text. One that recurs stands where it is first labelled.
    first_place: dict[tuple[int, str], int] = {}
    sides: list[list[list[Quadruplet]]] = []
    for side in _sides(trial):
        sides.append([[] for _ in articles])
        for window, (article, start), labels in zip(trial.gold, places, side, strict=True):
            for label in labels:
                claim, evidence = (first_place.setdefault((article, window.sentences[n]), start + n) for n in label[:2])
                sides[-1][article].append(label._replace(claim=claim, evidence=evidence))
    for document, *its_labels in zip(articles, *sides, strict=True):
        gold, *systems = (_of_labels(labels, parts) for labels in its_labels)
        yield Case(document, gold, systems)


def _document_cases(trial: DocumentTrial, parts: Sequence[str]) -> Iterable[Case]:
    for document, gold, *systems in zip(trial.gold, trial.arguments, *trial.systems, strict=True):
        yield Case(document, _of_argument(gold, gold, parts), [_of_argument(found, gold, parts) for found in systems])


def cases_of(trial: Trial, view: str) -> list[Case]:
    """One for each document, or for each article of the windows."""
    parts = parts_of(view)
    return list(_article_cases(trial, parts) if isinstance(trial, WindowTrial) else _document_cases(trial, parts))
