"""The annotated material of one split, in each form that a system learns from or is scored on."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qam.corpus.fragments import Fragments, LoneSentence, fragments_of
from qam.corpus.overlap import revealing_documents, without_overlap
from qam.corpus.splits import Content
from qam.corpus.window_files import split_bytes
from qam.corpus.windows import Place, cut, join
from qam.metrics.scoring.scores import score_documents, score_windows
from qam.models.base.predictor import Predictor
from qam.models.base.reading import as_read
from qam.schema import Argument, Document, Window


@dataclass(frozen=True)
class Gold:
    """QAM's windows are used as they stand. Documents are read and cut just as they are for prediction."""

    content: Content = field(default_factory=lambda: Content([], []))

    def __len__(self) -> int:
        return len(self.content.windows or self.content.documents)

    @cached_property
    def passages(self) -> tuple[list[Document], list[Place]]:
        """The running texts, and where in them each of `texts` begins."""
        if self.content.windows:
            return join(self.content.windows, apart=True)
        readable = [read for read, indices in map(as_read, self.content.documents) if indices]
        return readable, [Place(number, 0) for number in range(len(readable))]

    @cached_property
    def as_read(self) -> "Gold":
        """Without the sentences that models pass over, so that a document's indices are those of its passage."""
        return self if self.content.windows else Gold(Content([], self.passages[0]))

    @cached_property
    def articles(self) -> set[str]:
        return {text.doc_id for text in self.texts}

    @cached_property
    def texts(self) -> list[Window]:
        """The given windows, or one for each whole document."""
        return self.content.windows or cut(self.passages[0], whole=True)[0]

    @cached_property
    def windows(self) -> list[Window]:
        """Short enough for T5."""
        return self.content.windows or cut(self.passages[0])[0]

    @cached_property
    def claims(self) -> list[LoneSentence]:
        """Of documents, whose claims need no link. A window's claims are all in its labels."""
        return [
            LoneSentence(document.topic, document.sentences[claim].plain, True, stance, document.id)
            for document in (self.passages[0] if self.content.documents else ())
            for claim, stance in (document.argument or Argument()).claims.items()
        ]

    @cached_property
    def fragments(self) -> Fragments:
        return fragments_of(self.texts) + Fragments(self.claims)

    def only(self, ids: Collection[str]) -> "Gold":
        windows = [window for window in self.content.windows if window.doc_id in ids]
        return Gold(Content(windows, [document for document in self.content.documents if document.id in ids]))

    def overlapping(self, other: Content, *, strictly: bool = False) -> set[str]:
        """Its articles that would give away what `other` holds. `strictly`, any shared id or sentence does."""
        if strictly or self.content.windows or other.windows:
            return set(without_overlap(self.content.texts, other.texts)[1])
        return revealing_documents(self.content.texts, other.texts)

    def without(self, ids: Collection[str]) -> "Gold":
        return self.only({text.doc_id for text in self.content.texts} - set(ids))

    def share(self, number: int, shares: int) -> "Gold":
        return Gold(Content(self.content.windows[number::shares], self.content.documents[number::shares]))

    def fingerprint(self) -> dict[str, int | str]:
        """A hash of what is learned from, so that a file may move or be reformatted between two parts of a run."""
        digest = hashlib.sha256(split_bytes(self.texts))
        if self.content.windows:
            return {"windows": len(self), "sha256": digest.hexdigest()}
        digest.update(json.dumps(sorted(self.claims, key=str)).encode())
        return {"documents": len(self), "sha256": digest.hexdigest()}

    def predicted(self, predictor: Predictor) -> list[Any]:
        """The labels of each window, or the argument of each document."""
        if self.content.windows:
            return [window.labels for window in predictor.label(self.content.windows)]
        return [document.argument for document in predictor.annotate(self.content.documents)]

    def score(self, predicted: Sequence[Any]) -> dict[str, Any]:
        """As `qam evaluate` does."""
        if self.content.windows:
            return score_windows(self.content.windows, predicted)
        return score_documents(self.content.documents, predicted)
