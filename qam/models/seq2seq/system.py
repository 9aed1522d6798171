"""The systems that read a whole window with T5: QuadTAG, and the generative and tagging baselines."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from safetensors.torch import save_file
from torch import Tensor

from qam.corpus.fragments import Pair
from qam.errors import QamError
from qam.metrics.extraction import score
from qam.models.hardware import best_device
from qam.models.predictor import Found, Predictor, Trained
from qam.models.seq2seq.decoding import DEFAULT_BATCH_SIZE, Generation, generate
from qam.models.seq2seq.quadtag import Example, QuadTag
from qam.models.seq2seq.t5 import PackedT5
from qam.models.seq2seq.table import decode_table, training_cells
from qam.models.training import runs
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.models.training.task import Task
from qam.progress import progress
from qam.schema import Stance, Window

log = logging.getLogger(__name__)

# A model trained with a dummy value is judged on the rest.
_MAIN_VIEW = {"none": "quadruplet", "stance": "claim_evidence_type", "type": "claim_evidence_stance"}
_LEAST_SCALE = 1e-3
# The table starts from small random weights and has to grow, so its size says nothing.
_TABLE_SCALE = 0.2


class WindowPredictor(Predictor):
    def __init__(self, model: QuadTag, dtype: torch.dtype) -> None:
        self._model = model
        self._dtype = dtype

    def generate(
        self, windows: Sequence[Window], *, constrain: bool = True, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> list[Generation]:
        packed, limit = PackedT5(self._model.t5, self._dtype), self._model.recipe.max_target_tokens
        generations = generate(
            packed, self._model.codec, windows, limit=limit, constrain=constrain, batch_size=batch_size
        )
        if unfinished := sum(not generation.finished for generation in generations):
            log.warning("%d outputs were stopped at the recipe's limit of %d tokens.", unfinished, limit)
        if malformed := sum(generation.malformed for generation in generations):
            log.warning("%d malformed parts of the output yield no quadruplet.", malformed)
        return generations

    @torch.no_grad()
    def find(self, windows: Sequence[Window]) -> list[Found]:
        if self._model.generates:
            return [dict.fromkeys(generation.quadruplets, 1.0) for generation in self.generate(windows)]
        packed, codec, found = PackedT5(self._model.t5, self._dtype), self._model.codec, []
        with progress("Predicting", len(windows)) as advance:
            for source in codec.sources(windows):
                marked = packed.encode([source.tokens])[source.markers].float()
                found.append(decode_table(self._model.table(marked), codec.scheme.names))
                advance()
        return found

    @torch.no_grad()
    def vectors(self, pairs: Sequence[Pair]) -> Tensor:
        packed = PackedT5(self._model.t5, self._dtype)
        sources = self._model.codec.sources([Window("", pair.topic, (pair.sentence,)) for pair in pairs])
        return torch.stack([packed.encode([s.tokens])[s.markers[1] :].float().mean(0) for s in sources]).cpu()


class WindowTask(Task[Example]):
    model: QuadTag

    def __init__(self, model: QuadTag, windows: Sequence[Window], dev: Sequence[Window] = ()) -> None:
        self.model, self.recipe, self.loss_names = model, model.recipe, model.loss_names
        self._windows = [self._with_dummy(window) for window in windows]
        self._dev = dev
        self._sources = model.codec.sources(windows)
        self._targets = [model.codec.target(window.labels) for window in self._windows]

    def _with_dummy(self, window: Window) -> Window:
        """The paper's Table 4: every stance is Support, or every type the scheme's last, which is Others."""
        last_type = self.model.codec.scheme.names[-1]
        dummies: dict[str, dict[str, Any]] = {"stance": {"stance": Stance.SUPPORT}, "type": {"type": last_type}}
        return replace(window, labels=tuple(q._replace(**dummies.get(self.recipe.dummy, {})) for q in window.labels))

    def __len__(self) -> int:
        return len(self._windows)

    def rate_scales(self) -> dict[str, float]:
        """T5 was pretrained by Adafactor, which moves each matrix in proportion to its size, and those sizes differ
        several hundredfold. At one rate, AdamW wrecks the smallest before it has moved the largest.
        """
        if not self.recipe.relative_rates:
            return {}
        sizes = {name: float(weight.detach().square().mean().sqrt()) for name, weight in self.model.named_parameters()}
        return {
            name: max(size, _LEAST_SCALE) if name.startswith("t5.") else _TABLE_SCALE for name, size in sizes.items()
        }

    def example(self, number: int, generator: random.Random) -> Example:
        types = self.model.codec.scheme.names
        cells = training_cells(self._windows[number], types, self.recipe.negative_ratio, generator)
        return Example(self._sources[number], self._targets[number], cells)

    def length(self, example: Example) -> int:
        return len(example.source.tokens)

    def loss_divisors(self, batch: Sequence[Example]) -> list[int]:
        return [sum(len(e.target if name == "generation" else e.cells) for e in batch) for name in self.loss_names]

    def losses(self, examples: Sequence[Example], dtype: torch.dtype) -> list[Tensor]:
        losses: list[Tensor] = self.model(examples, dtype)
        return losses

    def validate(self, dtype: torch.dtype) -> dict[str, Any] | None:
        if not self._dev:
            return None
        processes = PartialState()
        share = range(processes.process_index, len(self._dev), processes.num_processes)
        mine = WindowPredictor(self.model, dtype).find([self._dev[n] for n in share])
        found = dict(gather_object(list(zip(share, mine, strict=True))))
        return score(self._dev, [list(found[n]) for n in range(len(self._dev))])

    def merit(self, scores: dict[str, Any]) -> list[float]:
        """Early in training quadruplet F1 is often zero, so the easier views break ties."""
        return [scores["window"][view]["f1"] for view in (_MAIN_VIEW[self.recipe.dummy], "claim_evidence", "claim")]

    def export(self, folder: Path) -> None:
        """The generator as plain transformers writes it, and the table beside it."""
        with runs.saving(folder / runs.WEIGHTS_FILE) as staging:
            self.model.t5.save_pretrained(staging)
            self.model.codec.tokenizer.save_pretrained(staging)
            save_file(self.model.table.state_dict(), staging / runs.TABLE_FILE)


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    return job.fit(WindowTask(QuadTag(job.recipe, corpus.scheme, job.settings["system"]), corpus.train, corpus.dev))


def load(run: Trained) -> WindowPredictor:
    if not (run.folder / runs.WEIGHTS_FILE).exists():
        raise QamError(f"{run.folder} has no model yet. Repeat its `qam train` command to resume.")
    model = QuadTag(run.recipe.model_copy(update={"backbone": str(run.folder)}), run.scheme, run.system)
    if not model.generates:
        model.table.load_state_dict(runs.read_tensors(run.folder / runs.TABLE_FILE))
    return WindowPredictor(model.to(best_device()), run.dtype)
