"""Train the extractor's two stages, and find quadruplets with them."""

import logging
import random
import time
from collections.abc import Sequence

import torch

from qam.corpus.fragments import Fragments, Pair
from qam.errors import QamError
from qam.files.atomic import json_bytes, write_bytes
from qam.metrics.scoring.scores import score
from qam.models.base import runs
from qam.models.base.reading import shortened
from qam.models.base.trained import Trained, TrainedPredictor
from qam.models.extractor.decoding import complete, decode
from qam.models.extractor.features import Features, inputs_of, passage_features, read_passages
from qam.models.extractor.fitting import fit_linker, load_linker, predictions, save_linker
from qam.models.extractor.reader import reader_input, reader_lesson, what_support_means
from qam.models.extractor.sides import load_sides
from qam.models.sentence.batches import Reader, Recalling
from qam.models.sentence.int8_reader import check_int8
from qam.models.sentence.loading import open_reader
from qam.models.sentence.stages import train_stage
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.schema import Argument, Document, Side

log = logging.getLogger(__name__)

READER_FOLDER = "reader"


def _linker_articles(corpus: TrainingData, most: int, seed: int) -> set[str]:
    """The linker must learn how far to trust the reader, so it gets articles that the reader never sees.

    It takes half the corpus, or all of it when the extra files alone can teach the reader more than that half.
    """
    articles = sorted(corpus.train.articles)
    own, extra = corpus.train.fragments, corpus.extra.without(corpus.train.texts)

    def sizes(fragments: Fragments) -> list[int]:
        claims = sum(row.is_claim and row.stance is not None for row in fragments.sentences)
        return [claims, len(fragments.sentences) - claims, sum(pair.type is not None for pair in fragments.pairs)]

    enough = all(2 * theirs >= ours for theirs, ours in zip(sizes(extra), sizes(own), strict=True))
    if not enough and len(articles) < 2:
        raise QamError("The extractor's two stages each need articles of their own. Train on at least two.")
    return set(random.Random(f"linker {seed}").sample(articles, min(most, len(articles) // (1 if enough else 2))))


def _train_linker(job: Job, corpus: TrainingData, articles: set[str], state: runs.Progress) -> None:
    held = corpus.train.only(articles).read
    passages = held.passages
    reading = read_passages(load_reader(job.trained), passages, job.trained.dtype)
    seen = passage_features(passages, reading, with_layout=held.is_whole)
    fitted = fit_linker(seen, held, job.trained, job.seed)
    if fitted.held_out:
        predicted = predictions(fitted.held_out, held, fitted.calibration)
        state.details["cross_validation"] = score(held, predicted)
        if not held.is_whole:  # For the paper's records.
            numbers = [number for number, text in enumerate(corpus.train.texts) if text.id in articles]
            stored = {"windows": numbers, "labels": [entry["labels"] for entry in predicted.to_json()]}
            write_bytes(job.run / runs.CROSS_VALIDATION_FILE, json_bytes(stored, None))
    state.details["calibration"] = fitted.calibration._asdict()
    save_linker(job.run, fitted.linker, fitted.calibration)


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    if job.start and (not job.start.recipe.adapter_rank or job.start.scheme.names != corpus.scheme.names):
        raise QamError(
            "With --from and --extra, the reader's adapters go on training, so the model must have adapters and the "
            "corpus's evidence types. Leave out one of the two."
        )
    if job.teacher and job.teacher.scheme.names != corpus.scheme.names:
        raise QamError(
            f"The teacher knows the types {', '.join(job.teacher.scheme.names)}, and this corpus has others. Adapt it "
            "to the corpus first, with --from."
        )
    check_int8(job.recipe)
    held = _linker_articles(corpus, job.recipe.linker_articles, job.seed)
    fragments = corpus.train.fragments + corpus.extra
    lesson = reader_lesson(fragments.without(corpus.train.only(held).texts), corpus.scheme, job.recipe, job.seed)
    if not lesson.train:
        raise QamError("The articles repeat each other, so none is left for the extractor's reader. Add others.")
    state = runs.Progress.total({READER_FOLDER: train_stage(job, READER_FOLDER, lesson)})
    if job.processes.is_main_process:
        log.info("Fitting the linker on %d articles that the reader has not seen.", len(held))
        started = time.monotonic()
        _train_linker(job, corpus, held, state)
        state.seconds += time.monotonic() - started
    return state


def load_reader(run: Trained) -> Reader:
    return open_reader(run.folder / READER_FOLDER, run)


class LinkingPredictor(TrainedPredictor):
    def __init__(self, run: Trained) -> None:
        super().__init__(run)
        self._linker, self._calibration = load_linker(run.folder)
        self.threshold, self.claim_threshold = self._calibration.threshold, self._calibration.claim_threshold
        self._reader = load_reader(run)
        self._recent = Recalling(self._reader)
        self._sides = load_sides(run.folder / READER_FOLDER)

    def _seen(self, documents: Sequence[Document]) -> Features:
        return passage_features(documents, self._recent.read(inputs_of(documents), self.run.dtype))

    def arguments(self, documents: Sequence[Document]) -> list[Argument]:
        seen = self._seen(documents)
        return decode(self._linker(seen), seen, documents, self.run, self._calibration)

    def completed(self, given: Sequence[Document]) -> list[Argument]:
        seen = self._seen(list(map(shortened, given)))
        return complete(self._linker(seen), seen, given, self.run)

    def sides(self, annotated: Sequence[Document]) -> list[Side]:
        if self._sides is None:
            return super().sides(annotated)
        return self._sides.of_documents(list(map(shortened, annotated)), self._recent, self.run.dtype)

    def topic_as_read(self, topic: str) -> str:
        return what_support_means(topic)

    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        return self._reader.read([reader_input(pair.topic, pair.sentence) for pair in pairs], self.run.dtype).vectors


load = LinkingPredictor
