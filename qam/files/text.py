"""Decode text and JSON, whichever program saved them."""

import json
import logging
import math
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

# The library tries "utf_16" and "utf_32" only behind their byte-order mark. It cannot tell one code page from another
# in a short file, so Windows-1252 is the only one.
_NARROW_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_DOCUMENT_MARKS = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"\x1f\x8b")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# Some programs write "\r\r\n". A match starts only where a run of "\r" does, so that a long run is read once.
_WINDOWS_LINE_END = re.compile(r"\r(?<!\r\r)\r*+\n")
# What Windows-1252 makes of a byte-order mark, and of a word in Cyrillic, Greek or Hebrew.
_MOJIBAKE = re.compile(r"\A(?:ï»¿|ÿþ|þÿ)|[À-ÖØ-öø-ÿ][À-ÿ]{4}")
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MOST_NESTING + 1}}}", re.MULTILINE)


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
    return _WINDOWS_LINE_END.sub("\n", text).replace("\r", "\n") if "\r" in text else text


def read_verbatim(path: Path) -> str:
    """The file's text without a byte-order mark, and otherwise as it is."""
    return decode(read_bytes(path), path)


def decode(raw: bytes, path: PathLike, *, stray_nuls: bool = False) -> str:
    """`path` names the source in messages. With `stray_nuls`, NUL characters inside the text do not make it binary."""
    if raw.startswith(_DOCUMENT_MARKS):
        raise QamError(f"{path} is a PDF, an office document or an archive. Save it as UTF-8 text.")
    encoding, text = _best_reading(raw)
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    has_nuls = "\0" in (text[:1] + text[-1:] if stray_nuls else text)
    head = text[:2000]
    controls = len(_CONTROL.findall(head)) + (head.count("\0") if encoding == "cp1252" else 0)
    if has_nuls or controls > max(2, len(head) / 20):
        raise QamError(f"{path} is not a text file. Save it as UTF-8 text.")
    if encoding in (None, "cp1252"):
        _refuse_or_warn(raw, text, path)
    if not text.strip():
        raise QamError(f"{path} is empty. Check that it was saved or copied whole.")
    return text


def _best_reading(raw: bytes) -> tuple[str | None, str]:
    from charset_normalizer import from_bytes

    head = raw[:2000]
    encodings = _WIDE_ENCODINGS if head.count(0) > len(head) / 4 else _NARROW_ENCODINGS
    # No threshold, and not `best()`: the library scores prose, and takes a sound UTF-8 table with emoji for mojibake.
    # Since its score goes unused, it is given little to score.
    readings = from_bytes(
        raw, steps=1, chunk_size=16, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False
    )
    best = max(readings, key=lambda one: (one.encoding != "cp1252", _ascii_count(str(one)[:2000])), default=None)
    return (None, "") if best is None else (best.encoding, str(best))


def _ascii_count(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def _refuse_or_warn(raw: bytes, text: str, path: PathLike) -> None:
    """Windows-1252 decodes nearly any bytes, so it is never taken on trust. `text` is empty if nothing fitted."""
    as_utf8 = raw.decode("utf-8", "replace")
    first = max(0, as_utf8.find("\ufffd"))
    line = as_utf8.count("\n", 0, first) + 1
    broken = as_utf8.count("\ufffd")
    sound = len(as_utf8) - _ascii_count(as_utf8) - broken
    if not text or sound >= broken or _MOJIBAKE.search(text):
        raise QamError(
            f"{path}, line {line}: not valid text; the file is cut off, binary or in a rare encoding. Save it as UTF-8."
        )
    log.warning(
        "%s is not UTF-8; reading it as Windows-1252, which gives %r in line %d. If that is wrong, save it as UTF-8.",
        path,
        " ".join(text[max(0, first - 15) : first + 15].split()),
        line,
    )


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
    text = read_text(path)
    # tomllib needs time and memory by the square of a dotted key's parts.
    if _DEEP_KEY.search(text):
        raise _too_deep(path)
    values: dict[str, Any] = _parsed(lambda: tomllib.loads(text), path)
    return values


def _too_deep(path: Path) -> QamError:
    return QamError(f"{path} is nested too deeply: qam's limit is {MOST_NESTING} levels. Check the path.")


def _parsed(parse: Callable[[], Any], path: Path) -> Any:
    try:
        value = parse()
    except RecursionError:
        raise _too_deep(path) from None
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
    raise _too_deep(path)
