"""Where a campaign stands."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from qam.annotation.campaign import ADJUDICATOR, MAIN, PILOT, Answer, Campaign, State, open_campaign
from qam.annotation.pages import Page
from qam.annotation.questions import EVIDENCE, NO
from qam.annotation.ratings import bare_ratings, sentence_and_claims
from qam.files.text import PathLike


@dataclass
class _Work:
    """One person's part of one question."""

    done: int = 0
    open: int = 0
    pages_done: int = 0
    pages_open: int = 0
    late: int = 0
    # For each page that Label Studio timed.
    seconds: list[float] = field(default_factory=list)
    redo: list[dict[str, str]] = field(default_factory=list)
    held_back: list[dict[str, str]] = field(default_factory=list)
    notes: list[dict[str, str]] = field(default_factory=list)


def _add_page(work: _Work, campaign: Campaign, page: Page, person: str, said: dict[str, list[Answer]]) -> None:
    """`said` is all that came back from the person about the page's items."""
    histories = campaign.histories
    # An answer whose correction waits is still done, and listed as held back.
    still_open = {item for item in campaign.asked_on(page, person) if not histories[item].waiting_correction(person)}
    answered = {item for item in said if item not in still_open and histories[item].is_answered_by(person)}
    is_theirs = campaign.roles[person] == ADJUDICATOR or person in campaign.raters[page.id]
    done = answered if is_theirs else set()
    work.done += len(done)
    work.open += len(still_open)
    work.late += len(answered - done)
    work.pages_open += bool(still_open)
    work.pages_done += bool(done and not still_open)
    if seconds := max((a.seconds for answers in said.values() for a in answers if a.label), default=0):
        work.seconds.append(seconds)
    # What is wrong with a whole page, such as a skip, is listed once.
    listed: set[tuple[str, str]] = set()
    for item, answers in said.items():
        last = answers[-1]
        if last.problem and (item in still_open or item in done) and (last.problem, last.place) not in listed:
            listed.add((last.problem, last.place))
            entries = work.redo if item in still_open else work.held_back
            entries.append({"item": item, "problem": last.problem, "place": last.place})
        if any(answer.note for answer in answers):
            work.notes.append({"item": item, "note": campaign.histories[item].notes([person])[person]})


def _work(campaign: Campaign, pages: Sequence[Page]) -> dict[str, _Work]:
    work = {person: _Work() for person in campaign.roles}
    for page in pages:
        said: dict[str, dict[str, list[Answer]]] = {
            name: {} for name in (*campaign.raters[page.id], campaign.adjudicator)
        }
        for item in page.items:
            for entry in campaign.histories[item].entries:
                said.setdefault(entry.answer.person, {}).setdefault(item, []).append(entry.answer)
        for person, theirs in said.items():
            _add_page(work[person], campaign, page, person, theirs)
    return work


def _minutes_left(campaign: Campaign, work: Sequence[dict[str, _Work]], person: str) -> float | None:
    """Open pages at the person's median time for a page of that question, or else that of the others in their role.

    A median, since a page may have stood open over lunch. None where nobody has been timed.
    """
    seconds = 0.0
    for of_question in work:
        peers = [
            s
            for name, its in of_question.items()
            if campaign.roles[name] == campaign.roles[person]
            for s in its.seconds
        ]
        own = of_question[person]
        if own.pages_open and not peers:
            return None
        seconds += own.pages_open and own.pages_open * median(own.seconds or peers)
    return round(seconds / 60, 1)


def _progress(parts: Sequence[_Work]) -> dict[str, int]:
    return {
        "assigned": sum(part.done + part.open for part in parts),
        "done": sum(part.done for part in parts),
        "pages": sum(part.pages_done + part.pages_open for part in parts),
        "pages_done": sum(part.pages_done for part in parts),
    }


def _person_status(campaign: Campaign, work: Sequence[dict[str, _Work]], person: str) -> dict[str, Any]:
    parts = [of_question[person] for of_question in work]
    return {
        "role": campaign.roles[person],
        "active": person in campaign.active,
        **_progress(parts),
        "minutes_left": _minutes_left(campaign, work, person),
        "project_id": campaign.projects[person][1] if person in campaign.projects else None,
        "redo": [entry for part in parts for entry in part.redo],
        "held_back": [entry for part in parts for entry in part.held_back],
        "answered_after_reassignment": sum(part.late for part in parts),
        "notes": [entry for part in parts for entry in part.notes],
    }


