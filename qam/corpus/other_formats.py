"""What to say of a file that was given as a corpus, and is something else."""

import codecs
import re
from pathlib import Path

from qam.errors import QamError

_TABLE = "a table", "Make a corpus of its texts with `qam import`. If it holds annotators' labels, `qam iaa` reads it."
_BRAT = "brat's annotation", "Make a corpus of its folder, with the .txt beside it, with `qam import`."
_TEXT = "not a corpus", "Make a corpus of texts with `qam import`, or find their arguments with `qam extract`."
_BY_SUFFIX = {".ann": _BRAT, **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"), _TABLE)}
_JSON_START = re.compile(rb'\{\s*"|\[\s*[\[{"]')


def refuse_other_format(path: Path, advice: str | None = None) -> None:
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
