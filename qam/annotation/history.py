"""All that came back about one item, and what follows from it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

COMMAND = "command"
# The problems by which a person takes an answer back. Workspaces store these words.
CLEARED, DELETED = "the label was cleared, so it is asked again", "the answer was deleted, so it is asked again"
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

    @property
    def withdraws(self) -> bool:
        return self.problem in (CLEARED, DELETED)

    @property
    def asked_in(self) -> tuple[str, str, str]:
        """The task or the row of a sheet that it came from."""
        return self.person, self.source, self.shown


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
        """The entries in which these people chose a label, or withdrew one.

        A sheet or task that repeats its label, because its note was edited, chooses nothing. So it cannot bring back
        a label that was changed elsewhere.
        """
        said: dict[tuple[str, str, str], str] = {}
        chosen = []
        for entry in self.entries:
            answer = entry.answer
            if answer.person not in people:
                continue
            if answer.label:
                if said.get(answer.asked_in) != answer.label or answer.source == COMMAND:
                    chosen.append(entry)
                said[answer.asked_in] = answer.label
            elif answer.withdraws:
                chosen.append(entry)
                said = {where: label for where, label in said.items() if where[::2] != (answer.person, answer.shown)}
        return chosen

    def answer(self, person: str) -> Answer | None:
        """The person's standing answer, with the note that it has now."""
        decisions = _since_withdrawal(self.decisions([person]))
        if not decisions:
            return None
        last = max(decisions, key=self._recency).answer
        answers = (entry.answer for entry in reversed(self.entries))
        return next(a for a in answers if (a.asked_in, a.label) == (last.asked_in, last.label))

    def waiting_correction(self, person: str) -> Answer | None:
        """What the place of the person's answer says now, if that is a change that does not count yet.

        It may be a draft, a mistyped label, or an older copy. A ruling by `qam annotate rule` ends the wait.
        """
        if all(entry.answer.label for entry in self.entries) or not (given := self.answer(person)):
            return None
        answers = (entry.answer for entry in reversed(self.entries))
        last = next(a for a in answers if a.asked_in == given.asked_in or a.source == COMMAND)
        return last if last.problem and not last.label and last.draft != given.label else None

    def is_answered_by(self, person: str) -> bool:
        answers = (entry.answer for entry in reversed(self.entries))
        return next((bool(a.label) for a in answers if a.person == person and (a.label or a.withdraws)), False)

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
        """Each overrules those before it. One that is withdrawn takes those that it overruled with it."""
        return self._in_order(_since_withdrawal(self.decisions(adjudicators)))

    def _in_order(self, decisions: Iterable[Entry]) -> list[Entry]:
        """The rulings among them."""
        return sorted((entry for entry in decisions if entry.weighed is not None), key=self._recency)

    def _recency(self, entry: Entry) -> tuple[int, int]:
        """A ruling on later answers is the later ruling, in whichever order the two were pulled.

        The answers of someone from whom the item was taken since are no part of that.
        """
        if not entry.weighed:
            return 0, entry.row
        rows = (e.row for e in self.entries if e.row in entry.weighed and e.answer.person in self.raters)
        return max(rows, default=0), entry.row

    def labels_weighed(self, ruling: Entry) -> dict[str, str]:
        return _labels(entry for entry in self.entries if entry.row in (ruling.weighed or ()))

    def independent_labels(self, adjudicators: Collection[str]) -> dict[str, str]:
        """Those that the first ruling weighed, and the first label of anyone who had not answered by then."""
        rulings = self._in_order(self.decisions(adjudicators))
        if not rulings:
            return self.labels()
        first_labels = _labels(entry for entry in reversed(self.decisions(self.raters)) if entry.answer.label)
        weighed = self.labels_weighed(rulings[0])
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
    """Each person's last label among the entries, unless they withdrew it."""
    last = {entry.answer.person: entry.answer.label for entry in entries}
    return {person: label for person, label in last.items() if label}


def _since_withdrawal(decisions: list[Entry]) -> list[Entry]:
    return decisions[max((n for n, entry in enumerate(decisions, 1) if not entry.answer.label), default=0) :]
