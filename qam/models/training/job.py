"""One call of `train`: the run's folder, held against other processes, and the training of each model in it."""

import logging
import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from qam.errors import QamError
from qam.files.atomic import exclusive, remove_drafts, replacing, write_json
from qam.files.text import read_json
from qam.models.base import runs
from qam.models.base.backbones import is_multilingual
from qam.models.base.languages import LANGUAGES_FILE, Languages
from qam.models.base.predictor import Trained
from qam.models.base.recipes import Recipe
from qam.models.sentence.task import Lesson, SentenceTask
from qam.models.sentence.teaching import forget_verdicts, teachers_verdicts
from qam.models.training.loop import Trainer
from qam.models.training.memory import explaining_lack_of_memory, needs
from qam.models.training.task import Task

log = logging.getLogger(__name__)

STAGE_FILE = "stage.json"
# What decides the weights of a sentence model.
_STAGE_KEYS = {
    *("backbone", "epochs", "steps", "learning_rate", "schedule", "warmup_steps", "weight_decay", "max_gradient_norm"),
    *("dropout", "attention_dropout", "precision", "evaluate_every", "trained_layers", "adapter_rank", "max_tokens"),
    "head_rate",
}
# A stage that was stored before a key existed was trained with that key's default.
_STAGE_DEFAULTS = {key: Recipe.model_fields[key].default for key in _STAGE_KEYS}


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
            write_json(self.run / runs.SETTINGS_FILE, self.settings)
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
        precision = str(trainer.dtype).removeprefix("torch.")
        log.info("Training %s on %d examples: %s, %s.", task.recipe.backbone, len(task), trainer.device.type, precision)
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

    def stage(self, name: str, lesson: Lesson) -> runs.Progress:
        """Train a sentence model in a subfolder, unless this run, or one to reuse, has just that model."""
        folder = self.run / name
        identity: dict[str, Any] = {
            "lesson": lesson.fingerprint(),
            "seed": self.seed,
            "per_step": self.settings["windows_per_step"],
            **self.recipe.model_dump(include=_STAGE_KEYS),
            **{key: self.settings[key] for key in ("start", "teacher") if key in self.settings},
        }
        for source in (folder, *(run / name for run in self.reuse)):
            stored = read_json(source / STAGE_FILE) if (source / STAGE_FILE).is_file() else {}
            known = _STAGE_DEFAULTS | stored.get("identity", {})
            if known in (identity, identity | {"backbone": self.recipe.backbone}):
                self.found_a_stage = True
                self.open()
                self.begin()
                if source != folder and self.processes.is_main_process:
                    log.info("Taking the stage %s from %s.", name, source.parent)
                    shutil.rmtree(folder, ignore_errors=True)
                    with replacing(folder) as draft:
                        shutil.copytree(source, draft, ignore=shutil.ignore_patterns(runs.CHECKPOINT_FILE, ".*"))
                self.processes.wait_for_everyone()
                return runs.Progress(**stored["progress"])
        log.info("Stage %s", name)
        torch.manual_seed(self.seed)
        task = SentenceTask(self.recipe, lesson)
        if self.start:
            task.model.go_on_from(self.start.folder / name)
        self.open()
        if self.processes.is_main_process:
            remove_drafts(folder)
        if self.teacher:
            self.begin()
            with self.processes.main_process_first():
                task.verdicts = teachers_verdicts(self.teacher, folder, [row.texts for row in lesson.train])
        state = self.fit(task, folder)
        if self.processes.is_main_process:
            write_json(folder / STAGE_FILE, {"identity": identity, "progress": asdict(state)})
            forget_verdicts(folder)
        self.processes.wait_for_everyone()
        return state
