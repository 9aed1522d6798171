"""The folder of a training run: its settings, weights and checkpoint."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from qam.errors import QamError, check_format_version
from qam.files.atomic import replacing
from qam.files.text import read_json
from qam.models.quadtag import QuadTag

FORMAT_VERSION = 1
SETTINGS_FILE = "run.json"
RECORD_FILE = "record.json"
WEIGHTS_FILE = "model.safetensors"
TABLE_FILE = "table.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"

# These do not change what is learned, so a run may be continued with other values.
_FREE_KEYS = ("epochs", "tokens_per_pass", "checkpoint_seconds")


@dataclass
class Progress:
    """All that a resumed run needs besides weights and optimiser: every random choice derives from seed and step."""

    steps: int = 0
    windows_seen: int = 0
    source_tokens_seen: int = 0
    seconds: float = 0
    epoch_losses: list[float] = field(default_factory=lambda: [0.0, 0.0])
    history: list[dict[str, Any]] = field(default_factory=list)
    kept_epoch: int | None = None
    dev: dict[str, Any] | None = None


def read_settings(run: Path) -> dict[str, Any]:
    if not (run / SETTINGS_FILE).is_file():
        raise QamError(f"{run} is not a training run: it has no {SETTINGS_FILE}. Name the folder of `qam train -o`.")
    settings = read_json(run / SETTINGS_FILE)
    if not isinstance(settings, dict):
        raise QamError(f"{run / SETTINGS_FILE} was not written by qam. Name the folder of `qam train -o`.")
    check_format_version(settings.get("format_version"), FORMAT_VERSION, f"The run {run}")
    return settings


def check_same_run(run: Path, settings: dict[str, Any]) -> None:
    """Refuse to train in a folder that holds anything but this very run."""
    if not (run / SETTINGS_FILE).exists():
        if run.is_file() or any(not path.name.startswith(".") for path in run.glob("*")):
            raise QamError(f"{run} already exists and is not a training run. Choose another output folder.")
        return

    def defining(values: dict[str, Any]) -> dict[str, Any]:
        return {
            **{key: values[key] for key in ("system", "seed", "data", "windows_per_step")},
            **{key: value for key, value in values["recipe"].items() if key not in (*_FREE_KEYS, "batch_size")},
            "labels": [label["name"] for label in values["scheme"]["labels"]],
        }

    before, now = defining(read_settings(run)), defining(settings)
    for key in before:
        if before[key] != now[key]:
            change = "other data" if key == "data" else f"{key} {before[key]!r}, not {now[key]!r}"
            raise QamError(f"{run} holds a run with {change}. Repeat its command to resume, or choose another folder.")


@contextmanager
def _saving(path: Path) -> Iterator[Path]:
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


def export_model(run: Path, model: QuadTag) -> None:
    """Write the generator as plain transformers does, and the table beside it."""
    with _saving(run / WEIGHTS_FILE) as staging:
        model.t5.save_pretrained(staging)
        model.codec.tokenizer.save_pretrained(staging)
        save_file(model.table.state_dict(), staging / TABLE_FILE)


def save_checkpoint(run: Path, model: QuadTag, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """One file, so that a kill or a full disk can never leave weights of one step and moments of another."""
    tensors = {}
    for name, parameter in model.named_parameters():
        tensors[f"weight/{name}"] = parameter.detach()
        tensors |= {f"{key}/{name}": value for key, value in optimizer.state[parameter].items()}
    with _saving(run / CHECKPOINT_FILE) as staging:
        save_file(tensors, staging / CHECKPOINT_FILE, metadata={"progress": json.dumps(asdict(progress))})


def load_checkpoint(run: Path, model: QuadTag, optimizer: torch.optim.Optimizer) -> Progress:
    """Restore model and optimiser in place. A run without a checkpoint is at its start."""
    path = run / CHECKPOINT_FILE
    if not path.exists():
        return Progress()
    try:
        with safe_open(path, "pt") as stored, torch.no_grad():
            for name, parameter in model.named_parameters():
                parameter.copy_(stored.get_tensor(f"weight/{name}"))
                for key in ("step", "exp_avg", "exp_avg_sq"):
                    # Copied, or the tensor would keep the whole file mapped.
                    optimizer.state[parameter][key] = stored.get_tensor(f"{key}/{name}").to(parameter.device, copy=True)
            return Progress(**json.loads(stored.metadata()["progress"]))
    except SafetensorError as error:
        raise QamError(f"{path} is damaged ({error}). Restore it from a copy, or train in a new folder.") from None
