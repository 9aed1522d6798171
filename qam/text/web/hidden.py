"""The parts of a web page that a reader cannot see, by their attributes and by the page's own style sheets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

from qam.text.html_blocks import Element

# Their rules are in style sheets that are not saved with the page.
_HIDING_CLASS = re.compile(
    r"(?:is-|u-|js-)?(?:hidden|hide|invisible|visually-?hidden)|d-none|(?:is-)?sr-only|screen-reader-(?:text|only)"
    r"|element-invisible|show-for-sr"
)
_SHOWN_WHEN_WIDER = re.compile(
    r"(?:\b(?:sm|md|lg|\d?xl):|\bd-(?:sm|md|lg|x?xl)-)(?:block|inline|flex|grid|table|contents|visible|not-sr-only)"
)
_NOT_A_WIDE_SCREEN = re.compile(r"print|speech|max-|<|prefers-|portrait")
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_FAR_OFF = re.compile(r"-\d{4,}px|-\d{3,}r?em")
_PROPERTIES = {
    *("display", "visibility", "opacity", "position", "left", "top", "clip", "height", "max-height", "overflow"),
    *("color", "background", "background-color", "background-image", "font-size"),
    *("text-decoration", "text-decoration-line", "mso-hide"),
}

Style = dict[str, str]
# Whether it is important, the property, and its value.
Declaration = tuple[bool, str, str]


class Unseen(NamedTuple):
    """In the order of the page. An element may lie within another of these."""

    hidden: list[Element]
    struck_out: list[Element]


class _Ink(NamedTuple):
    """What an element inherits. A colour that cannot be told is None."""

    colour: Any
    ground: Any
    has_size: bool

    @property
    def is_faint(self) -> bool:
        is_blank = isinstance(self.colour, tuple) and (self.colour == self.ground or self.colour[-1] == 0)
        return is_blank or not self.has_size


def unseen_parts(root: Element) -> Unseen:
    matcher = _style_sheets(root)
    # A sheet that we lack may give white text a dark ground, and a script may fade text in.
    is_whole = not root.xpath("//link[contains(@rel, 'stylesheet')] | //script[@src]")
    can_be_opened = {name for names in root.xpath("//@aria-controls") for name in names.split()}
    hidden, struck_out = set(), []
    inks = {None: _Ink(parse_color("black"), parse_color("white"), has_size=True)}
    for wrapper in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
        element = wrapper.etree_element
        declared = [declaration for *_, rule in matcher.match(wrapper) for declaration in rule]
        declared += _declarations(element.get("style", ""))
        style = {name: value for _, name, value in sorted(declared, key=lambda declaration: declaration[0])}
        inks[element] = _ink(element, style, inks[element.getparent()])
        if _is_hidden(element, style, is_whole) and element.get("id") not in can_be_opened:
            hidden.add(element)
        elif element.tag in ("del", "s", "strike") or "line-through" in style.get("text-decoration", ""):
            struck_out.append(element)
    hidden.update(_faint_throughout(root, inks) if is_whole else ())
    # Only a page that is still loading hides its body.
    return Unseen([part for part in root.iter() if part in hidden and part.tag not in ("html", "body")], struck_out)


def _is_hidden(element: Element, style: Style, is_whole: bool) -> bool:
    classes = element.get("class", "")
    is_flat = any(_ZERO.fullmatch(style.get(name, "")) for name in ("height", "max-height"))
    is_moved_off = "clip" in style or any(_FAR_OFF.fullmatch(style.get(side, "")) for side in ("left", "top"))
    return bool(
        element.tag == "noscript"
        or (element.tag == "dialog" and element.get("open") is None)
        or element.get("hidden") not in (None, "until-found")
        or (any(map(_HIDING_CLASS.fullmatch, classes.split())) and not _SHOWN_WHEN_WIDER.search(classes))
        or (style.get("display") == "none" and not _SHOWN_WHEN_WIDER.search(classes))
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("mso-hide") == "all"
        or (style.get("position") in ("absolute", "fixed") and is_moved_off and style.get("clip") != "auto")
        or (is_whole and is_flat and style.get("overflow") == "hidden")
        or (is_whole and _ZERO.fullmatch(style.get("opacity", "")))
    )


def _ink(element: Element, style: Style, inherited: _Ink) -> _Ink:
    colour = style.get("color") or element.get("color") or element.get("text") or "inherit"
    ground = style.get("background") or element.get("bgcolor") or element.get("background") or "none"
    return _Ink(
        inherited.colour if colour == "inherit" else parse_color(colour),
        inherited.ground if ground in ("none", "transparent") else parse_color(ground),
        not _ZERO.fullmatch(style["font-size"]) if "font-size" in style else inherited.has_size,
    )


def _faint_throughout(root: Element, inks: dict[Element, _Ink]) -> list[Element]:
    """What an element holds may have a colour or a size of its own."""
    faint: dict[Element, bool] = {}
    for element in reversed(list(root.iter())):
        faint[element] = inks[element].is_faint and all(faint[child] for child in element)
    return [element for element in root.iter() if faint[element]]


def _style_sheets(root: Element) -> Any:
    matcher = cssselect2.Matcher()
    for sheet in root.xpath("//style[not(ancestor::noscript or ancestor::template)]"):
        if not _NOT_A_WIDE_SCREEN.search(sheet.get("media", "")):
            for rule in _rules(tinycss2.parse_stylesheet(sheet.text or "")):
                declarations = _declarations(rule.content)
                with suppress(cssselect2.SelectorError):  # A browser passes over such a rule too.
                    for selector in cssselect2.compile_selector_list(rule.prelude) if declarations else ():
                        if selector.pseudo_element is None:
                            matcher.add_selector(selector, declarations)
    return matcher


def _rules(nodes: list[Any]) -> Iterator[Any]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        is_group = node.type == "at-rule" and node.lower_at_keyword in ("media", "layer") and node.content
        if is_group and not _NOT_A_WIDE_SCREEN.search(tinycss2.serialize(node.prelude)):
            yield from _rules(tinycss2.parse_rule_list(node.content))


def _declarations(source: Any) -> list[Declaration]:
    """A property such as "background-color" is filed under its short form."""
    return [
        (
            node.important,
            re.sub("-(color|image|line)$", "", node.lower_name),
            tinycss2.serialize(node.value).strip().lower(),
        )
        for node in tinycss2.parse_blocks_contents(source)
        if node.type == "declaration" and node.lower_name in _PROPERTIES
    ]
