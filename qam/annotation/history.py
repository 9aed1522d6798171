"""All that came back about an item, and what follows from it.

A campaign has many thousands of items and only a few different histories. So a history says nothing of which item it
belongs to, or where and when an answer was given. Items with the same one share it, and all that is worked out from it.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

COMMAND = "command"
# The problems by which a person takes an answer back. Workspaces store these words.
CLEARED, DELETED = "the label was cleared, so it is asked again", "the answer was deleted, so it is asked again"
BLANK = "submitted without a label"
# What a history keeps of an answer.
SAID = ("person", "source", "label", "problem", "note", "shown", "draft")
_SEPARATOR = " | "
_REQUEST = re.compile(r" \(request (\d+)\)$")


class State(StrEnum):
    AGREED = "agreed"
    DISPUTED = "disputed"
    ADJUDICATED = "adjudicated"
    WAITING = "waiting"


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
    # The number of the Label Studio account that gave it.
    account: int | None = None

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


class Step(NamedTuple):
    """An answer as a history holds it. Its `position` is that of its entry among the item's."""

    position: int
    answer: Answer
    # For a ruling: the positions of the annotators' answers that it weighed.
    weighed: tuple[int, ...] | None


def shown_text(labels: Iterable[str], request: int = 1) -> str:
    """Sorted, so that their order does not tell who gave which. Labels that were ruled on before make a new request."""
    return _SEPARATOR.join(sorted(labels)) + (f" (request {request})" if request > 1 else "")


def split_shown(shown: str) -> tuple[str, str]:
    """The labels as one text, and the request's number, which is empty for the first."""
    found = _REQUEST.search(shown)
    return (shown[: found.start()], found[1]) if found else (shown, "")


def renamed_shown(shown: str, former: Mapping[str, str]) -> str:
    """The same request, with its labels under their present names."""
    if not (shown and former):
        return shown
    labels, request = split_shown(shown)
    return shown_text((former.get(label, label) for label in labels.split(_SEPARATOR)), int(request or 1))


