"""All that came back about one item, and what follows from it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

COMMAND = "command"
_SEPARATOR = " | "
_REQUEST = re.compile(r" \(request (\d+)\)$")


class Answer(NamedTuple):
    """What came back from a person about an item. Without a `label` it is no answer, and `problem` says why."""

    item: str
    person: str
    source: str
    label: str | None
    problem: str = ""
    note: str = ""
    # For a ruling: the `Task.shown` that it answers.
    shown: str = ""
    place: str = ""
    changed_at: str = ""
    # How long the person spent on the item's whole page, if that is known.
    seconds: float = 0
    # What was typed as its label and does not count yet, so that the next sheet can have it again.
    draft: str = ""


class Entry(NamedTuple):
    """An answer as the workspace holds it."""

    row: int
    answer: Answer
    # Entries that were stored together share the row of the first.
    batch: int
    # For a ruling: the rows of the annotators' answers that it weighed.
    weighed: tuple[int, ...] | None = None


def shown_text(labels: Iterable[str], request: int = 1) -> str:
    """Sorted, so that their order does not tell who gave which. Labels that were ruled on before make a new request."""
    return _SEPARATOR.join(sorted(labels)) + (f" (request {request})" if request > 1 else "")


def split_shown(shown: str) -> tuple[str, str]:
    """The labels as one text, and the request's number, which is empty for the first."""
    found = _REQUEST.search(shown)
    return (shown[: found.start()], found[1]) if found else (shown, "")


@dataclass(slots=True)
class History:
    """`raters` are the annotators to whom the item is assigned now. `entries` are oldest first."""

    raters: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def decisions(self, people: Collection[str]) -> list[Entry]:
        """The entries in which these people chose a label.

        A sheet or task that repeats its label, because its note was edited, chooses nothing. So it cannot bring back
        a label that was changed elsewhere.
        """
        said: dict[tuple[str, str, str], str] = {}
        chosen = []
        for entry in self.entries:
            answer = entry.answer
            if answer.label and answer.person in people:
                where = answer.person, answer.source, answer.shown
                if said.get(where) != answer.label or answer.source == COMMAND:
                    chosen.append(entry)
                said[where] = answer.label
        return chosen

    def answer(self, person: str) -> Answer | None:
        """The person's standing answer, with the note that it has now."""
        decisions = self.decisions([person])
        if not decisions:
            return None
        last = max(decisions, key=_recency).answer
        same = (last.person, last.source, last.shown, last.label)
        answers = (entry.answer for entry in reversed(self.entries))
        return next(a for a in answers if (a.person, a.source, a.shown, a.label) == same)

    def is_answered_by(self, person: str) -> bool:
        return any(entry.answer.label and entry.answer.person == person for entry in self.entries)

    def labels(self) -> dict[str, str]:
        return _labels(self.decisions(self.raters))

    def rows_behind(self, shown: str) -> tuple[int, ...] | None:
        """The annotators' answers at the latest moment when their labels were those shown. None if they never were."""
        wanted, _ = split_shown(shown)
        decisions = self.decisions(self.raters)
        for count in range(len(decisions), -1, -1):
            standing = {entry.answer.person: entry for entry in decisions[:count]}.values()
            if shown_text(_labels(standing).values()) == wanted:
                return tuple(sorted(entry.row for entry in standing))
        return None

    def rulings(self, adjudicators: Collection[str]) -> list[Entry]:
        """Each overrules those before it."""
        return sorted((entry for entry in self.decisions(adjudicators) if entry.weighed is not None), key=_recency)

    def labels_weighed(self, ruling: Entry) -> dict[str, str]:
        return _labels(entry for entry in self.entries if entry.row in (ruling.weighed or ()))

    def labels_before(self, ruling: Entry) -> dict[str, str]:
        """Those that it weighed, and the first label of anyone who had not answered by then."""
        first_labels = _labels(reversed(self.decisions(self.raters)))
        weighed = self.labels_weighed(ruling)
        return {person: weighed.get(person, first_labels[person]) for person in self.labels()}

    def notes(self, people: Collection[str]) -> dict[str, str]:
        """Each person's last note from each source, whether or not a label came with it. Like a label, it stays."""
        answers = (entry.answer for entry in self.entries)
        last = {(a.person, a.source): a.note for a in answers if a.note and a.person in people}
        notes: dict[str, dict[str, None]] = {}
        for (person, _), note in last.items():
            notes.setdefault(person, {})[note] = None
        return {person: "\n".join(written) for person, written in notes.items()}


def _labels(entries: Iterable[Entry]) -> dict[str, str]:
    """Each person's last label among the entries."""
    return {entry.answer.person: entry.answer.label for entry in entries if entry.answer.label}


def _recency(entry: Entry) -> tuple[int, int]:
    """A ruling on later answers is the later ruling, in whichever order the two were pulled."""
    return max(entry.weighed or (), default=0), entry.row
