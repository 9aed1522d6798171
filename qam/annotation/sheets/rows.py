"""What one person's sheet should hold: their open work, and what they answered in a sheet, so that they can revise."""

from collections.abc import Iterator, Mapping

from qam.annotation.campaign import Campaign
from qam.annotation.history import Answer, split_shown
from qam.annotation.pages import ItemPage, Page
from qam.annotation.question import Question
from qam.annotation.sheets.answers import SOURCE, Key, last_note, pulled_before
from qam.annotation.sheets.older_copies import held_back_label
from qam.annotation.sheets.writing import Look, Role
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.views import view_of

ITEM_COLUMNS = ("id", "topic", "claim", "evidence", "context", "label", "note")
PAGE_COLUMNS = (
    "id",
    "document",
    "topic",
    "page",
    "claim_number",
    "claim",
    "number",
    "sentence",
    "label",
    "done",
    "note",
)
ADJUDICATOR_COLUMNS = ("answers", "their_notes", "request")
# Where an annotator differed on a qualifying page.
KNOWN_COLUMN = "known_answer"
STAMP_COLUMNS = ("person", "edition", "qam_format")

# By column. One that is left out is blank.
Cells = dict[str, str]


def tasks_by_page(campaign: Campaign, question: Question, person: str) -> dict[str, dict[Key, Cells]]:
    """For each row that asks something, the cells that say where the person stands with it."""
    work = (page for page in campaign.work_of(person) if page.question == question.name)
    pages, differences = (
        {page.id: dict(_tasks_on(campaign, page, person)) for page in work},
        campaign.checks.differences(person),
    )
    for item, (_, known) in differences.items():
        if cells := pages.get(campaign.page_of[item].id, {}).get((item, "")):
            cells[KNOWN_COLUMN] = known
    return {page: tasks for page, tasks in pages.items() if tasks}


def _tasks_on(campaign: Campaign, page: Page, person: str) -> Iterator[tuple[Key, Cells]]:
    is_adjudicator, still_open = campaign.roles[person] == ADJUDICATOR, set(campaign.asked_on(page, person))
    for item in page.items if campaign.may_answer(page.items[0], person) else ():
        if item in still_open:
            blank = Answer(item, person, SOURCE, None, shown=campaign.shown(item) if is_adjudicator else "")
            kept = held_back_label(campaign, item, person)
            answer = kept if kept and kept.shown == blank.shown else blank
        elif (given := campaign.answer(item, person)) and given.source == SOURCE:
            answer = given
        else:
            continue
        pulled = pulled_before(campaign, answer)
        draft = pulled[-1].answer.draft if pulled else ""
        cells = {"id": item, "label": answer.label or draft, "note": last_note(pulled)}
        if is_adjudicator:
            labels, request = split_shown(answer.shown)
            cells |= {"answers": labels, "their_notes": campaign.their_notes(item), "request": request}
        yield (item, answer.shown), cells


def columns_of(campaign: Campaign, question: Question, person: str) -> list[str]:
    is_adjudicator = campaign.roles[person] == ADJUDICATOR
    for_checks = (KNOWN_COLUMN,) if campaign.checks.pages else ()
    if not question.has_rows:
        return [*ITEM_COLUMNS, *(ADJUDICATOR_COLUMNS if is_adjudicator else for_checks), *STAMP_COLUMNS]
    has_claims = any(page.claim is not None for page in campaign.pages.values() if page.question == question.name)
    columns = [name for name in PAGE_COLUMNS if has_claims or not name.startswith("claim")]
    return [
        *columns,
        *(("answers", "their_notes", "settled", "request") if is_adjudicator else for_checks),
        *STAMP_COLUMNS,
    ]


def rows_of(
    campaign: Campaign, person: str, tasks: Mapping[str, Mapping[Key, Cells]], done: Mapping[str, str]
) -> Iterator[tuple[Cells, Look]]:
    """`done` is what the sheet that is replaced has under that column, by page."""
    pages = [campaign.pages[page] for page in tasks]
    for before, page, after in zip([None, *pages], pages, [*pages[1:], None], strict=False):
        by_item = {item: cells for (item, _), cells in tasks[page.id].items()}
        if isinstance(page, ItemPage):
            item = page.item
            context = f"{item.before} >>> {item.evidence} <<< {item.after}".strip()
            texts = {"topic": item.topic, "claim": "\n".join(item.claim_lines()), "evidence": item.evidence}
            yield by_item[item.id] | texts | {"context": context}, Look()
        else:
            # A blank row is new to the person, or came back after it was deleted. So `done` must not answer for it.
            mark = done.get(page.id, "") if all(cells["label"] for cells in by_item.values()) else ""
            yield from _page_rows(campaign, person, page, by_item, mark, (before, after))


def _page_rows(
    campaign: Campaign,
    person: str,
    page: Page,
    tasks: Mapping[str, Cells],
    done: str,
    neighbours: tuple[Page | None, Page | None],
) -> Iterator[tuple[Cells, Look]]:
    view, last_asked = view_of(campaign, page), list(tasks)[-1]
    before, after = (other if other and other.key == page.key else None for other in neighbours)
    shared = {"document": page.doc_id, "topic": page.topic, "page": page.id}
    title = [f"Document {page.doc_id}, sentences {page.start} to {page.stop - 1}", f"Topic: {page.topic}"]
    if page.claim is not None:
        shared |= {"claim_number": str(page.claim), "claim": view.claim}
        title.append(f"Claim: {view.claim}")
    yield shared | {"sentence": "\n".join(title)}, Look(Role.NEW_PAGE if before else Role.NEW_DOCUMENT)
    for line in view.lines:
        if not page.start <= line.number < page.stop and any(
            other and other.start <= line.number < other.stop for other in (before, after)
        ):
            continue  # The page above or below has it.
        cells = shared | {"number": str(line.number), "sentence": line.sentence}
        if line.item and line.item in tasks:
            cells |= tasks[line.item] | {"done": done if line.item == last_asked else ""}
        elif line.item and campaign.roles[person] == ADJUDICATOR:
            label = campaign.verdict(line.item)[1]
            cells["settled"] = label if label and label != view.question.unmarked else ""
        look = Look(
            Role.ASKED if line.item in tasks else Role.CONTEXT,
            line.opens_paragraph,
            is_heading=line.kind == "heading",
            is_claim=line.number == page.claim,
            ends_page=line.item == last_asked,
        )
        yield cells, look
