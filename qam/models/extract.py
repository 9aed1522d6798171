"""Raw text in, quadruplets out."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Self

from qam.corpus.sentences import split_sentences
from qam.errors import QamError
from qam.files.text import PathLike
from qam.models.predictor import Predictor, Trained, check_threshold
from qam.models.registry import load_predictor, open_run
from qam.models.sentence.classifier import finds_nothing
from qam.models.training import runs
from qam.schema import Extraction, ScoredQuadruplet, Sentence, Window

# Short documents are read together, so that batches are full.
_SENTENCES_AT_ONCE = 256
# T5 reads every word of a window, so one endless "sentence" could exhaust the memory.
_CHARACTERS_READ = 1000


class Extractor:
    """Finds claims and their evidence in English text. Get one from `Extractor.load()`."""

    def __init__(self, run: Trained, predictor: Predictor) -> None:
        self._run = run
        self._predictor = predictor

    @classmethod
    def load(cls, model: PathLike | None = None, *, backbone: str | None = None) -> Self:
        """The extractor that ships with qam, or the training run `model`.

        `backbone` is a copy of the pretrained model under an adapter, for a machine without a network.
        """
        run = open_run(model, backbone=backbone)
        if run.system == "classifier":
            raise finds_nothing(run)
        return cls(run, load_predictor(run))

    @property
    def fingerprint(self) -> str:
        """Changes whenever the trained weights do."""
        return runs.fingerprint(self._run.folder)

    def extract(self, text: str, *, topic: str, threshold: float | None = None) -> Extraction:
        """Read plain text or Markdown. Quadruplets that score below `threshold` are left out."""
        return next(self.extract_many([text], topic=topic, threshold=threshold))

    def extract_many(
        self, texts: Iterable[str], *, topic: str | Iterable[str], threshold: float | None = None
    ) -> Iterator[Extraction]:
        """Yield an extraction for each text, in order. `topic` is one for all, or one for each."""
        check_threshold(threshold)
        if isinstance(texts, str):
            raise QamError("extract_many takes a list of texts. For one text, call extract.")
        waiting: list[Extraction] = []
        size = 0
        for text, its_topic in _paired(texts, topic):
            waiting.append(Extraction(its_topic.strip(), text, tuple(split_sentences(text)), ()))
            size += 1 + len(waiting[-1].sentences)
            if size >= _SENTENCES_AT_ONCE:
                yield from self._completed(waiting, threshold)
                waiting, size = [], 0
        yield from self._completed(waiting, threshold)

    def _completed(self, documents: list[Extraction], threshold: float | None) -> Iterator[Extraction]:
        places = [[n for n, sentence in enumerate(d.sentences) if _worth_reading(sentence)] for d in documents]
        windows = [
            Window("", document.topic, tuple(document.sentences[n].plain[:_CHARACTERS_READ] for n in read))
            for document, read in zip(documents, places, strict=True)
            if read
        ]
        results = iter(self._predictor.find_in_documents(windows) if windows else ())
        for document, read in zip(documents, places, strict=True):
            found = self._predictor.kept(next(results), threshold) if read else {}
            quadruplets = tuple(
                ScoredQuadruplet(read[q.claim], read[q.evidence], q.stance, q.type or "", round(score, 4))
                for q, score in found.items()
            )
            yield Extraction(document.topic, document.text, document.sentences, quadruplets)


def _worth_reading(sentence: Sentence) -> bool:
    """QAM has no sentences of one word."""
    return " " in sentence.plain


def _paired(texts: Iterable[str], topic: str | Iterable[str]) -> Iterator[tuple[str, str]]:
    topics = repeat(topic) if isinstance(topic, str) else iter(topic)
    for number, text in enumerate(texts, 1):
        its_topic = next(topics, None)
        if not isinstance(its_topic, str) or not its_topic.strip():
            raise QamError(f'Text {number} has no topic. Give a question such as "Should we ban cars in cities?"')
        if not isinstance(text, str):
            raise QamError(f"Text {number} is a {type(text).__name__}. Give the text itself, as a str.")
        yield text, its_topic
    if not isinstance(topic, str) and next(topics, None) is not None:
        raise QamError("There are more topics than texts. Give one topic for all, or one for each.")
