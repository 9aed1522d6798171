"""Glyphs whose font does not say which letters they draw. Most are ligatures, and their words tell which."""

import logging
import re
from collections import defaultdict

from qam.files.text import PathLike
from qam.text.hyphens import dictionary
from qam.text.pdf.drawing import UNNAMED, Glyph

log = logging.getLogger(__name__)

# The last three are what some programs write for the ligatures of Word's font Calibri.
_DOUBTFUL = re.compile("[\x01-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\u019f\u01a9\u01ab]")
_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ft", "fj", "ti", "tt", "tti", "tf", "Th")
# Where TeX's bitmap fonts keep them.
_TEX = {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
# In ems. The "ï" of "naïve" is narrower, and would else make it "native".
_NARROWEST = 0.42
_FIRST_STAND_IN, _LAST_STAND_IN = 0xF0000, 0xFFFFD
_STAND_IN = re.compile(f"[{chr(_FIRST_STAND_IN)}-{chr(_LAST_STAND_IN)}]")
_WORD = re.compile(f"(?:[^\\W\\d_]|{_STAND_IN.pattern})+")


class Ligatures:
    """A private character stands in for each such glyph, until the whole file is read."""

    def __init__(self) -> None:
        self._stand_ins: dict[tuple[str, bytes, float, float], str] = {}

    def marked(self, glyph: Glyph) -> Glyph:
        if not _DOUBTFUL.match(glyph.text):
            return glyph
        left, bottom, right, top = glyph.ink
        width, height = (round(length / glyph.run.size, 3) for length in (right - left, top - bottom))
        unused = chr(min(_FIRST_STAND_IN + len(self._stand_ins), _LAST_STAND_IN))
        return glyph._replace(text=self._stand_ins.setdefault((glyph.text, glyph.run.font, width, height), unused))

    def spelled(self, texts: list[str], path: PathLike) -> list[str]:
        words: dict[str, set[str]] = defaultdict(set)
        for word in _WORD.findall("\n".join(filter(_STAND_IN.search, texts))):
            for stand_in in _STAND_IN.findall(word) if sum(map(str.isalpha, word)) > 1 else ():
                words[stand_in].add(word)
        letters, guessed, lost = {}, list[str](), list[str]()
        for (code, _, width, _), stand_in in self._stand_ins.items():
            stated = _TEX.get(code, code)
            ligature = _ligature(stand_in, words[stand_in]) if width > _NARROWEST else None
            if ligature and ligature != stated:
                guessed += words[stand_in]
            elif words[stand_in] and not stated.isalpha():
                lost += words[stand_in]
                stated = UNNAMED
            letters[ord(stand_in)] = ligature or stated
        cause = "%s has a font that does not say which letters some of its glyphs draw, such as ligatures. "
        if guessed:
            example = max(sorted(guessed), key=len).translate(letters)
            log.warning(cause + 'An English dictionary supplied them, as in "%s".', path, example)
        if lost:
            example = max(sorted(lost), key=len).translate(letters)
            remedy = "Export the PDF again, or run OCR on it, as with ocrmypdf --force-ocr."
            log.warning(cause + 'They are missing from words such as "%s". %s', path, example, remedy)
        return [text.translate(letters) for text in texts]


def _ligature(stand_in: str, words: set[str]) -> str | None:
    """The one that makes English of most of the words, and of more than any other does."""
    plain = [word for word in words if len(set(_STAND_IN.findall(word))) == 1]
    (second, _), (best, ligature) = sorted(
        (sum(word.replace(stand_in, ligature).lower() in dictionary() for word in plain), ligature)
        for ligature in _LIGATURES
    )[-2:]
    return ligature if best > max(second, len(plain) / 2) else None
