"""Word's formatting, which may be set on the text itself or come from a chain of styles."""

from collections.abc import Iterator

from qam.text.blocks import HIDDEN, STRUCK_OUT
from qam.text.html_blocks import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OFF = ("0", "false", "off")
_WHITE = "FFFFFF"
_HIGHLIGHTS = {"white": _WHITE, "black": "000000", "yellow": "FFFF00", "red": "FF0000", "none": None}


def child(element: Element | None, path: str) -> Element | None:
    """`path` is like "rPr/vanish"."""
    return None if element is None else element.find("/".join(W + step for step in path.split("/")))


def value(element: Element | None, path: str, attribute: str = "val") -> str | None:
    found = child(element, path)
    return None if found is None else found.get(W + attribute)


def nearest(holders: list[Element], path: str, attribute: str = "val") -> str | None:
    return next((found for holder in holders if (found := value(holder, path, attribute)) is not None), None)


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get(W + "val") not in _OFF


class Styles:
    def __init__(self, styles: Element | None, document: Element) -> None:
        defined = [] if styles is None else styles.findall(W + "style")
        self._by_id = {style.get(W + "styleId"): style for style in defined}
        self._default = {s.get(W + "type"): s for s in defined if s.get(W + "default", "0") not in _OFF}
        self._everywhere = child(styles, "docDefaults/rPrDefault")
        self._verdicts: dict[tuple[object, ...], str | None] = {}
        self._page = value(document, "background", "color") or _WHITE

    def chain(self, name: str | None, kind: str) -> list[Element]:
        """The style of that id, or else the default of its kind, and then those that it is based on."""
        found: list[Element] = []
        style = self._by_id.get(name, self._default.get(kind))
        while style is not None and style not in found:
            found.append(style)
            style = self._by_id.get(value(style, "basedOn"))
        return found

    def of_paragraph(self, paragraph: Element | None) -> list[Element]:
        return self.chain(value(paragraph, "pPr/pStyle"), "paragraph")

    def why_unread(self, run: Element) -> str | None:
        """HIDDEN, STRUCK_OUT or None. A paragraph's `pPr` stands for the mark that ends it."""
        paragraph, table, cell, box = (
            next(run.iterancestors(W + tag), None) for tag in ("p", "tbl", "tc", "txbxContent")
        )
        has_ink = any((piece.text or "").strip() for piece in run.iterchildren(W + "t"))
        # A book has a great many runs, in few formats.
        around = (value(paragraph, "pPr/pStyle"), value(paragraph, "pPr/shd", "fill"), cell, box)
        key = (_settings(child(run, "rPr")), has_ink, *around)
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(run, paragraph, table, has_ink)
        return self._verdicts[key]

    def _judge(self, run: Element, paragraph: Element | None, table: Element | None, has_ink: bool) -> str | None:
        """A space or a text box is the same in white, and struck out."""
        of_table = [] if table is None else self.chain(value(table, "tblPr/tblStyle"), "table")
        chains = [self.chain(value(run, "rPr/rStyle"), "character"), self.of_paragraph(paragraph), of_table]
        nearest_first = [run, *(style for chain in chains for style in chain), self._everywhere]
        if self._is_toggled(run, chains, "rPr/vanish") or (has_ink and self._is_faint(run, nearest_first)):
            return HIDDEN
        is_struck = any(self._is_toggled(run, chains, path) for path in ("rPr/strike", "rPr/dstrike"))
        return STRUCK_OUT if has_ink and is_struck else None

    def _is_toggled(self, run: Element, chains: list[list[Element]], path: str) -> bool:
        """As in Word, a switch on the text is final, and two kinds of style that both set it undo each other."""
        if child(run, path) is not None:
            return is_on(child(run, path))
        set_in = ([switch for style in chain if (switch := child(style, path)) is not None] for chain in chains)
        switches = [found[0] for found in set_in if found]
        return sum(map(is_on, switches)) % 2 == 1 if switches else is_on(child(self._everywhere, path))

    def _is_faint(self, run: Element, nearest_first: list[Element]) -> bool:
        """One point high, or in the colour of its ground."""
        size, colour, marker = (nearest(nearest_first, f"rPr/{x}") for x in ("sz", "color", "highlight"))
        highlight = _HIGHLIGHTS.get(marker or "none", marker)
        if size in ("1", "2"):
            return True
        if colour in (None, "auto"):  # It turns white on dark shading, but not under a highlighter.
            return highlight == "000000"
        shading = nearest(nearest_first, "rPr/shd", "fill")
        grounds = (fill for fill in (highlight, shading, *self._fills_behind(run)) if fill not in (None, "auto"))
        return str(colour).upper() == str(next(grounds, self._page)).upper()

    def _fills_behind(self, run: Element) -> Iterator[str | None]:
        for holder in run.iterancestors():
            if holder.tag == W + "p":
                yield nearest([holder, *self.of_paragraph(holder)], "pPr/shd", "fill")
            elif holder.tag == W + "tc":
                yield value(holder, "tcPr/shd", "fill")
            elif holder.tag == W + "tbl":
                yield value(holder, "tblPr/shd", "fill")
                chain = self.chain(value(holder, "tblPr/tblStyle"), "table")
                yield "unknown" if any(style.find(f".//{W}shd") is not None for style in chain) else None
            elif holder.tag == W + "txbxContent":
                yield "unknown"


def _settings(properties: Element | None) -> tuple[object, ...]:
    return () if properties is None else tuple((setting.tag, *setting.items()) for setting in properties)
