"""Train a system into a run folder, or resume it there."""

import logging
import platform
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from qam.corpus.schemes import scheme_to_json
from qam.errors import QamError, suggest
from qam.files.atomic import exclusive, remove_drafts, write_json
from qam.files.text import PathLike, read_json
from qam.models import runs
from qam.models.data import TrainingData, load_training_data
from qam.models.hardware import best_device, keep_freed_memory, processor_name
from qam.models.loop import Trainer
from qam.models.quadtag import QuadTag
from qam.models.recipes import load_recipe
from qam.version import __version__

log = logging.getLogger(__name__)

SYSTEMS = ("quadtag",)


def train(
    system: str,
    output: PathLike,
    *,
    data: PathLike | None = None,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    recipe: PathLike = "default",
    backbone: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    scheme: PathLike | None = None,
    hold_out: PathLike | None = None,
) -> dict[str, Any] | None:
    """Train on a corpus (`data`) or on split files, and return the run's record. Called again, it resumes.

    Articles that share an id or text with the split file `hold_out` are left out of training and selection.
    Under `accelerate launch`, only the main process writes; the others return None.
    """
    if system not in SYSTEMS:
        raise QamError(f"There is no system {system!r}. {suggest(system, SYSTEMS)}")
    run = Path(output)
    # Without `cpu`, accelerate would not join the processes of a launch on CPUs.
    processes = PartialState(cpu=best_device().type == "cpu")
    if not processes.is_main_process:
        logging.getLogger("qam").setLevel(logging.ERROR)
    plan = load_recipe(recipe, backbone=backbone, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    corpus = load_training_data(data, train, dev, scheme, hold_out)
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
        if not (run / runs.CHECKPOINT_FILE).exists():
            raise QamError(f"{run} is finished and has no checkpoint to continue from. Choose another folder.")

    keep_freed_memory()
    torch.manual_seed(seed)
    trainer = Trainer(QuadTag(plan, corpus.scheme), corpus.train, seed, processes)
    with ExitStack() as held:
        if processes.is_main_process:
            held.enter_context(exclusive(run, f"Another process is training in {run}. Wait for it, or stop it."))
            remove_drafts(run)
        state = _resume(run, trainer, processes)
        if processes.is_main_process:
            write_json(run / runs.SETTINGS_FILE, settings)
            (run / runs.RECORD_FILE).unlink(missing_ok=True)
        log.info(
            "Training %s on %d windows: %s, %s.",
            plan.backbone,
            len(corpus.train),
            processes.device.type,
            str(trainer.dtype).removeprefix("torch."),
        )
        trainer.fit(run, state, corpus.dev)
        if processes.is_main_process:
            record = _record(settings, state, corpus, trainer, processes)
            write_json(run / runs.RECORD_FILE, record)
    processes.wait_for_everyone()
    return record if processes.is_main_process else None


def _resume(run: Path, trainer: Trainer, processes: PartialState) -> runs.Progress:
    state = runs.load_checkpoint(run, trainer.model, trainer.optimizer)
    if len(set(gather_object([state.steps]))) > 1:
        raise QamError(f"The machines see different checkpoints in {run}. Put it on a shared disk, or copy it to each.")
    if state.steps > trainer.recipe.epochs * trainer.steps_per_epoch:
        raise QamError(
            f"{run} has trained past epoch {trainer.recipe.epochs}. Raise --epochs, or choose another folder."
        )
    if state.steps:
        log.info("Resuming %s after step %d.", run, state.steps)
    return state


def _record(
    settings: dict[str, Any], state: runs.Progress, corpus: TrainingData, trainer: Trainer, processes: PartialState
) -> dict[str, Any]:
    return {
        **{key: value for key, value in settings.items() if key != "scheme"},
        **{key: value for key, value in vars(state).items() if key != "epoch_losses"},
        "left_out": corpus.left_out,
        "versions": {
            "qam": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("torch", "transformers", "accelerate")},
        },
        "hardware": {
            "device": processes.device.type,
            "processor": processor_name(processes.device),
            "threads": torch.get_num_threads(),
            "processes": processes.num_processes,
            "precision": str(trainer.dtype).removeprefix("torch."),
        },
    }
