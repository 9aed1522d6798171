"""What the labels of an .ann file mean.

INCEpTION and WebAnno write the name of the layer where brat has the label, and the label as an attribute.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from qam.errors import QamError
from qam.exchange.brat.standoff import Standoff
from qam.labels import fold

TYPE_ATTRIBUTE = "EvidenceType"
MAJOR_CLAIM = "majorclaim"
PREMISES = ("premise", "evidence")
_CLAIMS = ("claim", MAJOR_CLAIM)
# The second is what INCEpTION calls an arrow that was given no label.
_LINKS = ("support", "relation")
_LABEL_ATTRIBUTES = ("label", "value")
_OPPOSITION = re.compile(
    r"attack|against|rebut|refut|undercut|undermin|oppos|contradict|conflict|disagree|objection|negat|counter|^con(tra)?$"
)


def bare(label: str) -> str:
    """MajorClaim, major-claim and Major_Claims are one label."""
    return re.sub(r"[-_ ]", "", fold(label)).removesuffix("s")


def opposes(label: str) -> bool:
    return bool(_OPPOSITION.search(bare(label)))


@dataclass(frozen=True)
class BratLabels:
    """Which labels of spans mean a claim, and which of relations mean a link. The rest are `import_documents`'s."""

    claims: frozenset[str]
    links: frozenset[str]
    empty_is_annotated: bool = False
    stances_on_topic: bool = False

    @classmethod
    def of(cls, claim_labels: Sequence[str] | None, link_labels: Sequence[str] | None, **more: bool) -> "BratLabels":
        for label in filter(opposes, link_labels or ()):
            raise QamError(
                f"--link-labels has {label!r}, but a link is evidence for a claim, so an attack would become support. "
                "Leave that label out. The summary then counts those relations."
            )
        return cls(frozenset(map(bare, claim_labels or _CLAIMS)), frozenset(map(bare, link_labels or _LINKS)), **more)

    def labelled(self, standoff: Standoff) -> Standoff:
        """The annotations with their labels where brat has them. An attribute that gave a label is one no more."""
        attributes = {name: dict(its) for name, its in standoff.attributes.items()}

        def label(name: str, written: str, candidates: Iterator[str]) -> str:
            attribute = next(candidates, None)
            return written if attribute is None else attributes[name].pop(attribute) or attribute

        spans = {
            name: span._replace(label=label(name, span.label, self._of_span(span.label, standoff.attributes[name])))
            for name, span in standoff.spans.items()
        }
        relations = [
            r._replace(label=label(r.id, r.label, self._of_relation(r.label, standoff.attributes[r.id])))
            for r in standoff.relations
        ]
        return replace(standoff, spans=spans, relations=relations, attributes=attributes)

    def _of_span(self, written: str, attributes: Mapping[str, str]) -> Iterator[str]:
        """The attributes that may hold the label, the likeliest first."""
        if bare(written) not in (*_CLAIMS, *PREMISES):
            known = (*self.claims, *_CLAIMS, *PREMISES)
            yield from (name for name, value in attributes.items() if bare(value) in known)
            if bare(written) not in self.claims:
                yield from (name for name in attributes if bare(name) in _LABEL_ATTRIBUTES)

    def _of_relation(self, written: str, attributes: Mapping[str, str]) -> Iterator[str]:
        """Whatever the relation is called, an attribute may say that it is an attack."""
        attributes = {name: value for name, value in attributes.items() if name != TYPE_ATTRIBUTE}
        yield from (
            name for name, value in attributes.items() if opposes(name if fold(value) in ("", "true") else value)
        )
        if not opposes(written) and (bare(written) == "relation" or bare(written) not in self.links):
            yield from (name for name, value in attributes.items() if bare(value) in self.links)
            yield from (name for name in attributes if bare(name) in _LABEL_ATTRIBUTES or bare(written) == "relation")

    def require_claims(self, files: Iterable[Standoff]) -> None:
        """Refuse a collection whose claims go by another label. One file without claims is no sign of that."""
        seen: set[str] = set()
        values: set[str] = set()
        for standoff in map(self.labelled, files):
            labels = {span.label for span in standoff.spans.values()}
            if any(bare(label) in self.claims for label in labels):
                return
            seen |= labels
            values |= {
                value for name in standoff.spans for value in standoff.attributes.get(name, {}).values() if value
            }
        if any(bare(label) not in PREMISES for label in seen):
            # One label for all the spans is a layer's name. As a claim's label, it would make claims of the premises.
            found = values if len(seen) == 1 and values else seen
            raise QamError(
                f"No span in the .ann files is labelled as a claim. Their labels are {', '.join(sorted(found))[:300]}. "
                "Name those that mean a claim with --claim-labels."
            )
