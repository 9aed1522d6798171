"""Where a corpus and its documents come from, so that credit and cautions travel with them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qam.corpus.folders import MANIFEST_FILE, RELEASE_FILE, split_files
from qam.errors import QamError
from qam.files.text import PathLike, read_bytes, read_json
from qam.schema import Document

IAM, QAM = "IAM", "QAM"
# In a manifest: so many documents had a model as one of their two readers.
READ_BY_MODEL = "documents_read_by_a_model"
# In a document's metadata: it was annotated because a model expected many claims in it.
CHOSEN_COLUMN = "chosen_by_model"


def as_chosen(document: Document) -> Document:
    return replace(document, metadata={**document.metadata, CHOSEN_COLUMN: True})


def is_chosen(document: Document) -> bool:
    """On the way through a table, the mark may have become text."""
    return str(document.metadata.get(CHOSEN_COLUMN)).lower() in ("true", "1")


def manifest_of(corpus_or_file: PathLike) -> dict[str, Any]:
    """Empty if there is none. Another program's file of that name is no reason to stop."""
    path = Path(corpus_or_file)
    for name in (RELEASE_FILE, MANIFEST_FILE):
        try:
            manifest = read_json((path if path.is_dir() else path.parent) / name)
        except QamError:
            continue
        if isinstance(manifest, dict) and "qam_version" in manifest:
            return manifest
    return {}


def _has_a_published_file(corpus_or_file: PathLike) -> bool:
    """QAM as it is downloaded has no manifest."""
    from qam.corpus.iam.fetch import FILES, blob_id

    published = {file.blob_id for file in FILES}
    files = (path for path in split_files(corpus_or_file).values() if path.suffix == ".json")
    return any(blob_id(read_bytes(path)) in published for path in files)


def credit_of(corpus_or_file: PathLike) -> dict[str, list[str]]:
    """What the manifest of a corpus that is made from this one should hold. Empty if it owes no credit."""
    manifest = manifest_of(corpus_or_file)
    if manifest.get("made_by") == "build-from-iam":
        has_their_types = any(entry["file"].endswith(".json") for entry in manifest.get("inputs", ()))
        return {"derived_from": [IAM, QAM] if has_their_types else [IAM]}
    return {"derived_from": [IAM, QAM]} if _has_a_published_file(corpus_or_file) else credit_in(manifest)


def credit_in(manifest: Mapping[str, Any]) -> dict[str, list[str]]:
    """The same, where a manifest states it."""
    names = [name for name in (IAM, QAM) if name in (manifest.get("derived_from") or ())]
    return {"derived_from": names} if names else {}
