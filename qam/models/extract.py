"""Raw text in, quadruplets out."""

import hashlib
import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

from qam.errors import QamError, suggest
from qam.models.base.languages import FOR_OTHER_LANGUAGES
from qam.models.base.predictor import Predictor
from qam.models.llm.settings import Model
from qam.models.predictors import open_predictor
from qam.schema import Document, Extraction
from qam.text.languages import language_names
from qam.text.splitting import split_document
from qam.version import __version__

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

_OPEN_QUESTION = re.compile(r"\W*(how|what|when|where|which|who|whom|whose|why)\b.*\?\s*", re.IGNORECASE | re.DOTALL)


class Extractor:
    """Finds claims and their evidence in text of the languages that its model reads. Get one from `Extractor.load()`.

    >>> extractor = qam.Extractor.load()
    >>> text = "Banning cars would make the air cleaner. A study of forty towns found less smog after a ban."
    >>> found = extractor.extract(text, topic="Should we ban cars in city centres?", threshold=0.3)
    >>> [(q.claim, q.evidence, str(q.stance), q.type) for q in found.quadruplets]
    [(0, 1, 'Support', 'Research')]
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._topics: set[str] = set()
        self._warned: set[str] = set()

    @classmethod
    def load(cls, model: Model | None = None, *, backbone: str | None = None, device: str | None = None) -> Self:
        """The extractor that ships with qam, or the training run `model`, or "fast" or "multilingual".

        A `LanguageModel`, or "llm:NAME", is a model too.
        `backbone` is a copy of the pretrained model under an adapter, for a machine without a network. `device` is
        "cpu", "cuda" or "mps"; the default is CUDA where it works, and otherwise the CPU.
        """
        predictor = open_predictor(model, backbone=backbone, device=device)
        if predictor.only_types:
            raise QamError(f"{model} is a classifier: it types given pairs, and finds none. Name another run.")
        return cls(predictor)

    @property
    def fingerprint(self) -> str:
        """Changes when the weights, their backbone, their languages, a prompt or qam's version change."""
        return hashlib.sha256(json.dumps([self._predictor.fingerprint, __version__]).encode()).hexdigest()

    def account(self) -> dict[str, Any] | None:
        """Of a language model: its name, prompts, dates, tokens and failures so far. None for any other."""
        return self._predictor.account()

    def estimate(self, texts: Iterable[str] | Iterable[Document], *, topic: str | None = None) -> dict[str, int]:
        """The `requests` that a language model would be sent for these texts, and about how many `tokens` they have."""
        return self._predictor.estimate(_documents(texts, topic))

    def extract(
        self, text: str, *, topic: str, threshold: float | None = None, claim_threshold: float | None = None
    ) -> Extraction:
        """Read plain text or Markdown.

        Quadruplets that score below `threshold` are left out, and so are claims without one below `claim_threshold`.
        A text that the model could not read gets no argument, and its `unread` says why.
        """
        return next(self.extract_many([text], topic=topic, threshold=threshold, claim_threshold=claim_threshold))

    def extract_many(
        self,
        texts: "Iterable[str] | Iterable[Document] | DataFrame",
        *,
        topic: str | Iterable[str] | None = None,
        threshold: float | None = None,
        text_column: str | None = None,
        topic_column: str | None = None,
        claim_threshold: float | None = None,
    ) -> Iterator[Extraction]:
        """Yield an extraction for each text, in order. `topic` is one for all, or one for each.

        A `Document` brings its own topic and sentences. Of a DataFrame, the columns `text` and `topic` are read, or
        those that are named.
        """
        self._predictor.check_thresholds(threshold, claim_threshold)
        if isinstance(texts, str):
            raise QamError("extract_many takes a list of texts. For one text, call extract.")
        if topic is not None and topic_column:
            raise QamError("Give either topic or topic_column.")
        items: Iterable[Any] = texts
        # Whoever holds a DataFrame has imported pandas.
        if "pandas" in sys.modules and isinstance(texts, sys.modules["pandas"].DataFrame):
            items = _column(texts, text_column or "text", "text_column")
            topic = _column(texts, topic_column or "topic", "topic or topic_column") if topic is None else topic
        elif text_column or topic_column:
            raise QamError("Only a DataFrame has columns. Leave out text_column and topic_column.")
        documents = (replace(document, argument=None) for document in _documents(items, topic))
        for extraction in self._predictor.extractions(documents, threshold, claim_threshold):
            if extraction.unread:
                self._warn_once(extraction.unread)
            else:
                self._check_topic(extraction.topic)
            yield extraction

    def _warn_once(self, message: str, *values: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message, *values)

    def _check_topic(self, topic: str) -> None:
        if topic in self._topics:
            return
        self._topics.add(topic)
        languages = self._predictor.languages
        if languages.why_unread(language := languages.language_of(topic)):
            its, own = language_names([language]), language_names(languages.trained_on)
            self._warn_once(
                "The topic %r is in %s, which the model does not read. Give it in %s. %s",
                *(topic, its, own, FOR_OTHER_LANGUAGES),
            )
        if self._predictor.parts.stance and _OPEN_QUESTION.fullmatch(topic):
            self._warn_once(
                '%r has no yes or no, so Support and Against mean little. Ask "Should we ...?" instead.', topic
            )


def _column(frame: Any, name: str, option: str) -> list[Any]:
    """An empty cell is an empty text."""
    if name not in frame.columns:
        raise QamError(f"The DataFrame has no column {name!r}. Give {option}. {suggest(name, map(str, frame.columns))}")
    return ["" if is_missing else cell for cell, is_missing in zip(frame[name], frame[name].isna(), strict=True)]


def _documents(texts: Iterable[Any], topic: str | Iterable[str] | None) -> Iterator[Document]:
    topics: Iterator[str | None] = repeat(topic) if topic is None or isinstance(topic, str) else iter(topic)
    for number, text in enumerate(texts, 1):
        its_topic = next(topics, None)
        if isinstance(text, Document) and topic is None:
            yield text
        elif not isinstance(its_topic, str) or not its_topic.strip():
            raise QamError(f'Text {number} has no topic. Give a question such as "Should we ban cars in cities?"')
        elif isinstance(text, Document):
            yield replace(text, topic=its_topic.strip())
        elif isinstance(text, str):
            yield split_document(str(number), its_topic, text)
        else:
            raise QamError(f"Text {number} is a {type(text).__name__}. Give the text itself, as a str.")
    if not isinstance(topics, repeat) and next(topics, None) is not None:
        raise QamError("There are more topics than texts. Give one topic for all, or one for each.")
