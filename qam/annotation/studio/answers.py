"""Decide what a person's Label Studio tasks say."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

from qam.annotation.campaign import Answer, Campaign
from qam.annotation.studio.annotations import Annotation, ExportedTask
from qam.schema import Scheme, fold

log = logging.getLogger(__name__)

SOURCE = "label-studio"


def read_choice(annotation: Annotation) -> tuple[str | None, str]:
    """The one choice that was made, or why there is none. A skip keeps whatever was selected, so it comes first."""
    choices = list(dict.fromkeys(choice for made in annotation.choices.values() for choice in made))
    if annotation.skipped:
        return None, "skipped"
    if len(choices) == 1:
        return choices[0], ""
    return None, f"several labels ({', '.join(choices)})" if choices else "submitted without a label"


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
    by_account = {a.made_by: found for a in own if (found := read_choice(a)[0])}
    if len(set(by_account.values())) > 1:
        return latest, None, f"{' and '.join(map(str, by_account))} gave different labels; delete the wrong one"
    return latest, label, problem or (interference and f"a further answer was {interference}")


def answers_of(campaign: Campaign, person: str, tasks: Iterable[ExportedTask]) -> list[Answer]:
    """One answer for each task that was worked on, however many copies or annotations it has."""
    copies: dict[tuple[str, str], list[ExportedTask]] = defaultdict(list)
    strangers = 0
    for task in tasks:
        item = str(task.data.get("item"))
        if campaign.may_answer(item, person):
            copies[item, str(task.data.get("answers", ""))].append(task)
        else:
            strangers += 1
    if strangers:
        log.warning("%s: %d task(s) are not this campaign's work for them, and were ignored.", person, strangers)
    answers = []
    for (item, shown), found in copies.items():
        annotations = sorted((a for task in found for a in task.annotations), key=lambda a: a.changed_at)
        if annotations:
            used, label, problem = _judge(annotations, person, campaign.scheme)
            note = "" if _interference(used, person) else used.note
            place = f"task {used.task}"
            answers.append(Answer(item, person, SOURCE, label, problem, note, shown, place, annotations[-1].changed_at))
        elif draft := next((task for task in found if task.drafts), None):
            answers.append(Answer(item, person, SOURCE, None, "a draft, not submitted", "", shown, f"task {draft.id}"))
    return answers
