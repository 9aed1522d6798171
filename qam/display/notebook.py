"""A text with its claims and evidence marked, as HTML for a notebook's cell.

Styles are inline, so that none reaches another cell. Colours are translucent and the text keeps the theme's own colour,
so that it reads on light and on dark.
"""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qam.schema import Document

_MOST_SENTENCES = 200
_MOST_CHARACTERS = 1500  # Of one sentence, or of what stands between two.
_MOST_TAGS = 10  # After one sentence.
_COLOURS: dict[str | None, str] = {"Support": "40,140,220", "Against": "230,120,20", None: "140,140,150"}
_SIDES: dict[str | None, str] = {"Support": " for", "Against": " against", None: ""}
_TAG = "font-size:.8em;border:1px solid rgb({0});border-radius:9px;padding:0 6px;margin-left:4px;white-space:nowrap"
_QUIET = "opacity:.75;font-size:.9em"


def _safe(text: str, most: int = _MOST_CHARACTERS) -> str:
    shortened = text if len(text) <= most else f"{text[:most]}…"
    # Alone in an element, a dollar sign cannot pair up with another, which a notebook would typeset as a formula.
    return escape(shortened).replace("$", "<span>$</span>")


def _tag(words: str, stance: str | None, score: float | None, *, bold: bool = False) -> str:
    style = _TAG.format(_COLOURS[stance]) + (";font-weight:600" if bold else "")
    return f'<span style="{style}">{_safe(words, 80)}{"" if score is None else f" ({score:.2f})"}</span>'


def _shown(length: int, marked: Iterable[int]) -> list[int]:
    """Of a long text, claims and evidence come first, and its beginning fills what room is left."""
    by_priority = dict.fromkeys([*sorted(marked), *range(min(length, _MOST_SENTENCES))])
    return sorted(list(by_priority)[:_MOST_SENTENCES])


def _left_out(count: int) -> str:
    return f'<div style="{_QUIET}">[{count:,} sentence{"s" if count > 1 else ""} not shown]</div>'


def _marked(document: "Document", index: int) -> str:
    text, argument = _safe(document.sentences[index].text), document.argument
    if argument is None:
        return text
    styles, tags, served = [], [], argument.served_by.get(index, [])
    if index in argument.claims:
        stance, score = argument.claims[index], argument.claim_scores.get(index)
        styles.append(f"background:rgba({_COLOURS[stance]},.28)")
        tags.append(_tag(f"claim {argument.claim_numbers[index]}{_SIDES[stance]}", stance, score, bold=True))
    if served:
        styles.append(f"text-decoration:underline 2px rgb({_COLOURS[served[0].stance]});text-underline-offset:4px")
    for claim, _, stance, kind in served[:_MOST_TAGS]:
        words = f"{kind or 'evidence'} → {argument.claim_numbers[claim]}"
        tags.append(_tag(words, stance, argument.link_scores.get((claim, index))))
    if len(served) > _MOST_TAGS:
        tags.append(_tag(f"{len(served) - _MOST_TAGS} more", None, None))
    return f'<span style="{";".join(styles)}">{text}</span>{"".join(tags)}' if styles else text


def _pieces(document: "Document") -> Iterator[str]:
    argument, following, position = document.argument, 0, 0
    for index in _shown(len(document.sentences), {*argument.claims, *argument.served_by} if argument else ()):
        _, start, end, _ = document.sentences[index]
        yield _left_out(index - following) if index > following else _safe(document.text[position:start])
        following, position = index + 1, end
        yield _marked(document, index)
    rest = len(document.sentences) - following
    yield _left_out(rest) if rest else _safe(document.text[position:].rstrip())


def marked_text(document: "Document", names: Sequence[str], unread: str = "") -> str:
    """`unread` says why a model gave it no argument."""
    facts = [*(_safe(name, 200) for name in names), f"sentences: {len(document.sentences):,}"]
    if (argument := document.argument) is None:
        facts.append(_safe(unread) or "not annotated")
    elif argument.claims:
        facts.append(f"claims (shaded): {len(argument.claims):,}")
        facts.append(f"links to evidence (underlined): {len(argument.links):,}")
    else:
        facts.append("no claims")
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em;text-align:left;overflow-wrap:anywhere">'
        f'<div style="font-weight:600">{_safe(document.topic, 500)}</div>'
        f'<div style="{_QUIET}">{" · ".join(facts)}</div>'
        '<div dir="auto" style="white-space:pre-wrap;line-height:1.8;max-height:36em;overflow-y:auto;margin-top:.5em">'
        f"{''.join(_pieces(document))}</div></div>"
    )
