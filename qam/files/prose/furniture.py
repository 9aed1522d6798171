"""What a web page itself marks as something other than its content: menus, banners, footers and hidden parts."""

import re
from collections import Counter

from qam.files.prose.blocks import ends_sentence
from qam.files.prose.markup import Element, Placed, remove

# The share of links from which a paragraph is part of a menu.
MOSTLY_LINKS = 0.8
NOTICE = re.compile(
    r"©|\(c\) \d|copyright (?:©|\(c\)|\d)|all rights reserved|(?:we|(?:this|our) (?:web)?site) uses? cookies",
    re.IGNORECASE,
)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


_BANNER = _words(r"cookie\w*|consent|gdpr|onetrust")
_COMMENTS = _words("comments|commentlist|comment-list")
_AID = _words("skip|sr-only|visually-?hidden|screen-reader-text|editsection|headerlink")
_OTHER_PART = _words(
    r"nav|navbar|navigation|menu|breadcrumbs?|footer|sidebar|masthead|toc|share|sharing|newsletter|subscribe|related"
    r"|promo|ads?|advert\w*|popup|modal|pagination"
)
# Classes such as "has-sidebar" and "tag-cookies" describe the content.
_DESCRIPTION = re.compile(r"(?<!\S)(?:has|with|no|tag|category)[-_]\S*")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu"}
_INLINE_TAGS = {"a", "span", "em", "strong", "b", "i"}
_LEAST_WORDS_OF_PROSE = 6
_LONGEST_BANNER = 2000
_SHORTEST_ARTICLE = 200


def is_prose(placed: Placed) -> bool:
    text = placed.block.text
    is_sentence = text.count(" ") + 1 >= _LEAST_WORDS_OF_PROSE and ends_sentence(text)
    return is_sentence and placed.linked < MOSTLY_LINKS and not NOTICE.match(text)


def remove_furniture(root: Element, found: list[Placed]) -> None:
    """`found` are the page's paragraphs."""
    prose: Counter[Element] = Counter()
    for placed in filter(is_prose, found):
        prose[placed.element] += len(placed.block.text)
    elements = list(root.iterdescendants())
    for element in reversed(elements):
        prose[element.getparent()] += prose[element]
    with_title = {holder for title in root.iter("h1") for holder in title.iterancestors()}
    with_main = {holder for main in root.iter("main") for holder in (main, *main.iterancestors())}
    # A site's name may be an h1 too.
    titled_header = set() if root.xpath("//article//h1 | //main//h1") else with_title
    for element in [e for e in elements if e.tag != "body" and e not in with_main and _is_marked(e, titled_header)]:
        # A wrapper of the whole article may be named "sidebar-layout", or be hidden until a script runs.
        is_wrapper = prose[element] > prose[root] / 2
        is_certain = is_wrapper and element not in with_title and _is_no_wrapper(element, prose[root] - prose[element])
        if is_certain or not is_wrapper:
            remove(element)


def _is_no_wrapper(element: Element, prose_elsewhere: int) -> bool:
    """On a short page, a banner or the readers' comments may have more prose than the article."""
    names = _names(element)
    if _COMMENTS.search(names):
        return prose_elsewhere > _SHORTEST_ARTICLE
    is_known = element.tag in ("nav", "footer", "aside", "dialog") or _BANNER.search(names) or "footer" in names.split()
    return bool(is_known) and len(element.text_content()) < _LONGEST_BANNER


def _names(element: Element) -> str:
    """An id such as "related-work" or "informed-consent" is made from a section's heading, and tells nothing."""
    identifier = element.get("id", "")
    first = element[0] if len(element) else element
    heading = next((e for e in (element, first) if identifier and e.tag in ("h1", "h2", "h3", "h4")), None)
    is_slug = heading is not None and heading.text_content().lower().split() == re.split("[-_]", identifier.lower())
    names = f"{element.get('class', '')} {'' if is_slug and not _COMMENTS.fullmatch(identifier) else identifier}"
    return _DESCRIPTION.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower())


def _is_marked(element: Element, titled_header: set[Element]) -> bool:
    if element.get("hidden") is not None or _HIDING_STYLE.search(element.get("style", "")):
        return True
    # LibreOffice saves a document's running head and foot so.
    if element.tag == "div" and {element.get("title"), element.get("type", "").lower()} & {"header", "footer"}:
        return True
    names = _names(element) if element.attrib else ""
    if "footnote" in names or "endnote" in names or element.tag in _INLINE_TAGS or element.tag == "article":
        return bool(_AID.search(names))
    if element.tag == "header":
        return element not in titled_header and next(element.iterancestors("article", "main", "section"), None) is None
    if element.tag == "footer":
        return next(element.iterancestors("blockquote"), None) is None
    is_named = any(pattern.search(names) for pattern in (_BANNER, _COMMENTS, _AID, _OTHER_PART))
    return is_named or element.tag in ("nav", "aside", "dialog") or element.get("role") in _ROLES
