"""The one interface behind which every trained system finds arguments."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from qam.corpus.fragments import Pair
from qam.corpus.splits import Split, WindowSplit
from qam.errors import QamError
from qam.labels import Scheme
from qam.models.base.hardware import compute_dtype
from qam.models.base.languages import LANGUAGES_FILE, Languages
from qam.models.base.reading import Parts, as_read
from qam.models.base.recipes import Recipe
from qam.models.base.registry import System
from qam.schema import Argument, Document
from qam.text.languages import language_names

log = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 64
# Short documents are read together, so that batches are full.
_SENTENCES_AT_ONCE = 256


@dataclass(frozen=True)
class Trained:
    """A run as prediction sees it, and how it is to be used."""

    folder: Path
    system: System
    recipe: Recipe
    scheme: Scheme
    parts: Parts
    device: torch.device
    # The backbone that the run names, if the user has named a copy in its place.
    replaced_backbone: str | None = None
    languages: Languages = field(default_factory=Languages)
    # For the systems that generate.
    constrain: bool = True
    batch_size: int = DEFAULT_BATCH_SIZE
    # A folder in which pipelines that share a stage share its answers too, so that a kill loses only one stage.
    memory: Path | None = None

    @property
    def dtype(self) -> torch.dtype:
        return compute_dtype(self.recipe.precision, self.device)


def check_thresholds(system: System, threshold: float | None, claim_threshold: float | None) -> None:
    for name, value in (("threshold", threshold), ("claim threshold", claim_threshold)):
        if value is not None and not 0 <= value <= 1:
            raise QamError(f"The {name} is {value}. Give a number from 0 to 1.")
    if claim_threshold is not None and not system.finds_lone_claims:
        raise QamError(f"The {system.name} system finds no claim without evidence. Leave out --claim-threshold.")


class Predictor(ABC):
    # The least scores that are kept, unless the user names others: of a quadruplet, and of a claim without one.
    threshold: float = 0
    claim_threshold: float = math.inf

    def __init__(self, run: Trained) -> None:
        self.run = run
        self._doubted: set[str] = set()

    @abstractmethod
    def arguments(self, documents: Sequence[Document]) -> list[Argument]:
        """All that the model holds possible in each, with scores from 0 to 1, and without a look at its labels."""

    @abstractmethod
    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """How the encoder sees each pair's evidence: [pairs, width], on the CPU."""

    def topic_as_read(self, topic: str) -> str:
        """What a claim with the stance Support agrees with."""
        return topic

    def predict(self, split: Split, threshold: float | None = None) -> Split:
        """The same entries, with predicted labels in place of their own."""
        least = self.threshold if threshold is None else threshold
        if isinstance(split, WindowSplit):
            return self._in_windows(split, least)
        return Split(list(self.annotate(split.documents, least)))

    def _in_windows(self, split: WindowSplit, threshold: float) -> Split:
        """Those that overlap are read as one text, so each sentence is read once, in all its context."""
        return split.with_arguments([above(found, threshold) for found in self.arguments(split.passages)])

    def annotate(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Document]:
        """The documents, each with a predicted argument in place of its own."""
        least = self.threshold if threshold is None else threshold
        least_for_claim = self.claim_threshold if claim_threshold is None else claim_threshold
        for batch in _batches(documents):
            views = [as_read(replace(document, argument=None)) for document in batch]
            readable = [read for read, indices in views if indices]
            results = iter(self.arguments(readable) if readable else ())
            for document, (_, indices) in zip(batch, views, strict=True):
                argument = above(next(results), least, least_for_claim) if indices else Argument()
                yield replace(document, argument=argument.renumbered(dict(enumerate(indices))))

    def annotate_if_readable(
        self, documents: Iterable[Document], threshold: float | None, claim_threshold: float | None
    ) -> Iterator[tuple[Document, str, str]]:
        """Each document, its language, and why it was not read, if it was not. It then comes back as it was."""
        known = self.run.languages
        for batch in _batches(documents):
            languages = [known.language_of(" ".join(document.plain)) for document in batch]
            reasons = list(map(known.why_unread, languages))
            self._warn_of_doubtful(languages)
            readable = [document for document, reason in zip(batch, reasons, strict=True) if not reason]
            annotated = self.annotate(readable, threshold, claim_threshold)
            for document, language, reason in zip(batch, languages, reasons, strict=True):
                yield document if reason else next(annotated), language, reason

    def _warn_of_doubtful(self, languages: Iterable[str]) -> None:
        if not any(self.run.languages) and (others := set(languages) - {"", "en"} - self._doubted):
            self._doubted |= others
            log.warning(
                "%s does not record which languages it was trained on. Unless they include %s, what it finds in such "
                'texts means nothing. Name them in a file %s there, like this: {"trained_on": ["en"]}',
                self.run.folder,
                language_names(others),
                LANGUAGES_FILE,
            )


def above(found: Argument, threshold: float, claim_threshold: float = math.inf) -> Argument:
    """The links that reach the threshold, with their claims, and the other claims that reach theirs."""
    links = sorted(link for link, score in found.link_scores.items() if score >= threshold)
    sure = (claim for claim, score in found.claim_scores.items() if score >= claim_threshold)
    claims = sorted({*sure, *(claim for claim, _ in links)})
    return Argument(
        {claim: found.claims[claim] for claim in claims},
        {link: found.links[link] for link in links},
        {claim: round(found.claim_scores[claim], 4) for claim in claims},
        {link: round(found.link_scores[link], 4) for link in links},
    )


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += 1 + len(document.sentences)
        if size >= _SENTENCES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
