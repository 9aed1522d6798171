"""Find the prose in Markdown or plain text, and where it stands in the file."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

# Stands in for markup, so that what is left keeps its place.
MARKUP = "\0"

# How a line starts decides what it is, and the parser is slow on each character.
_COLUMNS_PARSED = 120
_LONGEST_UNMARKED_QUOTE = 30

# "\r\r\n" is one line end. A match starts only where a run of "\r" does, so that a long run is read once.
_LINE_END = re.compile(r"(\n|\r(?<!\r\r)\r*+\n|\r)")
_NEWLINE = re.compile("(\n)")
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?=\w[\w-]*:)(?:(?:[\w-]+:|[ \t#]|- )[^\n]*\n|\n){1,200}(?:---|\.\.\.)[ \t]*(?=\n|\Z)"
)
_BLOCK_MARK = re.compile(r"\s*+(?:[-+*#>=_`~\u2022\u2013]|\(?\d+[.)](?!\S))")
_NO_PROSE = re.compile(r"[-=*_|:+~`\s]*+$|\s*+\[[^\]^]{1,80}\]:\s+<?\w+://\S+(?:\s+\".*\")?$")
_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
# What people type, rewritten for the parser. Each keeps its length.
_HABITS = [
    (re.compile(r"[^\S\n\t ]"), " "),
    (re.compile(MARKUP), "?"),
    (re.compile(r"^([ \t>]*+)[\u2022\u2013](?=[ \t])", re.MULTILINE), r"\1*"),  # a bullet
    (re.compile(r"^([ \t>]*+)\((?=\d{1,3}\)[ \t])", re.MULTILINE), r"\1 "),  # "(1)" numbers an item
    (re.compile(r"^([ \t>]*+)\d(?=\d{3})", re.MULTILINE), r"\1x"),  # "2019." numbers none
    (re.compile(r"(?<=\w\n)-(?=\n\w)"), "x"),  # a hyphen that a PDF put on a line of its own underlines no heading
]
_TARGET = r"\((?:[^()\s]|\([^()\s]*+\))*+(?: \"[^\"]{0,200}\")?\)"
_LINK = r"\[(?=[^\[\]]++\]{0})|\]{0}"  # around its words
_EMPHASIS_OR_CODE = r"(?<![\w*])[*_]{1,3}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,3}(?![\w*])|`+"
_IMAGE = r"!\[[^\[\]]*+\]\((?:[^()]|\([^()]*+\))*+\)"
_MAY_START = r"(?=[!\[\]*_`])"  # so that other characters are passed quickly
_IN_MARKDOWN = re.compile(rf"{_MAY_START}(?:{_IMAGE}|{_LINK.format(_TARGET)}|{_EMPHASIS_OR_CODE})")
_IN_PLAIN_TEXT = re.compile(rf"{_MAY_START}(?:{_LINK.format('(?=.https?://)' + _TARGET)}|{_EMPHASIS_OR_CODE})")


class Line(NamedTuple):
    """`start` is past any indent, quote or list marker, and `width` counts them."""

    start: int
    text: str
    width: int


class Block(NamedTuple):
    """Lines with no blank line, heading or list marker between them."""

    kind: str | None
    lines: list[Line]


def lines_of(text: str) -> list[Line]:
    """Several blank lines in a row are one."""
    pieces = (_LINE_END if "\r" in text else _NEWLINE).split(text)
    lines: list[Line] = []
    start = 0
    for line, line_end in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        trimmed = line.rstrip()
        if trimmed or not lines or lines[-1].text:
            lines.append(Line(start, trimmed, len(unicodedata.normalize("NFC", trimmed))))
        start += len(line) + len(line_end)
    return lines


def prose_blocks(text: str, *, is_markdown: bool) -> Iterator[Block]:
    """Only Markdown's closed code fences and front matter are passed over: what the parser leaves unexplained is prose.

    People type lists, headings and quotes in plain text too, but there every word is meant to be read.
    """
    lines = lines_of(text)
    may_have_front_matter = is_markdown and text.startswith("---")
    if may_have_front_matter and (front_matter := _FRONT_MATTER.match("\n".join(line.text for line in lines))):
        lines = lines[front_matter[0].count("\n") + 1 :]
    done = 0
    # The parser takes longer than the splitter, and most plain text gives it nothing to do.
    if any(_BLOCK_MARK.match(line.text) for line in lines):
        for first, end, block in _parsed(lines, is_markdown):
            yield from _runs(Block(None, lines[done:first]))
            yield from _runs(block)
            done = end
    yield from _runs(Block(None, lines[done:]))


def mask_inline(paragraph: str, *, is_markdown: bool) -> str:
    """markdown-it gives no offsets within a line, so emphasis, links and images are found by pattern."""
    if not any(mark in paragraph for mark in ("](", "*", "_", "`")):
        return paragraph
    return (_IN_MARKDOWN if is_markdown else _IN_PLAIN_TEXT).sub(lambda match: MARKUP * len(match[0]), paragraph)


@cache
def _parser(is_markdown: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without "code" and "html_block", which would take indented prose and the text between tags.
    rules = ["blockquote", "heading", "hr", "lheading", "list", *["fence"] * is_markdown]
    parser = MarkdownIt("zero").enable(rules).disable("inline")
    parser.block.ruler.push("end_of_quote", _ends_quote, {"alt": ["blockquote"]})
    return parser


def _ends_quote(state: "StateBlock", line: int, _end: int, only_asking: bool) -> bool:
    """Lines without ">" may continue a quote. Without a limit, each quote could look ahead to the end of the text."""
    return only_asking and line - state.line > _LONGEST_UNMARKED_QUOTE


def _parsed(lines: list[Line], is_markdown: bool) -> Iterator[tuple[int, int, Block]]:
    """The first line, the end and the prose of each paragraph, heading and code fence."""
    source = "\n".join(line.text[:_COLUMNS_PARSED] for line in lines)
    for pattern, replacement in _HABITS:
        source = pattern.sub(replacement, source)
    seen = source.split("\n")
    tokens = _parser(is_markdown).parse(source + "\n")
    open_items = 0
    for position, token in enumerate(tokens):
        open_items += (token.type == "list_item_open") - (token.type == "list_item_close")
        first, end = token.map or (0, 0)
        if token.type == "fence" and _is_code(token, end - first):
            yield first, end, Block(None, [])
        elif token.type == "inline":
            is_heading = tokens[position - 1].type == "heading_open" and end - first == 1
            if not is_markdown and tokens[position - 1].markup in ("-", "=") and lines[first].text.endswith("."):
                is_heading = False  # A sentence above a divider.
            prose = []
            for number, content in enumerate(token.content.split("\n"), first):
                line, words = lines[number], content.strip()
                if open_items and (checkbox := _CHECKBOX.match(words)):
                    words = words[checkbox.end() :]
                skip = seen[number].rstrip().rfind(words)
                stop = skip + len(words) if line.width <= _COLUMNS_PARSED else line.width
                prose.append(Line(line.start + skip, line.text[skip:stop], line.width))
            yield first, end, Block("heading" if is_heading else "list_item" if open_items else None, prose)


def _is_code(fence: "Token", line_count: int) -> bool:
    """A fence that was never closed would hide the prose after it, and so would tildes typed as a divider."""
    closed = fence.content.count("\n") == line_count - 2
    reopened = re.search(rf"^[ \t]*+{fence.markup}[ \t]*+[\w{{]", fence.content, re.MULTILINE)
    language = fence.info.strip()
    is_divider = fence.markup[0] == "~" and (
        "~" in language if language else len(fence.markup) > 3 or fence.content.startswith("\n")
    )
    return closed and not reopened and not is_divider


def _runs(block: Block) -> Iterator[Block]:
    """Cut at lines without prose. A table's row stands alone."""
    run: list[Line] = []
    for line in block.lines:
        is_prose = not _NO_PROSE.match(line.text) or (line.text == "-" and bool(run))
        if run and (not is_prose or line.text[0] == "|" or run[-1].text[0] == "|"):
            yield Block(block.kind, run)
            run = []
        if is_prose:
            words = line.text.lstrip()
            run.append(Line(line.start + len(line.text) - len(words), words, line.width))
    if run:
        yield Block(block.kind, run)
