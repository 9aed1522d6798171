"""The prose of a web page.

trafilatura only tells where the article is. Its own text lacks short paragraphs, lists and repeats, and is empty for
many short pages, so the paragraphs are taken from the page itself.
"""

import copy
import re
import warnings
from collections import Counter
from contextlib import suppress

from charset_normalizer.utils import any_specified_encoding

from qam.files.prose.blocks import HEADING, Prose, ends_sentence
from qam.files.prose.markup import Element, Placed, paragraphs, parse_html, remove, remove_note_marks
from qam.files.text import PathLike, decode

_AROUND = "paragraphs around a web page's article, such as menus and banners"
_CODE = "blocks of code"
_NEVER_SHOWN = (
    *("script", "style", "title", "template", "noscript", "iframe", "svg", "canvas", "object", "video", "audio"),
    *("button", "select", "textarea", "datalist", "annotation", "rt", "rp", "del"),
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"}
_FURNITURE_NAME = re.compile(
    r"(?<![a-z])(?:cookies?\w*|consent|gdpr|onetrust|nav|navbar|navigation|menu|breadcrumbs?|footer|sidebar|masthead|toc"
    r"|share|sharing|newsletter|subscribe|related|promo|ads?|advert\w*|popup|modal|pagination|comments|skip"
    r"|sr-only|visually-?hidden|screen-reader-text|editsection|headerlink)(?![a-z])"
)
_COPYRIGHT = re.compile(r"©|\(c\) \d|copyright (?:©|\(c\)|\d)", re.IGNORECASE)
_LEAST_WORDS_OF_PROSE = 6
_MOSTLY = 0.8


def read_page(raw: bytes, path: PathLike) -> Prose:
    root = parse_html(_decoded(raw, path), path)
    for element in list(root.iter(*_NEVER_SHOWN)):
        remove(element)
    listings = root.xpath("//pre[code]")
    for listing in listings:
        remove(listing)
    remove_note_marks(root)
    whole = list(paragraphs(root))
    _remove_furniture(root, whole)
    article = _article(root, list(paragraphs(root)))
    left_out = Counter({_AROUND: len(whole) - len(article), _CODE: len(listings)})
    return Prose.of([placed.block for placed in article], left_out)


def _decoded(raw: bytes, path: PathLike) -> str:
    """A page that was saved anew as UTF-8 keeps its old declaration, so UTF-8 comes first."""
    declared = any_specified_encoding(raw) or "utf_8"
    # As in browsers.
    declared = "cp1252" if declared in ("latin_1", "ascii") else declared
    for encoding in ("utf_8", declared) if b"\0" not in raw[:100] else ():
        with suppress(UnicodeError, LookupError):
            return decode(raw.decode(encoding).encode(), path, stray_nuls=True)
    return decode(raw, path, stray_nuls=True)


def _is_prose(placed: Placed) -> bool:
    text = placed.block.text
    is_sentence = text.count(" ") + 1 >= _LEAST_WORDS_OF_PROSE and ends_sentence(text)
    return is_sentence and placed.linked < _MOSTLY and not _COPYRIGHT.match(text)


def _remove_furniture(root: Element, whole: list[Placed]) -> None:
    """Take out what the page itself marks as something other than its content."""
    prose: Counter[Element] = Counter()
    for placed in filter(_is_prose, whole):
        prose[placed.element] += len(placed.block.text)
    elements = list(root.iter())
    for element in reversed(elements[1:]):
        prose[element.getparent()] += prose[element]
    titles = {holder for title in root.iter("h1") for holder in title.iterancestors()}
    content = {holder for main in root.iter("main") for holder in (main, *main.iterancestors())}
    marked = [e for e in elements[1:] if e.tag != "body" and e not in content and _is_furniture(e, e in titles)]
    # A wrapper of the whole article may be named "with-sidebar", or be hidden until a script runs.
    wrappers = {e for e in marked if prose[e] > prose[root] / 2 and (e in titles or prose[e] > _MOSTLY * prose[root])}
    for element in marked:
        if element not in wrappers or _is_surely_furniture(element):
            remove(element)


def _names(element: Element) -> str:
    """An id such as "related-work" or "informed-consent" is made from a section's heading, and tells nothing."""
    first = element[0] if len(element) else element
    is_titled = element.tag == "section" or {element.tag, first.tag} & {"h1", "h2", "h3", "h4"}
    identifier = element.get("id", "")
    is_slug = is_titled and first.text_content()[:4].lower() == identifier[:4].lower()
    names = f"{element.get('class', '')} {'' if is_slug else identifier}"
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower()


def _is_surely_furniture(element: Element) -> bool:
    is_banner = "cookie" in _names(element) and element.find(".//h1") is None
    return (element.tag in ("nav", "footer") or is_banner) and len(element.text_content()) < 2000


def _is_furniture(element: Element, has_title: bool) -> bool:
    if element.get("hidden") is not None or _HIDING_STYLE.search(element.get("style", "")):
        return True
    names = _names(element)
    if "footnote" in names or "endnote" in names or element.tag in ("article", "a", "em", "strong", "b", "i"):
        return "headerlink" in names or "skip" in names
    if element.tag == "header":
        in_article = next(element.iterancestors("article", "main", "section"), None) is not None
        return not in_article and (not has_title or bool(element.xpath("//article//h1 | //main//h1")))
    if element.tag == "footer":
        return next(element.iterancestors("blockquote"), None) is None
    is_marked = element.tag in ("nav", "aside", "dialog") or element.get("role") in _FURNITURE_ROLES
    return is_marked or bool(_FURNITURE_NAME.search(names))


def _article(root: Element, found: list[Placed]) -> list[Placed]:
    """From the title to the end of the article, and on in both directions for as long as there is prose."""
    with warnings.catch_warnings(action="ignore"):  # It warns that its downloads, which go unused, lack SOCKS.
        import trafilatura

    def key(text: str) -> str:
        return "".join(filter(str.isalpha, text))[:60]

    extracted = trafilatura.extract(copy.deepcopy(root), include_comments=False, fast=True) or ""
    chosen = set(map(key, extracted.splitlines()))
    core = [n for n, placed in enumerate(found) if _is_prose(placed) and key(placed.block.text) in chosen]
    if not core:
        return [placed for placed in found if placed.linked < _MOSTLY]
    # Short paragraphs and lists belong to the article if they stand in the same element as its prose.
    holders = {found[n].element.getparent() if found[n].element.tag in ("p", "li") else found[n].element for n in core}

    def belongs(placed: Placed) -> bool:
        is_beside = placed.element in holders or not holders.isdisjoint(placed.element.iterancestors())
        is_own = is_beside and not _COPYRIGHT.match(placed.block.text)
        return is_own or _is_prose(placed) or (placed.block.kind is not None and placed.linked < _MOSTLY)

    first = max((n for n in range(core[0]) if found[n].element.tag == "h1"), default=core[0])
    while first > 0 and found[first].element.tag != "h1" and belongs(found[first - 1]):
        first -= 1
    first = min([first, *(n for n in range(first) if _is_prose(found[n]))])
    end = core[-1] + 1
    while end < len(found) and belongs(found[end]):
        end += 1
    article = [p for p in found[first:end] if p.linked < _MOSTLY or p.block.kind == HEADING or _is_linked_sentence(p)]
    while article[-1].block.kind == HEADING:
        article.pop()
    return article


def _is_linked_sentence(placed: Placed) -> bool:
    return placed.block.text.endswith(".") and placed.block.text.count(" ") > 2
