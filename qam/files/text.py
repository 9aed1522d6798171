"""Decode text and JSON, whichever program saved them."""

import codecs
import json
import logging
import re
import tomllib
from pathlib import Path
from typing import Any

from qam.errors import QamError

log = logging.getLogger(__name__)

PathLike = str | Path

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LINE_END = re.compile(r"\r*\n|\r")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise QamError(f"{path}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise QamError(f"{path} is a folder. Name a file.") from None
    except OSError as error:
        raise QamError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """The file's text, without a byte-order mark and with `\\n` for every kind of line end."""
    text = _decode(read_bytes(path), path).lstrip("\ufeff").removesuffix("\x1a")
    if "\0" in text:
        raise QamError(f"{path} is not a text file. Save it as UTF-8 text.")
    if not text.strip():
        raise QamError(f"{path} is empty. Check that it was saved or copied whole.")
    return _LINE_END.sub("\n", text) if "\r" in text else text


def _decode(raw: bytes, path: Path) -> str:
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
    try:
        return json.loads(text)
    except RecursionError:
        raise QamError(f"{path} is nested too deeply to be one of qam's inputs. Check the path.") from None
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
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise QamError(f"{path}: not valid TOML: {error}. Mend that line.") from None
