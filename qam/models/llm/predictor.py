"""A language model as a `Predictor`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from qam.corpus.document_files import document_to_json
from qam.corpus.schemes import scheme_to_json
from qam.corpus.splits import WindowSplit
from qam.errors import QamError
from qam.files.text import read_text
from qam.labels import Scheme
from qam.models.base.predictor import Judgment, Predictor, batches
from qam.models.llm.asking import Asker, Outcome
from qam.models.llm.cache import key_of
from qam.models.llm.prompts import Finding, Labelling, Task
from qam.models.llm.server import Failure
from qam.models.llm.settings import LanguageModel
from qam.resources import resource
from qam.schema import Argument, Document, Extraction, Query, Side, Window
from qam.text.languages import language_of

# Enough to keep all connections busy.
_SENTENCES_AT_ONCE = 2000
_GUIDELINES = ("claims.md", "evidence.md")


def _why(failure: Failure) -> str:
    if failure == Failure.TOO_LONG:
        return "A sentence is too long for the language model."
    return f"The language model's answer was {failure}."


def _guidelines(model: LanguageModel, scheme: Scheme) -> str:
    own = [path for name in _GUIDELINES if model.guidelines and (path := Path(model.guidelines, name)).is_file()]
    if model.guidelines and not own:
        raise QamError(f"{model.guidelines} has neither {' nor '.join(_GUIDELINES)}. Name the folder that has them.")
    paths = {name: resource("guidelines", name) for name in _GUIDELINES} | {path.name: path for path in own}
    return "\n\n".join([*(read_text(path).strip() for path in paths.values()), scheme.guidelines]).strip()


def _joined(parts: Sequence[tuple[Argument, Side]]) -> tuple[Argument, Side]:
    """A language model gives no chances, so each score is 1. A text has the side that most of its parts take."""
    claims = dict(sorted(entry for argument, _ in parts for entry in argument.claims.items()))
    links = dict(sorted(entry for argument, _ in parts for entry in argument.links.items()))
    argument = Argument(claims, links, dict.fromkeys(claims, 1.0), dict.fromkeys(links, 1.0))
    sides = Counter(side for _, side in parts)
    if sides[Side.SUPPORT] != sides[Side.AGAINST]:
        return argument, max((Side.SUPPORT, Side.AGAINST), key=sides.__getitem__)
    return argument, argument.leaning if sides[Side.SUPPORT] else Side.NEITHER


class LanguagePredictor(Predictor):
    def __init__(self, model: LanguageModel, scheme: Scheme, examples: Sequence[Document]) -> None:
        self.model, self.examples, self._scheme = model, examples, scheme
        self._guidelines = _guidelines(model, scheme)
        self._asker = Asker(model, examples)

    @cached_property
    def fingerprint(self) -> str:
        shown = [scheme_to_json(self._scheme), self._guidelines, list(map(document_to_json, self.examples))]
        return key_of(self._asker.server.address, self.model.name, shown)

    def check_thresholds(self, threshold: float | None, claim_threshold: float | None) -> None:
        if threshold is not None or claim_threshold is not None:
            raise QamError("A language model gives no scores. Leave out --threshold and --claim-threshold.")

    def check_ready(self) -> None:
        self._asker.server.require_address()

    def _findings(self, document: Document) -> list[Finding]:
        return list(Finding.of(document, self._scheme, self._guidelines))

    def estimate(self, wanted: Iterable[Document | Query]) -> dict[str, int]:
        tasks: list[Task] = []
        for its in wanted:
            tasks += [Labelling.of(its)] if isinstance(its, Query) else self._findings(its)
        return self._asker.estimate(tasks)

    def extractions(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Extraction]:
        for batch in batches(documents, _SENTENCES_AT_ONCE):
            tasks = list(map(self._findings, batch))
            outcomes = iter(self._asker.ask([task for its in tasks for task in its]))
            for document, its in zip(batch, tasks, strict=True):
                yield self._extraction(document, list(islice(outcomes, len(its))))

    def _extraction(self, document: Document, outcomes: Sequence[Outcome]) -> Extraction:
        """A text of which one part has no answer is not read at all, since a gap would pass for "no claims"."""
        about = {"topic_read_as": document.topic, "language": language_of(" ".join(document.plain))}
        if failure := next((its.failure for its in outcomes if its.failure), None):
            return Extraction.of(replace(document, argument=None), unread=_why(failure), **about)
        argument, side = _joined([answer for its in outcomes for answer in its.answers])
        return Extraction.of(replace(document, argument=argument), side=side, **about)

    def windows(self, split: WindowSplit, threshold: float | None = None) -> Sequence[Window | None]:
        found = [its.argument for its in self.extractions(split.passages)]
        predicted = split.with_arguments([argument or Argument() for argument in found]).entries
        return [
            window if found[place.document] else None for window, place in zip(predicted, split.places, strict=True)
        ]

    def judge(self, queries: Sequence[Query]) -> list[Judgment]:
        return [
            Judgment(failure=_why(failure), passing=failure == Failure.MISSING)
            if failure
            else Judgment([label for labels in answers for label in labels])
            for answers, failure in self._asker.ask(list(map(Labelling.of, queries)))
        ]

    def account(self) -> dict[str, Any]:
        return self._asker.account()
