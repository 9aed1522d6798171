"""Label schemes as files."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from qam.errors import QamError, check_format_version
from qam.files.settings import parse_settings
from qam.files.text import PathLike, read_json, read_text, read_toml
from qam.labels import Label, Scheme, fold
from qam.resources import resource

FORMAT_VERSION = 1
SCHEME_FILE = "scheme.json"
_HOTKEYS = "1234567890qwetasdfgzxcvyiopjklbnm"
# Generated text separates quadruplets with the first two, and Label Studio reads "$" as a variable.
_RESERVED = ("|", "[sep]", "$")


class _LabelEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    name: str
    description: str = ""
    hotkey: str = ""


class _SchemeFile(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    format_version: int = FORMAT_VERSION
    name: str = "Evidence types"
    labels: list[Any]
    guidelines: str = ""
    guidelines_text: str = ""


@cache
def default_scheme() -> Scheme:
    return read_scheme(resource("annotation", "scheme.toml"))


def read_scheme(path: PathLike) -> Scheme:
    """Read a scheme from TOML, JSON, or a text file with one label on each line."""
    path = Path(path)
    values: Any
    match path.suffix.lower():
        case ".toml":
            values = read_toml(path)
        case ".json":
            values = read_json(path)
        case ".txt":
            values = [line for line in read_text(path).split("\n") if line.strip()]
        case _:
            raise QamError(f"{path}: a scheme is a .toml, .json or .txt file. See docs/formats.md.")
    return parse_scheme({"labels": values} if isinstance(values, list) else values, path)


def parse_scheme(values: Any, path: Path) -> Scheme:
    if isinstance(values, dict):
        check_format_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
    scheme = parse_settings(_SchemeFile, values, str(path))
    entries = [
        parse_settings(_LabelEntry, entry if isinstance(entry, dict) else {"name": entry}, f"{path}, label {number}")
        for number, entry in enumerate(scheme.labels, 1)
    ]
    _check_labels(entries, path)
    free_keys = (key for key in _HOTKEYS if key not in {entry.hotkey.lower() for entry in entries})
    labels = tuple(
        Label(" ".join(entry.name.split()), entry.description, entry.hotkey.lower() or next(free_keys, ""))
        for entry in entries
    )
    guidelines = read_text(path.parent / scheme.guidelines) if scheme.guidelines else scheme.guidelines_text
    return Scheme(scheme.name, labels, guidelines.strip())


def _check_labels(entries: list[_LabelEntry], path: Path) -> None:
    if len(entries) < 2:
        raise QamError(f"{path}: a scheme needs at least two labels. Add one.")
    for entry in entries:
        if not fold(entry.name) or any(mark in entry.name.lower() for mark in _RESERVED):
            raise QamError(f"{path}: label {entry.name!r} is empty or holds '|', '[SEP]' or '$'. Rename it.")
        if entry.hotkey and not (len(entry.hotkey) == 1 and entry.hotkey.isalnum()):
            raise QamError(f"{path}: the hotkey of {entry.name!r} must be one letter or digit.")
    for what, values in (("label", [e.name for e in entries]), ("hotkey", [e.hotkey for e in entries if e.hotkey])):
        folded = [fold(value) for value in values]
        for value in values:
            if folded.count(fold(value)) > 1:
                raise QamError(f"{path}: the {what} {value!r} occurs twice. Keep one.")


def scheme_to_json(scheme: Scheme) -> dict[str, Any]:
    """A form that needs no other file, for corpora, workspaces and runs."""
    return {
        "format_version": FORMAT_VERSION,
        "name": scheme.name,
        "labels": [vars(label) for label in scheme.labels],
        "guidelines_text": scheme.guidelines,
    }


def scheme_for(corpus_or_file: PathLike, scheme: PathLike | None = None) -> Scheme:
    """The scheme that was asked for; else the one stored with the corpus; else the default."""
    if scheme is not None:
        return read_scheme(scheme)
    path = Path(corpus_or_file)
    stored = (path if path.is_dir() else path.parent) / SCHEME_FILE
    return read_scheme(stored) if stored.is_file() else default_scheme()
