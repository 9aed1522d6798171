"""A text with its claims and evidence marked, as HTML for a notebook's cell.

Styles are inline, so that none reaches another cell. Colours are translucent and the text keeps the theme's own colour,
so that it reads on light and on dark.
"""

from collections import defaultdict
from collections.abc import Iterator
from html import escape

from qam.display.view import View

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


def _shown(view: View) -> list[int]:
    """Of a long text, claims and evidence come first, and its beginning fills what room is left."""
    marked = sorted({*view.claims, *(evidence for _, evidence in view.links)})
    by_priority = dict.fromkeys([*marked, *range(min(len(view.sentences), _MOST_SENTENCES))])
    return sorted(list(by_priority)[:_MOST_SENTENCES])


def _left_out(count: int) -> str:
    return f'<div style="{_QUIET}">[{count:,} sentence{"s" * (count > 1)} not shown]</div>'


def _pieces(view: View) -> Iterator[str]:
    numbers = {claim: number for number, claim in enumerate(sorted(view.claims), 1)}
    serves = defaultdict(list)
    for claim, evidence in sorted(view.links):
        serves[evidence].append(claim)
    following, position = 0, 0
    for index in _shown(view):
        text, start, end, _ = view.sentences[index]
        yield _left_out(index - following) if index > following else _safe(view.text[position:start])
        following, position = index + 1, end
        styles, tags = [], []
        if index in view.claims:
            stance = view.claims[index]
            styles.append(f"background:rgba({_COLOURS[stance]},.28)")
            tags.append(
                _tag(f"claim {numbers[index]}{_SIDES[stance]}", stance, view.claim_scores.get(index), bold=True)
            )
        if served := serves.get(index, []):
            colour = _COLOURS[view.claims[served[0]]]
            styles.append(f"text-decoration:underline 2px rgb({colour});text-underline-offset:4px")
        for claim in served[:_MOST_TAGS]:
            words = f"{view.links[claim, index] or 'evidence'} → {numbers[claim]}"
            tags.append(_tag(words, view.claims[claim], view.link_scores.get((claim, index))))
        if len(served) > _MOST_TAGS:
            tags.append(_tag(f"{len(served) - _MOST_TAGS} more", None, None))
        yield f'<span style="{";".join(styles)}">{_safe(text)}</span>{"".join(tags)}' if styles else _safe(text)
    rest = len(view.sentences) - following
    yield _left_out(rest) if rest else _safe(view.text[position:].rstrip())


def marked_text(view: View) -> str:
    facts = [] if view.id is None else [_safe(str(view.id), 200)]
    facts.append(f"sentences: {len(view.sentences):,}")
    if not view.annotated:
        facts.append(_safe(view.unread) or "not annotated")
    elif view.claims:
        facts += [f"claims (shaded): {len(view.claims):,}", f"links to evidence (underlined): {len(view.links):,}"]
    else:
        facts.append("no claims")
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em;text-align:left;overflow-wrap:anywhere">'
        f'<div style="font-weight:600">{_safe(view.topic, 500)}</div>'
        f'<div style="{_QUIET}">{" · ".join(facts)}</div>'
        '<div dir="auto" style="white-space:pre-wrap;line-height:1.8;max-height:36em;overflow-y:auto;margin-top:.5em">'
        f"{''.join(_pieces(view))}</div></div>"
    )
