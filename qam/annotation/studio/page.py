"""The page of a task that is one item, and the instructions of any project."""

import hashlib
import re
from collections.abc import Iterable
from html import escape

from qam.annotation.items import Item
from qam.labels import Label, Scheme
from qam.resources import resource

# Of a task's data. Version 2 added pages of sentences; a task of one item is still as in version 1.
FORMAT_VERSION = 2
_ITEM_FORMAT_VERSION = 1
# Label Studio deals a key to each option that has none, so a stray keystroke would mark a row. No keyboard has this.
NO_KEY = "\N{EMPTY SET}"

# The annotator's and the adjudicator's page of each earlier release, as `is_earlier_page` digests them.
_EARLIER_PAGES = ("d3c5bd905131b770", "71e0e1ee5f0e95e8")
_LABELS_MARKER_AND_SPACE = re.compile(r'<Choice value="[^"]*" html="[^"]*"( hotkey="\w")?/>|qam-\w+-[0-9a-f]{8}|\s')


def task_data(item: Item, person: str, shown: str = "", notes: str = "") -> dict[str, str | int]:
    """Label Studio shows every field to the annotator, so a task holds nothing that they may not see.

    Only the adjudicator's has `shown` labels and `notes`, and those have no names.
    """
    data: dict[str, str | int] = {
        "evidence": item.evidence,
        "claim": "\n".join(item.claim_lines()),
        "topic": item.topic,
        "context": f"<p>{escape(item.before)} <mark>{escape(item.evidence)}</mark> {escape(item.after)}</p>",
        "item": item.id,
        "article": item.doc_id,
        "person": person,
        "qam_format": _ITEM_FORMAT_VERSION,
    }
    return data | {"answers": shown, "their_notes": notes} if shown else data


def _caption(label: Label) -> str:
    meaning = label.description and f'<span style="font-weight: 400">: {escape(label.description)}</span>'
    # Label Studio would take "$" for the start of a variable.
    return f"<b>{escape(label.name)}</b>{meaning}".replace("$", "&#36;")


def former_caption(name: str) -> str:
    """Of a label that is now called `name`. The page shows it only where it is marked."""
    return f'<span class="qam-former">{escape(name)}</span>'.replace("$", "&#36;")


def rendered(template: str, **values: object) -> str:
    from jinja2 import Template

    source = resource("annotation", template).read_text(encoding="utf-8")
    styles = resource("annotation", "labelling-page.css").read_text(encoding="utf-8")
    return str(Template(source, autoescape=True).render(styles=styles, **values))


def label_config(scheme: Scheme, marker: str, *, adjudicating: bool) -> str:
    labels = [(label, _caption(label)) for label in scheme.labels]
    # Label Studio refuses a page that lacks a label which an answer uses.
    labels += [(Label(old, hotkey=NO_KEY), former_caption(new)) for old, new in scheme.former]
    return rendered("labelling-page.xml", marker=marker, adjudicating=adjudicating, labels=labels)


def is_earlier_page(config: str) -> bool:
    """Whether an earlier qam wrote this page, and nobody has changed its layout since."""
    layout = _LABELS_MARKER_AND_SPACE.sub("", config)
    return hashlib.sha256(layout.encode()).hexdigest()[:16] in _EARLIER_PAGES


def _guidelines(scheme: Scheme) -> str:
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").render(scheme.guidelines) or "".join(
        f"<p><b>{escape(label.name)}</b> {escape(label.description)}</p>" for label in scheme.labels
    )


def guidelines_html(schemes: Iterable[Scheme]) -> str:
    html = "<hr>".join(map(_guidelines, schemes))
    # Label Studio takes away margins, list markers and inline styles, so the labelling page styles this class.
    return f'<div class="qam-manual">{html}</div>'
