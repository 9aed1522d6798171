"""Decode text and JSON, whichever program saved them."""

import codecs
import json
import logging
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from qam.errors import QamError

log = logging.getLogger(__name__)

PathLike = str | Path

MOST_BYTES = 1 << 30
MOST_NESTING = 100

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_DOCUMENT_MARKS = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_LINE_END = re.compile(r"\r*\n|\r")


def as_paths(one_or_many: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(one_or_many)] if isinstance(one_or_many, str | Path) else list(map(Path, one_or_many))


def check_size(size: int, source: PathLike) -> None:
    if size > MOST_BYTES:
        raise QamError(f"{source} holds more than {MOST_BYTES >> 20:,} MiB, which is qam's limit. Split it.")


def read_stream(stream: BinaryIO, source: PathLike) -> bytes:
    """A pipe tells no size, and may never end."""
    chunks, size = [], 0
    while chunk := stream.read(1 << 24):
        size += len(chunk)
        check_size(size, source)
        chunks.append(chunk)
    return b"".join(chunks)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size, path)
            return read_stream(file, path)
    except FileNotFoundError:
        raise QamError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise QamError(f"{path} is a folder. Name a file.") from None
    except OSError as error:
        raise QamError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """The file's text, without a byte-order mark and with `\\n` for every kind of line end."""
    return unify_line_ends(read_verbatim(path))


def unify_line_ends(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def read_verbatim(path: Path) -> str:
    """The file's text without a byte-order mark, and otherwise as it is."""
    return decode(read_bytes(path), path)


def decode(raw: bytes, path: PathLike, *, stray_nuls: bool = False) -> str:
    """`path` names the source in messages. With `stray_nuls`, a few NUL characters do not make it binary."""
    if raw.startswith(_DOCUMENT_MARKS):
        raise QamError(f"{path} is a PDF, an office document or an archive. Save it as UTF-8 text.")
    text = _decode(raw, path).lstrip("\ufeff").removesuffix("\x1a")
    if ("\0" in text and not stray_nuls) or len(_CONTROL.findall(text, 0, 2000)) > max(2, min(len(text), 2000) / 20):
        raise QamError(f"{path} is not a text file. Save it as UTF-8 text.")
    if not text.strip():
        raise QamError(f"{path} is empty. Check that it was saved or copied whole.")
    return text


def _decode(raw: bytes, path: PathLike) -> str:
    declared = next((name for mark, name in _MARKS if raw.startswith(mark)), None) or _unmarked_utf16(raw)
    try:
        return raw.decode(declared or "utf-8")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
    # Windows-1252 decodes nearly any bytes, so it would turn damaged UTF-8 into mojibake without a word.
    salvaged = raw.decode("utf-8", "replace")
    broken = salvaged.count("\ufffd")
    sound = len(salvaged) - len(salvaged.encode("ascii", "ignore")) - broken
    if not declared and sound < broken:
        try:
            text = raw.decode("cp1252")
        except UnicodeDecodeError:
            pass
        else:
            log.warning("%s is not UTF-8; reading it as Windows-1252.", path)
            return text
    raise QamError(
        f"{path}, line {line}: not valid text; the file is cut off, binary or in a rare encoding. Save it as UTF-8."
    )


def _unmarked_utf16(raw: bytes) -> str | None:
    head = raw[:2000]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def read_json(path: Path) -> Any:
    """A JSON document; or, from JSON Lines, the list of its values."""
    text = read_text(path)
    value = _parsed(lambda: _json_values(text, path), path)
    if _SURROGATE_ESCAPE.search(text):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            near = error.object[max(0, error.start - 30) : error.end]
            raise QamError(f"{path} has half of a character, as from a cut emoji: {near!a}. Remove it.") from None
    return value


def _json_values(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _json_error(path, error.lineno, error) from None
    values = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise _json_error(path, number, error) from None
    return values


def _json_error(path: Path, line: int, error: json.JSONDecodeError) -> QamError:
    return QamError(
        f"{path}, line {line}, column {error.colno}: not valid JSON ({error.msg}). "
        "If the file was cut off, copy it again."
    )


def read_toml(path: Path) -> dict[str, Any]:
    values: dict[str, Any] = _parsed(lambda: tomllib.loads(read_text(path)), path)
    return values


def _parsed(parse: Callable[[], Any], path: Path) -> Any:
    too_deep = QamError(f"{path} is nested too deeply: qam's limit is {MOST_NESTING} levels. Check the path.")
    try:
        value = parse()
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError as error:
        raise QamError(f"{path}: not valid TOML: {error}. Mend that line.") from None
    except ValueError:
        raise QamError(f"{path} has a number with thousands of digits. Put it in quotes.") from None
    level: list[Any] = [[value]]
    for _ in range(MOST_NESTING + 1):
        members = chain.from_iterable(part.values() if type(part) is dict else part for part in level)
        level = [member for member in members if type(member) in (list, dict)]
        if not level:
            return value
    raise too_deep
