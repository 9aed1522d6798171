"""Where a campaign stands."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import median
from typing import Any, NamedTuple

from qam.annotation.advice import advice
from qam.annotation.campaign import Campaign, open_campaign
from qam.annotation.history import History, State, Step
from qam.annotation.pages import Page
from qam.annotation.question import NO, Question
from qam.annotation.ratings import in_layers
from qam.annotation.stored import ADJUDICATOR
from qam.files.text import PathLike
from qam.labels import Layer
from qam.metrics.agreement.ratings import MAIN, PILOT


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


class _Part(NamedTuple):
    """What an item adds to a person's work."""

    is_open: bool
    is_done: bool
    is_late: bool
    # The last that came back from them, if something is wrong with it.
    trouble: Step | None


def _part(history: History, person: str, adjudicator: str | None) -> _Part:
    """An answer whose correction waits is still done, and listed as held back."""
    is_theirs = person in history.raters or person in history.adjudicators
    is_asked = history.asks(person) and (person == adjudicator or person in history.raters)
    is_open = is_asked and person not in history.waiting_corrections
    is_answered = not is_open and person in history.answered_by
    last = next((step for step in reversed(history.steps) if step.answer.person == person), None)
    has_trouble = last and last.answer.problem and (is_open or (is_answered and is_theirs))
    return _Part(is_open, is_answered and is_theirs, is_answered and not is_theirs, last if has_trouble else None)


def _work(campaign: Campaign, pages: Sequence[Page], seconds: Mapping[tuple[str, str], float]) -> dict[str, _Work]:
    @cache
    def parts_of(history: History) -> dict[str, _Part]:
        people = (*history.raters, campaign.adjudicator, *(step.answer.person for step in history.steps))
        return {person: _part(history, person, campaign.adjudicator) for person in people if person in campaign.roles}

    work = {person: _Work() for person in campaign.roles}
    for page in pages:
        histories = list(map(campaign.histories.__getitem__, page.items))
        with_done, with_open, to_list = set(), set(), set()
        for history, items in Counter(histories).items():
            for person, part in parts_of(history).items():
                its = work[person]
                if part.is_done:
                    its.done += items
                    with_done.add(person)
                elif part.is_open:
                    its.open += items
                    with_open.add(person)
                its.late += items * part.is_late
                if part.trouble or person in history.notes:
                    to_list.add(person)
        for person in with_done | with_open:
            work[person].pages_open += person in with_open
            work[person].pages_done += person not in with_open
            work[person].seconds += filter(None, [seconds.get((page.id, person))])
        for person in to_list:
            _list_remarks(work[person], campaign, page, person)
    return work


def _list_remarks(work: _Work, campaign: Campaign, page: Page, person: str) -> None:
    # What is wrong with a whole page, such as a skip, is listed once.
    listed: set[tuple[str, str]] = set()
    for item in page.items:
        history = campaign.histories[item]
        part = _part(history, person, campaign.adjudicator)
        last = part.trouble and campaign.entries[item][part.trouble.position].answer
        if last and (last.problem, last.place) not in listed:
            listed.add((last.problem, last.place))
            remark = {"item": item, "problem": last.problem, "place": last.place}
            (work.redo if part.is_open else work.held_back).append(remark)
        if person in history.notes:
            work.notes.append({"item": item, "note": history.notes[person]})


def _seconds(campaign: Campaign) -> dict[tuple[str, str], float]:
    """By page and person, where Label Studio timed it."""
    seconds: dict[tuple[str, str], float] = {}
    for item, person, spent in campaign.workspace.timed_answers():
        key = campaign.page_of[item].id, person
        seconds[key] = max(spent, seconds.get(key, 0))
    return seconds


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


def _upheld(campaign: Campaign) -> dict[str, float]:
    """By annotator, the share of their disputes that were ruled their way. A redone person's are in it too."""
    ruled, won = Counter[str](), Counter[str]()
    histories = Counter(campaign.histories[item] for page in campaign.pages.values() for item in page.items)
    for history, items in histories.items():
        was_upheld: dict[str, bool] = {}
        for ruling in history.rulings:
            if len(set((labels := history.labels_weighed(ruling)).values())) > 1:
                was_upheld |= {name: label == ruling.answer.label for name, label in labels.items()}
        for name, was in was_upheld.items():
            ruled[name] += items
            won[name] += items * was
    return {name: won[name] / ruled[name] for name in ruled}


def _checks(campaign: Campaign, person: str) -> dict[str, Any]:
    checks = campaign.checks
    pages = checks.answered(person)
    return {
        "checks": {"pages": len(pages), "f1": checks.f1(pages, person)} if pages else None,
        "qualified": campaign.roles[person] == ADJUDICATOR or checks.is_qualified(person),
    }


def _person_status(campaign: Campaign, work: Sequence[dict[str, _Work]], person: str) -> dict[str, Any]:
    parts = [of_question[person] for of_question in work]
    return {
        "role": campaign.roles[person],
        "active": person in campaign.active,
        "redone": person in campaign.redone,
        **_progress(parts),
        **_checks(campaign, person),
        "minutes_left": _minutes_left(campaign, work, person),
        "project_id": campaign.projects[person][1] if person in campaign.projects else None,
        "redo": [entry for part in parts for entry in part.redo],
        "held_back": [entry for part in parts for entry in part.held_back],
        "answered_after_reassignment": sum(part.late for part in parts),
        "notes": [entry for part in parts for entry in part.notes],
    }


def _model_status(campaign: Campaign, name: str) -> dict[str, Any]:
    """`awaited` are the pages that cannot be settled without it."""
    pages, labels = campaign.counted_pages(), campaign.model_labels[name]
    return {
        "role": campaign.models[name],
        "pages": len(pages),
        "pages_done": sum(page.items[0] in labels for page in pages),
        "awaited": sum(name in campaign.raters[page.id] and page.items[0] not in labels for page in pages),
    }


