"""What brat's files cannot say of an exported document. It stands beside them, as JSON in NAME.qam.conf."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from qam.corpus.document_files import document_to_json, parse_document
from qam.errors import check_format_version
from qam.files.atomic import json_bytes
from qam.files.settings import parse_settings
from qam.files.text import read_json
from qam.labels import Scheme
from qam.schema import Document

FORMAT_VERSION = 1
SUFFIX = ".qam.conf"
# Characters that some programs drop or take for a line end, so that their offsets would differ from ours.
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f\x85\u2028\u2029]|\A\ufeff")


def portable(text: str) -> str:
    """The text with a space or a line feed in place of each fragile character, so that no offset moves."""
    return _FRAGILE.sub(" ", re.sub(r"\r(?!\n)", "\n", text))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Companion(BaseModel):
    """`types` has those that brat spells otherwise. `replaced` has the fragile characters, by offset."""

    format_version: int
    file: str
    id: str
    topic: str
    annotated: bool
    types: dict[str, str]
    text_sha256: str
    replaced: dict[int, str]
    sentences: list[dict[str, Any]]

    def document(self, text_file: Path, name: str, topic: str, text: str) -> Document | None:
        """The document as it was exported, without its argument. None if the text has been edited since."""
        text = text.replace("\r\n", "\n")
        if _digest(text) != self.text_sha256:
            return None
        original = "".join(self.replaced.get(at, c) for at, c in enumerate(text)) if self.replaced else text
        entry = {"id": name, "topic": topic, "text": original, "sentences": self.sentences}
        document = parse_document(entry, Scheme("", ()), str(text_file.with_suffix(SUFFIX)))
        # Under another topic or file name, the old id might be that of another document.
        if (document.topic, text_file.name) == (self.topic, self.file) and name.endswith(self.file):
            return replace(document, id=name.removesuffix(self.file) + self.id)
        return document


def companion_bytes(document: Document, text_file: str, types: Mapping[str, str]) -> bytes:
    companion = Companion(
        format_version=FORMAT_VERSION,
        file=text_file,
        id=document.id,
        topic=document.topic,
        annotated=document.argument is not None,
        types={spelling: name for name, spelling in types.items() if spelling != name},
        text_sha256=_digest(portable(document.text)),
        replaced={match.start(): match[0] for match in _FRAGILE.finditer(document.text)},
        sentences=document_to_json(document)["sentences"],
    )
    return json_bytes(companion.model_dump(), indent=None)


def read_companion(text_file: Path) -> Companion | None:
    path = text_file.with_suffix(SUFFIX)
    if not path.is_file():
        return None
    values = read_json(path)
    if isinstance(values, dict):
        check_format_version(values.get("format_version"), FORMAT_VERSION, str(path))
    return parse_settings(Companion, values, str(path))
