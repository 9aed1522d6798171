"""The one interface behind which every model reads: a trained run, or a language model. It needs no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from qam.corpus.splits import WindowSplit
from qam.errors import QamError
from qam.labels import Scheme
from qam.models.base.languages import Languages
from qam.models.base.reading import Parts
from qam.schema import Document, Extraction, Query, Window

# For the systems that generate.
DEFAULT_BATCH_SIZE = 64


class Judgment(NamedTuple):
    """A label for each sentence of a query, or why there is none. A `passing` failure is worth another try."""

    labels: Sequence[str] = ()
    failure: str = ""
    passing: bool = False


class Predictor(ABC):
    languages = Languages(multilingual=True)
    parts = Parts()
    # It finds nothing, and gives a type to each link that it is handed.
    only_types = False

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with the model, and with all else of the user's that decides its answers."""

    @abstractmethod
    def check_thresholds(self, threshold: float | None, claim_threshold: float | None) -> None: ...

    @abstractmethod
    def extractions(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Extraction]:
        """One for each, in order. Where one could not be read, it says why, and has no argument."""

    @abstractmethod
    def windows(self, split: WindowSplit, threshold: float | None = None) -> Sequence[Window | None]:
        """Each with predicted labels in place of its own, or None if the model failed on it."""

    @abstractmethod
    def judge(self, queries: Sequence[Query]) -> list[Judgment]: ...

    def expected_claims(self, documents: Sequence[Document]) -> list[float | None]:
        """How many each has. None for one that could not be read."""
        found = self.extractions(documents)
        return [len(its.argument.claims) if its.argument else None for its in found]

    def why_unable(self, labels: Scheme, *, on_evidence: bool) -> str:
        """Empty if it can give these stances, or types of evidence."""
        return ""

    def check_ready(self) -> None:  # noqa: B027
        """Refuse now what the first text would be refused for."""

    def estimate(self, wanted: Iterable[Document | Query]) -> dict[str, int]:
        """The `requests` that reading or judging these would send, their `tokens`, and how many are `cached`."""
        raise QamError("--dry-run is for a language model. This one runs on your machine, and sends nothing.")

    def account(self) -> dict[str, Any] | None:
        """What a paper must say of its work so far, where no run's folder does."""
        return None


def batches(documents: Iterable[Document], sentences: int) -> Iterator[list[Document]]:
    """Short documents are read together, in batches of about so many sentences."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        size += 1 + len(document.sentences)
        if size >= sentences:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
