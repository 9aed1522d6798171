"""Run the experiments of a profile that have no record yet."""

import hashlib
import logging
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from qam.corpus.stats import corpus_stats
from qam.errors import QamError
from qam.files.text import PathLike
from qam.paper import records
from qam.paper.grid import Grid, Run
from qam.paper.recording import Recorder
from qam.paper.schedule import Item, perform, perform_all
from qam.workflows.tsne import tsne_panels

log = logging.getLogger(__name__)


class _Experiments:
    def __init__(self, grid: Grid, data: Path, results: Path, work: Path, device: str | None) -> None:
        self._device = device
        self._grid, self._data, self._results, self._work = grid, data, results, work
        self._recorder = Recorder(grid, data, results, work, device)
        self.items = [
            Item("corpus", 0.1, results / records.CORPUS_FILE, self._count_corpus),
            *map(self._item, (*grid.search, *grid.runs)),
            Item("tsne", 1, results / records.TSNE_FILE, self._project),
        ]

    def _item(self, run: Run) -> Item:
        record = self._results / run.name / records.RECORD_FILE
        return Item(run.name, run.minutes, record, partial(self._run, run), tuple(run.extra))

    def _count_corpus(self) -> None:
        records.write_stored(self._results / records.CORPUS_FILE, {"splits": corpus_stats(self._data / "qam")})

    def _project(self) -> None:
        records.write_stored(self._results / records.TSNE_FILE, tsne_panels(self._data / "qam", device=self._device))

    def _best_learning_rate(self) -> float:
        """By F1 on dev, once this process or another has tried every rate."""
        dev_f1 = {}
        for run in self._grid.search:
            perform(self._item(run), self._work, wait=True)
            dev = records.Record.read(self._results / run.name).values["dev"]
            dev_f1[run.recipe.learning_rate] = dev["window"]["quadruplet"]["f1"]
        return max(dev_f1, key=dev_f1.__getitem__)

    def _run(self, run: Run) -> None:
        self._recorder.record(run, self._best_learning_rate() if run.searched else None)

    def outdated(self, names: Collection[str]) -> dict[str, str]:
        """Those of these runs whose record was made with another recipe, each with a key that differs."""
        changed = {}
        for run in (run for run in self._grid.runs if run.name in names):
            stored = records.read_stored(self._results / run.name / records.RECORD_FILE).get("recipe")
            if isinstance(stored, dict) and (key := run.key_that_differs(stored)):
                changed[run.name] = key
        return changed


def run_experiments(
    data: PathLike,
    *,
    profile: PathLike = "reduced",
    results: PathLike = "results",
    only: str | None = None,
    dry_run: bool = False,
    work: PathLike | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Run whichever experiments of a profile have no record in `results`. Called again, it resumes.

    `only` is a shell pattern, or a part of a run's name. Checkpoints and models go to `work`, by default in the user's
    cache. Several processes with the same folders share the runs out. Returns the names by outcome.

    >>> outcome = qam.run_experiments("data", only="quadtag-seed0", dry_run=True)
    >>> outcome["to_do"]
    ['quadtag-seed0']
    """
    grid, data, home = Grid(profile), Path(data), Path(results).resolve()
    grid.files(data)
    if work is None:
        work = user_cache_path("qam") / "experiments" / hashlib.sha256(bytes(home)).hexdigest()[:12]
    experiments = _Experiments(grid, data, home / grid.name, Path(work) / grid.name, device)
    chosen = [item for item in experiments.items if only is None or only in item.name or fnmatchcase(item.name, only)]
    if not chosen:
        raise QamError(f"No run matches {only!r}. List them with --dry-run.")
    to_do = [item for item in chosen if not item.result.exists()]
    outdated = experiments.outdated([item.name for item in chosen if item not in to_do])
    for name, key in outdated.items():
        log.warning("%s was recorded with another %s. To run it anew, delete it from %s and %s.", name, key, home, work)
    lacking = {item.name: path for item in to_do for path in item.extra if not (data / path).exists()}
    for name, path in lacking.items():
        log.warning("%s is passed over: it needs %s. See docs/results.md.", name, data / path)
    to_do = [item for item in to_do if item.name not in lacking]
    if to_do and not dry_run and grid.settings.needs_gpu:
        from qam.models.base.hardware import choose_device

        if choose_device(device).type == "cpu":
            log.warning("There is no GPU, and on a CPU this profile takes months. For a CPU, use --profile reduced.")
    ran = perform_all([] if dry_run else to_do, len(chosen), Path(work) / grid.name)
    waiting = [item for item in to_do if not item.result.exists()]
    return {
        "profile": grid.name,
        "work": str(work),
        "ran": [item.name for item in ran],
        "done": [item.name for item in chosen if item.result.exists()],
        "to_do": [item.name for item in waiting],
        "outdated": list(outdated),
        "lacking_data": list(lacking),
        "minutes_left": sum(item.minutes for item in waiting),
    }
