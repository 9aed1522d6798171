"""Take a user's corpus into a campaign: which campaign it calls for, and the copy that the workspace keeps."""

import json
import logging
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from qam.annotation.campaign import Campaign
from qam.corpus.document_files import document_to_json
from qam.corpus.iam.build import with_types
from qam.corpus.splits import read_contents
from qam.corpus.window_files import SPLITS, UNSPLIT, Corpus, window_to_json
from qam.errors import QamError
from qam.files.text import PathLike
from qam.schema import Document

log = logging.getLogger(__name__)


class Intake(NamedTuple):
    """By split. One of the two is empty."""

    windows: Corpus
    documents: Mapping[str, list[Document]]

    @property
    def needs_arguments(self) -> bool:
        """Whether it has documents that nobody has annotated. Otherwise only the evidence's types are asked."""
        return any(document.argument is None and document.sentences for document in chain(*self.documents.values()))

    def content(self) -> str:
        windows = {split: list(map(window_to_json, its)) for split, its in self.windows.items()}
        return json.dumps(windows or {split: list(map(document_to_json, its)) for split, its in self.documents.items()})


def read_intake(corpus: PathLike) -> Intake:
    """A lone file with a name of its own becomes the train split, or documents that are not yet split."""
    contents = read_contents(corpus)
    windows = {
        name if name in SPLITS else "train": [with_types(window, {}) for window in content.windows]
        for name, content in contents.items()
        if content.windows
    }
    documents = {name if name in SPLITS else UNSPLIT: c.documents for name, c in contents.items() if c.documents}
    intake = Intake(windows, documents)
    if not intake.needs_arguments and not any(text.labels for content in contents.values() for text in content.texts):
        raise QamError(f"{corpus} has no evidence sentences, so there is nothing to annotate. Check the corpus.")
    return intake


def _sentences(document: Document) -> list[str]:
    return [sentence.plain for sentence in document.sentences]


def addition(campaign: Campaign, corpus: PathLike) -> Intake:
    """What a further corpus adds to a campaign. A document that people have been given never changes."""
    intake = read_intake(corpus)
    if bool(intake.documents) != bool(campaign.documents):
        kind = "documents" if campaign.documents else "windows"
        raise QamError(f"The campaign is on {kind}, and {corpus} is not. Convert it with `qam export --format {kind}`.")
    if intake.needs_arguments and campaign.reach is None:
        raise QamError(
            f"{corpus} has documents that are not annotated, and this campaign only types given evidence. "
            "Start another campaign for them, with another -w."
        )
    given = {page.key for page in campaign.pages.values()} if campaign.reach is not None else set()
    documents: dict[str, list[Document]] = {}
    for split, offered in intake.documents.items():
        for document in offered:
            stored = campaign.documents.get(document.key)
            if stored and document.key in given and (document.argument or _sentences(document) != _sentences(stored)):
                log.warning("%s has changed since it was assigned, so the campaign keeps it as it was.", document.id)
            elif document != stored:
                documents.setdefault(split, []).append(document)
    return Intake(intake.windows, documents)
