"""The training loop, for one process or several."""

import logging
import math
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from qam.errors import QamError
from qam.metrics.extraction import score
from qam.models import runs
from qam.models.decoding import generate
from qam.models.hardware import compute_dtype
from qam.models.quadtag import Example, QuadTag
from qam.models.t5 import PackedT5
from qam.models.table import training_cells
from qam.progress import progress
from qam.schema import Window

log = logging.getLogger(__name__)


def passes(examples: Sequence[Example], token_budget: int) -> Iterator[list[Example]]:
    """Cut a batch into forward passes that fit the budget. A window longer than the budget gets a pass of its own."""
    current: list[Example] = []
    for example in examples:
        if current and sum(len(member.source.tokens) for member in (*current, example)) > token_budget:
            yield current
            current = []
        current.append(example)
    if current:
        yield current


class Trainer:
    def __init__(self, model: QuadTag, windows: Sequence[Window], seed: int, processes: PartialState) -> None:
        self.model = model.to(processes.device)
        self.recipe = model.recipe
        self.dtype = compute_dtype(self.recipe.precision, processes.device)
        self.optimizer = torch.optim.AdamW(
            model.parameters(), lr=self.recipe.learning_rate, weight_decay=self.recipe.weight_decay, fused=True
        )
        self.windows_per_step: int = self.recipe.batch_size * processes.num_processes
        self.steps_per_epoch = math.ceil(len(windows) / self.windows_per_step)
        self._windows = windows
        self._seed = seed
        self._processes = processes
        self._sources = model.codec.sources(windows)
        self._targets = [model.codec.target(window.labels) for window in windows]

    def batch(self, step: int) -> list[Example]:
        """The windows of a step, longest first. They depend on the seed, but not on how the work is shared."""
        epoch, position = divmod(step, self.steps_per_epoch)
        order = list(range(len(self._windows)))
        random.Random(f"order {self._seed} {epoch}").shuffle(order)
        examples = []
        for n in order[position * self.windows_per_step :][: self.windows_per_step]:
            generator = random.Random(f"negatives {self._seed} {epoch} {n}")
            cells = training_cells(
                self._windows[n], self.model.codec.scheme.names, self.recipe.negative_ratio, generator
            )
            examples.append(Example(self._sources[n], self._targets[n], cells))
        return sorted(examples, key=lambda example: -len(example.source.tokens))

    def accumulate_gradients(self, batch: Sequence[Example]) -> list[float]:
        """Leave the gradient of the joint loss in the model. Returns its two parts, each a mean over the batch."""
        tokens = sum(len(example.target) for example in batch)
        cells = max(1, sum(len(example.cells) for example in batch))
        losses = torch.zeros(2, device=self._processes.device)
        share = batch[self._processes.process_index :: self._processes.num_processes]
        for examples in passes(share, self.recipe.tokens_per_pass):
            generation, tagging = self.model(examples, self.dtype)
            means = torch.stack([generation / tokens, tagging / cells])
            means.sum().backward()
            losses += means.detach()
        for parameter in self.model.parameters():
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad.to_dense()
        if self._processes.num_processes > 1:
            # Summed by hand: DistributedDataParallel would hang when a short last batch leaves a process idle.
            gradients = [losses, *(parameter.grad for parameter in self.model.parameters())]
            for transfer in [torch.distributed.all_reduce(tensor, async_op=True) for tensor in gradients]:
                transfer.wait()
        return losses.tolist()

    def step(self, state: runs.Progress) -> list[float]:
        """Take the next optimiser step, and count it in `state`."""
        batch = self.batch(state.steps)
        torch.manual_seed(
            random.Random(f"dropout {self._seed} {state.steps} {self._processes.process_index}").getrandbits(62)
        )
        losses = self.accumulate_gradients(batch)
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.max_gradient_norm, foreach=None)
        if not math.isfinite(norm):
            raise QamError(f"Training diverged at step {state.steps + 1}. Train anew with a lower learning rate.")
        state.steps += 1
        self.optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * min(
            1, state.steps / max(1, self.recipe.warmup_steps)
        )
        self.optimizer.step()
        self.optimizer.zero_grad()
        state.windows_seen += len(batch)
        state.source_tokens_seen += sum(len(example.source.tokens) for example in batch)
        state.epoch_losses = [total + loss for total, loss in zip(state.epoch_losses, losses, strict=True)]
        return losses

    def fit(self, run: Path, state: runs.Progress, dev: Sequence[Window]) -> None:
        """Train from `state` to the recipe's last epoch, keeping in `run` a checkpoint and the best model."""
        saved_at = time.monotonic()

        def checkpoint() -> None:
            nonlocal saved_at
            state.seconds += time.monotonic() - saved_at
            saved_at = time.monotonic()
            if self._processes.is_main_process:
                runs.save_checkpoint(run, self.model, self.optimizer, state)

        last_step = self.recipe.epochs * self.steps_per_epoch
        while state.steps < last_step:
            epoch = state.steps // self.steps_per_epoch + 1
            epoch_end = epoch * self.steps_per_epoch
            with progress(f"Epoch {epoch} of {self.recipe.epochs}, steps", last_step, state.steps) as advance:
                while state.steps < epoch_end:
                    advance(note=f"loss {sum(self.step(state)):.2f}")
                    if state.steps < epoch_end and time.monotonic() - saved_at > self.recipe.checkpoint_seconds:
                        checkpoint()
            generation, tagging = (total / self.steps_per_epoch for total in state.epoch_losses)
            state.epoch_losses = [0.0, 0.0]
            state.history.append({"epoch": epoch, "generation_loss": generation, "tagging_loss": tagging})
            summary = (
                f"Epoch {epoch} of {self.recipe.epochs}: generation loss {generation:.3f}, tagging loss {tagging:.3f}"
            )
            if epoch % self.recipe.evaluate_every == 0 or epoch == self.recipe.epochs:
                # The model is written before the checkpoint that vouches for it; a kill in between only repeats work.
                summary += self._keep_if_best(run, state, dev, epoch)
                checkpoint()
            log.info("%s", summary)

    def _keep_if_best(self, run: Path, state: runs.Progress, dev: Sequence[Window], epoch: int) -> str:
        verdict = ""
        if dev:
            scores = self._score(dev)
            state.history[-1]["dev_f1"] = scores["window"]["quadruplet"]["f1"]
            verdict = f", dev F1 {state.history[-1]['dev_f1']:.1%}"
            if state.dev is not None and _merit(scores) < _merit(state.dev):
                return verdict
            state.dev = scores
        state.kept_epoch = epoch
        if self._processes.is_main_process:
            runs.export_model(run, self.model)
        return verdict and f"{verdict} (best so far)"

    def _score(self, dev: Sequence[Window]) -> dict[str, Any]:
        share = range(self._processes.process_index, len(dev), self._processes.num_processes)
        packed = PackedT5(self.model.t5, self.dtype)
        generations = generate(packed, self.model.codec, [dev[n] for n in share], limit=self.recipe.max_target_tokens)
        found = dict(gather_object([(n, g.quadruplets) for n, g in zip(share, generations, strict=True)]))
        return score(dev, [found[n] for n in range(len(dev))])


def _merit(scores: dict[str, Any]) -> list[float]:
    """Quadruplet F1. Early in training it is often zero, so the easier views break ties."""
    return [scores["window"][view]["f1"] for view in ("quadruplet", "claim_evidence", "claim")]
