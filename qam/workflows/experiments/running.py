"""Run the experiments of a profile that have no record yet."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, labels_to_json, parse_labels, split_bytes, write_split
from qam.corpus.stats import corpus_stats
from qam.errors import QamError
from qam.files.atomic import json_bytes, write_bytes
from qam.files.text import PathLike, read_json
from qam.metrics import records
from qam.metrics.classification import type_scores
from qam.metrics.evaluate import evaluate
from qam.metrics.extraction import score
from qam.models.recipes import GENERATING_SYSTEMS
from qam.progress import duration
from qam.schema import Window
from qam.workflows.experiments.grid import Grid, Run
from qam.workflows.tsne import tsne_panels

log = logging.getLogger(__name__)


class _Item(NamedTuple):
    """A run or an analysis. It is done when `result` exists."""

    name: str
    minutes: float
    result: Path
    work: Callable[[], None]
    extra: tuple[str, ...] = ()


class _Experiments:
    def __init__(self, grid: Grid, data: Path, results: Path, work: Path) -> None:
        self._grid, self._data, self._results, self._work = grid, data, results, work
        self._scheme = scheme_for(data / "qam")
        self.items = [
            _Item("corpus", 0.1, results / records.CORPUS_FILE, self._count_corpus),
            *map(self._item, (*grid.search, *grid.runs)),
            _Item("tsne", 1, results / records.TSNE_FILE, self._project),
        ]

    def _item(self, run: Run) -> _Item:
        record = self._results / run.name / records.RECORD_FILE
        return _Item(run.name, run.minutes, record, partial(self._run, run), tuple(run.extra))

    @cached_property
    def _corpus(self) -> tuple[Corpus, list[str]]:
        return self._grid.corpus(self._data)

    def perform(self, item: _Item, *, wait: bool = False) -> bool:
        """False if another process has it in hand, or has done it."""
        try:
            with FileLock(self._work / f".{item.name}.lock", timeout=-1 if wait else 0):
                if item.result.exists():
                    return False
                item.work()
                return True
        except Timeout:
            return False

    def _count_corpus(self) -> None:
        records.write_stored(self._results / records.CORPUS_FILE, {"splits": corpus_stats(self._data / "qam")})

    def _project(self) -> None:
        records.write_stored(self._results / records.TSNE_FILE, tsne_panels(self._data / "qam"))

    def _best_learning_rate(self) -> float:
        """By F1 on dev, once this process or another has tried every rate."""
        dev_f1 = {}
        for run in self._grid.search:
            self.perform(self._item(run), wait=True)
            dev = records.Record.read(self._results / run.name).values["dev"]
            dev_f1[run.recipe.learning_rate] = dev["window"]["quadruplet"]["f1"]
        return max(dev_f1, key=dev_f1.__getitem__)

    def _file(self, split: str) -> Path:
        path = self._work / "splits" / f"{split}.json"
        write_split(path, self._corpus[0][split], force=True)
        return path

    def _run(self, run: Run) -> None:
        from qam.models.runs import CHECKPOINT_FILE
        from qam.models.training import train

        folder, (corpus, left_out) = self._work / run.name, self._corpus
        stored_scheme = self._data / "qam" / "scheme.json"
        record = train(
            run.system,
            folder,
            train=self._file("all" if run.cross_validated else "train"),
            dev=None if run.cross_validated else self._file("dev"),
            hold_out=self._file("test"),
            scheme=stored_scheme if stored_scheme.is_file() else None,
            recipe=run.recipe,
            learning_rate=self._best_learning_rate() if run.searched else None,
            seed=run.seed,
            extra=[self._data / path for path in run.extra],
            reuse=[self._work / other.name for other in self._grid.runs if other.system == run.system],
        )
        if record is None:
            raise QamError("Experiments do not run under `accelerate launch`. Start one command for each GPU.")
        started, counts = time.monotonic(), {}
        for split in ("dev", "test"):
            gold, predicted, record[split] = self._scored(run, folder, split, record)
            counts[split] = records.stored_counts(gold, [window.labels for window in predicted])
            if run.system == "classifier":
                counts[split] = {"articles": counts[split]["articles"]}
            labels = [labels_to_json(window.labels) for window in predicted]
            path = self._results / run.name / records.predictions_file(run.system, split)
            write_bytes(path, json_bytes(labels, indent=None))
        record.pop("cross_validation", None)
        test_hash = hashlib.sha256(split_bytes(corpus["test"])).hexdigest()
        records.write_stored(
            self._results / run.name / records.RECORD_FILE,
            {
                "experiment": run.experiment,
                "protocol": self._grid.settings.protocol,
                **record,
                "data": record["data"] | {"test": {"windows": len(corpus["test"]), "sha256": test_hash}},
                "left_out": left_out,
                "extra": run.extra,
                "cross_validated": run.cross_validated,
                "constrain": self._grid.settings.constrain,
                "scoring_seconds": time.monotonic() - started,
                "counts": counts,
            },
        )
        for checkpoint in folder.rglob(CHECKPOINT_FILE):
            checkpoint.unlink()

    def _scored(
        self, run: Run, folder: Path, split: str, record: dict[str, Any]
    ) -> tuple[list[Window], list[Window], dict[str, Any]]:
        """The gold windows, the same with predicted labels, and the scores."""
        from qam.models.prediction import predict
        from qam.models.runs import CROSS_VALIDATION_FILE

        if split == "dev" and run.cross_validated:
            if not record.get("cross_validation"):
                raise QamError(f"{run.name} has too few articles to cross-validate. Leave out cross_validated.")
            held_out = read_json(folder / CROSS_VALIDATION_FILE)
            gold = [self._corpus[0]["all"][number] for number in held_out["windows"]]
            predicted = [
                replace(window, labels=parse_labels(labels, len(window.sentences), self._scheme, run.name))
                for window, labels in zip(gold, held_out["labels"], strict=True)
            ]
            return gold, predicted, score(gold, [window.labels for window in predicted])
        gold, file, output = self._corpus[0][split], self._file(split), folder / f"{split}-output.json"
        strings = run.system in GENERATING_SYSTEMS
        predicted = predict(
            file, output, model=folder, strings=strings, constrain=self._grid.settings.constrain, force=True
        )
        if run.system == "classifier":
            return gold, predicted, type_scores(gold, predicted, self._scheme.names)
        return gold, predicted, evaluate(file, output, template=run.recipe.template)


def run_experiments(
    data: PathLike,
    *,
    profile: PathLike = "reduced",
    results: PathLike = "results",
    only: str | None = None,
    dry_run: bool = False,
    work: PathLike | None = None,
) -> dict[str, Any]:
    """Run whichever experiments of a profile have no record in `results`. Called again, it resumes.

    `only` is a shell pattern, or a part of a run's name. Checkpoints and models go to `work`, by default in the user's
    cache. Several processes with the same folders share the runs out. Returns the names by outcome.
    """
    grid, data, home = Grid(profile), Path(data), Path(results).resolve()
    grid.files(data)
    if work is None:
        work = user_cache_path("qam") / "experiments" / hashlib.sha256(bytes(home)).hexdigest()[:12]
    experiments = _Experiments(grid, data, home / grid.name, Path(work) / grid.name)
    chosen = [item for item in experiments.items if only is None or only in item.name or fnmatchcase(item.name, only)]
    if not chosen:
        raise QamError(f"No run matches {only!r}. List them with --dry-run.")
    to_do = [item for item in chosen if not item.result.exists()]
    lacking = {item.name: path for item in to_do for path in item.extra if not (data / path).exists()}
    for name, path in lacking.items():
        log.warning("%s is passed over: it needs %s. See docs/results.md.", name, data / path)
    to_do = [item for item in to_do if item.name not in lacking]
    if to_do and not dry_run and grid.settings.needs_gpu:
        from qam.models.hardware import best_device

        if best_device().type == "cpu":
            log.warning("There is no GPU, and on a CPU this profile takes months. For a CPU, use --profile reduced.")
    ran: list[_Item] = []
    seconds = 0.0
    for position, item in enumerate([] if dry_run else to_do):
        left = [other for other in to_do[position:] if not other.result.exists()]
        if item not in left:
            continue
        # The guesses are corrected by how long the finished runs took.
        guessed = sum(other.minutes for other in ran)
        pace = seconds / guessed if guessed > 1 else 60
        time_left = duration(pace * sum(other.minutes for other in left))
        log.info("%s: %d of %d to go, about %s left.", item.name, len(left), len(chosen), time_left)
        started = time.monotonic()
        if experiments.perform(item):
            ran.append(item)
            seconds += time.monotonic() - started
    waiting = [item for item in to_do if not item.result.exists()]
    return {
        "profile": grid.name,
        "work": str(work),
        "ran": [item.name for item in ran],
        "done": [item.name for item in chosen if item.result.exists()],
        "to_do": [item.name for item in waiting],
        "lacking_data": list(lacking),
        "minutes_left": sum(item.minutes for item in waiting),
    }
