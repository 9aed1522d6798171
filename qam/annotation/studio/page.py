"""What a person sees in Label Studio."""

from html import escape

from qam.annotation.campaign import Task
from qam.resources import resource
from qam.schema import Label, Scheme

FORMAT_VERSION = 1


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


def guidelines_html(scheme: Scheme) -> str:
    from markdown_it import MarkdownIt

    html = MarkdownIt("js-default").render(scheme.guidelines) or "".join(
        f"<p><b>{escape(label.name)}</b> {escape(label.description)}</p>" for label in scheme.labels
    )
    # Label Studio takes away margins, list markers and inline styles, so the labelling page styles this class.
    return f'<div class="qam-manual">{html}</div>'
