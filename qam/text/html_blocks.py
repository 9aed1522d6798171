"""The paragraphs of an HTML tree. Web pages and Word files both come through here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lxml import etree, html

from qam.errors import QamError
from qam.files.text import PathLike
from qam.text.blocks import HEADING, LIST_ITEM, RAISED, Block, Prose, ends_sentence, tidy

Element = Any
# The tag of an automatic number, which goes with the next paragraph.
NUMBER = "list-number"

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_KINDS = {**dict.fromkeys(HEADING_TAGS, HEADING), "li": LIST_ITEM}
_BLOCK_TAGS = {
    *_KINDS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "nav", "ol"),
    *("p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
# The parser drops what follows these tags, and browsers do not.
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_TYPED_BULLET = re.compile("[•·▪◦●■] ?")
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[ivx]{1,4}|[a-z*†‡])[\])]?|[↑↩^#¶]\ufe0e?")
# Source code has line ends where the reader sees a space, so a true line break needs a character of its own.
_BREAK = "\N{LINE SEPARATOR}"
_SHORT_LINE = 45
_MOSTLY_LINKS = 0.8


class Placed(NamedTuple):
    """A block, the element that holds it, whether it is nearly all links, and its automatic number."""

    block: Block
    element: Element
    is_link: bool
    number: str


def parse_html(source: str, path: PathLike) -> Element:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, no_network=True)
    root = etree.fromstring(_EARLY_END.sub("", source).encode(), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise QamError(f"{path} is damaged, or nested too deeply to be read whole. Save it again from a browser.")
    return html.Element("html") if root is None else root


def remove(element: Element) -> None:
    """What follows the element stays, and a block still separates its neighbours."""
    element.clear(keep_tail=True)
    element.tag = "div" if element.tag in _BLOCK_TAGS else "span"


def remove_all(elements: Iterable[Element]) -> int:
    """Returns how many had text. In the order of the page, one that lies within another is not counted again."""
    count = 0
    within: set[Element] = set()
    for element in elements:
        if element not in within:
            within.update(element.iter())
            count += bool("".join(element.itertext()).strip())
            remove(element)
    return count


def remove_note_marks(root: Element) -> None:
    """Links to a footnote and back are no part of a sentence."""
    for link in root.xpath("//a[starts-with(@href, '#')]"):
        label = link.text_content().strip()
        is_raised = link.getparent().tag == "sup" or link.find(".//sup") is not None
        if _NOTE_MARK.fullmatch(label) and (is_raised or not label.isalnum() or "note" in link.get("href")):
            remove(link)


def prose_from(found: list[Placed], left_out: Counter[str]) -> Prose:
    return Prose.of([placed.block for placed in found], left_out, [placed.number for placed in found])


def paragraphs(root: Element) -> list[Placed]:
    """All the text, in order. Each cell of a table is a paragraph."""
    found: list[Placed] = []
    # Each open block, with its kind and the number of paragraphs before the element that gave it that kind.
    holders: list[tuple[Element, str | None, int]] = [(root, None, 0)]
    pieces: list[str] = []
    linked, number = 0, ""
    depth = {"a": 0, "pre": 0, "sup": 0}
    for event, element in etree.iterwalk(root, events=("start", "end")):
        tag, opens = element.tag, event == "start"
        if tag in _BLOCK_TAGS or element is root:
            holder, kind, before = holders[-1]
            # A heading that was never closed holds the article, and only its first paragraph is the heading.
            kind = None if kind == HEADING and len(found) > before else kind
            for block, is_link in _blocks("".join(pieces), kind, linked):
                found.append(Placed(block, holder, is_link, number))
                number = ""
            pieces, linked = [], 0
            if opens:
                holders.append((element, _KINDS[tag], len(found)) if tag in _KINDS else (element, kind, before))
            else:
                holders.pop()
                number = "" if element.find(NUMBER) is not None else number
        elif tag == "br" and opens:
            pieces.append(_BREAK)
        elif tag == "q":
            pieces.append("\u201c" if opens else "\u201d")
        elif tag == NUMBER and opens:
            number = f"{number} {element.text_content()}"
            continue
        if tag in depth and (tag != "a" or element.get("href") is not None):
            depth[tag] += 1 if opens else -1
        text = (element.text if opens else "" if element is root else element.tail) or ""
        if depth["pre"]:
            text = text.replace("\n", _BREAK)
        pieces.append(text.translate(RAISED) if depth["sup"] else text)
        linked += len(tidy(text)) if depth["a"] else 0
    return found


def _blocks(text: str, kind: str | None, linked: int) -> Iterator[tuple[Block, bool]]:
    parts = [tidy(text)] if kind else list(_cut_at_breaks(text))
    length = sum(map(len, parts))
    for part in filter(None, parts):
        bullet = _TYPED_BULLET.match(part)
        yield Block(part[bullet.end() :], LIST_ITEM) if bullet else Block(part, kind), linked >= _MOSTLY_LINKS * length


def _cut_at_breaks(text: str) -> Iterator[str]:
    """A line break ends a paragraph, unless it falls inside a sentence."""
    lines: list[str] = []
    for line in map(tidy, text.split(_BREAK)):
        last = lines[-1] if lines else ""
        runs_on = line[:1].islower() or last.endswith(",") or (len(last) > _SHORT_LINE and not ends_sentence(last))
        if not (line and last and runs_on) or _TYPED_BULLET.match(line):
            yield " ".join(lines)
            lines = []
        lines.append(line)
    yield " ".join(lines)
