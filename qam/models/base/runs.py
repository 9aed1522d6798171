"""The folder of a training run: its settings, weights and checkpoint."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from qam.errors import QamError, check_format_version
from qam.files.atomic import replacing
from qam.files.text import read_json
from qam.models.base.names import SETTINGS_FILE
from qam.models.base.recipes import FREE_KEYS, Recipe

# Version 2 has `parts`, without which a run knows stances and types, and an extractor's linker may have more inputs.
FORMAT_VERSION = 2
RECORD_VERSION = 1
RECORD_FILE = "record.json"
WEIGHTS_FILE = "model.safetensors"
TABLE_FILE = "table.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
CROSS_VALIDATION_FILE = "cross-validation.json"


@dataclass
class Progress:
    """All that a resumed run needs besides weights and optimiser: every random choice derives from seed and step."""

    steps: int = 0
    windows_seen: int = 0
    source_tokens_seen: int = 0
    seconds: float = 0
    epoch_losses: list[float] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    kept_epoch: int | None = None
    dev: dict[str, Any] | None = None
    # That of its last steps. Empty if it took none, or took them before this was stored.
    arithmetic: str = ""
    # What only this system has to record.
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def total(cls, stages: Mapping[str, "Progress"]) -> "Progress":
        """Of a run that is made of several models. Scoring the whole is left to the caller."""
        sums = ("steps", "windows_seen", "source_tokens_seen", "seconds")
        history = [{"stage": name, **entry} for name, stage in stages.items() for entry in stage.history]
        totals: dict[str, Any] = {key: sum(getattr(stage, key) for stage in stages.values()) for key in sums}
        arithmetic = ", ".join(sorted({stage.arithmetic for stage in stages.values()} - {""}))
        return cls(history=history, arithmetic=arithmetic, **totals)


def read_settings(run: Path) -> dict[str, Any]:
    if not (run / SETTINGS_FILE).is_file():
        raise QamError(f"{run} is not a training run: it has no {SETTINGS_FILE}. Name the folder of `qam train -o`.")
    settings = read_json(run / SETTINGS_FILE)
    if not isinstance(settings, dict):
        raise QamError(f"{run / SETTINGS_FILE} was not written by qam. Name the folder of `qam train -o`.")
    check_format_version(settings.get("format_version"), FORMAT_VERSION, f"The run {run}")
    if missing := {"system", "seed", "recipe", "windows_per_step", "data", "scheme"} - settings.keys():
        raise QamError(f"{run / SETTINGS_FILE} lacks {min(missing)!r}. Restore it from a copy.")
    return settings


def check_same_run(run: Path, settings: dict[str, Any]) -> None:
    """Refuse to train in a folder that holds anything but this very run."""
    if not (run / SETTINGS_FILE).exists():
        if run.is_file() or any(not path.name.startswith(".") for path in run.glob("*")):
            raise QamError(f"{run} already exists and is not a training run. Choose another output folder.")
        return

    def defining(values: dict[str, Any]) -> dict[str, Any]:
        recipe = Recipe(**values["recipe"])
        # A falling rate depends on where training ends.
        free = {"batch_size", "epochs", *FREE_KEYS} - ({"epochs"} if recipe.schedule == "linear" else set())
        return {
            **{key: values[key] for key in ("system", "seed", "data", "windows_per_step")},
            **{key: values.get(key) for key in ("start", "teacher", "folds")},
            **recipe.model_dump(exclude=free),
            "labels": [label["name"] for label in values["scheme"]["labels"]],
        }

    before, now = defining(read_settings(run)), defining(settings)
    for key in before:
        if before[key] != now[key]:
            hashed = {"data": "other data", "start": "another model to start from", "teacher": "another teacher"}
            change = hashed.get(key, f"{key} {before[key]!r}, not {now[key]!r}")
            raise QamError(f"{run} holds a run with {change}. Repeat its command to resume, or choose another folder.")


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Yield an empty folder; each file saved in it then replaces its namesake beside `path`, and `path` last.

    safetensors and transformers choose their own temporary names, so they get a folder that is cleared as a whole.
    """
    with replacing(path) as draft:
        staging = draft.with_suffix(".staging.part")
        staging.mkdir()
        try:
            yield staging
            (staging / path.name).rename(draft)
            for file in staging.iterdir():
                with replacing(path.with_name(file.name)) as other:
                    file.rename(other)
        except SafetensorError as error:
            raise OSError(str(error)) from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def read_tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise QamError(f"{path.parent} has no model yet ({path.name}). Repeat its `qam train` command to resume.")
    try:
        return load_file(path)
    except SafetensorError as error:
        raise _damaged(path, error) from None


def fingerprint(run: Path) -> str:
    """A hash of the settings and of all weights that prediction may use."""
    return hash_with_weights((run / SETTINGS_FILE).read_bytes(), run)


def hash_with_weights(content: bytes, folder: Path) -> str:
    digest = hashlib.sha256(content)
    for path in sorted(folder.rglob("*.safetensors")):
        if path.name != CHECKPOINT_FILE:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _damaged(path: Path, error: Exception) -> QamError:
    return QamError(f"{path} is damaged ({error}). Restore it from a copy, or train in a new folder.")


def trained_parameters(model: nn.Module) -> dict[str, nn.Parameter]:
    return {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}


def save_checkpoint(run: Path, model: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """One file, so that a kill or a full disk can never leave weights of one step and moments of another."""
    tensors = {}
    for name, parameter in trained_parameters(model).items():
        tensors[f"weight/{name}"] = parameter.detach()
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state[parameter].items()}
    with saving(run / CHECKPOINT_FILE) as staging:
        save_file(tensors, staging / CHECKPOINT_FILE, metadata={"progress": json.dumps(asdict(progress))})


def load_checkpoint(run: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    """Restore model and optimiser in place. A run without a checkpoint is at its start."""
    path = run / CHECKPOINT_FILE
    if not path.exists():
        return Progress()
    try:
        with safe_open(path, "pt") as stored, torch.no_grad():
            for name, parameter in trained_parameters(model).items():
                parameter.copy_(stored.get_tensor(f"weight/{name}"))
                for key in ("step", "exp_avg", "exp_avg_sq"):
                    # Copied, or the tensor would keep the whole file mapped.
                    optimizer.state[parameter][key] = stored.get_tensor(f"{key}/{name}").to(parameter.device, copy=True)
            return Progress(**json.loads(stored.metadata()["progress"]))
    except SafetensorError as error:
        raise _damaged(path, error) from None
