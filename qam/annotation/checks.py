"""Pages whose answers are known. A newcomer qualifies on some, and the others are mixed into everyone's work.

Who gets which follows from the stored rows, so none is assigned. Only a person's first answers are scored, since
after those she may have been shown the known ones.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from qam.annotation.history import History
from qam.annotation.pages import Page
from qam.annotation.question import NO, Question
from qam.schema import Document

CHECK = "check"
# A newcomer gets so many pages at a time, until her F1 on those reaches the pass mark or none is left.
QUALIFYING_PAGES = 3
PASS_MARK = 0.6
# Of a person's own pages, for each one that is mixed in.
PAGES_PER_CHECK = 10


def check_pages(questions: Sequence[Question], documents: Iterable[Document]) -> list[Page]:
    """The questions take turns. A document serves only one, or its page of evidence would give its claims away."""
    pages: dict[str, list[Page]] = {question.name: [] for question in questions}
    for document in documents:
        for question in sorted(questions, key=lambda question: len(pages[question.name])):
            asked = question.without_answer(document)
            if asked and (new := list(question.pages_of(asked))):
                pages[question.name] += new
                break
    return [page for turn in zip_longest(*pages.values()) for page in turn if page]


class Checks:
    """`known` has each item's label. `histories` are the campaign's, and change with it."""

    def __init__(self, pages: Sequence[Page], known: Mapping[str, str], histories: Mapping[str, History]) -> None:
        self.pages, self._known, self._histories = pages, known, histories

    def _first_labels(self, page: Page, person: str) -> dict[str, str]:
        """Empty until the person has answered the whole page."""
        labels = {}
        for item in page.items:
            answers = (step.answer for step in self._histories[item].steps)
            if not (label := next((its.label for its in answers if its.person == person and its.label), None)):
                return {}
            labels[item] = label
        return labels

    def answered(self, person: str) -> list[Page]:
        return [page for page in self.pages if self._first_labels(page, person)]

    def f1(self, pages: Iterable[Page], person: str) -> float:
        """Of the marks, each with its label. Rightly marking nothing is a full score."""
        pairs = [
            (label, self._known[item]) for page in pages for item, label in self._first_labels(page, person).items()
        ]
        marks = sum(label != NO for pair in pairs for label in pair)
        return 2 * sum(given == known != NO for given, known in pairs) / marks if marks else 1.0

    def qualifying(self, person: str) -> Sequence[Page]:
        """All that the person has been given for it so far."""
        size = stop = min(QUALIFYING_PAGES, math.ceil(len(self.pages) / 2))
        while stop < len(self.pages):
            last = self.pages[stop - size : stop]
            if not all(self._first_labels(page, person) for page in last) or self.f1(last, person) >= PASS_MARK:
                break
            stop += size
        return self.pages[:stop]

    def is_qualified(self, person: str) -> bool:
        return all(self._first_labels(page, person) for page in self.qualifying(person))

    def differences(self, person: str) -> dict[str, tuple[str, str]]:
        """By item of a qualifying page: the person's label, and the known one."""
        given = (entry for page in self.qualifying(person) for entry in self._first_labels(page, person).items())
        return {item: (label, self._known[item]) for item, label in given if label != self._known[item]}

    def mixed_into(self, own: Sequence[Page], person: str) -> list[Page]:
        """The person's work. Her own pages come only once she has qualified."""
        work = list(self.qualifying(person))
        if not self.is_qualified(person):
            return work
        waiting, seen = defaultdict(list), defaultdict[str, int](int)
        for page in reversed(self.pages[len(work) :]):
            waiting[page.question].append(page)
        due: list[Page] = []
        for page in own:
            if seen[page.question] % PAGES_PER_CHECK == 0 and waiting[page.question]:
                due.append(waiting[page.question].pop())
            seen[page.question] += 1
            # Between two documents, and at no place that people could learn.
            if due and work[-1].key != page.key and random.Random(f"{person} {page.id}").random() < 0.4:
                work.append(due.pop(0))
            work.append(page)
        return work + due
