"""Which paragraphs of a site's page are its article.

trafilatura chooses. The words come from the page itself, because its own text lacks repeats and short lines.
Judge a new rule by `python -m benchmarks.web_pages`, and keep it only if it wins there.
"""

import copy
import re
import unicodedata
import warnings
from collections import Counter
from functools import cache, cached_property

from qam.text.blocks import HEADING, ends_sentence, tidy
from qam.text.html_blocks import HEADING_TAGS, Element, Placed

# In characters.
_SHORTEST_PROSE, _LONGEST_NOTICE, _SHORT_PAGE = 30, 300, 800
_WORD = re.compile(r"[^\W_]+")
_TEXT_TAGS = {*HEADING_TAGS, "p", "blockquote", "ul", "ol", "li", "dl", "dt", "dd"}
_NOTICE = re.compile(
    r"^©|^Copyright ©|^(?:We use|This (?:web)?site uses) cookies|^(?i:advertisement):?$"
    r"|(?:^|[.?!] )(?:(?:Subscribe|Sign up) (?:now|here|(?:to|for) our)"
    r"|Follow .{1,40} on (?:Twitter|Facebook|Instagram))"
)

Phrase = tuple[str, ...]


class Extract:
    """What trafilatura takes for the article. It is compared with the page in phrases of three words."""

    def __init__(self, root: Element) -> None:
        self._page = copy.deepcopy(root)

    @cached_property
    def lines(self) -> list[str]:
        with warnings.catch_warnings(action="ignore"):  # It warns that its downloads, which go unused, lack SOCKS.
            import trafilatura

        # It takes a short article for a failure and adds the rest of the page, unless it is to favour precision.
        is_short = sum(len(text.strip()) for text in self._page.xpath("//text()[not(parent::style)]")) < _SHORT_PAGE
        return (trafilatura.extract(self._page, include_comments=False, favor_precision=is_short) or "").splitlines()

    @cached_property
    def _phrases(self) -> Counter[Phrase]:
        """Across the ends of lines and cells too, since the page may part its paragraphs elsewhere."""
        cells = [tidy(cell) for line in self.lines for cell in line.split("|")]
        return Counter(_phrases(" ".join(cells))) | Counter(phrase for cell in cells for phrase in _phrases(cell))

    def share_in(self, found: list[Placed]) -> float:
        """How much of the extract these paragraphs hold."""
        shared = Counter(_phrases(" ".join(placed.block.text for placed in found))) & self._phrases
        return shared.total() / max(1, self._phrases.total())

    def chosen(self, found: list[Placed]) -> list[bool]:
        """A phrase is used up by the paragraph that fits best, so a teaser or a pull quote does not repeat it."""
        phrases = [_phrases(placed.block.text) for placed in found]
        unused, verdicts = self._phrases.copy(), [False] * len(found)

        def fit(n: int) -> float:
            return sum(unused[phrase] > 0 for phrase in phrases[n]) / max(1, len(phrases[n]))

        for n in sorted(range(len(found)), key=lambda n: (-round(fit(n), 1), -len(phrases[n]))):
            if fit(n) > 1 / 2:
                verdicts[n] = True
                unused.subtract(phrases[n])
        return verdicts


def _phrases(text: str) -> list[Phrase]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text))
    return [tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))] if words else []


def is_prose(placed: Placed) -> bool:
    return len(placed.block.text) >= _SHORTEST_PROSE and ends_sentence(placed.block.text) and not placed.is_link


def article_of(found: list[Placed], extract: Extract) -> list[Placed]:
    found = [p for p in found if len(p.block.text) > _LONGEST_NOTICE or not _NOTICE.search(p.block.text)]
    kept = extract.chosen(found)
    core = [n for n, placed in enumerate(found) if kept[n] and is_prose(placed)]
    if not core:  # trafilatura needs some sentences to go by.
        return [placed for n, placed in enumerate(found) if kept[n] or not placed.is_link]
    title = _title(found[: core[0]], kept)
    if title is not None:
        kept[title] = True
    container = cache(_container)
    containers = {container(found[n].element) for n in core}
    places = {_place(element) for element in containers}
    outer = {ancestor for element in containers for ancestor in element.iterancestors()}
    for n in reversed(range(title or 0, len(found))):
        holder = container(found[n].element)
        # A lead or a subheading may stand outside the elements that hold the paragraphs.
        is_between = holder in outer and (core[0] if title is None else title) <= n < core[-1]
        if not kept[n] and (is_between or _place(holder) in places):
            kept[n] = _is_of_the_text(found[n], before_kept=any(kept[n + 1 : n + 2]), is_last=n > core[-1])
    return [placed for placed, is_kept in zip(found, kept, strict=True) if is_kept]


def _title(opening: list[Placed], kept: list[bool]) -> int | None:
    """The last h1 before the prose. Outside the article and above another title, it is the site's name."""
    title = max((n for n, placed in enumerate(opening) if placed.element.tag == "h1"), default=None)
    if title is None or opening[title].element.xpath("ancestor::article | ancestor::main"):
        return title
    return None if any(kept[n] and opening[n].block.kind == HEADING for n in range(title, len(opening))) else title


def _is_of_the_text(placed: Placed, *, before_kept: bool, is_last: bool) -> bool:
    """Of a paragraph that trafilatura passed over, although it stands among the article's."""
    if placed.block.kind == HEADING:
        return before_kept
    if placed.is_link:
        return placed.element.tag == "p" and ends_sentence(placed.block.text)
    if is_prose(placed):  # At the end, a paragraph with a class of its own is a disclaimer or the author's biography.
        return not (is_last and placed.element.get("class"))
    return not placed.element.xpath("@class | .//a[@href] | self::div")


def _container(element: Element) -> Element:
    while element.tag in _TEXT_TAGS or _is_section(element):
        element = element.getparent()
    return element


def _place(container: Element) -> object:
    """Neighbours of one class are parts of one text."""
    return (container.getparent(), container.get("class")) if container.get("class") else container


def _is_section(element: Element) -> bool:
    """trafilatura takes an id such as "social-costs" for that of a widget, although it is made from a heading."""
    first = next(iter(element), None)
    if first is None or first.tag not in HEADING_TAGS or element.getparent() is None:
        return False
    name, heading = ("".join(_WORD.findall(text.lower())) for text in (element.get("id", ""), first.text_content()))
    is_plain = element.tag == "section" and not element.get("class")
    return not name.startswith("comment") and (is_plain or (bool(name) and heading.endswith(name)))
