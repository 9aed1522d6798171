"""Read the files of the IAM corpus (Cheng et al., 2022): tab-separated, with no header and no quoting."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from qam.corpus.entries import parse_stance
from qam.errors import QamError
from qam.files.separated import QUOTED_CELL, find_separator, split_rows, split_unquoted
from qam.files.text import read_text
from qam.schema import Stance

log = logging.getLogger(__name__)

# Tags are found by pattern, because the "|" between them is sometimes missing: C-01E-I-1.
_TAG = re.compile(r"(C|E-[BI])-([0-9]{1,9})")
_ROLES = ("C", "O")
_QUOTED_ROLE = re.compile(r'^"[CO]"\t', re.IGNORECASE | re.MULTILINE)
_QUOTED_BETWEEN_TABS = re.compile(rf"(?<![^\t\n]) *+{QUOTED_CELL} *+(?![^\t\n])")
_MOST_TITLE_LINES = 10
_CEPE_COLUMNS = ("claim label", "topic", "evidence label", "claim", "sentence", "article id", "full label")
_STANCE_COLUMNS = ("label", "topic", "sentence", "article id", "stance")


@dataclass
class Sentence:
    text: str
    # Claims are numbered within their article.
    is_claim: set[int]
    is_evidence_for: set[int]


@dataclass
class Block:
    """The sentences around one claim, the anchor."""

    line: int
    doc_id: str
    topic: str
    anchor: str
    has_anchor_row: bool = False
    sentences: list[Sentence] = field(default_factory=list)


def _cells(path: Path, text: str) -> list[list[str]]:
    """A file that went through a spreadsheet may have gained quotes and another separator."""
    separator, text = find_separator(text, lambda cell: cell.upper() in _ROLES)
    if separator == "\t" and not _is_quoted(text):
        return split_unquoted(text)
    return split_rows(text, separator, path)


def _is_quoted(text: str) -> bool:
    """In IAM's own files a quote is text, even around a whole sentence. Only a program doubles it or quotes a label."""
    has_signs = '""' in text or _QUOTED_ROLE.search(text)
    return bool(has_signs) and '"' not in _QUOTED_BETWEEN_TABS.sub("", text)


def _rows(path: Path, text: str, columns: tuple[str, ...]) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and trimmed cells; a blank line has none."""
    rows = _cells(path, text)
    openings = (n for n, row in enumerate(rows[:_MOST_TITLE_LINES]) if row[1:] and row[0].strip().upper() in _ROLES)
    start = next(openings, 0)
    if titles := sum(bool("".join(row).strip()) for row in rows[:start]):
        log.warning(
            "%s: the %d line(s) above line %d are no rows of IAM, and were passed over.", path, titles, start + 1
        )
    for number, row in enumerate(rows[start:], start + 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and len(cells) != len(columns):
            raise QamError(
                f"{path}, line {number}: {len(cells)} columns where IAM has {len(columns)} "
                f"({', '.join(columns)}). If the file was cut off, fetch it again; else mend the line."
            )
        if cells and cells[0].upper() not in _ROLES:
            raise QamError(
                f"{path}, line {number}: the first column is {cells[0][:40]!r}, where IAM has C or O. "
                f"Keep the columns in this order: {', '.join(columns)}."
            )
        yield number, cells


def read_blocks(path: Path) -> list[Block]:
    text = read_text(path)
    blocks: list[Block] = []
    block = None
    for number, cells in _rows(path, text, _CEPE_COLUMNS):
        if not cells:
            block = None
            continue
        role, topic, _, claim, sentence, doc_id, label = cells
        if block is None or (block.doc_id, block.anchor) != (doc_id, claim):
            block = Block(number, doc_id, topic, claim)
            blocks.append(block)
        block.has_anchor_row |= role.upper() == "C"
        label = label.upper()
        if label != "O" and _TAG.sub("", label).strip("| "):
            problem = f"{path}, line {number}: {label!r} is neither O nor tags such as C-1|E-B-1."
            if number == text.count("\n") + 1:
                raise QamError(f"{problem} The file seems cut off: fetch it again.")
            log.warning("%s Only its whole tags are used.", problem)
        tags = [(kind, int(claim_number)) for kind, claim_number in _TAG.findall(label)]
        block.sentences.append(
            Sentence(sentence, {n for kind, n in tags if kind == "C"}, {n for kind, n in tags if kind != "C"})
        )
    return _rejoined(blocks)


def _rejoined(pieces: list[Block]) -> list[Block]:
    """A block has one anchor row. A piece without one was cut from its neighbour by a stray blank line."""
    blocks = pieces[:1]
    for piece in pieces[1:]:
        last = blocks[-1]
        if (last.doc_id, last.anchor) == (piece.doc_id, piece.anchor) and not (
            last.has_anchor_row and piece.has_anchor_row
        ):
            last.sentences += piece.sentences
            last.has_anchor_row |= piece.has_anchor_row
        else:
            blocks.append(piece)
    return blocks


def read_claim_rows(path: Path) -> Iterator[tuple[str, str, bool, Stance | None, str]]:
    """Each row of a claims or stance file: topic, sentence, whether it is a claim, its stance, and the article id."""
    for number, cells in _rows(path, read_text(path), _STANCE_COLUMNS):
        if cells:
            label, topic, sentence, doc_id, written = cells
            stance = parse_stance(written)
            if stance is None and written != "0":
                raise QamError(f"{path}, line {number}: the stance is {written!r}. Write 1, -1, or 0 for no claim.")
            yield topic, sentence, label.upper() == "C", stance, doc_id


def read_stances(path: Path) -> dict[tuple[str, str], Stance]:
    """The stance of each (article id, claim)."""
    stances: dict[tuple[str, str], Stance] = {}
    for _, sentence, _, stance, doc_id in read_claim_rows(path):
        if stance:
            stances.setdefault((doc_id, sentence), stance)
    return stances
