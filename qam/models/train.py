"""Train a system into a run folder, or resume it there."""

import logging
import platform
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from qam.corpus.schemes import scheme_to_json
from qam.errors import QamError, suggest
from qam.files.atomic import write_json
from qam.files.text import PathLike, as_paths, read_json
from qam.metrics.extraction import score
from qam.models.hardware import best_device, compute_dtype, keep_freed_memory, processor_name
from qam.models.predictor import Trained
from qam.models.registry import SYSTEMS
from qam.models.training import runs
from qam.models.training.data import TrainingData, load_training_data
from qam.models.training.job import Job
from qam.models.training.recipes import Recipe, load_recipe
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
) -> dict[str, Any] | None:
    """Train on a corpus (`data`) or on split files, and return the run's record. Called again, it resumes.

    Articles that share an id or text with the split file `hold_out` are left out of training and selection.
    `extra` names files or folders of single sentences and pairs, for the classifier and the extractor.
    From the runs in `reuse`, a pipeline or an extractor copies each stage that it would train alike.
    Under `accelerate launch`, only the main process writes; the others return None.
    """
    if system not in SYSTEMS:
        raise QamError(f"There is no system {system!r}. {suggest(system, SYSTEMS)}")
    if extra and not SYSTEMS[system].takes_extra:
        raise QamError(f"The {system} system trains on windows alone. Leave out --extra.")
    run = Path(output)
    # Without `cpu`, accelerate would not join the processes of a launch on CPUs.
    processes = PartialState(cpu=best_device().type == "cpu")
    if not processes.is_main_process:
        logging.getLogger("qam").setLevel(logging.ERROR)
    overrides = {"backbone": backbone, "epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    plan = load_recipe(recipe, system, **overrides)
    if plan.adapter_rank and Path(plan.backbone).is_dir():
        # An adapter needs its backbone again, from whichever folder the run is used.
        plan = plan.model_copy(update={"backbone": str(Path(plan.backbone).resolve())})
    corpus = load_training_data(data, train, dev, scheme, hold_out, as_paths(extra))
    settings = {
        "format_version": runs.FORMAT_VERSION,
        "system": system,
        "seed": seed,
        "recipe": plan.model_dump(),
        "windows_per_step": plan.batch_size * processes.num_processes,
        "data": corpus.fingerprints(),
        "scheme": scheme_to_json(corpus.scheme),
    }
    runs.check_same_run(run, settings)
    if (run / runs.RECORD_FILE).exists():
        record: dict[str, Any] = read_json(run / runs.RECORD_FILE)
        if record["recipe"]["epochs"] == plan.epochs:
            log.info("%s is already trained. To train it further, raise --epochs.", run)
            return record if processes.is_main_process else None
        if not any(run.rglob(runs.CHECKPOINT_FILE)):
            raise QamError(f"{run} is finished and has no checkpoint to continue from. Choose another folder.")

    keep_freed_memory()
    torch.manual_seed(seed)
    with ExitStack() as held:
        job = Job(run, plan, seed, settings, processes, held, as_paths(reuse))
        state = SYSTEMS[system].train(job, corpus)
        if processes.is_main_process:
            if corpus.dev and state.dev is None:
                predictor = SYSTEMS[system].load(Trained(run, system, plan, corpus.scheme))
                state.dev = score(corpus.dev, [list(predictor.kept(found)) for found in predictor.find(corpus.dev)])
            record = _record(job, state, corpus)
            write_json(run / runs.RECORD_FILE, record)
    processes.wait_for_everyone()
    return record if processes.is_main_process else None


def _record(job: Job, state: runs.Progress, corpus: TrainingData) -> dict[str, Any]:
    device = job.processes.device
    return {
        **{key: value for key, value in job.settings.items() if key != "scheme"},
        **{key: value for key, value in vars(state).items() if key not in ("epoch_losses", "details")},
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
            "precision": str(compute_dtype(job.recipe.precision, device)).removeprefix("torch."),
        },
    }
