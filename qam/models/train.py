"""Train a system into a run folder, or resume it there."""

import logging
import platform
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from qam.corpus.schemes import scheme_to_json
from qam.corpus.splits import load_split
from qam.errors import QamError
from qam.files.atomic import write_bytes, write_json
from qam.files.text import PathLike, as_paths, read_json
from qam.models.base import runs
from qam.models.base.hardware import choose_device, compute_dtype, processor_name
from qam.models.base.loading import load_predictor, open_run
from qam.models.base.names import is_run
from qam.models.base.recipes import Recipe, load_recipe
from qam.models.base.registry import System, system_named
from qam.models.base.trained import Trained
from qam.models.training.data import TrainingData, load_training_data
from qam.models.training.folds import (
    FOLDS_FOLDER,
    deal_folds,
    pooled_score,
    training_part,
)
from qam.models.training.job import Job
from qam.models.training.starting import open_start, open_teacher, recipe_from, warn_if_worse, warn_of_ignored
from qam.version import __version__

log = logging.getLogger(__name__)


def train(
    system: str,
    output: PathLike,
    *,
    data: PathLike | None = None,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    recipe: PathLike | Recipe = "default",
    backbone: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    scheme: PathLike | None = None,
    hold_out: PathLike | None = None,
    extra: Sequence[PathLike] = (),
    reuse: Sequence[PathLike] = (),
    device: str | None = None,
    start_from: PathLike | None = None,
    folds: int | None = None,
    teacher: PathLike | None = None,
) -> dict[str, Any] | None:
    """Train on a corpus (`data`) or on files of windows or documents, and return the run's record.

    Called again, it resumes. Articles that overlap the corpus's test split or the file `hold_out` are left out of
    training and selection, and those that overlap dev are left out of training.
    `extra` names files or folders of single sentences and pairs.
    From the runs in `reuse`, a pipeline or an extractor copies each stage that it would train alike.
    `start_from` is a run to go on from, or the name of a shipped extractor. `folds` cross-validates over documents
    before it trains on all.
    An extractor's reader learns the verdicts of `teacher`, a trained extractor, in place of the labels.
    Under `accelerate launch`, only the main process writes; the others return None.

    >>> qam.write_split("two.json", qam.read_split("data/qam/dev.json")[:2])
    >>> qam.train("tagging", "runs/tiny", train="two.json", epochs=1)["windows_seen"]
    2
    """
    chosen = system_named(system)
    run, processor = Path(output), choose_device(device)
    device = processor.type
    if not _processes(processor).is_main_process:
        logging.getLogger("qam").setLevel(logging.ERROR)
    begun = runs.read_settings(run) if is_run(run) else None
    overrides = {"backbone": backbone, "epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    base = _default_recipe(chosen, begun, with_extra=bool(extra)) if recipe == "default" else recipe
    plan, start = load_recipe(base, system, **overrides), None
    if learning_rate is not None and plan.relative_rates and not begun:
        log.info(
            "This recipe's rates are relative: each matrix learns at %g times its own size. Its usual rate is %g.",
            learning_rate,
            load_recipe(base, system).learning_rate,
        )
    if start_from is not None:
        start = open_start(start_from, chosen, run, backbone, device)
        if chosen.adapts(from_a_run=True, with_extra=bool(extra)):
            given = {"recipe": recipe != "default", **overrides, "backbone": None, "reuse": reuse, "teacher": teacher}
            warn_of_ignored([name for name, value in given.items() if value])
            plan, teacher = start.recipe, None
        else:
            plan = recipe_from(start, plan)
    taught_by = None if teacher is None else open_teacher(teacher, chosen, run, device)
    corpus = load_training_data(data, train, dev, scheme, hold_out, as_paths(extra), begun and begun["data"])
    if folds is not None and not 2 <= folds <= len(corpus.train.articles):
        raise QamError(
            f"--folds is {folds}. Give a number from 2 to that of the documents, {len(corpus.train.articles)}."
        )
    return train_on(
        corpus,
        chosen,
        run,
        plan,
        seed=seed,
        reuse=as_paths(reuse),
        device=device,
        start=start,
        folds=folds,
        teacher=taught_by,
    )


def _default_recipe(system: System, begun: Mapping[str, Any] | None, *, with_extra: bool) -> str | Recipe:
    """A run goes on with the recipe that it began with."""
    if begun:
        return Recipe(**begun["recipe"])
    if system.uses_t5:
        return "t5-extra" if with_extra else "t5"
    return "default"


def _processes(device: torch.device) -> PartialState:
    """Without `cpu`, accelerate would not join the processes of a launch on CPUs."""
    return PartialState(cpu=device.type == "cpu")


def train_on(
    corpus: TrainingData,
    system: System,
    run: Path,
    plan: Recipe,
    *,
    seed: int,
    reuse: list[Path],
    device: str | None,
    start: Trained | None = None,
    folds: int | None = None,
    teacher: Trained | None = None,
) -> dict[str, Any] | None:
    chosen_device = choose_device(device)
    processes = _processes(chosen_device)
    adapts = system.adapts(from_a_run=bool(start), with_extra=bool(corpus.extra))
    if processes.num_processes > 1:  # Each has a GPU of its own.
        chosen_device = processes.device
        if folds or adapts:
            raise QamError("--folds, and --from for an extractor, run in one process. Leave out `accelerate launch`.")
    if plan.adapter_rank and Path(plan.backbone).is_dir():
        # An adapter needs its backbone again, from whichever folder the run is used.
        plan = plan.model_copy(update={"backbone": str(Path(plan.backbone).resolve())})
    settings = {
        "format_version": runs.FORMAT_VERSION,
        "system": system.name,
        "seed": seed,
        "recipe": plan.model_dump(),
        "windows_per_step": plan.batch_size * processes.num_processes,
        "data": corpus.fingerprints(),
        "parts": corpus.parts._asdict(),
        "scheme": scheme_to_json(corpus.scheme),
        **({"start": runs.fingerprint(start.folder)} if start else {}),
        **({"teacher": runs.fingerprint(teacher.folder)} if teacher else {}),
        **({"folds": folds} if folds else {}),
    }
    runs.check_same_run(run, settings)
    if (run / runs.RECORD_FILE).exists():
        record: dict[str, Any] = read_json(run / runs.RECORD_FILE)
        if record["recipe"]["epochs"] == plan.epochs:
            log.info("%s is already trained.%s", run, "" if adapts else " To train it further, raise --epochs.")
            return record if processes.is_main_process else None
        if not any(run.rglob(runs.CHECKPOINT_FILE)):
            raise QamError(f"{run} is finished and has no checkpoint to continue from. Choose another folder.")

    torch.manual_seed(seed)
    trained = Trained(run, system, plan, corpus.scheme, corpus.parts, chosen_device)
    with ExitStack() as held:
        job = Job(trained, seed, settings, processes, held, corpus.languages, reuse, start, teacher)
        if start and adapts:
            state = import_module(str(system.adapting_module)).adapt(job, corpus, start, folds)
        else:
            state = _fit(job, corpus, folds)
        if reuse and not job.found_a_stage:
            cause = "none was trained alike" if system.has_stages else f"the {system.name} system has none"
            log.warning("--reuse copied no stage from %s: %s.", ", ".join(map(str, reuse)), cause)
        if processes.is_main_process:
            if corpus.dev and state.dev is None and not system.only_types:
                state.dev = corpus.dev.score(load_predictor(trained))
            if "before" in state.details:
                warn_if_worse(state.details["before"], state.details["cross_validation"])
            record = _record(job, state, corpus)
            write_json(run / runs.RECORD_FILE, record)
    processes.wait_for_everyone()
    return record if processes.is_main_process else None


def _fit(job: Job, corpus: TrainingData, folds: int | None) -> runs.Progress:
    system, details = job.trained.system, {}
    if folds:
        if system.only_types:
            raise QamError(f"The {system.name} system is scored on a dev split. Leave out --folds, and give --dev.")
        # A document of one-word sentences is in no fold.
        corpus = replace(corpus, train=corpus.train.only(corpus.train.articles))
        details["cross_validation"] = _cross_validate(job, corpus, folds)
        if job.start:
            details["before"] = corpus.train.score(load_predictor(job.start))
    state: runs.Progress = import_module(system.module).train(job, corpus)
    state.details |= details
    return state


def _cross_validate(job: Job, corpus: TrainingData, folds: int) -> Mapping[str, Any]:
    """Each fold is a run inside the run, so it resumes. Once it has predicted, only its predictions are kept."""
    by_fold = []
    for number, held in enumerate(deal_folds(corpus.train.articles, folds, job.seed), 1):
        folder, tested = job.run / f".fold-{number}", corpus.train.only(held)
        stored = job.run / FOLDS_FOLDER / f"{number}.{'documents.jsonl' if tested.split.is_whole else 'json'}"
        if not stored.exists():
            log.info("Fold %d of %d", number, folds)
            rest = replace(corpus, train=training_part(corpus.train, held), extra=corpus.extra.without(tested.texts))
            system, device = job.trained.system, job.trained.device.type
            train_on(
                rest,
                system,
                folder,
                job.recipe,
                seed=job.seed,
                reuse=[],
                device=device,
                start=job.start,
                teacher=job.teacher,
            )
            job.open()
            job.begin()
            write_bytes(stored, load_predictor(open_run(folder, device=device)).predict(tested.split).to_bytes())
        shutil.rmtree(folder, ignore_errors=True)
        by_fold.append((tested.split, load_split(stored, scheme=corpus.scheme)))
    return pooled_score(by_fold)


def _without_folders(backbone: str) -> str:
    path = Path(backbone)
    return path.name if path.is_absolute() or ".." in path.parts else backbone


def _record(job: Job, state: runs.Progress, corpus: TrainingData) -> dict[str, Any]:
    device = job.trained.device
    return {
        **{key: value for key, value in job.settings.items() if key != "scheme"},
        "format_version": runs.RECORD_VERSION,
        # Records are published, and nothing is loaded by what they say.
        "recipe": job.recipe.model_dump() | {"backbone": _without_folders(job.recipe.backbone)},
        **{key: value for key, value in vars(state).items() if key not in ("epoch_losses", "arithmetic", "details")},
        **state.details,
        "left_out": corpus.left_out,
        "versions": {
            "qam": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("torch", "transformers", "accelerate")},
        },
        "hardware": {
            "device": device.type,
            "processor": processor_name(device),
            "threads": torch.get_num_threads(),
            "processes": job.processes.num_processes,
            "precision": state.arithmetic or str(compute_dtype(job.recipe.precision, device)).removeprefix("torch."),
        },
    }
