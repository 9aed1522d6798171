"""Decide what a person's Label Studio tasks say."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from qam.annotation.campaign import Campaign
from qam.annotation.history import BLANK, DELETED, Answer, renamed_shown
from qam.annotation.studio.accounts import Doubts
from qam.annotation.studio.annotations import Annotation, ExportedTask
from qam.labels import Scheme, fold

log = logging.getLogger(__name__)

SOURCE = "label-studio"


def read_choice(annotation: Annotation) -> tuple[str | None, str]:
    """The one choice that was made, or why there is none. A skip keeps whatever was selected, so it comes first."""
    choices = list(dict.fromkeys(choice for made in annotation.choices.values() for choice in made))
    if annotation.skipped:
        return None, "skipped"
    if len(choices) == 1:
        return choices[0], ""
    return None, f"several labels ({', '.join(choices)})" if choices else BLANK


def last_word(annotations: Sequence[Annotation]) -> Annotation:
    """The latest annotation, though a skip does not take back an answer."""
    return next((annotation for annotation in reversed(annotations) if not annotation.skipped), annotations[-1])


def _interference(annotation: Annotation, person: str) -> str:
    """Only an e-mail address says which account is the person's own."""
    for verb, account in (("made", annotation.made_by), ("edited", annotation.edited_by)):
        if "@" in person and fold(account.email) != fold(person):
            return f"{verb} by {account}, not by {person}"
    return ""


def _judge(annotations: Sequence[Annotation], person: str, scheme: Scheme) -> tuple[Annotation, str | None, str]:
    own = [annotation for annotation in annotations if not _interference(annotation, person)]
    interference = next(filter(None, (_interference(annotation, person) for annotation in reversed(annotations))), "")
    if not own:
        return annotations[-1], None, interference
    latest = last_word(own)
    choice, problem = read_choice(latest)
    label = scheme.find(choice) if choice else None
    if choice and not label:
        problem = scheme.complaint(choice).rstrip(".")
    by_account = {a.made_by: scheme.find(found) or found for a in own if (found := read_choice(a)[0])}
    if len(set(by_account.values())) > 1:
        return latest, None, f"{' and '.join(map(str, by_account))} gave different labels; delete the wrong one"
    return latest, label, problem or (interference and f"a further answer was {interference}")


def _notes(annotations: Sequence[Annotation], person: str) -> str:
    """Those of all the person's annotations, so that a note on a skip outlives a second try."""
    notes = (annotation.note for annotation in annotations if not _interference(annotation, person))
    return "\n".join(dict.fromkeys(filter(None, notes)))


def _is_correction(draft: Annotation, submitted: Annotation, person: str) -> bool:
    """A draft that was put back to what was submitted is none, nor is one that Label Studio kept from before."""
    is_leftover = draft.changed_at < submitted.changed_at
    says_the_same = (read_choice(draft), draft.note) == (read_choice(submitted), submitted.note)
    return not (is_leftover or says_the_same or _interference(draft, person))


def _with_draft(campaign: Campaign, answer: Answer, draft: Annotation) -> list[Answer]:
    """The answer, and after it the problem that a correction waits as a draft.

    An answer that was pulled before is left out. It differs from the problem, so each pull would store both again.
    """
    problem = f"a draft that changes the submitted {answer.label}; open the task and click Update"
    same_task = [
        known
        for known in campaign.history(answer.item, answer.person)
        if (known.label or known.withdraws) and known.asked_in == answer.asked_in
    ]
    is_pulled = bool(same_task) and (same_task[-1].label, same_task[-1].note) == (answer.label, answer.note)
    drafted = read_choice(draft)[0] or ""
    held_back = answer._replace(label=None, problem=problem, draft=campaign.former.get(drafted, drafted))
    return [held_back] if is_pulled else [answer, held_back]


def pulled_from(campaign: Campaign, item: str, person: str, task: int | None) -> Answer | None:
    """The person's standing answer, if it came from a task with this number."""
    given = campaign.answer(item, person)
    return given if given and (given.source, given.place) == (SOURCE, f"task {task}") else None


def _deletion(campaign: Campaign, item: str, person: str, copies: Sequence[ExportedTask]) -> list[Answer]:
    """The withdrawal of an answer that is gone from its task. One that went with its task or project stays.

    Another server, or one restored from a backup, may have a task of that number. But that task was made after the
    answer, or nobody has touched it.
    """
    if any(annotation.choices and not annotation.skipped for task in copies for annotation in task.annotations):
        return []
    return [
        given._replace(label=None, problem=DELETED, changed_at=task.touched_at, seconds=0)
        for task in copies
        if task.touched_at and (given := pulled_from(campaign, item, person, task.id))
        if task.created_at <= given.changed_at
    ]


def _held_back(campaign: Campaign, answer: Answer, annotation: Annotation, doubts: Doubts) -> Answer:
    """An answer that an earlier qam pulled does not say which account gave it, and stays as it was taken."""
    problem = doubts.get(annotation.made_by.id) or doubts.get(annotation.edited_by.id)
    before = pulled_from(campaign, answer.item, answer.person, annotation.task) if problem else None
    if not problem or (before and before.account is None and before.label == answer.label):
        return answer
    return answer._replace(label=None, problem=problem, note="")


def answers_of(campaign: Campaign, person: str, tasks: Iterable[ExportedTask], doubts: Doubts) -> list[Answer]:
    """What each task that was worked on says, however many copies or annotations it has."""
    copies: dict[tuple[str, str], list[ExportedTask]] = defaultdict(list)
    strangers = 0
    for task in tasks:
        item = str(task.data.get("item"))
        if campaign.may_answer(item, person):
            copies[item, renamed_shown(str(task.data.get("answers", "")), campaign.former)].append(task)
        else:
            strangers += 1
    if strangers:
        log.warning("%s: %d task(s) are not this campaign's work for them, and were ignored.", person, strangers)
    answers = []
    for (item, shown), found in copies.items():
        answers += _deletion(campaign, item, person, found)
        annotations = sorted((a for task in found for a in task.annotations), key=lambda a: a.changed_at)
        if annotations:
            used, label, problem = _judge(annotations, person, campaign.question(item).scheme)
            note, place = _notes(annotations, person), f"task {used.task}"
            changed_at = annotations[-1].changed_at
            answer = Answer(item, person, SOURCE, label, problem, note, shown, place, changed_at, used.seconds)
            answer = _held_back(campaign, answer._replace(account=used.made_by.id), used, doubts)
            correction = next((d for task in found for d in task.drafts if _is_correction(d, used, person)), None)
            answers += _with_draft(campaign, answer, correction) if answer.label and correction else [answer]
        elif draft := next((task for task in found if task.drafts), None):
            answers.append(Answer(item, person, SOURCE, None, "a draft, not submitted", "", shown, f"task {draft.id}"))
    return answers