def _question_status(
    campaign: Campaign, question: str, pages: Sequence[Page], work: dict[str, _Work]
) -> dict[str, Any]:
    from qam.metrics.agreement.coefficients import pooled_kappa

    states = Counter(campaign.verdict(item)[0] for page in pages for item in page.items)
    main, pilot = (bare_ratings(campaign, name, question) for name in (MAIN, PILOT))
    return {
        "items": states.total(),
        **{state.value: states[state] for state in State},
        "pages": len(pages),
        "pilot_items": sum(len(page.items) for page in pages if campaign.rounds[page.id] == PILOT),
        "kappa": pooled_kappa(main),
        "pilot_kappa": pooled_kappa(pilot),
        "changed_after_ruling": main.changed_after_ruling + pilot.changed_after_ruling,
        "people": {person: _progress([its]) for person, its in work.items()},
    }


def _two_types(campaign: Campaign) -> list[dict[str, Any]]:
    """Sentences that are evidence for several claims, and were settled with different types. The corpus keeps each."""
    settled: dict[tuple[str, str, int], dict[str, str]] = defaultdict(dict)
    for page in campaign.counted_pages(EVIDENCE):
        for number, item in zip(page.numbers, page.items, strict=True):
            if (label := campaign.verdict(item)[1]) and label != NO:
                settled[*page.key, number][item] = label
    return [
        {"document": doc_id, "topic": topic, "sentence": number, "types": types}
        for (doc_id, topic, number), types in settled.items()
        if len(set(types.values())) > 1
    ]


def campaign_status(workspace: PathLike) -> dict[str, Any]:
    """What `qam annotate status --json` prints. The four states add up to `items`.

    A campaign of two questions has the same figures for each under `questions`, and its `kappa` is that of the first.

    >>> _ = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.campaign_status("campaign")["waiting"]
    5
    """
    with open_campaign(workspace) as campaign:
        pages = {question: campaign.counted_pages(question) for question in campaign.questions}
        work = {question: _work(campaign, its) for question, its in pages.items()}
        questions = {name: _question_status(campaign, name, pages[name], work[name]) for name in pages}
        summed = ("items", *(state.value for state in State), "pages", "pilot_items", "changed_after_ruling")
        status = next(iter(questions.values())) | {key: sum(its[key] for its in questions.values()) for key in summed}
        status["people"] = {person: _person_status(campaign, list(work.values()), person) for person in campaign.roles}
        if campaign.reach is not None:
            suspended = len(campaign.pages) - status["pages"]
            status |= {"questions": questions, "suspended_claims": suspended, "two_types": _two_types(campaign)}
        return status


def item_history(workspace: PathLike, item: str) -> dict[str, Any]:
    """An item, its state, and everything that ever came back about it, oldest first.

    >>> import csv
    >>> _ = qam.init_campaign("sample/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva")
    >>> _ = qam.push("campaign", sheets="sheets", format="csv")
    >>> with open("sheets/ana.csv", encoding="utf-8") as sheet:
    ...     item = next(csv.DictReader(sheet))["id"]
    >>> qam.item_history("campaign", item)["state"]
    'waiting'
    """
    with open_campaign(workspace) as campaign:
        item = campaign.item(item)
        page, (state, label) = campaign.page_of[item], campaign.verdict(item)
        sentence, claims = sentence_and_claims(campaign, page, item)
        place = vars(page.item) if page.item else {"page": page.id, "number": page.number_of(item)}
        return {
            "id": item,
            "question": page.question,
            "doc_id": page.doc_id,
            "topic": page.topic,
            "claims": claims,
            "sentence": sentence,
            **place,
            "round": campaign.rounds[page.id],
            "annotators": campaign.raters[page.id],
            "counts": campaign.counts(page),
            "state": state.value,
            "label": label,
            "history": [answer._asdict() for answer in campaign.history(item)],
        }