@dataclass(eq=False)
class History:
    """`raters` have the item now, and the `second_reader` may be one of them. `steps` are oldest first."""

    raters: tuple[str, ...]
    adjudicators: frozenset[str]
    second_reader: str | None
    is_referred: bool
    steps: tuple[Step, ...] = ()
    _following: dict[tuple[object, ...], "History"] = field(default_factory=dict)

    def then(self, said: tuple[Any, ...], weighed: tuple[int, ...] | None = None) -> "History":
        """With one more answer, of which `said` has the `SAID` fields. A ruling's `weighed` can be worked out."""
        following = self._following.get(key := (said, weighed))
        if following is None:
            answer = Answer(item="", **dict(zip(SAID, said, strict=True)))
            if weighed is None and answer.label and answer.person in self.adjudicators:
                weighed = self.behind(answer.shown)
            steps = (*self.steps, Step(len(self.steps), answer, weighed))
            following = self._following[key] = replace(self, steps=steps, _following={})
        return following

    def decisions(self, people: Collection[str]) -> list[Step]:
        """The steps in which these people chose a label, or withdrew one.

        A sheet or task that repeats its label, because its note was edited, chooses nothing. So it cannot bring back
        a label that was changed elsewhere.
        """
        said: dict[tuple[str, str, str], str] = {}
        chosen = []
        for step in self.steps:
            answer = step.answer
            if answer.person not in people:
                continue
            if answer.label:
                if said.get(answer.asked_in) != answer.label or answer.source == COMMAND:
                    chosen.append(step)
                said[answer.asked_in] = answer.label
            elif answer.withdraws:
                chosen.append(step)
                said = {where: label for where, label in said.items() if where[::2] != (answer.person, answer.shown)}
        return chosen

    def answer(self, person: str) -> Step | None:
        """The person's standing answer, with the note that it has now."""
        decisions = _since_withdrawal(self.decisions([person]))
        if not decisions:
            return None
        last = max(decisions, key=self._recency).answer
        return next(
            s for s in reversed(self.steps) if (s.answer.asked_in, s.answer.label) == (last.asked_in, last.label)
        )

    @cached_property
    def waiting_corrections(self) -> dict[str, Step]:
        """By person, what the place of their answer says now, if that is a change that does not count yet.

        It may be a draft, a mistyped label, or an older copy. A ruling by `qam annotate rule` ends the wait.
        """
        waiting = {}
        for person in self.answered_by:
            if standing := self.answer(person):
                given = standing.answer
                last = next(
                    s for s in reversed(self.steps) if s.answer.asked_in == given.asked_in or s.answer.source == COMMAND
                )
                if last.answer.problem and not last.answer.label and last.answer.draft != given.label:
                    waiting[person] = last
        return waiting

    @cached_property
    def answered_by(self) -> set[str]:
        last = {answer.person: answer.label for _, answer, _ in self.steps if answer.label or answer.withdraws}
        return {person for person, label in last.items() if label}

    @cached_property
    def labels(self) -> dict[str, str]:
        """The labels that count: those of the `raters`."""
        return _labels(self.decisions(self.raters))

    def behind(self, shown: str) -> tuple[int, ...] | None:
        """The annotators' answers at the latest moment when their labels were those shown. None if they never were."""
        wanted, _ = split_shown(shown)
        decisions = self.decisions(self.raters)
        for length in range(len(decisions), -1, -1):
            standing = {step.answer.person: step for step in decisions[:length]}.values()
            if shown_text(_labels(standing).values()) == wanted:
                return tuple(sorted(step.position for step in standing))
        return None

    @cached_property
    def rulings(self) -> list[Step]:
        """Each overrules those before it. One that is withdrawn takes those that it overruled with it."""
        return self._in_order(_since_withdrawal(self.decisions(self.adjudicators)))

    def _in_order(self, decisions: Iterable[Step]) -> list[Step]:
        """The rulings among them."""
        return sorted((step for step in decisions if step.weighed is not None), key=self._recency)

    def _recency(self, step: Step) -> tuple[int, int]:
        """A ruling on later answers is the later ruling, in whichever order the two were pulled.

        The answers of someone from whom the item was taken since are no part of that.
        """
        if not step.weighed:
            return -1, step.position
        rows = (e.position for e in self.steps if e.position in step.weighed and e.answer.person in self.raters)
        return max(rows, default=-1), step.position

    def labels_weighed(self, ruling: Step) -> dict[str, str]:
        return _labels(step for step in self.steps if step.position in (ruling.weighed or ()))

    @cached_property
    def independent_labels(self) -> dict[str, str]:
        """Those that the first ruling weighed, and the first label of anyone who had not answered by then.

        A later change may only follow the ruling.
        """
        rulings = self._in_order(self.decisions(self.adjudicators))
        if not rulings:
            return self.labels
        first_labels = _labels(step for step in reversed(self.decisions(self.raters)) if step.answer.label)
        weighed = self.labels_weighed(rulings[0])
        return {person: weighed.get(person, first_labels[person]) for person in self.labels}

    @cached_property
    def peoples_labels(self) -> dict[str, str]:
        """The `independent_labels` without a model's. Agreement is measured on these."""
        return {name: label for name, label in self.independent_labels.items() if name != self.second_reader}

    @cached_property
    def notes(self) -> dict[str, str]:
        """Each person's last note from each source, whether or not a label came with it. Like a label, it stays."""
        answers = (step.answer for step in self.steps)
        last = {(a.person, a.source): a.note for a in answers if a.note}
        notes: dict[str, dict[str, None]] = {}
        for (person, _), note in last.items():
            notes.setdefault(person, {})[note] = None
        return {person: "\n".join(written) for person, written in notes.items()}

    @cached_property
    def shown(self) -> str:
        """The present labels as the adjudicator gets them."""
        if self.rulings and self.labels_weighed(self.rulings[-1]) == self.labels:
            return self.rulings[-1].answer.shown
        last = {step.answer.asked_in: step.answer for step in self.decisions(self.adjudicators)}
        answered = {ruling.shown for ruling in last.values() if ruling.label}
        texts = (shown_text(self.labels.values(), request) for request in count(1))
        return next(text for text in texts if text not in answered)

    @cached_property
    def by_answers(self) -> tuple[State, str | None]:
        """The verdict, but for corrections that wait.

        Only the last ruling counts, and it holds while the answers that it weighed do. When one changes the dispute
        is open again, unless the annotators now all agree with the ruling.
        """
        ruling = self.rulings[-1] if self.rulings else None
        if ruling and self.labels_weighed(ruling).items() <= self.labels.items():
            return State.ADJUDICATED, ruling.answer.label
        if len(self.labels) < len(self.raters):
            return State.WAITING, None
        label, *others = set(self.labels.values())
        unopposed = ruling.answer.label == label if ruling else not self.is_referred
        return (State.AGREED, label) if not others and unopposed else (State.DISPUTED, None)

    @cached_property
    def verdict(self) -> tuple[State, str | None]:
        """The item's state, and its final label if it has one. Nothing is final while a correction waits."""
        state, label = self.by_answers
        if label and not self.waiting_corrections.keys().isdisjoint(self.raters):
            return State.WAITING, None
        if label and self.rulings and self.rulings[-1].answer.person in self.waiting_corrections:
            return State.DISPUTED, None
        return state, label

    def asks(self, person: str) -> bool:
        """Whether the person still has to answer, or to finish correcting."""
        if person in self.adjudicators:
            return self.verdict[0] == State.DISPUTED
        return person in self.raters and (person not in self.answered_by or person in self.waiting_corrections)


def _labels(steps: Iterable[Step]) -> dict[str, str]:
    """Each person's last label among the steps, unless they withdrew it."""
    last = {step.answer.person: step.answer.label for step in steps}
    return {person: label for person, label in last.items() if label}


def _since_withdrawal(decisions: list[Step]) -> list[Step]:
    return decisions[max((n for n, step in enumerate(decisions, 1) if not step.answer.label), default=0) :]
