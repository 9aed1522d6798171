"""The evidence-type classifier of the paper's Table 1. It reads a claim and its evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import torch

from qam.corpus.fragments import Fragments, Pair
from qam.corpus.windows import cut
from qam.errors import QamError
from qam.models.base import runs
from qam.models.base.predictor import Found, Predictor, Trained, argument_of
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.task import Exercise, Head, Lesson, SentenceTask
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.schema import Document, Quadruplet, Window

_HEAD = "evidence_type"


def _rows(fragments: Fragments) -> list[Exercise]:
    typed = {(pair.claim, pair.sentence): (pair.type, pair.article) for pair in fragments.pairs if pair.type}
    return [Exercise(texts, {_HEAD: kind}, article) for texts, (kind, article) in typed.items()]


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    if not corpus.parts.type:
        raise QamError("No label has an evidence type yet, and types are all that a classifier learns. Annotate some.")
    rows = _rows(corpus.train.fragments + corpus.extra)
    lesson = Lesson({_HEAD: Head(corpus.scheme.names)}, rows, _rows(corpus.dev.fragments))
    return job.fit(SentenceTask(job.recipe, lesson))


def finds_nothing(run: Trained) -> QamError:
    return QamError(f"{run.folder} is a classifier: it types given pairs, and finds none. Name another run.")


class TypeClassifier(Predictor):
    """It keeps the labels that it is given, and fills in their types."""

    def __init__(self, run: Trained) -> None:
        super().__init__(run)
        self.model = SentenceModel.load(run.folder, run)

    def find(self, windows: Sequence[Window]) -> list[Found]:
        raise finds_nothing(self.run)

    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        return self.model.read([(pair.claim, pair.sentence) for pair in pairs], self.run.dtype).vectors

    def _typed(self, windows: Sequence[Window]) -> list[list[tuple[Quadruplet, float]]]:
        """Each label with its likeliest type and its chance. A sentence gets one type, whichever claims it serves."""
        pairs = list({(w.key, w.sentences[q.claim], w.sentences[q.evidence]): 0 for w in windows for q in w.labels})
        logits = self.model.read([pair[1:] for pair in pairs], self.run.dtype).logits[_HEAD]
        rows_of: dict[tuple[object, str], list[int]] = defaultdict(list)
        for row, (article, _, evidence) in enumerate(pairs):
            rows_of[article, evidence].append(row)

        def typed(window: Window, label: Quadruplet) -> tuple[Quadruplet, float]:
            chances = logits[rows_of[window.key, window.sentences[label.evidence]]].mean(0).softmax(0)
            return label._replace(type=self.run.scheme.names[int(chances.argmax())]), float(chances.max())

        return [[typed(window, label) for label in window.labels] for window in windows]

    def label(self, windows: Sequence[Window], threshold: float | None = None) -> list[Window]:
        typed = self._typed(windows)
        return [replace(w, labels=tuple(q for q, _ in its)) for w, its in zip(windows, typed, strict=True)]

    def annotate(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Document]:
        for document in documents:
            if document.argument and document.argument.links:
                (typed,) = self._typed(cut([document], whole=True)[0])
                found, claims = argument_of(dict(typed)), document.argument.claims
                # The claims were given, so they are certain.
                yield replace(document, argument=replace(found, claims=claims, claim_scores=dict.fromkeys(claims, 1.0)))
            else:
                yield document


load = TypeClassifier
