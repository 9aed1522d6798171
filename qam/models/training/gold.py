"""The annotated material of one split, as a system learns from it and is scored on it."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from qam.corpus.fragments import Fragments, LoneSentence, fragments_of
from qam.corpus.overlap import overlapping, revealing_documents
from qam.corpus.splits import Split
from qam.corpus.window_files import split_bytes
from qam.corpus.windows import as_window
from qam.metrics.scoring.scores import score
from qam.models.base.reading import as_read
from qam.models.base.trained import TrainedPredictor
from qam.schema import Argument, Document


@dataclass(frozen=True)
class Gold:
    split: Split = field(default_factory=Split)

    def __len__(self) -> int:
        return len(self.split)

    @cached_property
    def read(self) -> Split:
        """Documents lack the sentences that models pass over, as in prediction. Windows are used as they stand."""
        if not self.split.is_whole:
            return self.split
        return Split([read for read, indices in map(as_read, self.split.documents) if indices])

    @property
    def texts(self) -> Sequence[Document]:
        return self.read.texts

    @cached_property
    def articles(self) -> set[str]:
        return {text.id for text in self.texts}

    @cached_property
    def fragments(self) -> Fragments:
        return fragments_of(self.texts)

    def only(self, ids: Collection[str]) -> "Gold":
        return Gold(self.split.where(lambda text: text.id in ids))

    def without(self, ids: Collection[str]) -> "Gold":
        return Gold(self.split.where(lambda text: text.id not in ids))

    def overlapping(self, other: Split, *, strictly: bool = False) -> set[str]:
        """Its articles that would give away what `other` holds. `strictly`, any shared id or sentence does."""
        is_lenient = self.split.is_whole and other.is_whole and not strictly
        return (revealing_documents if is_lenient else overlapping)(self.split.texts, other.texts)

    def fingerprint(self) -> dict[str, int | str]:
        """A hash of what is learned from, so that a file may move or be reformatted between two parts of a run.

        Stored runs hold it, so what it hashes cannot change.
        """
        learned = _hashed_form(self.texts) if self.split.is_whole else self.split.to_bytes()
        return {self.split.unit: len(self), "sha256": hashlib.sha256(learned).hexdigest()}

    def score(self, predictor: TrainedPredictor) -> dict[str, Any]:
        """As `qam evaluate` does."""
        return score(self.split, predictor.predict(self.split))


def _hashed_form(documents: Sequence[Document]) -> bytes:
    links = (replace(as_window(document), labels=tuple(sorted(document.labels))) for document in documents)
    claims = [
        LoneSentence(document.topic, document.plain[claim], True, stance, document.id)
        for document in documents
        for claim, stance in (document.argument or Argument()).claims.items()
    ]
    return split_bytes(links) + json.dumps(sorted(claims, key=str)).encode()
