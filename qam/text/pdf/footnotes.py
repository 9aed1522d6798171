"""Take a PDF's footnotes out of the way of its sentences."""

import re
import unicodedata

from qam.text.blocks import RAISED, ends_sentence
from qam.text.pdf.lines import RAISED_LETTER, Line, Page, Rule, columns, same_size

_SIGN = f"[⁰¹²³⁴⁵⁶⁷⁸⁹]+|(?:{RAISED_LETTER}[a-z])+|[*\u2217†‡]+"
_MARK = re.compile(f"(?:(?<=[⁰¹²³⁴⁵⁶⁷⁸⁹]), ?|(?<=\\S)(?: (?=[⁰¹²³⁴⁵⁶⁷⁸⁹]+(?:\\W|$)))?)({_SIGN})")
# OCR and typewriters do not raise a mark: "a ban.12 The", or "a ban [12]".
_LEVEL_MARK = re.compile(
    "(?:(?<=[a-z]{3})|(?<=[a-z)\u201d][.,;?!\u201d]))(\\d{1,3})(?![\\w.,]\\w)\\b| ?\\[(\\d{1,3})\\]"
)
_NOTE_START = re.compile(f"({_SIGN}|\\d{{1,3}}(?![\\d,]|\\.\\d))[.)]?\\s*(?=\\S)|\\[(\\d{{1,3}})\\]\\s*(?=\\S)")


def may_be_note(line: Line, page: Page, size: float) -> bool:
    """Whether a line at the foot of the page opens a note, or stands under the rule that parts notes from the text."""
    rule = _rule_above(line, page)
    is_under_rule = rule is not None and rule.right - rule.left < 0.4 * page.width and line.size < size
    marks = _marks(page, _MARK) | _marks(page, _LEVEL_MARK)
    return is_under_rule or _is_raised(line) or (line.size < size and _mark_of(line) in marks)


def take_footnotes(pages: list[Page], size: float) -> list[list[Line]]:
    """Remove the notes from the pages, and their marks from the text. Returns the lines of each note."""
    notes: list[list[Line]] = []
    for page in pages:
        raised, level = _marks(page, _MARK), _marks(page, _LEVEL_MARK)
        answered: set[str] = set()
        body: list[Line] = []
        for column in columns(page.lines):
            foot = _foot(column, page, size, raised)
            body += column[:foot]
            lines = column[foot:]
            is_ruled = bool(foot and lines and _rule_above(lines[0], page))
            in_note = False
            for line in lines:
                mark = _mark_of(line)
                is_called = mark in raised or (mark in level and (is_ruled or not line.text.startswith("[")))
                # The mark in the text may be missing, or on another page.
                is_plain_note = (is_ruled and line is lines[0] and "\t" not in line.text[5:]) or (
                    foot and _is_raised(line)
                )
                if (
                    mark
                    and mark not in answered
                    and (is_called or is_plain_note or (in_note and _follows(mark, answered, notes)))
                ):
                    answered.add(mark)
                    line.text, in_note = _after_mark(line), True
                    notes.append([])
                elif line is lines[0] and foot and notes:
                    in_note = _goes_on(notes[-1], lines, pages, raised)
                (notes[-1] if in_note else body).append(line)
        _remove_marks(body, answered & raised, answered - raised)
        page.lines[:] = body
    return notes


def _marks(page: Page, pattern: re.Pattern[str]) -> set[str]:
    return {_sign(match) for line in page.lines for match in pattern.finditer(_after_mark(line))}


def _after_mark(line: Line) -> str:
    start = _NOTE_START.match(line.text)
    return line.text[start.end() :] if start else line.text


def _sign(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].translate(RAISED)


def _mark_of(line: Line) -> str | None:
    """What the line begins with, if a note could."""
    start = _NOTE_START.match(line.text)
    return _sign(start) if start else None


def _is_raised(line: Line) -> bool:
    return bool(re.match("[⁰¹²³⁴⁵⁶⁷⁸⁹]+\\s*[^\\W\\d]{2}", line.text))


def _follows(mark: str, answered: set[str], notes: list[list[Line]]) -> bool:
    """Whether it numbers the next note, after one that has ended."""
    number = unicodedata.normalize("NFKC", mark)
    is_next = number.isdecimal() and str(int(number) - 1).translate(RAISED) in answered
    return is_next and ends_sentence(notes[-1][-1].text)


def _rule_above(line: Line, page: Page) -> Rule | None:
    """Unless it underlines the line before."""
    for rule in page.rules:
        if 0.5 * line.size < line.y - rule.y < 2.5 * line.size and abs(line.left - rule.left) < 4 * line.size:
            near = (other for other in page.lines if other.left < rule.right and other.right > rule.left)
            if not any(rule.y - 0.25 * other.size < other.y < line.y - 0.5 * line.size for other in near):
                return rule
    return None


def _foot(column: list[Line], page: Page, size: float, marks: set[str]) -> int:
    """Where notes may begin: in the small print at the column's end, or at a raised mark after a gap."""
    small = len(column)
    while small and column[small - 1].size < 0.95 * size:
        small -= 1
    for n, line in enumerate(column[1:small], 1):
        if _is_raised(line) and _mark_of(line) in marks and _is_parted(column[n - 1], line, page):
            # Where notes outweigh the text, theirs is the usual size. What is like them under the text belongs to them.
            larger = [m for m in range(n) if column[m].size > 1.05 * line.size and column[m].width > 0.2 * page.width]
            small = larger[-1] + 1 if len(larger) > n / 2 else n
            break
    # A quotation in small print may stand above the rule.
    return next((n for n in range(small, len(column)) if _rule_above(column[n], page)), small)


def _is_parted(above: Line, line: Line, page: Page) -> bool:
    return line.y - above.y > 1.6 * line.size or not same_size(above, line) or bool(_rule_above(line, page))


def _goes_on(note: list[Line], lines: list[Line], pages: list[Page], marks: set[str]) -> bool:
    """Whether the lines take up a note that did not fit in the column before. No one sign of that is sure."""
    last, first = note[-1], lines[0]
    if first.page > last.page + 1 or not same_size(last, first):
        return False
    rule = _rule_above(first, pages[first.page])
    earlier = pages[last.page].rules
    signs = [
        not ends_sentence(last.text),
        first.text[0].islower(),
        any(_mark_of(line) in marks for line in lines),
        rule is not None,
        rule is not None and any(abs(o.right - o.left - rule.right + rule.left) < 1 for o in earlier if o.y < last.y),
    ]
    return sum(signs) > 1


def _remove_marks(lines: list[Line], raised: set[str], level: set[str]) -> None:
    def without_raised(match: re.Match[str]) -> str:
        # The 2 of "km²" is no mark.
        is_unit = re.search(r"\b[kc]?m$", match.string[: match.start()])
        return "" if _sign(match) in raised and not is_unit else match[0]

    def without_level(match: re.Match[str]) -> str:
        # Once only, since it looks like any other figure.
        if _sign(match) not in level:
            return match[0]
        level.remove(_sign(match))
        return ""

    for line in lines if raised or level else ():
        line.text = _LEVEL_MARK.sub(without_level, _MARK.sub(without_raised, line.text))