def _kappas(answers: Mapping[Question, Counter[History]]) -> dict[str, float | None]:
    """Of the answers as they were given, under "", and of each layer that they tell of."""
    from qam.metrics.agreement.coefficients import pooled_kappa

    layers: dict[str, list[tuple[dict[str, str], int]]] = {"": []}
    for question, histories in answers.items():
        layers = {layer.value: [] for layer in (question.whether, question.which) if layer} | layers
        for history, items in histories.items():
            layers[""].append((history.peoples_labels, items))
            for layer, labels, _ in in_layers(question, history):
                layers[layer].append((labels, items))
    return {layer: pooled_kappa(layers[layer]) for layer in ("", *Layer) if layer in layers}


def _by_round(campaign: Campaign, pages: Sequence[Page]) -> dict[str, Counter[History]]:
    rounds = {name: Counter[History]() for name in (MAIN, PILOT, *campaign.pilots)}
    for page in pages:
        rounds[campaign.rounds[page.id]].update(map(campaign.histories.__getitem__, page.items))
    return rounds


def _figures(answers: Mapping[Question, Mapping[str, Counter[History]]]) -> dict[str, Any]:
    """The states and the kappas of these questions together."""
    states, changed, pilot_items = Counter[State](), 0, 0
    for name, histories in (entry for rounds in answers.values() for entry in rounds.items()):
        pilot_items += histories.total() * (name != MAIN)
        for history, items in histories.items():
            states[history.verdict[0]] += items
            changed += items * len(history.labels.items() - history.independent_labels.items())
    kappas = {
        name: _kappas({question: its[name] for question, its in answers.items()})
        for name in next(iter(answers.values()))
    }
    main, pilot = kappas.pop(MAIN), kappas.pop(PILOT)
    return {
        "items": states.total(),
        **{state.value: states[state] for state in State},
        "pilot_items": pilot_items,
        "kappa": main.pop(""),
        "pilot_kappa": pilot.pop(""),
        "layers": {
            str(layer): {
                "kappa": main[layer],
                "pilot_kappa": pilot[layer],
                **{f"{name}_kappa": its[layer] for name, its in kappas.items()},
            }
            for layer in main
        },
        "changed_after_ruling": changed,
    }


def _two_types(campaign: Campaign) -> list[dict[str, Any]]:
    """Sentences that are evidence for several claims, and were settled with different types. The corpus keeps each."""
    settled: dict[tuple[str, str, int], dict[str, str]] = defaultdict(dict)
    for page in (page for page in campaign.counted_pages() if page.claim is not None):
        for number, item in zip(page.numbers, page.items, strict=True):
            if (label := campaign.histories[item].verdict[1]) and label != NO:
                settled[*page.key, number][item] = label
    return [
        {"document": doc_id, "topic": topic, "sentence": number, "types": types}
        for (doc_id, topic, number), types in settled.items()
        if len(set(types.values())) > 1
    ]


def status_of(campaign: Campaign) -> dict[str, Any]:
    pages = {question: campaign.counted_pages(name) for name, question in campaign.questions.items()}
    seconds, upheld, last = _seconds(campaign), _upheld(campaign), campaign.workspace.last_answers()
    work = {question: _work(campaign, its, seconds) for question, its in pages.items()}
    answers = {question: _by_round(campaign, its) for question, its in pages.items()}
    questions = {
        question.name: _figures({question: answers[question]})
        | {"pages": len(its), "people": {person: _progress([part]) for person, part in work[question].items()}}
        for question, its in pages.items()
    }
    first = questions[campaign.first_question.name]
    status = _figures(answers) | {key: first[key] for key in ("kappa", "pilot_kappa")}
    status["pages"] = sum(map(len, pages.values()))
    status["people"] = {
        person: _person_status(campaign, list(work.values()), person)
        | {"upheld": upheld.get(person), "last_answer": last.get(person)}
        for person in campaign.roles
    }
    if campaign.models:
        status["models"] = {
            name: _model_status(campaign, name) | {"upheld": upheld.get(name)} for name in campaign.models
        }
    if campaign.first_question.has_rows:
        suspended = len(campaign.pages) - len(campaign.checks.pages) - sum(map(len, pages.values()))
        status |= {"questions": questions, "suspended_claims": suspended, "two_types": _two_types(campaign)}
    return status | advice(campaign, status)


def campaign_status(workspace: PathLike) -> dict[str, Any]:
    """What `qam annotate status --json` prints. The four states add up to `items`.

    A campaign on pages of sentences has the same figures for each of its `questions`, and its `kappa` is that of the
    first. `layers` has the kappas that `agreement` gives for each layer. `stuck` says who needs the lead, and `next`
    what she should do.

    >>> _ = qam.init_campaign("data/qam/dev.json", "campaign", annotators=["ana", "ben"], adjudicator="eva", pilot=5)
    >>> qam.campaign_status("campaign")["waiting"]
    5
    """
    with open_campaign(workspace) as campaign:
        return status_of(campaign)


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
        sentence, claims = page.texts(item, campaign.documents)
        return {
            "id": item,
            "question": page.question,
            "doc_id": page.doc_id,
            "topic": page.topic,
            "claims": claims,
            "sentence": sentence,
            **page.place(item),
            "round": campaign.rounds[page.id],
            "annotators": list(campaign.raters[page.id]),
            "counts": campaign.counts(page),
            "state": state.value,
            "label": label,
            "history": [answer._asdict() for answer in campaign.history(item)],
        }
