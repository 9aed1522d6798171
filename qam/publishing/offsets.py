"""Windows and documents without their text: hashes that recognise it, and offsets that put the labels back on it."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any

from qam.corpus.document_files import document_to_json
from qam.corpus.splits import Split
from qam.corpus.window_files import window_to_json
from qam.errors import QamError
from qam.schema import Document, Window

Entry = dict[str, Any]

_WORD = re.compile(r"\S+")
# Markup may stand for a letter or two, as "&eacute;" does. More would be the text itself.
_MOST_SPELLED_OUT = 10


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def bare(text: str) -> str:
    """What stays the same when a text is saved anew, wrapped otherwise or turned into another format: its words."""
    return " ".join(text.split())


def _spacing(text: str) -> list[tuple[int, str]]:
    """What `bare` takes away: each gap that is not a plain space between words, with the number of words before it."""
    gaps = _WORD.split(text)
    usual = _usual_gaps(len(gaps) - 1)
    return [(number, gap) for number, gap in enumerate(gaps) if gap != usual[number]]


def _usual_gaps(words: int) -> list[str]:
    return [" " if 0 < number < words else "" for number in range(words + 1)]


def _respaced(bare_text: str, spacing: Iterable[tuple[int, str]]) -> str:
    words = bare_text.split()
    gaps = _usual_gaps(len(words))
    for number, gap in spacing:
        gaps[number] = gap
    return "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=True))


def _longest_opening(text: str, within: str) -> tuple[int, int]:
    """Where the longest opening of `text` that occurs `within` starts there, and its length."""
    length = bisect_left(range(len(text)), True, key=lambda last: text[: last + 1] not in within)
    return within.find(text[:length]), length


def _pieces(plain: str, written: str) -> list[list[int] | str]:
    """A sentence without its markup, as spans of the sentence as written. A character that is not there is given."""
    pieces: list[list[int] | str] = []
    done = 0
    while done < len(plain):
        start, length = _longest_opening(plain[done:], written)
        pieces.append([start, start + length] if length else plain[done])
        done += length or 1
    return pieces


def _document_without_text(document: Document) -> Entry:
    entry = document_to_json(document)
    text = entry.pop("text")
    for number, sentence in enumerate(entry["sentences"]):
        if "plain" in sentence:
            pieces = _pieces(sentence.pop("plain"), document.sentences[number].text)
            if sum(isinstance(piece, str) and piece.isalnum() for piece in pieces) > _MOST_SPELLED_OUT:
                raise QamError(
                    f"In {document.id}, the 'plain' of sentence {number} is another text than the sentence, and a "
                    "release would have to spell it out. Remove that key, or release the corpus with its text."
                )
            sentence["plain_from"] = pieces
    return entry | {"sha256": sha256(text), "bare_sha256": sha256(bare(text)), "spacing": _spacing(text)}


def document_with_text(entry: Entry, bare_text: str) -> Entry:
    """`bare_text` has the entry's `bare_sha256`. The sentences are the stored ones: no splitter is asked."""
    text = _respaced(bare_text, entry["spacing"])
    if sha256(text) != entry["sha256"]:
        raise ValueError("its two hashes do not belong to one text")
    sentences = [dict(sentence) for sentence in entry["sentences"]]
    for sentence in sentences:
        if "plain_from" in sentence:
            written = text[sentence["start"] : sentence["end"]]
            pieces = sentence.pop("plain_from")
            sentence["plain"] = "".join(p if isinstance(p, str) else written[p[0] : p[1]] for p in pieces)
    kept = {key: value for key, value in entry.items() if key not in ("sha256", "bare_sha256", "spacing")}
    return kept | {"text": text, "sentences": sentences}


def _window_without_text(window: Window) -> Entry:
    entry = window_to_json(window)
    entry["sha256"] = list(map(sha256, entry.pop("sents")))
    return entry


def window_with_text(entry: Entry, sentences: Mapping[str, str]) -> Entry:
    """`sentences` are by their hash, and have all that the window needs."""
    return entry | {"sents": [sentences[digest] for digest in entry["sha256"]]}


def without_text(split: Split) -> list[Entry]:
    return [(_document_without_text if split.is_whole else _window_without_text)(entry) for entry in split.entries]
