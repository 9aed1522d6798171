"""Let a sentence model learn a larger one's verdicts, in place of the labels.

A verdict says more than a label does: how sure it is, and something for every head, on every row.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from qam.models.base import runs
from qam.models.base.trained import Trained
from qam.models.sentence.batches import Texts
from qam.models.sentence.loading import open_reader

# Above 1, it brings out the differences among unlikely answers, which the linker goes by.
_TEMPERATURE = 2
# Hidden, since it is no part of the model.
_VERDICTS_FILE = ".verdicts"

Verdicts = Mapping[str, Tensor]


def teachers_verdicts(teacher: Trained, stage: Path, texts: Sequence[Texts]) -> Verdicts:
    """Logits for each head. They are kept in the `stage` folder, so that a resumed run need not read again."""
    kept = stage / _VERDICTS_FILE
    if not kept.exists():
        reading = open_reader(teacher.folder / stage.name, teacher).read(texts, teacher.dtype, "The teacher reads")
        with runs.saving(kept) as staging:
            save_file(reading.logits, staging / _VERDICTS_FILE)
    return runs.read_tensors(kept)


def forget_verdicts(stage: Path) -> None:
    (stage / _VERDICTS_FILE).unlink(missing_ok=True)


def distance(logits: Tensor, teachers: Tensor) -> Tensor:
    """Summed over rows. The square keeps the gradient as large as that of a label."""
    own, wanted = ((values / _TEMPERATURE).log_softmax(1) for values in (logits, teachers))
    return _TEMPERATURE**2 * functional.kl_div(own, wanted, reduction="sum", log_target=True)
