"""A document for the page of errors: each sentence, with what the gold and each system say of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qam.metrics.scoring.cases import Case, Labels
from qam.metrics.scoring.causes import Tally, tally, unmatched
from qam.schema import Document, Link, Quadruplet

SYSTEM_NAMES = ("A", "B")


class Mark(NamedTuple):
    """`outcome` is right, wrong, spurious or missed."""

    text: str
    outcome: str
    cause: str = ""


class Line(NamedTuple):
    """A sentence as a claim, or as evidence for the sentence `claim`. `filters` names those that keep it in sight."""

    claim: int | None
    gold: str
    systems: list[list[Mark]]
    filters: list[str]


class MarkedText(NamedTuple):
    """`counts` has, for each filter, the errors that it shows. Of two systems, they are those that only one makes."""

    document: Document
    lines: dict[int, list[Line]]
    tallies: list[Tally]
    counts: Counter[str]


def _named(values: Iterable[str | None], otherwise: str) -> str:
    return " / ".join(sorted(str(value) for value in values if value)) or otherwise


def _by_link(labels: Iterable[Quadruplet]) -> dict[Link, list[Quadruplet]]:
    grouped = defaultdict(list)
    for label in sorted(labels, key=str):
        grouped[label.claim, label.evidence].append(label)
    return grouped


def _claim_marks(claim: int, gold: Labels, found: Labels) -> list[Mark]:
    if claim not in found.claims:
        return [Mark("missed", "missed")] if claim in gold.claims else []
    names = sorted((_named([stance], "claim"), stance) for stance in found.claims[claim])
    if claim not in gold.claims:
        return [Mark(name, "spurious") for name, _ in names]
    wanted = gold.claims[claim]
    return [Mark(name, "right" if stance in wanted or not any(wanted) else "wrong") for name, stance in names]


def _link_marks(gold: Labels, found: Labels) -> dict[Link, list[Mark]]:
    missed, spurious = unmatched(gold, found), unmatched(found, gold)
    marks = {}
    for link, labels in _by_link(missed).items():
        marks[link] = [Mark("missed", "missed", missed[labels[0]])]
    for link, labels in _by_link(found.counted).items():
        marks[link] = []
        for label in labels:
            outcome = "right" if label not in spurious else "wrong" if link in gold.links else "spurious"
            marks[link].append(Mark(label.type or "evidence", outcome, spurious.get(label, "")))
    return marks


def _filters(case: Case) -> Iterable[tuple[Quadruplet, list[str]]]:
    """Each error, with the filters that show it."""
    errors = [unmatched(case.gold, found) | unmatched(found, case.gold) for found in case.systems]
    if len(errors) == 1:
        return ((label, ["errors", cause]) for label, cause in errors[0].items())
    return (
        (label, ["errors", cause, f"only-{name}"])
        for name, its_own, others in zip(SYSTEM_NAMES, errors, reversed(errors), strict=True)
        for label, cause in its_own.items()
        if label not in others
    )


def marked_text(case: Case, parts: Sequence[str]) -> MarkedText:
    counts: Counter[str] = Counter()
    of_claim: dict[int, set[str]] = defaultdict(set)
    of_link: dict[Link, set[str]] = defaultdict(set)
    for label, filters in _filters(case):
        counts.update(filters)
        of_claim[label.claim].update(filters)
        of_link[label.claim, label.evidence].update(filters)
    gold, readings = case.gold, (case.gold, *case.systems)
    lines: dict[int, list[Line]] = defaultdict(list)
    for claim in {claim for reading in readings for claim in reading.claims}:
        wanted = _named(gold.claims[claim], "claim") if claim in gold.claims else ""
        marks = [_claim_marks(claim, gold, found) for found in case.systems]
        lines[claim].append(Line(None, wanted, marks, sorted(of_claim[claim])))
    if "link" in parts:
        link_marks = [_link_marks(gold, found) for found in case.systems]
        for link in sorted({link for reading in readings for link in reading.links}):
            wanted = _named(gold.links[link], "evidence") if link in gold.links else ""
            marks = [its_marks.get(link, []) for its_marks in link_marks]
            lines[link[1]].append(Line(link[0], wanted, marks, sorted(of_link[link])))
    return MarkedText(case.document, dict(lines), [tally([gold], [found]) for found in case.systems], counts)
