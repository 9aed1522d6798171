"""A page of sentences in Label Studio: a fixed number of rows, whose text and options come from the task."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from qam.annotation.campaign import Campaign
from qam.annotation.history import split_shown
from qam.annotation.pages import Page
from qam.annotation.question import Question
from qam.annotation.stored import ADJUDICATOR
from qam.annotation.studio.page import FORMAT_VERSION, NO_KEY, former_caption, rendered
from qam.annotation.views import Line, View, most_lines, view_of

# How many sentences the adjudicator gets beyond the rows that matter.
_CONTEXT_SENTENCES = 3


# As the `answers` of a task that asks nothing, and shows an annotator where she differed on a qualifying page.
FEEDBACK = "feedback"


class AskedRow(NamedTuple):
    # The name of the row's Choices control.
    control: str
    item: str
    # For the adjudicator: the labels to rule on.
    shown: str


def _control(position: int) -> str:
    return f"row_{position}"


def asked_rows(data: Mapping[str, Any]) -> list[AskedRow]:
    """The rows of a task that have options. Whoever has an account can edit a task, so its shape is not trusted."""
    rows = data.get("rows")
    return [
        AskedRow(_control(position), str(row["item"]), str(row.get("answers", "")))
        for position, row in enumerate(rows if isinstance(rows, list) else ())
        if isinstance(row, dict) and "item" in row
    ]


def rows_config(lines: int, marker: str, *, adjudicating: bool) -> str:
    controls = [_control(position) for position in range(lines)]
    return rendered("sentences-page.xml", marker=marker, adjudicating=adjudicating, controls=controls)


def disputes_text(page: Page, asked: Mapping[str, str]) -> str:
    """With the page's id, it tells one task of the adjudicator from another. An annotator's is empty."""
    return "\n".join(f"{page.number_of(item)}: {shown}" for item, shown in asked.items() if shown)


def _options(names: Sequence[str], former: Mapping[str, str]) -> list[dict[str, str]]:
    """A mark under a `former` name must stay on the page, or the next Update would drop it."""
    options = [{"value": name, "hotkey": NO_KEY} for name in names]
    return options + [
        {"value": old, "html": former_caption(new), "hotkey": NO_KEY} for old, new in former.items() if new in names
    ]


def _legend(question: Question) -> str:
    return "\n".join(f"{label.name}: {label.description}" for label in question.marks.labels if label.description)


def _sentence_html(view: View, line: Line, is_asked: bool, remarks: str = "") -> str:
    traits = {
        "qam-context": not is_asked,
        "qam-opens": line.opens_paragraph,
        f"qam-{line.kind}": bool(line.kind),
        "qam-is-claim": line.number == view.page.claim,
    }
    classes = " ".join(["qam-line", *(name for name, applies in traits.items() if applies)])
    # The item's id shows on hovering, for `history`, `refer` and `rule`.
    number = f'<i title="{line.item}">{line.number}</i>' if line.item else f"<i>{line.number}</i>"
    return f'<div class="{escape(classes)}">{number}<p>{escape(line.sentence)}</p>{remarks}</div>'


def _annotators_rows(view: View, asked: Collection[str], former: Mapping[str, str]) -> list[dict[str, Any]]:
    options = _options(view.question.marks.names, former)
    return [
        {"html": _sentence_html(view, line, True), "options": options, "item": line.item}
        if line.item in asked
        else {"html": _sentence_html(view, line, False)}
        for line in view.lines
    ]


def difference_text(given: str, known: str) -> str:
    return f"You chose {given}. The known answer is {known}."


def _feedback_rows(view: View, differences: Mapping[str, tuple[str, str]]) -> Iterator[dict[str, Any]]:
    for line in view.lines:
        labels = differences.get(line.item or "")
        yield {
            "html": _sentence_html(
                view, line, bool(labels), _remark("known", difference_text(*labels)) if labels else ""
            )
        }


def _notes_by_item(campaign: Campaign, page: Page, disputed: Mapping[str, str]) -> dict[str, list[str]]:
    """Each note on the page, once: under the first disputed row that it is about, or else the first of any."""
    item_of: dict[str, str] = {}
    for item in sorted(page.items, key=lambda item: item not in disputed):
        for note in campaign.notes(item).values():
            item_of.setdefault(note, item)
    # Sorted, so that their order does not tell who wrote which.
    return {item: sorted(note for note, its in item_of.items() if its == item) for item in item_of.values()}


def _remark(kind: str, text: str) -> str:
    return f'<div class="qam-{kind}">{escape(text)}</div>'


def _adjudicators_rows(campaign: Campaign, view: View, disputed: Mapping[str, str]) -> list[dict[str, Any]]:
    """Only the stretch around the disputes, the notes and the claim, so that a dispute is seldom below the screen."""
    notes = _notes_by_item(campaign, view.page, disputed)
    matter = [line.number for line in view.lines if line.item in {*disputed, *notes} or line.number == view.page.claim]
    first, last = matter[0] - _CONTEXT_SENTENCES, matter[-1] + _CONTEXT_SENTENCES
    options = _options(view.question.scheme.names, campaign.former)
    rows: list[dict[str, Any]] = []
    for line in view.lines:
        item, remarks, asking = line.item or "", "", {}
        if item in disputed:
            remarks = _remark("answers", split_shown(disputed[item])[0])
            asking = {"options": options, "item": item, "answers": disputed[item]}
        elif item and (label := campaign.verdict(item)[1]) and label != view.question.unmarked:
            remarks = _remark("settled", label)
        remarks += "".join(_remark("note", note) for note in notes.get(item, ()))
        row = {"html": _sentence_html(view, line, item in disputed, remarks), **asking}
        # A ruling names its row by position, so no row may move when a late note widens the stretch.
        rows.append(row if first <= line.number <= last else {})
    return rows


def _for_every_control(rows: list[dict[str, Any]], lines: int) -> list[dict[str, Any]]:
    """Submit does nothing while one of the configuration's rows lacks a list of options, even an empty one."""
    unused: list[dict[str, Any]] = [{}] * (lines - len(rows))
    return [{"html": "", "options": []} | row for row in rows + unused]


def _task_data(campaign: Campaign, view: View, person: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    page = view.page
    return {
        "article": page.doc_id,
        "sentences": f"{page.start} to {page.stop - 1} of {page.length}",
        "claim": view.claim,
        "topic": page.topic,
        "prompt": view.question.prompt,
        "legend": _legend(view.question),
        "item": page.id,
        "person": person,
        "qam_format": FORMAT_VERSION,
        "rows": _for_every_control(rows, most_lines(campaign)),
    }


def page_data(campaign: Campaign, page: Page, person: str, asked: Mapping[str, str]) -> dict[str, Any]:
    """Label Studio shows every field to the annotator, so a task holds nothing that they may not see.

    `asked` has the items to answer, for the adjudicator each with the labels to rule on.
    """
    view = view_of(campaign, page)
    if campaign.roles[person] != ADJUDICATOR:
        return _task_data(campaign, view, person, _annotators_rows(view, asked, campaign.former))
    return _task_data(campaign, view, person, _adjudicators_rows(campaign, view, asked)) | {
        "answers": disputes_text(page, asked)
    }


def feedback_data(
    campaign: Campaign, page: Page, person: str, differences: Mapping[str, tuple[str, str]]
) -> dict[str, Any]:
    view = view_of(campaign, page)
    prompt = "You have answered this page. Read where you differed from the known answers, then submit it as it is."
    return _task_data(campaign, view, person, list(_feedback_rows(view, differences))) | {
        "prompt": prompt,
        "answers": FEEDBACK,
    }
