"""The rows and columns that a workbook hides, by hand or by a filter. calamine does not tell them."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from qam.files.gaps import ODS_CONTENT, ods_repeats

_XLSX_HIDDEN = re.compile(rb"""<(?:\w+:)?(row|col)(?=[^<>]*\shidden=["'](?:1|true))(\s[^<>]*+)>""")
_XLSX_NUMBER = re.compile(rb"""\s(r|min|max)=["'](\d{1,9})""")
_ODS_TAG = re.compile(rb"<table:table(|-row|-column)(?=[\s/>])([^<>]*+)>")
_ODS_HIDDEN = re.compile(rb'table:visibility="(?:collapse|filter)"')


class Hidden(NamedTuple):
    """Numbers from 1, as the user's program shows them."""

    rows: list[range]
    columns: list[range]


def hidden_cells(raw: bytes, archive: ZipFile | None, tab_names: Sequence[str]) -> dict[str, Hidden]:
    """By the tab's name. An .xls file is no archive."""
    if archive is None:
        return _in_xls(raw)
    if ODS_CONTENT in archive.namelist():
        return dict(zip(tab_names, _in_ods(archive.read(ODS_CONTENT)), strict=False))
    return {name: _in_xlsx(archive.read(part)) for name, part in _xlsx_parts(archive).items()}


def _in_xls(raw: bytes) -> dict[str, Hidden]:
    import xlrd

    class WithoutTexts(xlrd.Book):  # type: ignore[misc]
        """xlrd fails on an emoji that the file has cut between two records, and no text is needed here."""

        def handle_sst(self, data: bytes) -> None:
            self._sharedstrings: dict[int, str] = defaultdict(str)

    try:
        book = WithoutTexts()
        options = {"formatting_info": True, "ragged_rows": True, "ignore_workbook_corruption": True}
        book.biff2_8_load(file_contents=raw, logfile=io.StringIO(), **options)
        book.biff_version = book.getbof(xlrd.biffh.XL_WORKBOOK_GLOBALS)
        book.parse_globals()
        book._sheet_list = [None] * len(book.sheet_names())
        tabs = [book.get_sheet(number) for number in range(len(book.sheet_names()))]
    except Exception as error:  # xlrd has no one error for a damaged file.
        raise ValueError(error) from None

    def hidden(formats: Mapping[int, Any]) -> list[range]:
        return [range(index + 1, index + 2) for index, its in formats.items() if its.hidden]

    return {tab.name: Hidden(hidden(tab.rowinfo_map), hidden(tab.colinfo_map)) for tab in tabs}


def _xlsx_parts(archive: ZipFile) -> dict[str, str]:
    book, links, members = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", set(archive.namelist())
    if not {book, links} <= members:
        return {}
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(archive.read(links))}
    parts = {
        tab.get("name", ""): posixpath.join("xl", targets.get(value, "")).lstrip("/")
        for tab in ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
        for key, value in tab.items()
        if key.endswith("}id")
    }
    return {name: part for name, part in parts.items() if part in members}


def _in_xlsx(xml: bytes) -> Hidden:
    hidden = Hidden([], [])
    for kind, attributes in _XLSX_HIDDEN.findall(xml):
        if numbers := [int(number) for _, number in _XLSX_NUMBER.findall(attributes)]:
            (hidden.rows if kind == b"row" else hidden.columns).append(range(min(numbers), max(numbers) + 1))
    return hidden


def _in_ods(xml: bytes) -> list[Hidden]:
    tabs: list[Hidden] = []
    seen: dict[bytes, int] = {}
    for kind, attributes in _ODS_TAG.findall(xml):
        if not kind:
            tabs.append(Hidden([], []))
            seen = {}
            continue
        first = seen.get(kind, 0) + 1
        seen[kind] = first + ods_repeats(attributes) - 1
        if tabs and _ODS_HIDDEN.search(attributes):
            (tabs[-1].rows if kind == b"-row" else tabs[-1].columns).append(range(first, seen[kind] + 1))
    return tabs
