"""What a person sees in Label Studio."""

import hashlib
import re
from html import escape
from typing import Any

from qam.annotation.campaign import Task
from qam.resources import resource
from qam.schema import Label, Scheme

FORMAT_VERSION = 1

# The annotator's and the adjudicator's page of each earlier release, as `is_earlier_page` digests them.
_EARLIER_PAGES = ("d3c5bd905131b770", "71e0e1ee5f0e95e8")
_LABELS_MARKER_AND_SPACE = re.compile(r'<Choice value="[^"]*" html="[^"]*"( hotkey="\w")?/>|qam-\w+-[0-9a-f]{8}|\s')
# The one field that holds HTML, which the task list would show as it is written.
_CONTEXT_COLUMN = "tasks:data.context"
# The list on its own, and the narrow one beside an open task.
_LIST_MODES = ("explore", "labeling")
# Hidden in a new project, so that the sentences fit a laptop's screen.
_NEEDLESS_COLUMNS = """
    inner_id completed_at annotators annotations_results annotations_ids total_predictions predictions_score
    predictions_model_versions predictions_results file_upload storage_filename created_at updated_at updated_by
    avg_lead_time data.topic data.article data.person data.qam_format
"""
_NEEDLESS_BESIDE_A_TASK = """
    id total_annotations cancelled_annotations draft_exists data.claim data.item data.answers data.their_notes
"""


def task_data(task: Task, person: str) -> dict[str, str | int]:
    """Label Studio shows every field to the annotator, so a task holds nothing that they may not see."""
    item = task.item
    data: dict[str, str | int] = {
        "evidence": item.evidence,
        "claim": "\n".join(item.claim_lines()),
        "topic": item.topic,
        "context": f"<p>{escape(item.before)} <mark>{escape(item.evidence)}</mark> {escape(item.after)}</p>",
        "item": item.id,
        "article": item.doc_id,
        "person": person,
        "qam_format": FORMAT_VERSION,
    }
    return data | {"answers": task.shown, "their_notes": task.notes} if task.shown else data


def _caption(label: Label) -> str:
    meaning = label.description and f'<span style="font-weight: 400">: {escape(label.description)}</span>'
    # Label Studio would take "$" for the start of a variable.
    return f"<b>{escape(label.name)}</b>{meaning}".replace("$", "&#36;")


def label_config(scheme: Scheme, marker: str, *, adjudicating: bool) -> str:
    from jinja2 import Template

    template = Template(resource("annotation", "labelling-page.xml").read_text(encoding="utf-8"), autoescape=True)
    labels = [(label, _caption(label)) for label in scheme.labels]
    return str(template.render(marker=marker, adjudicating=adjudicating, labels=labels))


def is_earlier_page(config: str) -> bool:
    """Whether an earlier qam wrote this page, and nobody has changed its layout since."""
    layout = _LABELS_MARKER_AND_SPACE.sub("", config)
    return hashlib.sha256(layout.encode()).hexdigest()[:16] in _EARLIER_PAGES


def first_tab() -> dict[str, Any]:
    """The settings of the task list in a project that has none yet."""
    needless = [f"tasks:{name}" for name in _NEEDLESS_COLUMNS.split()]
    beside_a_task = needless + [f"tasks:{name}" for name in _NEEDLESS_BESIDE_A_TASK.split()]
    return without_html(
        {
            "title": "Tasks",
            "hiddenColumns": {"explore": needless, "labeling": beside_a_task},
            "columnsWidth": {"tasks:id": 70, "tasks:draft_exists": 110, "tasks:data.evidence": 320},
        }
    )


def without_html(tab: dict[str, Any]) -> dict[str, Any]:
    """The settings of a tab of the task list, with the column of HTML hidden."""
    hidden = tab.get("hiddenColumns") or {}
    more = {mode: list(dict.fromkeys([*(hidden.get(mode) or ()), _CONTEXT_COLUMN])) for mode in _LIST_MODES}
    return tab | {"hiddenColumns": more}


def guidelines_html(scheme: Scheme) -> str:
    from markdown_it import MarkdownIt

    html = MarkdownIt("js-default").render(scheme.guidelines) or "".join(
        f"<p><b>{escape(label.name)}</b> {escape(label.description)}</p>" for label in scheme.labels
    )
    # Label Studio takes away margins, list markers and inline styles, so the labelling page styles this class.
    return f'<div class="qam-manual">{html}</div>'
