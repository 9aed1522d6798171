"""A system that is made of several sentence models trains each as a stage, which another run can reuse."""

import logging
import shutil
from dataclasses import asdict
from typing import Any

import torch

from qam.files.atomic import remove_drafts, replacing, write_json
from qam.files.text import read_json
from qam.models.base import runs
from qam.models.base.recipes import Recipe
from qam.models.sentence.task import Lesson, SentenceTask
from qam.models.sentence.teaching import forget_verdicts, teachers_verdicts
from qam.models.training.job import Job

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


def train_stage(job: Job, name: str, lesson: Lesson) -> runs.Progress:
    """Train a sentence model in a subfolder, unless this run, or one to reuse, has just that model."""
    folder = job.run / name
    identity: dict[str, Any] = {
        "lesson": lesson.fingerprint(),
        "seed": job.seed,
        "per_step": job.settings["windows_per_step"],
        **job.recipe.model_dump(include=_STAGE_KEYS),
        **{key: job.settings[key] for key in ("start", "teacher") if key in job.settings},
    }
    for source in (folder, *(run / name for run in job.reuse)):
        stored = read_json(source / STAGE_FILE) if (source / STAGE_FILE).is_file() else {}
        known = _STAGE_DEFAULTS | stored.get("identity", {})
        if known in (identity, identity | {"backbone": job.recipe.backbone}):
            job.found_a_stage = True
            job.open()
            job.begin()
            if source != folder and job.processes.is_main_process:
                log.info("Taking the stage %s from %s.", name, source.parent)
                shutil.rmtree(folder, ignore_errors=True)
                with replacing(folder) as draft:
                    shutil.copytree(source, draft, ignore=shutil.ignore_patterns(runs.CHECKPOINT_FILE, ".*"))
            job.processes.wait_for_everyone()
            return runs.Progress(**stored["progress"])
    log.info("Stage %s", name)
    torch.manual_seed(job.seed)
    task = SentenceTask(job.recipe, lesson)
    if job.start:
        task.model.go_on_from(job.start.folder / name)
    job.open()
    if job.processes.is_main_process:
        remove_drafts(folder)
    if job.teacher:
        job.begin()
        with job.processes.main_process_first():
            task.verdicts = teachers_verdicts(job.teacher, folder, [row.texts for row in lesson.train])
    state = job.fit(task, folder)
    if job.processes.is_main_process:
        write_json(folder / STAGE_FILE, {"identity": identity, "progress": asdict(state)})
        forget_verdicts(folder)
    job.processes.wait_for_everyone()
    return state
