"""The evidence-type classifier of the paper's Table 1. It reads a claim and its evidence."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from qam.corpus.fragments import Fragments, Pair, fragments_of
from qam.errors import QamError
from qam.models.hardware import best_device
from qam.models.predictor import Found, Predictor, Trained
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.task import Head, Lesson, Row, SentenceTask
from qam.models.training import runs
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.schema import Window

_HEAD = "evidence_type"


def _rows(fragments: Fragments) -> list[Row]:
    typed = {(pair.claim, pair.sentence): (pair.type, pair.article) for pair in fragments.pairs if pair.type}
    return [Row(texts, {_HEAD: kind}, article) for texts, (kind, article) in typed.items()]


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    rows = _rows(fragments_of(corpus.train) + corpus.extra)
    lesson = Lesson({_HEAD: Head(corpus.scheme.names)}, rows, _rows(fragments_of(corpus.dev)))
    return job.fit(SentenceTask(job.recipe, lesson))


def finds_nothing(run: Trained) -> QamError:
    return QamError(f"{run.folder} is a classifier: it types given pairs, and finds none. Name another run.")


class TypeClassifier(Predictor):
    def __init__(self, run: Trained) -> None:
        self._run = run
        self.model = SentenceModel.load(run.folder, run.recipe, best_device())

    def find(self, windows: Sequence[Window]) -> list[Found]:
        raise finds_nothing(self._run)

    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        return self.model.read([(pair.claim, pair.sentence) for pair in pairs], self._run.dtype).vectors

    def typed(self, windows: Sequence[Window]) -> list[Window]:
        """The windows with a predicted type in every label. A sentence gets one type, whichever claims it serves."""
        pairs = list({(w.doc_id, w.sentences[q.claim], w.sentences[q.evidence]): 0 for w in windows for q in w.labels})
        logits = self.model.read([pair[1:] for pair in pairs], self._run.dtype).logits[_HEAD]
        totals: dict[tuple[str, str], torch.Tensor] = {}
        for (article, _, evidence), row in zip(pairs, logits, strict=True):
            totals[article, evidence] = row + totals.get((article, evidence), 0)
        types = {key: self._run.scheme.names[int(total.argmax())] for key, total in totals.items()}
        return [
            replace(w, labels=tuple(q._replace(type=types[w.doc_id, w.sentences[q.evidence]]) for q in w.labels))
            for w in windows
        ]
