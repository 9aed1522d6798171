"""What a campaign asks. `items.kind` in the workspace names the question of each page."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from qam.annotation.items import EVIDENCE_TYPE
from qam.errors import QamError
from qam.schema import Label, Scheme, Stance

CLAIMS, EVIDENCE = "claims", "evidence"
NO = "No"

_STANCES = (
    Label(Stance.SUPPORT.value, "A claim that argues for the topic."),
    Label(Stance.AGAINST.value, "A claim that argues against it."),
)


@dataclass(frozen=True)
class Question:
    name: str
    prompt: str
    # The labels that people mark rows with, and the guidelines.
    marks: Scheme
    # What an unmarked row of a finished page means. None where each item is a page of its own, and needs a label.
    unmarked: str | None = None

    @cached_property
    def scheme(self) -> Scheme:
        """Every label that an answer may have."""
        unmarked = (Label(self.unmarked, "Any other sentence."),) if self.unmarked else ()
        return Scheme(self.marks.name, (*self.marks.labels, *unmarked), self.marks.guidelines)


def typing_question(scheme: Scheme) -> dict[str, Question]:
    return {EVIDENCE_TYPE: Question(EVIDENCE_TYPE, "What type of evidence is the marked sentence?", scheme)}


def argument_questions(scheme: Scheme, guidelines: Mapping[str, str]) -> dict[str, Question]:
    """In the order in which they are asked. The scheme's own guidelines, on the types, follow those on evidence."""
    if scheme.find(NO):
        raise QamError(f"The scheme has the label {NO!r}, which here means that a sentence is no evidence. Rename it.")
    on_evidence = f"{guidelines[EVIDENCE]}\n\n{scheme.guidelines}".strip()
    return {
        CLAIMS: Question(
            CLAIMS, "Mark each claim as for or against the topic.", Scheme("Claims", _STANCES, guidelines[CLAIMS]), NO
        ),
        EVIDENCE: Question(
            EVIDENCE,
            "Mark each sentence that is evidence for the claim, with its type.",
            Scheme(scheme.name, scheme.labels, on_evidence),
            NO,
        ),
    }
