"""One call of `train`: the run's folder, held against other processes, and the training of each model in it."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from accelerate import PartialState
from accelerate.utils import gather_object

from qam.errors import QamError
from qam.files.atomic import exclusive, remove_drafts, write_json
from qam.models.base import runs
from qam.models.base.backbones import is_multilingual
from qam.models.base.languages import LANGUAGES_FILE, Languages
from qam.models.base.names import SETTINGS_FILE
from qam.models.base.recipes import Recipe
from qam.models.base.trained import Trained
from qam.models.training.loop import Trainer
from qam.models.training.memory import explaining_lack_of_memory, needs
from qam.models.training.task import Task

log = logging.getLogger(__name__)


@dataclass
class Job:
    # The run as it will be once it is trained.
    trained: Trained
    seed: int
    settings: dict[str, Any]
    processes: PartialState
    held: ExitStack
    # Of the texts that it is trained on.
    languages: set[str]
    reuse: list[Path] = field(default_factory=list)
    # The model to go on from.
    start: Trained | None = None
    # The model whose verdicts are learned.
    teacher: Trained | None = None
    # Whether some stage was found ready, in this run or in one to reuse.
    found_a_stage: bool = False
    _opened: bool = False

    @property
    def run(self) -> Path:
        return self.trained.folder

    @property
    def recipe(self) -> Recipe:
        return self.trained.recipe

    def open(self) -> None:
        """Make the folder this run's. Put off until a model has loaded, so that a wrong name leaves nothing behind."""
        if self.processes.is_main_process and not self._opened:
            busy = f"Another process is training in {self.run}. Wait for it, or stop it."
            self.held.enter_context(exclusive(self.run, busy))
            remove_drafts(self.run)
        self._opened = True

    def begin(self) -> None:
        """From here until its record is written, the run is unfinished."""
        if self.processes.is_main_process:
            write_json(self.run / SETTINGS_FILE, self.settings)
            (self.run / runs.RECORD_FILE).unlink(missing_ok=True)
            if not (self.run / LANGUAGES_FILE).exists():
                write_json(self.run / LANGUAGES_FILE, self._languages_read()._asdict())

    def _languages_read(self) -> Languages:
        if not self.start:
            return Languages(tuple(sorted(self.languages)), is_multilingual(self.recipe.backbone))
        before = self.start.languages
        return (
            before._replace(trained_on=tuple(sorted({*before.trained_on, *self.languages}))) if any(before) else before
        )

    def fit(self, task: Task[Any], folder: Path | None = None) -> runs.Progress:
        """Train `task` from its checkpoint, if it has one."""
        folder = folder or self.run
        trainer = Trainer(task, self.seed, self.processes, self.trained.device)
        self.open()
        state = runs.load_checkpoint(folder, task.model, trainer.optimizer)
        if len(set(gather_object([state.steps]))) > 1:
            raise QamError(f"The machines see different checkpoints in {folder}. Put it on a shared disk, or copy it.")
        if state.steps > trainer.last_step:
            raise QamError(
                f"{folder} has trained past epoch {trainer.epochs}. Raise --epochs, or choose another folder."
            )
        if state.steps:
            log.info("Resuming %s after step %d.", folder, state.steps)
        if self.recipe.warmup_steps > trainer.last_step:
            log.warning(
                "Training ends after %d steps, within a warm-up of %d, so the learning rate stays low. Raise --epochs, "
                "or lower warmup_steps in the recipe.",
                trainer.last_step,
                self.recipe.warmup_steps,
            )
        self.begin()
        if state.steps < trainer.last_step:
            state.arithmetic = task.arithmetic(trainer.dtype)
        backbone, device = task.recipe.backbone, trainer.device.type
        log.info("Training %s on %d examples: %s, %s.", backbone, len(task), device, task.arithmetic(trainer.dtype))
        log.info("It takes %d steps, and needs %s.", trainer.last_step, needs(task.model))
        with explaining_lack_of_memory(self._how_to_save_memory()):
            trainer.fit(folder, state)
        return state

    def _how_to_save_memory(self) -> str:
        if self.recipe.batch_size == 1:
            return "A step holds only one example already. Use a smaller --backbone, or a device with more memory."
        return (
            f"Set tokens_per_pass below {self.recipe.tokens_per_pass} in a copy of the recipe, and repeat the command "
            "with it: what is learned stays the same, and training goes on from the last checkpoint."
        )
