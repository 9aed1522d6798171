"""The one interface behind which every trained system finds quadruplets."""

import logging
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import torch

from qam.corpus.fragments import Pair
from qam.corpus.windows import STRIDE, WINDOW_SIZE, cut
from qam.errors import QamError
from qam.models.base.hardware import compute_dtype
from qam.models.base.languages import LANGUAGES_FILE, Languages
from qam.models.base.reading import Parts, as_read
from qam.models.base.recipes import Recipe
from qam.models.base.registry import System
from qam.schema import Argument, Document, Quadruplet, Scheme, ScoredClaim, Window, shifted
from qam.text.languages import language_names

log = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 64
# Short documents are read together, so that batches are full.
_SENTENCES_AT_ONCE = 256

# Each quadruplet with a score from 0 to 1.
Found = dict[Quadruplet, float]


class Findings(NamedTuple):
    """Everything that a model holds possible in one document."""

    quadruplets: Found
    # By sentence. Empty where a system judges no claim apart from its evidence.
    claims: Mapping[int, ScoredClaim]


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
    claim_threshold: float = 0.5

    def __init__(self, run: Trained) -> None:
        self.run = run
        self._doubted: set[str] = set()

    @abstractmethod
    def find(self, windows: Sequence[Window]) -> list[Found]:
        """For each window, without a look at its labels."""

    @abstractmethod
    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """How the encoder sees each pair's evidence: [pairs, width], on the CPU."""

    def find_in_documents(self, documents: Sequence[Document]) -> list[Found]:
        """For texts of any length. A score is the mean over the overlapping windows that hold both sentences."""
        windows, places = cut(documents)
        totals: list[Found] = [defaultdict(float) for _ in documents]
        for (number, start), found in zip(places, self.find(windows), strict=True):
            for q, score in found.items():
                totals[number][self.run.parts.of(shifted(q, start))] += score
        window_counts = Counter(number for number, _ in places)
        return [_merged(total, window_counts[number]) for number, total in enumerate(totals)]

    def findings(self, documents: Sequence[Document]) -> list[Findings]:
        return [Findings(found, {}) for found in self.find_in_documents(documents)]

    def topic_as_read(self, topic: str) -> str:
        """What a claim with the stance Support agrees with."""
        return topic

    def kept(self, found: Found, threshold: float | None = None) -> Found:
        least = self.threshold if threshold is None else threshold
        return {self.run.parts.of(q): score for q, score in sorted(found.items()) if score >= least}

    def label(self, windows: Sequence[Window], threshold: float | None = None) -> list[Window]:
        """The windows, with predicted labels in place of their own."""
        found = self.find(windows)
        return [replace(w, labels=tuple(self.kept(its, threshold))) for w, its in zip(windows, found, strict=True)]

    def annotate(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Document]:
        """The documents, each with a predicted argument in place of its own."""
        least_for_claim = self.claim_threshold if claim_threshold is None else claim_threshold
        for batch in _batches(documents):
            views = [as_read(replace(document, argument=None)) for document in batch]
            readable = [read for read, indices in views if indices]
            results = iter(self.findings(readable) if readable else ())
            for document, (_, indices) in zip(batch, views, strict=True):
                quadruplets, claims = next(results) if indices else Findings({}, {})
                argument = with_claims(argument_of(self.kept(quadruplets, threshold)), claims, least_for_claim)
                yield replace(document, argument=argument.renumbered(dict(enumerate(indices))))

    def annotate_if_readable(
        self, documents: Iterable[Document], threshold: float | None, claim_threshold: float | None
    ) -> Iterator[tuple[Document, str, str]]:
        """Each document, its language, and why it was not read, if it was not. It then comes back as it was."""
        known = self.run.languages
        for batch in _batches(documents):
            languages = [known.language_of(" ".join(s.plain for s in document.sentences)) for document in batch]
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


def argument_of(found: Found) -> Argument:
    """A claim has the score of its best link."""
    link_scores = {(q.claim, q.evidence): round(score, 4) for q, score in found.items()}
    claim_scores: dict[int, float] = {}
    for (claim, _), score in link_scores.items():
        claim_scores[claim] = max(score, claim_scores.get(claim, 0))
    return replace(Argument.of(found), claim_scores=claim_scores, link_scores=link_scores)


def with_claims(linked: Argument, claims: Mapping[int, ScoredClaim], threshold: float) -> Argument:
    """Add the claims that reach the threshold without evidence, and give every claim a score of its own."""
    kept = [claim for number, claim in claims.items() if number in linked.claims or claim.score >= threshold]
    stances = {**linked.claims, **{claim.sentence: claim.stance for claim in kept}}
    scores = {**linked.claim_scores, **{claim.sentence: round(claim.score, 4) for claim in kept}}
    return replace(linked, claims=dict(sorted(stances.items())), claim_scores=scores)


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


def _merged(totals: Found, window_count: int) -> Found:
    """Where windows disagree, a claim takes its best-scored stance and a pair its best-scored type."""
    best_last = sorted(totals, key=totals.__getitem__)
    stances = {q.claim: q.stance for q in best_last}
    best_of_pair = {(q.claim, q.evidence): q for q in best_last if q.stance == stances[q.claim]}
    merged = {}
    for pair, q in best_of_pair.items():
        first_window = max(0, (max(pair) - WINDOW_SIZE) // STRIDE + 1)
        last_window = min(window_count - 1, min(pair) // STRIDE)
        merged[q] = totals[q] / (last_window - first_window + 1)
    return merged
