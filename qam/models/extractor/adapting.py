"""Adapt a trained extractor to a few dozen documents. Its reader passes over them once, and the rest is regressions."""

import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from safetensors.torch import save_file

from qam.corpus.splits import Split
from qam.errors import QamError
from qam.files.atomic import replacing
from qam.metrics.scoring.scores import score
from qam.models.base import runs
from qam.models.base.trained import Trained
from qam.models.extractor.decoding import Calibration, decode
from qam.models.extractor.features import passage_features, read_passages
from qam.models.extractor.fitting import fit_linker, load_linker, predictions, rows_of, save_linker
from qam.models.extractor.heads import Correction, corrected, fit_heads, folded
from qam.models.extractor.linker import Linker
from qam.models.extractor.system import READER_FOLDER, load_reader
from qam.models.sentence.batches import Outputs
from qam.models.sentence.stages import STAGE_FILE
from qam.models.sentence.stored import HEADS_FILE
from qam.models.training.data import TrainingData
from qam.models.training.folds import FOLDS, deal_folds, pooled_score, training_part
from qam.models.training.gold import Gold
from qam.models.training.job import Job
from qam.progress import progress

log = logging.getLogger(__name__)

# One to hold out, and two for the cross-validation within the rest.
_FEWEST_ARTICLES = 3


class Read(NamedTuple):
    """Annotated articles, and what the reader that is to be adapted makes of their passages."""

    gold: Gold
    reading: Outputs

    def only(self, articles: set[str]) -> "Read":
        passages = self.gold.read.passages
        rows = rows_of(passages, [passage.id in articles for passage in passages])
        logits = {name: values[rows] for name, values in self.reading.logits.items()}
        return Read(self.gold.only(articles), Outputs(logits, self.reading.vectors[rows]))


class Model(NamedTuple):
    run: Trained
    corrections: Mapping[str, Correction]
    linker: Linker
    calibration: Calibration

    def predict(self, read: Read) -> Split:
        passages = read.gold.read.passages
        seen = passage_features(passages, corrected(read.reading, self.corrections))
        found = decode(self.linker(seen), seen, passages, self.run, Calibration())
        return predictions(found, read.gold.read, self.calibration)


def adapted(source: Model, read: Read, run: Trained, seed: int) -> Model:
    """The linker must learn how far to trust the new heads, so it sees their verdicts on held-out articles."""
    passages = read.gold.read.passages
    folds = [
        rows_of(passages, [p.id in held for p in passages]) for held in deal_folds(read.gold.articles, FOLDS, seed)
    ]
    corrections, held_out = fit_heads(read.reading, passages, folds, (source.run.scheme, run.scheme))
    seen = passage_features(passages, held_out, with_layout=read.gold.split.is_whole)
    start = source.linker if source.run.scheme.names == run.scheme.names else source.linker.for_other_types()
    linker, calibration, _ = fit_linker(seen, read.gold.read, run, seed, start)
    return Model(run, corrections, linker, calibration)


def _cross_validated(source: Model, read: Read, job: Job, folds: Sequence[set[str]]) -> Mapping[str, Any]:
    by_fold = []
    with progress("Cross-validating", len(folds)) as advance:
        for held in folds:
            model = adapted(source, read.only(training_part(read.gold, held).articles), job.trained, job.seed)
            tested = read.only(held)
            by_fold.append((tested.gold.read, model.predict(tested)))
            advance()
    return pooled_score(by_fold)


def _save(model: Model, source: Trained) -> None:
    folder = model.run.folder / READER_FOLDER
    shutil.rmtree(folder, ignore_errors=True)
    with replacing(folder) as draft:
        left_behind = shutil.ignore_patterns(runs.CHECKPOINT_FILE, STAGE_FILE, HEADS_FILE, ".*")
        shutil.copytree(source.folder / READER_FOLDER, draft, ignore=left_behind, copy_function=shutil.copyfile)
        heads = runs.read_tensors(source.folder / READER_FOLDER / HEADS_FILE)
        save_file(folded(heads, model.corrections), draft / HEADS_FILE)
    save_linker(model.run.folder, model.linker, model.calibration)


def adapt(job: Job, corpus: TrainingData, start: Trained, folds: int | None) -> runs.Progress:
    """It always cross-validates, since that costs little beside the reading, and tells whether adapting helped."""
    started, gold = time.monotonic(), corpus.train
    if len(gold.articles) < _FEWEST_ARTICLES:
        raise QamError(f"Adapting takes at least {_FEWEST_ARTICLES} annotated documents, and a few dozen do it well.")
    reader, source = load_reader(start), Model(start, {}, *load_linker(start.folder))
    job.open()
    job.begin()
    read = Read(gold, read_passages(reader, gold.read.passages, start.dtype))
    after = _cross_validated(source, read, job, deal_folds(gold.articles, folds or FOLDS, job.seed))
    model = adapted(source, read, job.trained, job.seed)
    _save(model, start)
    details = {"before": score(gold.read, source.predict(read)), "cross_validation": after}
    return runs.Progress(
        windows_seen=len(read.reading.vectors),
        seconds=time.monotonic() - started,
        details=details | {"calibration": model.calibration._asdict()},
    )
