"""A trained run, and what all trained systems share when they read."""

import hashlib
import json
import logging
import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from qam.corpus.fragments import Pair
from qam.corpus.splits import Split, WindowSplit
from qam.errors import QamError
from qam.labels import Scheme
from qam.models.base import runs
from qam.models.base.hardware import compute_dtype
from qam.models.base.languages import LANGUAGES_FILE, Languages
from qam.models.base.predictor import DEFAULT_BATCH_SIZE, Judgment, Predictor, batches
from qam.models.base.reading import Parts, as_read
from qam.models.base.recipes import Recipe
from qam.models.base.registry import System
from qam.progress import progress
from qam.schema import Argument, Document, Extraction, Query, Side, Stance, Window
from qam.text.languages import language_names

log = logging.getLogger(__name__)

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


class TrainedPredictor(Predictor):
    # The least scores that are kept, unless the user names others: of a quadruplet, and of a claim without one.
    threshold: float = 0
    claim_threshold: float = math.inf

    def __init__(self, run: Trained) -> None:
        self.run, self.languages, self.parts = run, run.languages, run.parts
        self.only_types = run.system.only_types
        self._doubted: set[str] = set()

    @property
    def fingerprint(self) -> str:
        run, backbone = self.run, self.run.recipe.backbone
        copy = runs.hash_with_weights(b"", Path(backbone)) if run.replaced_backbone else ""
        return hashlib.sha256(
            json.dumps([runs.fingerprint(run.folder), backbone, copy, run.languages]).encode()
        ).hexdigest()

    def check_thresholds(self, threshold: float | None, claim_threshold: float | None) -> None:
        check_thresholds(self.run.system, threshold, claim_threshold)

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

    def windows(self, split: WindowSplit, threshold: float | None = None) -> Sequence[Window | None]:
        return self.predict(split, threshold).entries

    def _possible(self, documents: Sequence[Document]) -> list[Argument]:
        """The `arguments` of whole documents, some of whose sentences no model reads."""
        views = [as_read(replace(document, argument=None)) for document in documents]
        readable = [read for read, indices in views if indices]
        results = iter(self.arguments(readable) if readable else ())
        return [next(results).renumbered(dict(enumerate(indices))) if indices else Argument() for _, indices in views]

    def annotate(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Document]:
        """The documents, each with a predicted argument in place of its own."""
        least = self.threshold if threshold is None else threshold
        least_for_claim = self.claim_threshold if claim_threshold is None else claim_threshold
        for batch in batches(documents, _SENTENCES_AT_ONCE):
            for document, possible in zip(batch, self._possible(batch), strict=True):
                yield replace(document, argument=above(possible, least, least_for_claim))

    def sides(self, annotated: Sequence[Document]) -> list[Side]:
        """Of documents that it has just annotated. Unless a system knows better, that of most of their claims."""
        return [(document.argument or Argument()).leaning for document in annotated]

    def _language_of(self, document: Document) -> str:
        return self.languages.language_of(" ".join(document.plain))

    def _why_unread(self, document: Document) -> str:
        return self.languages.why_unread(self._language_of(document))

    def extractions(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Extraction]:
        for batch in batches(documents, _SENTENCES_AT_ONCE):
            languages = list(map(self._language_of, batch))
            reasons = list(map(self.languages.why_unread, languages))
            self._warn_of_doubtful(languages)
            readable = [document for document, reason in zip(batch, reasons, strict=True) if not reason]
            annotated = list(self.annotate(readable, threshold, claim_threshold))
            sides = self.sides(annotated) if self.parts.stance else [None] * len(annotated)
            results = zip(annotated, sides, strict=True)
            for document, language, reason in zip(batch, languages, reasons, strict=True):
                read, side = (replace(document, argument=None), None) if reason else next(results)
                about = {"language": language, "unread": reason, "side": side}
                yield Extraction.of(read, topic_read_as=self.topic_as_read(document.topic), **about)

    def expected_claims(self, documents: Sequence[Document]) -> list[float | None]:
        expected: list[float | None] = []
        with progress("Documents", len(documents)) as advance:
            for batch in batches(documents, _SENTENCES_AT_ONCE):
                for document, possible in zip(batch, self._possible(batch), strict=True):
                    expected.append(None if self._why_unread(document) else sum(possible.claim_scores.values()))
                advance(len(batch))
        return expected

    def completed(self, given: Sequence[Document]) -> list[Argument]:
        """Were their claims and links right: the stance and the evidence of each claim, and the type of each link.

        A system that cannot be told so gives what it finds by itself, which may leave some of those out.
        """
        return [document.argument or Argument() for document in self.annotate(given)]

    def judge(self, queries: Sequence[Query]) -> list[Judgment]:
        # By identity, since the passages of one article share its key.
        about: dict[int, list[Query]] = defaultdict(list)
        for query in queries:
            about[id(query.document)].append(query)
        unread = {key: self._why_unread(its[0].document) for key, its in about.items()}
        read = {key: its for key, its in about.items() if not unread[key]}
        anew = {key: its[0].document for key, its in read.items() if any(map(_asks_for_claims, its))}
        told = {key: _as_told(its) for key, its in read.items() if not all(map(_asks_for_claims, its))}
        found = dict(zip(anew, (its.argument or Argument() for its in self.annotate(anew.values())), strict=True))
        completed = (its for batch in batches(told.values(), _SENTENCES_AT_ONCE) for its in self.completed(batch))
        filled = dict(zip(told, completed, strict=True))
        return [
            Judgment(failure=unread[key])
            if unread[key := id(query.document)]
            else self._judgment(query, (found if _asks_for_claims(query) else filled)[key])
            for query in queries
        ]

    def why_unable(self, labels: Scheme, *, on_evidence: bool) -> str:
        has_part, known = (self.parts.type, self.run.scheme.names) if on_evidence else (self.parts.stance, Stance)
        if has_part and all(map(labels.find, known)):
            return ""
        return f"It was not trained on the labels {', '.join(labels.names)}."

    def _judgment(self, query: Query, argument: Argument) -> Judgment:
        if lack := self.why_unable(query.labels, on_evidence=query.claim is not None):
            return Judgment(failure=lack)
        claim = query.claim
        marks = [argument.claims.get(n) if claim is None else argument.links.get((claim, n)) for n in query.numbers]
        labels = [query.labels.find(mark) if mark else query.unmarked for mark in marks]
        if None in labels:
            return Judgment(failure="This system labels only the claims and links that it finds itself.")
        return Judgment([str(label) for label in labels])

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


def _asks_for_claims(query: Query) -> bool:
    return query.claim is None and query.unmarked is not None


def _as_told(queries: Sequence[Query]) -> Document:
    """Their one document, with just the claims and links that they take for granted."""
    told = [query for query in queries if not _asks_for_claims(query)]
    claims = [claim for query in told for claim in (query.numbers if query.claim is None else [query.claim])]
    links = [(q.claim, number) for q in told if q.claim is not None and not q.unmarked for number in q.numbers]
    return replace(queries[0].document, argument=Argument(dict.fromkeys(claims), dict.fromkeys(links)))
