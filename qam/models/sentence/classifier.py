"""The evidence-type classifier of the paper's Table 1. It reads a claim and its evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import torch

from qam.corpus.fragments import Fragments, Pair
from qam.corpus.splits import Split, WindowSplit
from qam.errors import QamError
from qam.models.base import runs
from qam.models.base.predictor import Judgment
from qam.models.base.trained import Trained, TrainedPredictor
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.task import Exercise, Head, Lesson, SentenceTask
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.schema import Argument, Document, Key, Query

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


class TypeClassifier(TrainedPredictor):
    """It keeps the labels that it is given, and fills in their types."""

    def __init__(self, run: Trained) -> None:
        super().__init__(run)
        self.model = SentenceModel.load(run.folder, run)

    def arguments(self, documents: Sequence[Document]) -> list[Argument]:
        raise finds_nothing(self.run)

    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        return self.model.read([(pair.claim, pair.sentence) for pair in pairs], self.run.dtype).vectors

    def _typing(self, texts: Sequence[Document]) -> Callable[[Document], Document]:
        """Gives each link of these texts its likeliest type. A sentence gets one type, whichever claims it serves."""
        pairs = list(
            {(text.key, text.plain[q.claim], text.plain[q.evidence]): 0 for text in texts for q in text.labels}
        )
        logits = self.model.read([pair[1:] for pair in pairs], self.run.dtype).logits[_HEAD]
        rows_of: dict[tuple[Key, str], list[int]] = defaultdict(list)
        for row, (key, _, evidence) in enumerate(pairs):
            rows_of[key, evidence].append(row)

        def typed(text: Document) -> Document:
            given = text.argument or Argument()
            chances = {link: logits[rows_of[text.key, text.plain[link[1]]]].mean(0).softmax(0) for link in given.links}
            links = {link: self.run.scheme.names[int(its.argmax())] for link, its in chances.items()}
            scores = {link: round(float(its.max()), 4) for link, its in chances.items()}
            # The claims were given, so they are certain.
            return replace(text, argument=Argument(given.claims, links, dict.fromkeys(given.claims, 1.0), scores))

        return typed

    def _in_windows(self, split: WindowSplit, threshold: float) -> Split:
        return split.rewritten(self._typing(split.texts))

    def annotate(
        self, documents: Iterable[Document], threshold: float | None = None, claim_threshold: float | None = None
    ) -> Iterator[Document]:
        return (self._typing([document])(document) if document.labels else document for document in documents)

    def judge(self, queries: Sequence[Query]) -> list[Judgment]:
        if any(query.claim is None or query.unmarked for query in queries):
            raise finds_nothing(self.run)
        return super().judge(queries)


load = TypeClassifier
