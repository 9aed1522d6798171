"""Gold and predictions in one form, from which every score and every analysis of errors is counted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qam.corpus.splits import Split
from qam.corpus.windows import as_document, join
from qam.metrics.intervals import Floats
from qam.schema import Argument, Document, Link, Quadruplet, Stance, Window

# What must match in each view.
VIEWS = {
    "quadruplet": ("claim", "link", "stance", "type"),
    "claim": ("claim",),
    "claim_evidence": ("claim", "link"),
    "claim_stance": ("claim", "stance"),
    "claim_evidence_type": ("claim", "link", "type"),
    "claim_evidence_stance": ("claim", "link", "stance"),
}


class _Marked(NamedTuple):
    """The gold's or a system's labels of one text. Among the `claims`, each stands as its own evidence."""

    claims: Sequence[Quadruplet]
    links: Sequence[Quadruplet]
    claim_scores: Mapping[int, float] = {}
    link_scores: Mapping[Link, float] = {}

    @classmethod
    def of_labels(cls, labels: Sequence[Quadruplet]) -> "_Marked":
        return cls([Quadruplet(label.claim, label.claim, label.stance, None) for label in labels], labels)

    @classmethod
    def of_argument(cls, argument: Argument) -> "_Marked":
        claims = [Quadruplet(claim, claim, stance, None) for claim, stance in argument.claims.items()]
        return cls(claims, argument.quadruplets, argument.claim_scores, argument.link_scores)


@dataclass(frozen=True)
class Labels:
    """The same as one view sees them. The windows of an article may differ on a stance or a type."""

    marked: _Marked
    parts: Sequence[str]

    @cached_property
    def counted(self) -> frozenset[Quadruplet]:
        """What the view scores, without the parts that it ignores."""
        with_stance, with_type = "stance" in self.parts, "type" in self.parts
        return frozenset(
            Quadruplet(claim, evidence, stance if with_stance else None, kind if with_type else None)
            for claim, evidence, stance, kind in (self.marked.links if "link" in self.parts else self.marked.claims)
        )

    @cached_property
    def claims(self) -> dict[int, set[Stance | None]]:
        stances = defaultdict(set)
        for label in self.marked.claims:
            stances[label.claim].add(label.stance)
        return dict(stances)

    @cached_property
    def links(self) -> dict[Link, set[str | None]]:
        types = defaultdict(set)
        for label in self.marked.links:
            types[label.claim, label.evidence].add(label.type)
        return dict(types)

    @property
    def lacks_a_part(self) -> bool:
        wanted = [part for part in ("stance", "type") if part in self.parts]
        return any(getattr(label, part) is None for label in self.counted for part in wanted)

    def score(self, label: Quadruplet) -> float | None:
        if "link" in self.parts:
            return self.marked.link_scores.get((label.claim, label.evidence))
        return self.marked.claim_scores.get(label.claim)


class Case(NamedTuple):
    document: Document
    gold: Labels
    systems: Sequence[Labels]


# A document, with the gold's labels and then each system's.
_Text = tuple[Document, Sequence[_Marked]]


@dataclass(frozen=True)
class Matching:
    """The texts of each unit: "document", or else "window" and "article". `malformed` has a number for each system."""

    units: Mapping[str, Sequence[_Text]]
    malformed: Sequence[int]
    warnings: list[str] = field(default_factory=list)
    # The most documents or windows for which a system has no usable prediction.
    unanswered: int = 0

    @classmethod
    def of_documents(cls, gold: Sequence[Document], *systems: Sequence[Argument]) -> "Matching":
        texts = [
            (document, [_Marked.of_argument(its) for its in (document.argument or Argument(), *found)])
            for document, *found in zip(gold, *systems, strict=True)
        ]
        return cls({"document": texts}, [0] * len(systems))

    @classmethod
    def of_windows(cls, gold: Sequence[Window], *systems: Sequence[Sequence[Quadruplet]]) -> "Matching":
        """By window, a sentence is known by its place, so overlaps count twice. By article, it is known by its text."""
        articles, places = join(list(map(as_document, gold)))
        by_window: list[_Text] = []
        merged: list[list[list[Quadruplet]]] = [[[] for _ in range(1 + len(systems))] for _ in articles]
        first_place: dict[tuple[int, str], int] = {}
        for window, (article, start), *found in zip(gold, places, *systems, strict=True):
            sides = (window.labels, *found)
            by_window.append((articles[article], list(map(_Marked.of_labels, sides))))
            for labels, of_article in zip(sides, merged[article], strict=True):
                for label in labels:
                    claim, evidence = (
                        first_place.setdefault((article, window.sentences[n]), start + n) for n in label[:2]
                    )
                    of_article.append(Quadruplet(claim, evidence, label.stance, label.type))
        by_article = [(its, list(map(_Marked.of_labels, sides))) for its, sides in zip(articles, merged, strict=True)]
        return cls({"window": by_window, "article": by_article}, [0] * len(systems))

    @classmethod
    def of(cls, gold: Split, predicted: Split) -> "Matching":
        """Both have the same entries, in the same order."""
        if gold.is_whole:
            return cls.of_documents(gold.texts, [text.argument or Argument() for text in predicted.texts])
        return cls.of_windows(gold.entries, [window.labels for window in predicted.entries])

    def _in_view(self, unit: str, view: str) -> Iterator[Case]:
        for document, sides in self.units[unit]:
            gold, *systems = (Labels(marked, VIEWS[view]) for marked in sides)
            yield Case(document, gold, systems)

    def cases(self, view: str, unit: str | None = None) -> list[Case]:
        """Those that the view can score, by whole texts unless a `unit` is given. None can if the gold lacks a part.

        Where a gold label lacks a stance or a type, a prediction can be wrong but never right. So a view that needs
        that part leaves out the whole document.
        """
        cases = list(self._in_view(unit or list(self.units)[-1], view))
        incomplete = {case.document.key for case in cases if case.gold.lacks_a_part}
        kept = [case for case in cases if case.document.key not in incomplete]
        return kept if view == "claim" or any(case.gold.counted for case in kept) else []

    @cached_property
    def fullest_view(self) -> str:
        return next(view for view in sorted(VIEWS, key=lambda view: -len(VIEWS[view])) if self.cases(view))

    @cached_property
    def ids(self) -> list[str]:
        """A text under two topics is two documents, which an interval takes for one."""
        return sorted({document.id for texts in self.units.values() for document, _ in texts})

    def counts(self, unit: str, view: str) -> Floats | None:
        """[system, id, (predicted, gold, correct)]"""
        cases = self.cases(view, unit)
        row_of = {name: row for row, name in enumerate(self.ids)}
        counts = np.zeros((len(self.malformed), len(self.ids), 3))
        for document, gold, systems in cases:
            for rows, found in zip(counts, systems, strict=True):
                rows[row_of[document.id]] += len(found.counted), len(gold.counted), len(found.counted & gold.counted)
        return counts if cases else None
