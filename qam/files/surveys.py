"""Survey tools write a header of several rows: Qualtrics two or three, and SurveyMonkey two."""

import re
from collections.abc import Sequence

from qam.files.tabs import Row

_QUALTRICS_DATES = {"startdate", "enddate", "recordeddate"}
_QUALTRICS_NAMES = {*_QUALTRICS_DATES, "responseid", "ipaddress", "durationinseconds"}
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']""")


def survey_header(rows: Sequence[Row]) -> range | None:
    """The positions of the header's rows, if a survey tool wrote them. Only narrower rows may stand above them."""
    widest = 0
    for n, names in enumerate(rows):
        filled, below = sum(map(bool, names.cells)), rows[n + 1 : n + 3]
        if filled > widest and below:
            if _are_import_ids(below[0]):
                return range(n, n + 2)
            # The questions' wording stands between the names and the ids. A title is narrower than the ids.
            if _are_import_ids(below[-1]) and filled >= sum(map(bool, below[-1].cells)):
                return range(n, n + 3)
            if _words_the_columns(below[0], names):
                return range(n, n + 2)
        widest = max(widest, filled)
    return None


def _squeezed(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell[:80]).casefold()


def _are_import_ids(row: Row) -> bool:
    return any(map(_IMPORT_ID.match, row.cells))


def _words_the_columns(row: Row, header: Row) -> bool:
    pairs = [(_squeezed(name), _squeezed(cell)) for name, cell in zip(header.cells, row.cells, strict=False)]
    # Qualtrics spells its own columns out again. Its older exports call them V1, V2 and so on.
    if any(cell in _QUALTRICS_NAMES and re.fullmatch(rf"{cell}|v\d+", name) for name, cell in pairs):
        return True
    # In another language, it has words under both its dates.
    if sum(name in _QUALTRICS_DATES and cell.isalpha() for name, cell in pairs) > 1 and "responseid" in dict(pairs):
        return True
    # SurveyMonkey has the kind of answer under each question, and nothing under its own columns.
    if {("respondentid", ""), ("collectorid", "")} <= set(pairs):
        return True
    return any(name and cell == "openendedresponse" for name, cell in pairs)
