"""What each reader gives: paragraphs, and an account of what it left out."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

log = logging.getLogger(__name__)

HEADING, LIST_ITEM = "heading", "list_item"
HIDDEN, STRUCK_OUT = "hidden passages", "deleted or struck-out passages"
# Flattened, "10⁶" would be 106.
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

_LIGATURES = dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True))
_TIDIED = str.maketrans({**_LIGATURES, "\N{NON-BREAKING HYPHEN}": "-", "\N{HYPHEN}": "-"})
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ufffe\uffff]")
_SENTENCE_END = re.compile("[.?!:…。\uff1f\uff01।؟][」\"'\u201d\u2019)\\]⁰¹²³⁴⁵⁶⁷⁸⁹*†‡]*$")


class Block(NamedTuple):
    """A paragraph on one line. `kind` is HEADING, LIST_ITEM or None."""

    text: str
    kind: str | None = None


@dataclass(frozen=True)
class Prose:
    """Only a formatted file has `blocks`. `left_out` counts what it holds besides, by words that follow a number.

    `numbers` has, for each block, the automatic number that its text begins with, such as "12. ", or "".
    """

    text: str
    blocks: tuple[Block, ...] = ()
    left_out: Counter[str] = field(default_factory=Counter)
    numbers: tuple[str, ...] = ()

    @classmethod
    def of(cls, blocks: list[Block], left_out: Counter[str], numbers: Sequence[str] = ()) -> "Prose":
        """A blank line stands between paragraphs. Each of `numbers` is put before its block."""
        filled = [
            (f"{tidy(number)} ".lstrip(), text, block.kind)
            for block, number in zip(blocks, numbers or [""] * len(blocks), strict=True)
            if (text := tidy(block.text))
        ]
        tidied = tuple(Block(number + text, kind) for number, text, kind in filled)
        return cls("\n\n".join(block.text for block in tidied), tidied, +left_out, tuple(row[0] for row in filled))

    @property
    def unnumbered(self) -> str:
        """The text with spaces for the automatic numbers, which are no part of a sentence."""
        pairs = zip(self.blocks, self.numbers, strict=True)
        return "\n\n".join(block.text.removeprefix(number).rjust(len(block.text)) for block, number in pairs)


def report_left_out(left_out: Counter[str]) -> None:
    if left_out:
        log.info("Not read: %s.", "; ".join(f"{count:,} {what}" for what, count in left_out.most_common()))


def tidy(text: str) -> str:
    """Without what only served the typesetting."""
    return " ".join(_INVISIBLE.sub("", text).translate(_TIDIED).split())


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-12:].rstrip()))
