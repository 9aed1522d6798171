"""HTML that a web form or a scraper left in a plain text. An HTML parser would eat "a <b and c> d" and "<name>" too."""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from qam.text.blocks import RAISED

_UNSHOWN = {"head", "script", "style", "del", "s", "strike"}
_SHOWN_AS = {
    **dict.fromkeys(_UNSHOWN, ""),
    **dict.fromkeys(("a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "img", "ins", "mark", "o:p"), ""),
    **dict.fromkeys(("body", "html", "meta", "q", "small", "span", "strong", "sub", "sup", "tt", "u", "wbr"), ""),
    **dict.fromkeys(("article", "blockquote", "center", "dd", "div", "dl", "dt", "hr", "li", "ol", "p", "pre"), "\n\n"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "section", "table", "tbody", "td", "th", "thead"), "\n\n"),
    **dict.fromkeys(("tr", "ul"), "\n\n"),
    "br": "\n",
}
_NEED_NO_END = {"br", "hr", "li", "p", "wbr"}
_MARKUP = re.compile(
    r"(?P<entity>&(?:#[0-9]{1,7}|#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,30});)"
    r"|<sup>(?P<raised>[0-9]{1,4})</sup>"
    r"|<!--(?:(?!<!--).)*?-->|<!doctype html[^<>]*+>"
    r"|<(?P<end>/?)(?P<name>[a-z][a-z0-9:]*+)"
    r"""(?P<attributes>(?:\s++(?:[\w:-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++)|hidden))*+)\s*+/?>""",
    re.IGNORECASE | re.DOTALL,
)
_MENTIONED = {"img", "script"}
_BARE_AMPERSAND = re.compile(r"\s&\s")
_HIDING = re.compile(r"""display:\s*none|visibility:\s*hidden|[\s"']hidden(?![\w-])""", re.IGNORECASE)
_LINE_END = re.compile(r"[ \t]*+\r?\n")


def html_in(text: str) -> Iterator[tuple[int, int, str]]:
    """The start and end of each piece of HTML, and what a browser shows for it.

    A tag has an element's name, and attributes or an end tag unless it needs none. An entity has its semicolon.
    A text that only mentions an image or a script is no HTML, nor is one without tags that has a bare "&".
    """
    markup = list(_MARKUP.finditer(text))
    if all(found["entity"] or (found["name"] or "").lower() in _MENTIONED for found in markup):
        markup = [] if _BARE_AMPERSAND.search(text) else [found for found in markup if found["entity"]]
    last_ends = {tag["name"].lower(): tag.start() for tag in markup if tag["end"]}
    hidden_name, hidden_from, depth = "", 0, 0
    for found in markup:
        name, (start, end) = (found["name"] or "").lower(), found.span()
        is_closed = last_ends.get(name, -1) >= start
        if depth:
            depth += (name == hidden_name) * (-1 if found["end"] else 1)
            if not depth or start == last_ends[hidden_name]:
                depth = 0
                yield hidden_from, end, ""
        elif entity := found["entity"]:
            if entity[1] == "#" or entity[1:] in html5:
                yield start, end, html.unescape(entity)
        elif not name:
            yield start, end, (found["raised"] or "").translate(RAISED)
        elif name in _SHOWN_AS and (is_closed or found["attributes"] or name in _NEED_NO_END):
            if is_closed and not found["end"] and (name in _UNSHOWN or _HIDING.search(found["attributes"])):
                hidden_name, hidden_from, depth = name, start, 1
            else:
                # Forms store a typed line end as a <br> and the line end.
                line_end = _LINE_END.match(text, end) if name == "br" else None
                yield start, line_end.end() if line_end else end, _SHOWN_AS[name]


def without_html(text: str) -> str:
    """The text as a browser would show its tags and entities. A text without any stays as it is."""
    pieces, done = [], 0
    for start, end, shown in html_in(text):
        pieces += [text[done:start], shown]
        done = end
    return re.sub(r"\n\s*\n", "\n\n", "".join([*pieces, text[done:]])).strip() if pieces else text
