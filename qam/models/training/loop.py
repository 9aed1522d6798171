"""The training loop of every system, for one process or several."""

import logging
import math
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Generic

import torch
from accelerate import PartialState

from qam.errors import QamError
from qam.models.base import runs
from qam.models.base.hardware import compute_dtype
from qam.models.training.task import Example, Task
from qam.progress import progress

log = logging.getLogger(__name__)


def _optimizer(task: Task[Example]) -> torch.optim.AdamW:
    scales, groups = task.rate_scales(), defaultdict(list)
    for name, parameter in runs.trained_parameters(task.model).items():
        groups[scales.get(name, 1.0)].append(parameter)
    # AdamW decays a weight by its rate times the decay, and that share should not follow the scale.
    decay = task.recipe.weight_decay
    return torch.optim.AdamW(
        [{"params": members, "scale": scale, "weight_decay": decay / scale} for scale, members in groups.items()],
        fused=True,
    )


class Trainer(Generic[Example]):
    def __init__(
        self, task: Task[Example], seed: int, processes: PartialState, device: torch.device | None = None
    ) -> None:
        self.task = task
        self.recipe = task.recipe
        self.device: torch.device = device or processes.device
        self.model = task.model.to(self.device)
        self.dtype = compute_dtype(self.recipe.precision, self.device)
        self._parameters = list(runs.trained_parameters(self.model).values())
        self.optimizer = _optimizer(task)
        self.per_step: int = self.recipe.batch_size * processes.num_processes
        self.steps_per_epoch = math.ceil(len(task) / self.per_step)
        self.last_step = self.recipe.steps or self.recipe.epochs * self.steps_per_epoch
        self.epochs = math.ceil(self.last_step / self.steps_per_epoch)
        self._seed = seed
        self._processes = processes
        per_step = self.per_step
        self._order = lru_cache(1)(lambda epoch: task.order(random.Random(f"order {seed} {epoch}"), per_step))

    def _numbers(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.steps_per_epoch)
        return self._order(epoch)[position * self.per_step : (position + 1) * self.per_step]

    def _costs(self, first_step: int) -> list[float]:
        """Of every step of the run, taking each epoch to be like the one that starts here."""
        steps = range(first_step, first_step + self.steps_per_epoch)
        one_epoch = [sum(map(self.task.cost, self._numbers(step))) for step in steps]
        return list(islice(cycle(one_epoch), self.last_step))

    def batch(self, step: int) -> list[Example]:
        """The examples of a step, longest first. They depend on the seed, but not on how the work is shared."""
        epoch, numbers = step // self.steps_per_epoch, self._numbers(step)
        examples = [self.task.example(n, random.Random(f"negatives {self._seed} {epoch} {n}")) for n in numbers]
        return sorted(examples, key=lambda example: -self.task.length(example))

    def passes(self, examples: Sequence[Example]) -> Iterator[list[Example]]:
        """Cut a batch into forward passes that fit the budget. An example longer than that gets a pass of its own."""
        current: list[Example] = []
        for example in examples:
            if current and sum(map(self.task.length, (*current, example))) > self.recipe.tokens_per_pass:
                yield current
                current = []
            current.append(example)
        if current:
            yield current

    def accumulate_gradients(self, batch: Sequence[Example]) -> list[float]:
        """Leave the gradient of the joint loss in the model. Returns its parts, each a mean over the batch."""
        divisors = self.task.loss_divisors(batch)
        losses = torch.zeros(len(divisors), device=self.device)
        for examples in self.passes(batch[self._processes.process_index :: self._processes.num_processes]):
            sums = self.task.losses(examples, self.dtype)
            means = torch.stack([loss / max(1, divisor) for loss, divisor in zip(sums, divisors, strict=True)])
            means.sum().backward()
            losses += means.detach()
        for parameter in self._parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        if self._processes.num_processes > 1:
            # Summed by hand: DistributedDataParallel would hang when a short last batch leaves a process idle.
            gradients = [losses, *(parameter.grad for parameter in self._parameters)]
            for transfer in [torch.distributed.all_reduce(tensor, async_op=True) for tensor in gradients]:
                transfer.wait()
        return losses.tolist()

    def learning_rate(self, step: int) -> float:
        """For the step with this number, from 1."""
        warmup, last = max(1, self.recipe.warmup_steps), self.last_step
        if self.recipe.schedule == "cycles":
            last = self.recipe.cycle_epochs * self.steps_per_epoch
            step = (step - 1) % last + 1
        share = min(1, step / warmup)
        if self.recipe.schedule != "constant" and step > warmup:
            share = (last - step + 1) / (last - warmup + 1)
        return self.recipe.learning_rate * share

    def step(self, state: runs.Progress) -> list[float]:
        """Take the next optimiser step, and count it in `state`."""
        batch = self.batch(state.steps)
        torch.manual_seed(
            random.Random(f"dropout {self._seed} {state.steps} {self._processes.process_index}").getrandbits(62)
        )
        losses = self.accumulate_gradients(batch)
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, self.recipe.max_gradient_norm, foreach=None)
        if not math.isfinite(norm):
            raise QamError(f"Training diverged at step {state.steps + 1}. Train anew with a lower learning rate.")
        state.steps += 1
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate(state.steps) * group["scale"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        state.windows_seen += len(batch)
        state.source_tokens_seen += sum(map(self.task.length, batch))
        state.epoch_losses = [total + loss for total, loss in zip_longest(state.epoch_losses, losses, fillvalue=0.0)]
        return losses

    def fit(self, folder: Path, state: runs.Progress) -> None:
        """Train from `state` to the last step, keeping in `folder` a checkpoint and the best model."""
        saved_at = time.monotonic()

        def checkpoint() -> None:
            nonlocal saved_at
            state.seconds += time.monotonic() - saved_at
            saved_at = time.monotonic()
            if self._processes.is_main_process:
                runs.save_checkpoint(folder, self.model, self.optimizer, state)

        while state.steps < self.last_step:
            epoch = state.steps // self.steps_per_epoch + 1
            start, end = (epoch - 1) * self.steps_per_epoch, min(epoch * self.steps_per_epoch, self.last_step)
            title = f"Epoch {epoch} of {self.epochs}, steps"
            with progress(title, self.last_step, state.steps, self._costs(start)) as advance:
                while state.steps < end:
                    advance(note=f"loss {sum(self.step(state)):.2f}")
                    if state.steps < end and time.monotonic() - saved_at > self.recipe.checkpoint_seconds:
                        checkpoint()
            totals, state.epoch_losses = zip(self.task.loss_names, state.epoch_losses, strict=True), []
            means = {name: total / (end - start) for name, total in totals}
            state.history.append({"epoch": epoch, **{f"{name}_loss": mean for name, mean in means.items()}})
            summary = ", ".join(f"{name} loss {mean:.3f}" for name, mean in means.items())
            if epoch % self.recipe.evaluate_every == 0 or epoch == self.epochs:
                # The model is written before the checkpoint that vouches for it; a kill in between only repeats work.
                summary += self._keep_if_best(folder, state, epoch)
                checkpoint()
            log.info("Epoch %d of %d: %s", epoch, self.epochs, summary)

    def _keep_if_best(self, folder: Path, state: runs.Progress, epoch: int) -> str:
        verdict = ""
        scores = self.task.validate(self.dtype)
        if scores:
            merit = self.task.merit(scores)
            state.history[-1]["dev_f1"] = merit[0]
            verdict = f", dev F1 {merit[0]:.1%}"
            if state.dev is not None and merit < self.task.merit(state.dev):
                return verdict
            state.dev = scores
        state.kept_epoch = epoch
        if self._processes.is_main_process:
            self.task.export(folder)
        return verdict and f"{verdict} (best so far)"
