"""Train the extractor's two stages, and find quadruplets with them."""

import logging
import random
import time
from collections.abc import Sequence

import torch
from safetensors.torch import save_file

from qam.corpus.content import Content
from qam.corpus.fragments import Fragments, Pair
from qam.corpus.splits import labels_to_json
from qam.corpus.windows import cut, join
from qam.errors import QamError
from qam.files.atomic import json_bytes, write_bytes
from qam.models.extractor.calibration import calibrate
from qam.models.extractor.decoding import Calibration, by_window, decode, targets_of
from qam.models.extractor.features import Features, read_passages
from qam.models.extractor.linker import Linker
from qam.models.extractor.reader import reader_input, reader_lesson
from qam.models.predictor import Found, Predictor, Trained
from qam.models.sentence.model import SentenceModel
from qam.models.training import runs
from qam.models.training.data import TrainingData
from qam.models.training.gold import Gold
from qam.models.training.job import Job
from qam.progress import progress
from qam.schema import Argument, Document, Quadruplet, Window

log = logging.getLogger(__name__)

READER_FOLDER = "reader"
LINKER_FILE = "linker.safetensors"
_CALIBRATION = "calibration"
_FOLDS = 5


def _linker_articles(corpus: TrainingData, most: int, seed: int) -> set[str]:
    """The linker must learn how far to trust the reader, so it gets articles that the reader never sees.

    It takes half the corpus, or all of it when the extra files alone can teach the reader more than that half.
    """
    articles = sorted({text.doc_id for text in corpus.train.texts})
    own, extra = corpus.train.fragments, corpus.extra.without(corpus.train.texts)

    def sizes(fragments: Fragments) -> list[int]:
        claims = sum(row.is_claim and row.stance is not None for row in fragments.sentences)
        return [claims, len(fragments.sentences) - claims, sum(pair.type is not None for pair in fragments.pairs)]

    enough = all(2 * theirs >= ours for theirs, ours in zip(sizes(extra), sizes(own), strict=True))
    if not enough and len(articles) < 2:
        raise QamError("The extractor's two stages each need articles of their own. Train on at least two.")
    return set(random.Random(f"linker {seed}").sample(articles, min(most, len(articles) // (1 if enough else 2))))


def _subset(seen: Features, passages: Sequence[Document], wanted: Sequence[bool]) -> tuple[Features, list[Document]]:
    rows = torch.tensor(wanted).repeat_interleave(torch.tensor([len(passage.sentences) for passage in passages]))
    part = Features(*(values[rows] for values in seen))
    # A neighbour that is present lies in the same passage, so it has moved as far as the sentence has.
    moved = rows.nonzero() - torch.arange(len(part.neighbours))[:, None]
    neighbours = (part.neighbours - moved).clamp(0, len(moved) - 1)
    return part._replace(neighbours=neighbours), [p for p, is_wanted in zip(passages, wanted, strict=True) if is_wanted]


def cross_validate(seen: Features, passages: Sequence[Document], run: Trained, seed: int) -> list[Found]:
    """Uncalibrated candidates for each passage, from a linker that was fitted without its article."""
    articles = sorted({passage.id for passage in passages})
    random.Random(f"folds {seed}").shuffle(articles)
    folds = min(_FOLDS, len(articles))
    found: dict[int, Found] = {}
    with progress("Cross-validating the linker", folds) as advance:
        for fold in range(folds):
            held = [passage.id in articles[fold::folds] for passage in passages]
            known, fitted_on = _subset(seen, passages, [not is_held for is_held in held])
            linker = Linker.fit(known, targets_of(fitted_on, run.scheme.names))
            unknown, tried_on = _subset(seen, passages, held)
            numbers = (number for number, is_held in enumerate(held) if is_held)
            found.update(zip(numbers, decode(linker(unknown), unknown, tried_on, run, Calibration()), strict=True))
            advance()
    return [found[number] for number in range(len(passages))]


def _calibrated(job: Job, held: Gold, seen: Features) -> tuple[Calibration, list[tuple[Quadruplet, ...]]]:
    """Also returns what cross-validation finds in each of the held-out texts."""
    passages, places = held.passages
    in_passages = cross_validate(seen, passages, job.trained, job.seed)
    found = by_window(in_passages, held.texts, places)
    calibration = calibrate(cut(passages, whole=True)[0], in_passages, held.texts, found)
    labels = []
    for candidates in found:
        kept = (calibration(torch.tensor(list(candidates.values()))) >= calibration.threshold).tolist()
        labels.append(tuple(sorted(q for q, is_kept in zip(candidates, kept, strict=True) if is_kept)))
    return calibration, labels


def _train_linker(job: Job, corpus: TrainingData, articles: set[str], state: runs.Progress) -> None:
    held = corpus.train.only(articles)
    passages, _ = held.passages
    seen = read_passages(_load_reader(job.trained), passages, job.trained.dtype)
    calibration = Calibration()
    if len(articles) > 1:
        calibration, labels = _calibrated(job, held, seen)
        if held.content.documents:
            state.details["cross_validation"] = Gold(Content([], passages)).score(list(map(Argument.of, labels)))
        else:
            state.details["cross_validation"] = held.score(labels)
            numbers = [number for number, window in enumerate(corpus.train.windows) if window.doc_id in articles]
            stored = {"windows": numbers, "labels": list(map(labels_to_json, labels))}
            write_bytes(job.run / runs.CROSS_VALIDATION_FILE, json_bytes(stored, None))
    state.details["calibration"] = calibration._asdict()
    linker = Linker.fit(seen, targets_of(passages, corpus.scheme.names))
    with runs.saving(job.run / LINKER_FILE) as staging:
        weights = linker._asdict() | {_CALIBRATION: torch.tensor(calibration, dtype=torch.float64)}
        save_file({name: values.clone() for name, values in weights.items()}, staging / LINKER_FILE)


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    held = _linker_articles(corpus, job.recipe.linker_articles, job.seed)
    fragments = corpus.train.fragments + corpus.extra
    lesson = reader_lesson(fragments.without(corpus.train.only(held).texts), corpus.scheme)
    if not lesson.train:
        raise QamError("The articles repeat each other, so none is left for the extractor's reader. Add others.")
    state = runs.Progress.total({READER_FOLDER: job.stage(READER_FOLDER, lesson)})
    if job.processes.is_main_process:
        log.info("Fitting the linker on %d articles that the reader has not seen.", len(held))
        started = time.monotonic()
        _train_linker(job, corpus, held, state)
        state.seconds += time.monotonic() - started
    return state


def _load_reader(run: Trained) -> SentenceModel:
    return SentenceModel.load(run.folder / READER_FOLDER, run)


class LinkingPredictor(Predictor):
    def __init__(self, run: Trained) -> None:
        super().__init__(run)
        weights = runs.read_tensors(run.folder / LINKER_FILE)
        self._calibration = Calibration(*weights.pop(_CALIBRATION).tolist())
        self.threshold = self._calibration.threshold
        self._linker = Linker(**weights)
        self._reader = _load_reader(run)

    def find(self, windows: Sequence[Window]) -> list[Found]:
        """An article's overlapping windows are read as one text, so each sentence is read once, in all its context."""
        passages, places = join(windows, apart=True)
        return by_window(self.find_in_documents(passages), windows, places)

    def find_in_documents(self, documents: Sequence[Document]) -> list[Found]:
        seen = read_passages(self._reader, documents, self.run.dtype)
        return decode(self._linker(seen), seen, documents, self.run, self._calibration)

    def vectors(self, pairs: Sequence[Pair]) -> torch.Tensor:
        return self._reader.read([reader_input(pair.topic, pair.sentence) for pair in pairs], self.run.dtype).vectors


load = LinkingPredictor
