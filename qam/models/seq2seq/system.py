"""The systems that read a whole window with T5: QuadTAG, and the generative and tagging baselines."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from safetensors.torch import save_file
from torch import Tensor

from qam.corpus.fragments import Pair
from qam.corpus.windows import as_window
from qam.errors import QamError
from qam.metrics.scoring.results import main_views
from qam.models.base import runs
from qam.models.base.excerpts import ExcerptPredictor, Found
from qam.models.base.reading import Parts
from qam.models.base.trained import Trained
from qam.models.seq2seq.curriculum import curriculum
from qam.models.seq2seq.decoding import Generation, generate
from qam.models.seq2seq.quadtag import GENERATION, Example, QuadTag
from qam.models.seq2seq.synthetic import NOTHING_MADE, Made, made_windows
from qam.models.seq2seq.t5 import PackedT5
from qam.models.seq2seq.table import decode_table, stance_cells, training_cells
from qam.models.training.data import TrainingData
from qam.models.training.folds import pooled_score
from qam.models.training.gold import Gold
from qam.models.training.job import Job
from qam.models.training.task import Task
from qam.progress import progress
from qam.schema import Document, Stance, Window

log = logging.getLogger(__name__)

# A model trained with a dummy value is judged on the rest.
_MAIN_VIEW = {"none": "quadruplet", "stance": "claim_evidence_type", "type": "claim_evidence_stance"}
_LEAST_SCALE = 1e-3
# The table starts from small random weights and has to grow, so its size says nothing.
_TABLE_SCALE = 0.2
# Even an empty window takes about as long as this many tokens: its share of the decoder's and the optimiser's work.
_FIXED_COST = 100


class WindowPredictor(ExcerptPredictor):
    def __init__(self, run: Trained, model: QuadTag) -> None:
        super().__init__(run)
        self._model = model

    def generate(self, windows: Sequence[Window]) -> list[Generation]:
        run, limit = self.run, self._model.recipe.max_target_tokens
        packed = PackedT5(self._model.t5, run.dtype)
        generations = generate(
            packed, self._model.codec, windows, limit=limit, constrain=run.constrain, batch_size=run.batch_size
        )
        if unfinished := sum(not generation.finished for generation in generations):
            log.warning("%d outputs were stopped at the recipe's limit of %d tokens.", unfinished, limit)
        if malformed := sum(generation.malformed for generation in generations):
            log.warning("%d malformed parts of the output yield no quadruplet.", malformed)
        return generations

    @torch.no_grad()
    def find(self, excerpts: Sequence[Document]) -> list[Found]:
        windows = list(map(as_window, excerpts))
        if self._model.generates:
            return [dict.fromkeys(generation.quadruplets, 1.0) for generation in self.generate(windows)]
        packed, codec, found = PackedT5(self._model.t5, self.run.dtype), self._model.codec, []
        with progress("Predicting", len(windows)) as advance:
            for source in codec.sources(windows):
                logits = self._model.tag(source, packed.encode([source.tokens]))
                found.append(decode_table(logits.cpu(), codec.scheme.names))
                advance()
        return found

    @torch.no_grad()
    def vectors(self, pairs: Sequence[Pair]) -> Tensor:
        packed = PackedT5(self._model.t5, self.run.dtype)
        sources = self._model.codec.sources([Window("", pair.topic, (pair.sentence,)) for pair in pairs])
        return torch.stack([packed.encode([s.tokens])[s.markers[1] :].float().mean(0) for s in sources]).cpu()


class WindowTask(Task[Example]):
    model: QuadTag

    def __init__(
        self,
        model: QuadTag,
        windows: Sequence[Window],
        dev: Gold | None = None,
        run: Trained | None = None,
        made: Made = NOTHING_MADE,
    ) -> None:
        """`run` says which parts are learned, and how `dev` is predicted."""
        self.model, self.recipe, self.loss_names = model, model.recipe, model.loss_names
        self._dev, self._run = dev, run
        dummies = self._dummies(run.parts if run else Parts())
        linked = [*windows, *made.with_links]
        self._windows = [replace(w, labels=tuple(q._replace(**dummies) for q in w.labels)) for w in linked]
        target = partial(model.codec.weighted_target, stance_weight=self.recipe.stance_weight)
        self._targets = [target(window.labels) for window in self._windows]
        self._first_made, self._first_for_stance = len(windows), len(linked)
        if "stance" not in dummies:
            self._windows += made.for_stance
            self._targets += [target(window.labels, other_weight=0) for window in made.for_stance]
        self._sources = model.codec.sources(self._windows)

    def _dummies(self, parts: Parts) -> dict[str, Any]:
        """A part is held constant where the data lacks it, and for the paper's Table 4. The last type is Others."""
        values = {"stance": Stance.SUPPORT, "type": self.model.codec.scheme.names[-1]}
        return {part: value for part, value in values.items() if part == self.recipe.dummy or not getattr(parts, part)}

    def __len__(self) -> int:
        return len(self._windows)

    def rate_scales(self) -> dict[str, float]:
        """T5 was pretrained by Adafactor, which moves each matrix in proportion to its size, and those sizes differ
        several hundredfold. At one rate, AdamW wrecks the smallest before it has moved the largest.
        """
        of_table = {name: self.recipe.head_rate for name, _ in self.model.table.named_parameters("table")}
        if not self.recipe.relative_rates:
            return of_table
        weights = self.model.t5.named_parameters("t5")
        of_t5 = {name: max(float(weight.detach().square().mean().sqrt()), _LEAST_SCALE) for name, weight in weights}
        return of_t5 | {name: _TABLE_SCALE * rate for name, rate in of_table.items()}

    def order(self, generator: random.Random, per_step: int) -> list[int]:
        if self._first_made == len(self):
            return super().order(generator, per_step)
        real, with_links = range(self._first_made), range(self._first_made, self._first_for_stance)
        for_stance = {n: len(self._windows[n].labels) for n in range(self._first_for_stance, len(self))}
        return curriculum(real, with_links, for_stance, generator)

    def cost(self, number: int) -> float:
        return len(self._sources[number].tokens) + _FIXED_COST

    def example(self, number: int, generator: random.Random) -> Example:
        window, types = self._windows[number], self.model.codec.scheme.names
        if number < self._first_for_stance:
            cells = training_cells(window, types, self.recipe.negative_ratio, generator)
        else:
            cells = stance_cells(window)
        return Example(self._sources[number], self._targets[number], cells)

    def length(self, example: Example) -> int:
        return len(example.source.tokens)

    def loss_divisors(self, batch: Sequence[Example]) -> list[int]:
        tokens = sum(sum(example.target.weights) for example in batch)
        cells = sum(len(example.cells) for example in batch)
        return [tokens if name == GENERATION else cells for name in self.loss_names]

    def losses(self, examples: Sequence[Example], dtype: torch.dtype) -> list[Tensor]:
        losses: list[Tensor] = self.model(examples, dtype)
        return losses

    def validate(self, dtype: torch.dtype) -> dict[str, Any] | None:
        if not self._dev or not self._run:
            return None
        processes = PartialState()
        number, shares = processes.process_index, processes.num_processes
        mine = type(self._dev.split)(self._dev.split.entries[number::shares])
        predicted = WindowPredictor(self._run, self.model).predict(mine)
        return dict(pooled_score(gather_object([(mine, predicted)])))

    def merit(self, scores: dict[str, Any]) -> list[float]:
        """Early in training quadruplet F1 is often zero, so the easier views break ties."""
        views = main_views(scores)
        return [
            views[name]["f1"] for name in (_MAIN_VIEW[self.recipe.dummy], "claim_evidence", "claim") if name in views
        ]

    def export(self, folder: Path) -> None:
        """The generator as plain transformers writes it, and the table beside it."""
        with runs.saving(folder / runs.WEIGHTS_FILE) as staging:
            self.model.t5.save_pretrained(staging)
            self.model.codec.tokenizer.save_pretrained(staging)
            save_file(self.model.table.state_dict(), staging / runs.TABLE_FILE)


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    start, system = job.start, job.trained.system
    recipe = job.recipe.model_copy(update={"backbone": str(start.folder)}) if start else job.recipe
    model = QuadTag(recipe, corpus.scheme, system)
    if start and start.system.tags and system.tags:
        if start.scheme.names == corpus.scheme.names:
            model.table.load_state_dict(runs.read_tensors(start.folder / runs.TABLE_FILE))
        else:
            log.info("%s has other types, so the tagging table starts anew.", start.folder)
    made = made_windows(corpus.extra, job.seed, recipe.link_passes, recipe.stance_passes)
    if corpus.extra:
        log.info("Made %d windows with links from the extra rows, and %d that teach only stance.", *map(len, made))
    read = corpus.train.read
    windows = list(map(as_window, read.excerpts) if read.is_whole else read.entries)
    return job.fit(WindowTask(model, windows * recipe.real_passes, corpus.dev, job.trained, made))


def load(run: Trained) -> WindowPredictor:
    if not (run.folder / runs.WEIGHTS_FILE).exists():
        raise QamError(f"{run.folder} has no model yet. Repeat its `qam train` command to resume.")
    model = QuadTag(run.recipe.model_copy(update={"backbone": str(run.folder)}), run.scheme, run.system)
    if not model.generates:
        model.table.load_state_dict(runs.read_tensors(run.folder / runs.TABLE_FILE))
    return WindowPredictor(run, model.to(run.device))
