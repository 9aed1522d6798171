"""The JSON of a corpus file, whichever program saved it last."""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from qam.errors import QamError
from qam.files.text import read_json
from qam.labels import Scheme, fold
from qam.schema import Stance

_TABLE = "a table", "Make a corpus of its texts with `qam import`. If it holds annotators' labels, `qam iaa` reads it."
_BRAT = "brat's annotation", "Make a corpus of its folder, with the .txt beside it, with `qam import`."
_TEXT = "not a corpus", "Make a corpus of texts with `qam import`, or find their arguments with `qam extract`."
_BY_SUFFIX = {".ann": _BRAT, **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"), _TABLE)}
_JSON_START = re.compile(rb'\{\s*"|\[\s*[\[{"]')
_WHOLE_NUMBER = re.compile(r"\s*([0-9]{1,9})(?:\.0+)?\s*")
_STANCE_SPELLINGS = {
    **dict.fromkeys(("1", "+1", "1.0", "support"), Stance.SUPPORT),
    **dict.fromkeys(("-1", "-1.0", "\u22121", "against", "contest"), Stance.AGAINST),
}


def parse_stance(value: object) -> Stance | None:
    return _STANCE_SPELLINGS.get(fold(str(value)))


def as_whole_number(value: Any) -> Any:
    """A file that went through pandas or a spreadsheet has "3" or 3.0 for 3. Any other value stays as it is."""
    if type(value) in (str, float) and (match := _WHOLE_NUMBER.fullmatch(str(value))):
        return int(match[1])
    return value


def parse_index(value: Any, role: str, sentence_count: int, where: str) -> int:
    index = as_whole_number(value)
    if type(index) is not int:
        raise QamError(f"{where}: the {role} is {index!r}. Write the sentence's index, a whole number.")
    if not 0 <= index < sentence_count:
        raise QamError(
            f"{where}: {role} index {index} is out of range. There are {sentence_count} sentences, "
            f"and indices start at 0, so use 0 to {sentence_count - 1}."
        )
    return index


def parse_given_stance(value: object, where: str) -> Stance | None:
    """null is a stance that nobody gave."""
    stance = parse_stance(value)
    if stance is None and value is not None:
        raise QamError(f'{where}: the stance is {value!r}. Write "Support" or "1", "Against" or "-1", or null.')
    return stance


def parse_type(value: object, scheme: Scheme, where: str) -> str | None:
    if not isinstance(value, str | None):
        raise QamError(f"{where}: the type is {value!r}. Write a label's name in quotes, or null.")
    name = unicodedata.normalize("NFC", value or "").strip()
    return scheme.find(name) or name or None


def fold_keys(entry: dict[str, Any]) -> dict[str, Any]:
    return {fold(key): value for key, value in entry.items()}


def read_entries(path: Path, *, advice: str | None = None) -> list[Any]:
    """The windows, documents or predictions of a file, as JSON has them. `advice` is for a file of another format."""
    try:
        entries = read_json(path)
    except QamError:
        _refuse_other_format(path, advice)
        raise
    if isinstance(entries, dict) and {"sents", "sentences", "text"} & fold_keys(entries).keys():
        entries = [entries]  # JSON Lines with one line
    if not isinstance(entries, list) or not entries:
        raise QamError(f"{path} holds no windows and no documents. docs/formats.md describes both kinds of file.")
    if isinstance(entries[0], dict) and {"data", "annotations"} <= entries[0].keys():
        raise QamError(f"{path} is an export of Label Studio. `qam iaa` and `qam annotate pull --export` read those.")
    return entries


def are_documents(entries: Sequence[Any]) -> bool:
    """Told by the content, since predictions may have any name."""
    keys = fold_keys(entries[0]).keys() if isinstance(entries[0], dict) else set()
    if "sents" in keys or ("labels" in keys and not {"text", "sentences"} <= keys):
        return False
    return "text" in keys or "sentences" in keys


def numbered(entries: Iterable[Any], path: Path, what: str) -> Iterator[tuple[str, Any]]:
    """Each entry, with the words that locate it in a message."""
    return ((f"{path}, {what} {number}", entry) for number, entry in enumerate(entries, 1))


def _refuse_other_format(path: Path, advice: str | None = None) -> None:
    """For a file that could not be read as JSON. One that is named as JSON, or begins as JSON, passes."""
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl") or not path.is_file():
        return
    try:
        with path.open("rb") as file:
            start = file.read(100).lstrip(codecs.BOM_UTF8 + b" \r\n")
    except OSError:
        return
    if not _JSON_START.match(start):
        what, remedy = _BY_SUFFIX.get(suffix, _TEXT)
        raise QamError(f"{path} is in another format. {advice}" if advice else f"{path} is {what}. {remedy}")
