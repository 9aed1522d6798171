"""The automatic numbers of Word's paragraphs, which Word works out anew each time that it shows them."""

import re
from collections import defaultdict

from qam.text.html_blocks import Element
from qam.text.numerals import numeral
from qam.text.word.styles import Styles, W, child, is_on, nearest, value

_FORMS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class Numbers:
    """Lists that share a definition count on together, unless one of them says where it starts."""

    def __init__(self, numbering: Element | None, styles: Styles) -> None:
        self._styles = styles
        found = [] if numbering is None else list(numbering)
        self._lists = {e.get(W + "numId"): e for e in found if e.tag == W + "num"}
        self._definitions = {e.get(W + "abstractNumId"): e for e in found if e.tag == W + "abstractNum"}
        self._of_list_styles = {value(e, "styleLink"): e for e in found if value(e, "styleLink")}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[Element, int]] = set()

    def next(self, paragraph: Element) -> str:
        """Call it for each paragraph in order. A bullet is no number."""
        holders = [paragraph, *self._styles.of_paragraph(paragraph)]
        its_list = self._lists.get(nearest(holders, "pPr/numPr/numId"))
        definition = self._definitions.get(value(its_list, "abstractNumId"))
        if its_list is None or definition is None:
            return ""
        definition = self._of_list_styles.get(value(definition, "numStyleLink"), definition)
        overrides = {int(e.get(W + "ilvl", 0)): e for e in its_list.iter(W + "lvlOverride")}
        levels = {int(e.get(W + "ilvl", 0)): e for holder in (definition, its_list) for e in holder.iter(W + "lvl")}
        depth = int(nearest(holders, "pPr/numPr/ilvl") or 0)
        counts, level = self._counts[definition], levels.get(depth)

        def start(depth: int) -> int:
            return int(value(overrides.get(depth), "startOverride") or value(levels.get(depth), "start") or 0)

        restarts = child(overrides.get(depth), "startOverride") is not None and (its_list, depth) not in self._started
        self._started.add((its_list, depth))
        counts[depth] = start(depth) if restarts or depth not in counts else counts[depth] + 1
        counts.update({above: start(above) for above in levels if above < depth and above not in counts})
        for below in [below for below in counts if below > depth]:
            if depth < int(value(levels.get(below), "lvlRestart") or below):
                del counts[below]

        def written(placeholder: re.Match[str]) -> str:
            shown = int(placeholder[1]) - 1
            form = None if is_on(child(level, "isLgl")) else value(levels.get(shown), "numFmt")
            digits = numeral(counts.get(shown, start(shown)), _FORMS.get(form or "", "1"))
            return digits.zfill(2) if form == "decimalZero" else "" if form == "none" else digits

        return "" if value(level, "numFmt") == "bullet" else re.sub(r"%(\d)", written, value(level, "lvlText") or "")
