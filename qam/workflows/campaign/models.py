"""Have a model answer a campaign's pages. The workspace is held only while answers are stored."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.model_pages import give_up, queries_of, record_model, take_labels, unanswered
from qam.annotation.stored import MODEL, SECOND_READER
from qam.annotation.workspace import Workspace, open_workspace, writing_lock
from qam.errors import ModelUnavailable, QamError
from qam.files.text import PathLike
from qam.models.llm.settings import Model
from qam.models.predictors import report_account
from qam.progress import progress
from qam.workflows.campaign.members import Member, enrol, open_member, reopen_member

log = logging.getLogger(__name__)

# A kill loses the work on no more than these.
_PAGES_AT_ONCE = 100


class ModelAtWork:
    """It keeps the campaign and the model in memory. `store` must have been opened without keeping its lock."""

    def __init__(self, store: Workspace, member: Member | None = None) -> None:
        self._store, self._member = store, member
        self._campaign: Campaign | None = None
        self._outside_changes = 0
        # Pages on which the model failed, and that nobody waits for. Only a new command asks for them again.
        self._passed_over: set[str] = set()

    @contextmanager
    def _held(self) -> Iterator[Campaign]:
        with writing_lock(self._store.folder), self._store.transaction():
            if self._campaign is None or self._store.outside_changes() != self._outside_changes:
                self._outside_changes, self._campaign = self._store.outside_changes(), Campaign(self._store)
            campaign, self._campaign = self._campaign, None
            yield campaign
            self._campaign = campaign

    def as_second_reader(self, stop: threading.Event | None = None) -> None:
        """It does nothing in a campaign that has none."""
        if not any([on for role, on in self._store.rows("people", "role", "active") if role == SECOND_READER][-1:]):
            return
        with self._held() as campaign:
            name = str(campaign.second_reader)
            has_work = any(page.id not in self._passed_over for page in unanswered(campaign, name))
        if has_work:
            self._member = self._member or reopen_member(campaign, name)
            self.answer(self._member, stop)

    def answer(self, member: Member, stop: threading.Event | None = None) -> dict[str, Any]:
        """Its own answers may settle claims, and so open further pages. It goes on until none is left."""
        failures, answered, handed_on = Counter[str](), 0, 0
        tried = set(self._passed_over)
        while not (stop and stop.is_set()):
            with self._held() as campaign:
                pages = [page for page in unanswered(campaign, member.name) if page.id not in tried]
                queries = queries_of(campaign, sorted(pages, key=lambda page: page.key))
            if not queries:
                break
            names = list(queries)
            with progress(f"{member.name} is answering, pages", len(names)) as advance:
                for start in range(0, len(names), _PAGES_AT_ONCE):
                    batch = names[start : start + _PAGES_AT_ONCE]
                    judged = dict(zip(batch, member.predictor.judge([queries[page] for page in batch]), strict=True))
                    labels = {page: its.labels for page, its in judged.items() if not its.failure}
                    hopeless = [page for page, its in judged.items() if its.failure and not its.passing]
                    with self._held() as campaign:
                        record_model(campaign, member.name, member.settings, member.predictor.account())
                        take_labels(campaign, member.name, labels)
                        moved = give_up(campaign, member.name, hopeless)
                    if moved:  # The campaign in memory does not know that.
                        self._campaign = None
                    failures.update(its.failure for its in judged.values() if its.failure)
                    answered, handed_on = answered + len(labels), handed_on + moved
                    self._passed_over.update(hopeless)
                    advance(len(batch))
                    if stop and stop.is_set():
                        break
            tried.update(names)
        for failure, count in failures.items():
            log.warning("%s has no answer on %d page(s). %s", member.name, count, failure)
        if handed_on:
            log.warning("%d page(s) go to a second person in place of %s.", handed_on, member.name)
        return {"name": member.name, "answered": answered, "failed": failures.total()}

    def report(self) -> None:
        report_account(self._member and self._member.predictor.account())


def answer_as_second_reader(workspace: PathLike) -> QamError | None:
    """Returns what kept the model from it, since that must not hold up the people's work."""
    with open_workspace(workspace, writing=True, keep_lock=False) as store:
        at_work = ModelAtWork(store)
        try:
            at_work.as_second_reader()
        except QamError as error:
            return ModelUnavailable(
                f"The people's work was sent, but the second reader could not answer. {error} Push again once that is "
                "mended, or go on without the model: qam annotate reassign --from MODEL --to PERSON"
            )
        finally:
            at_work.report()
    return None


def annotate_with_model(
    workspace: PathLike, model: Model, *, name: str | None = None, device: str | None = None, dry_run: bool = False
) -> dict[str, Any]:
    """Have a model answer the campaign's pages, apart from the people, so that `agreement` can compare it with them.

    Its answers are in no sheet, no dispute, no gold and no figure of the people's. Called again, it answers only the
    pages that are new. Returns its `name`, and how many pages it `answered` and `failed` on. With `dry_run`, it returns
    what `estimate_prediction` does.

    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.annotate_with_model("campaign", "fast")
    {'name': 'fast', 'answered': 5, 'failed': 0}
    """
    with open_campaign(workspace) as campaign:
        member = open_member(model, name, campaign.scheme, device)
        if dry_run:
            return member.predictor.estimate(queries_of(campaign, unanswered(campaign, member.name)).values())
    member.predictor.check_ready()
    with open_campaign(workspace, writing=True) as campaign, campaign.workspace.transaction():
        member = enrol(campaign, member, MODEL)
    with open_workspace(workspace, writing=True, keep_lock=False) as store:
        at_work = ModelAtWork(store, member)
        try:
            result = at_work.answer(member)
        finally:
            at_work.report()
    if result["failed"] and not result["answered"]:
        raise QamError(f"{member.name} could answer none of its {result['failed']} open page(s). Try another model.")
    return result
