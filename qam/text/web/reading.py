"""The prose of a web page: the article if it is a site's page, and everything if it is a document."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from charset_normalizer.utils import any_specified_encoding

from qam.files.text import PathLike, decode
from qam.text.blocks import HIDDEN, STRUCK_OUT, Block, Prose
from qam.text.html_blocks import (
    NUMBER,
    Element,
    Placed,
    paragraphs,
    parse_html,
    prose_from,
    remove_all,
    remove_note_marks,
)
from qam.text.numerals import numeral
from qam.text.web.article import Extract, article_of, is_prose
from qam.text.web.hidden import unseen_parts

log = logging.getLogger(__name__)

_AROUND = "paragraphs around a web page's article, such as menus and banners"
_NO_TEXT = (
    *("script", "style", "title", "template", "iframe", "svg", "canvas", "object", "video", "audio", "xml"),
    *("button", "select", "textarea", "datalist", "annotation", "rt", "rp"),
)
# With the running heads, tables of contents and comments that LibreOffice, Word and Google Docs save.
_MARGINS = """//*[
    self::nav or (self::footer and not(ancestor::blockquote or contains(@class, 'note')))
    or (self::div and (@title='header' or @title='footer' or @type='HEADER' or @type='FOOTER'))
    or starts-with(@class, 'MsoToc') or @class='msocomanchor' or @class='msocomtxt'
    or (self::div and p/a[starts-with(@href, '#cmnt_ref')])
]"""
_SITE_PART = re.compile(r"cookie|consent|comments|sidebar|menu|navbar", re.IGNORECASE)
_WRITING_PROGRAM = re.compile(r"pandoc$|LibreOffice \d|Microsoft Word \d")
_LEAST_LINKS_OF_A_MENU = _LEAST_PARAGRAPHS_OF_AN_ARTICLE = 3
_TYPED_NUMBER = re.compile(r"\(?(?:\d+|[a-z])[.)](?!\S)")


def read_page(raw: bytes, path: PathLike) -> Prose:
    root = parse_html(_decoded(raw, path), path)
    unseen, extract = unseen_parts(root), Extract(root)
    has_scripts, has_data = root.xpath("//script | //noscript"), root.xpath("//script[@type='application/ld+json']")
    remove_all(list(root.iter(*_NO_TEXT)))
    whole = paragraphs(root)
    is_of_a_site = _is_of_a_site(root, whole)
    if has_data and extract.lines and extract.share_in(whole) < 1 / 2:
        # A script would have put the article there, and trafilatura found it in the script's data.
        return Prose.of([Block(line) for line in extract.lines], Counter({_AROUND: len(whole)}))
    may_show_more = has_scripts or is_of_a_site
    hidden = [part for part in unseen.hidden if not (may_show_more and _wraps_article(part, extract))]
    left_out = Counter({HIDDEN: remove_all(hidden), STRUCK_OUT: remove_all(unseen.struck_out)})
    shown = len(paragraphs(root))
    remove_all(part for part in root.xpath(_MARGINS) if not _wraps_article(part, extract))
    remove_note_marks(root)
    _number_lists(root)
    kept = article_of(paragraphs(root), extract) if is_of_a_site else paragraphs(root)
    left_out[_AROUND] = shown - len(kept)
    _warn_if_most_is_lost(whole, kept, path)
    return prose_from(kept, left_out)


def _decoded(raw: bytes, path: PathLike) -> str:
    """A page that was saved anew as UTF-8 keeps its old declaration, so UTF-8 comes first."""
    declared = any_specified_encoding(raw) or "utf_8"
    # As in browsers.
    declared = "cp1252" if declared in ("latin_1", "ascii") else declared
    for encoding in ("utf_8", declared) if b"\0" not in raw[:100] else ():
        with suppress(UnicodeError, LookupError):
            return decode(raw.decode(encoding).encode(), path, stray_nuls=True)
    return decode(raw, path, stray_nuls=True)


def _is_of_a_site(root: Element, found: list[Placed]) -> bool:
    """A site shows itself by its menus and widgets. A document's own links lead to its sections or its sources."""
    if root.xpath("//nav[not(.//a[starts-with(@href, '#')])]"):
        return True
    # A document's ids are made from its headings, which may be about anything.
    is_converted = any(map(_WRITING_PROGRAM.match, root.xpath("//meta/@content")))
    if not is_converted and any(map(_SITE_PART.search, root.xpath("//div/@class | //div/@id | //ul/@class"))):
        return True
    above_the_prose = takewhile(lambda placed: not is_prose(placed), found)
    if sum(not link.startswith("#") for link in _links(above_the_prose)) >= _LEAST_LINKS_OF_A_MENU:
        return True
    return any(link.startswith("/") for link in _links(found))


def _links(found: Iterable[Placed]) -> list[str]:
    """Where the paragraphs that are nothing but links lead."""
    holders = {placed.element for placed in found if placed.is_link}
    return [link for holder in holders for link in holder.xpath(".//a/@href")]


def _wraps_article(element: Element, extract: Extract) -> bool:
    """A page may hide its whole article until a script has run, or fail to close the menu before it."""
    found = paragraphs(element)
    is_long = sum(map(is_prose, found)) >= _LEAST_PARAGRAPHS_OF_AN_ARTICLE or element.find(".//h1") is not None
    return is_long and extract.share_in(found) > 3 / 4


def _number_lists(root: Element) -> None:
    for numbered in root.xpath("//ol"):
        items, step = numbered.findall("li"), 1 if numbered.get("reversed") is None else -1
        number = _integer(numbered.get("start"), 1 if step > 0 else len(items))
        for item in items:
            number = _integer(item.get("value"), number)
            if not _TYPED_NUMBER.match(next(filter(None, map(str.strip, item.itertext())), "")):
                mark = item.makeelement(NUMBER)
                mark.text = numeral(number, item.get("type") or numbered.get("type", "1")) + "."
                item.insert(0, mark)
            number += step


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,9}", text) else default


def _warn_if_most_is_lost(whole: list[Placed], kept: list[Placed], path: PathLike) -> None:
    had, has = (sum(len(placed.block.text) for placed in found if is_prose(placed)) for found in (whole, kept))
    if kept and had - has > max(2 * has, 500):
        log.warning(
            "%s: only %d%% of the page's prose was taken for its article. "
            "If part of the article is missing, copy it into a .txt file.",
            path,
            100 * has / had,
        )
