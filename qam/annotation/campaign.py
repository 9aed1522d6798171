"""What follows from a campaign's rows: which pages open, which count, and what each person is still asked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from qam.annotation.checks import CHECK
from qam.annotation.history import Answer, State, Step
from qam.annotation.pages import Page
from qam.annotation.pairing import Dealt, least_loaded
from qam.annotation.question import NO, Question
from qam.annotation.stored import ADJUDICATOR, ANNOTATOR, StoredCampaign
from qam.annotation.workspace import Workspace, open_workspace
from qam.errors import QamError, suggest
from qam.files.text import PathLike
from qam.labels import fold
from qam.metrics.agreement.ratings import MAIN
from qam.schema import Key


class Campaign(StoredCampaign):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._open_pages_after(self.histories)

    def store(self, answers: Sequence[Answer]) -> None:
        super().store(answers)
        self._open_pages_after(answer.item for answer in answers)

    def _open_pages_after(self, items: Iterable[str]) -> None:
        """Add the pages that are called for by those of the items that are newly settled with a mark.

        It follows from the stored rows alone, so the next command opens what a killed one did not. The pages may then
        go to other pairs, with loads as even.
        """
        opened, histories = {page.claim_item for page in self.pages.values()}, self.histories
        with_marks = {its for its in set(histories.values()) if its.by_answers[1] not in (None, NO)}
        marked = {item for item in items if histories[item] in with_marks} - opened
        pages = (page for page in self.pages.values() if not marked.isdisjoint(page.items) and self.counts(page))
        settled = [(page, item) for page in pages for item in page.items if item in marked]
        for question in self.questions.values():
            new: dict[str, list[Page]] = defaultdict(list)
            for page, item in settled:
                if following := question.opened_by(page, item):
                    new[self.rounds[page.id]].append(following)
            main = new.pop(MAIN, [])
            for pilot, its in new.items():
                self.assign([(page, self.annotators) for page in its], pilot)
            if main:
                pairs = question.next_pairs(self.team, self.dealt(opened=True), len(main))
                self.assign(self.with_second_reader(list(zip(main, pairs, strict=True)), self.shared_with_model), MAIN)

    def with_second_reader(self, dealt: Sequence[Dealt], documents: Collection[Key]) -> Sequence[Dealt]:
        """The pages of these documents go to the least loaded annotators and the model, in place of their pairs."""
        if not (self.has_second_reader and self.second_reader):
            return dealt
        loads = Counter(name for page, names in self.raters.items() if self.rounds[page] == MAIN for name in names)
        loads.update(name for page, names in dealt if page.key not in documents for name in names)
        people = iter(least_loaded(self.annotators, loads, sum(page.key in documents for page, _ in dealt)))
        return [(page, (next(people), self.second_reader) if page.key in documents else pair) for page, pair in dealt]

    def read_with_model(self) -> set[Key]:
        """The documents in which the second reader's labels count."""
        pages = self.counted_pages() if self.second_reader else ()
        return {page.key for page in pages if self.second_reader in self.raters[page.id]}

    def dealt(self, *, opened: bool) -> int:
        """The number of pages in the main round that a settled claim has `opened`, or of the others."""
        return sum(bool(page.claim_item) == opened and self.rounds[page.id] == MAIN for page in self.pages.values())

    @property
    def pilots(self) -> list[str]:
        """The names of their rounds, in order."""
        return [name for name in dict.fromkeys(self.rounds.values()) if name not in (MAIN, CHECK)]

    def unasked(self) -> list[Page]:
        """The pages that the corpus calls for and nobody has been given yet, in reading order."""
        return [
            page for its in self.questions.values() for page in its.unasked(self.corpus, self.counted_pages(its.name))
        ]

    def counts(self, page: Page) -> bool:
        """While a claim is withdrawn or in dispute, the answers on its evidence are kept, and do not count.

        A correction that only waits takes no page of evidence away from people. A check never counts.
        """
        if page.claim_item is None:
            return self.rounds[page.id] != CHECK
        return self.histories[page.claim_item].by_answers[1] not in (None, NO)

    def counted_pages(self, question: str | None = None) -> list[Page]:
        return [page for page in self.pages.values() if question in (None, page.question) and self.counts(page)]

    def question(self, item: str) -> Question:
        return self.questions[self.page_of[item].question]

    def person(self, typed: str) -> str:
        name = next((name for name in self.roles if fold(name) == fold(typed)), None)
        if name is None:
            raise QamError(f"{typed!r} is not in this campaign. {suggest(typed, self.roles)}")
        return name

    def item(self, typed: str) -> str:
        if fold(typed) not in self.histories:
            raise QamError(
                f"There is no item {typed!r}. Ids look like {next(iter(self.histories))}; sheets and tasks show them."
            )
        return fold(typed)

    def may_answer(self, item: str, person: str) -> bool:
        page = self.page_of.get(item)
        return page is not None and (self.roles[person] == ADJUDICATOR or person in self._assigned[page.id])

    def history(self, item: str, person: str | None = None) -> list[Answer]:
        return [entry.answer for entry in self.entries[item] if person in (None, entry.answer.person)]

    def _whole(self, item: str, step: Step | None) -> Answer | None:
        return step and self.entries[item][step.position].answer

    def answer(self, item: str, person: str) -> Answer | None:
        """The person's last real answer, unless they withdrew it. A skip or a lost task does not take it away."""
        return self._whole(item, self.histories[item].answer(person))

    def waiting_correction(self, item: str, person: str) -> Answer | None:
        return self._whole(item, self.histories[item].waiting_corrections.get(person))

    def notes(self, item: str) -> dict[str, str]:
        """By annotator, including one who left a note and whose work then moved on."""
        return {
            name: note
            for name, note in self.histories[item].notes.items()
            if self.roles[name] == ANNOTATOR and name not in self.redone
        }

    def their_notes(self, item: str) -> str:
        """As the adjudicator gets them. Sorted, so that their order does not tell who wrote which."""
        return "\n".join(sorted(self.notes(item).values()))

    def shown(self, item: str) -> str:
        return self.histories[item].shown

    def verdict(self, item: str) -> tuple[State, str | None]:
        return self.histories[item].verdict

    def asked_on(self, page: Page, person: str) -> list[str]:
        """The page's items that the person still has to answer, or to finish correcting, if the page counts."""
        is_theirs = person == self.adjudicator or person in self.raters[page.id]
        return [item for item in page.items if self.histories[item].asks(person)] if is_theirs else []

    def work_of(self, person: str) -> list[Page]:
        """In order, the pages that the person may be shown, answered or not."""
        if self.roles[person] == ADJUDICATOR:
            return self.counted_pages()
        own = [page for page in self.pages.values() if person in self._assigned[page.id] and self.counts(page)]
        return self.checks.mixed_into(own, person) if self.checks.pages else own

    def open_pages(self, person: str) -> list[Page]:
        return [page for page in self.work_of(person) if self.asked_on(page, person)]

    def open_items(self, person: str) -> list[str]:
        """What the person still has to answer for the corpus, in reading order."""
        return [item for page in self.counted_pages() for item in self.asked_on(page, person)]


@contextmanager
def open_campaign(workspace: PathLike, *, writing: bool = False) -> Iterator[Campaign]:
    with open_workspace(workspace, writing=writing) as opened:
        yield Campaign(opened)
