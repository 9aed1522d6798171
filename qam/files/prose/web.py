"""The prose of a web page.

trafilatura only tells where the article is. Its own text lacks short paragraphs, lists and repeats, and is empty for
many short pages, so the paragraphs are taken from the page itself.
"""

import copy
import warnings
from collections import Counter
from contextlib import suppress

from charset_normalizer.utils import any_specified_encoding

from qam.files.prose.blocks import HEADING, Prose
from qam.files.prose.furniture import MOSTLY_LINKS, NOTICE, is_prose, remove_furniture
from qam.files.prose.markup import Element, Placed, paragraphs, parse_html, remove, remove_note_marks
from qam.files.text import PathLike, decode

_AROUND = "paragraphs around a web page's article, such as menus and banners"
_CODE = "blocks of code"
_NEVER_SHOWN = (
    *("script", "style", "title", "template", "noscript", "iframe", "svg", "canvas", "object", "video", "audio"),
    *("button", "select", "textarea", "datalist", "annotation", "rt", "rp", "del"),
)


def read_page(raw: bytes, path: PathLike) -> Prose:
    root = parse_html(_decoded(raw, path), path)
    for element in list(root.iter(*_NEVER_SHOWN)):
        remove(element)
    listings = root.xpath("//pre[code]")
    for listing in listings:
        remove(listing)
    remove_note_marks(root)
    whole = list(paragraphs(root))
    remove_furniture(root, whole)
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


def _article(root: Element, found: list[Placed]) -> list[Placed]:
    """From the title to the end of the article, and on in both directions for as long as there is prose."""
    with warnings.catch_warnings(action="ignore"):  # It warns that its downloads, which go unused, lack SOCKS.
        import trafilatura

    def key(text: str) -> str:
        return "".join(filter(str.isalpha, text))[:60]

    extracted = trafilatura.extract(copy.deepcopy(root), include_comments=False, fast=True) or ""
    chosen = set(map(key, extracted.splitlines()))
    core = [n for n, placed in enumerate(found) if is_prose(placed) and key(placed.block.text) in chosen]
    if not core:
        return [placed for placed in found if not (_is_menu(placed) or NOTICE.match(placed.block.text))]
    # Short paragraphs and lists belong to the article if they stand in the same element as its prose.
    holders = {found[n].element.getparent() if found[n].element.tag in ("p", "li") else found[n].element for n in core}

    def belongs(placed: Placed) -> bool:
        is_beside = placed.element in holders or not holders.isdisjoint(placed.element.iterancestors())
        is_own = is_beside and not NOTICE.match(placed.block.text)
        return is_own or is_prose(placed) or (placed.block.kind is not None and placed.linked < MOSTLY_LINKS)

    first = max((n for n in range(core[0]) if found[n].element.tag == "h1"), default=core[0])
    while first > 0 and found[first].element.tag != "h1" and belongs(found[first - 1]):
        first -= 1
    first = min([first, *(n for n in range(first) if is_prose(found[n]))])
    end = core[-1] + 1
    while end < len(found) and belongs(found[end]):
        end += 1
    article = [placed for placed in found[first:end] if placed.block.kind == HEADING or not _is_menu(placed)]
    while article[-1].block.kind == HEADING:
        article.pop()
    return article


def _is_menu(placed: Placed) -> bool:
    is_sentence = placed.block.text.endswith(".") and placed.block.text.count(" ") > 2
    return placed.linked >= MOSTLY_LINKS and not is_sentence
