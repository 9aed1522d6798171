"""Train a `SentenceModel` on labelled pairs of texts."""

import hashlib
import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from qam.metrics.scoring.classification import classification_scores
from qam.models.base.recipes import Recipe
from qam.models.sentence.batches import Texts, Tokens
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.teaching import Verdicts, distance
from qam.models.training.task import Task

# Examples are sorted by length within this many batches: little padding, and still a new order in each epoch.
_BATCHES_PER_POOL = 32


class Head(NamedTuple):
    classes: tuple[str, ...]
    weight: float = 1


class Exercise(NamedTuple):
    """`targets` names the right class for some of the heads. The others learn nothing from this row."""

    texts: Texts
    targets: dict[str, str]
    article: str = ""


class Lesson(NamedTuple):
    """All that decides what a sentence model learns, besides its recipe and seed. Dev scores the first head."""

    heads: Mapping[str, Head]
    train: Sequence[Exercise]
    dev: Sequence[Exercise] = ()

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()


class _Example(NamedTuple):
    tokens: Tokens
    number: int


class SentenceTask(Task[_Example]):
    model: SentenceModel

    def __init__(self, recipe: Recipe, lesson: Lesson) -> None:
        self.recipe = recipe
        # A teacher's, which then take the place of the lesson's targets.
        self.verdicts: Verdicts | None = None
        self.model = SentenceModel.to_train(recipe, {name: len(head.classes) for name, head in lesson.heads.items()})
        self.loss_names = tuple(lesson.heads)
        self._lesson = lesson
        self._tokens = self.model.tokenize([row.texts for row in lesson.train])

    def __len__(self) -> int:
        return len(self._tokens)

    def arithmetic(self, dtype: torch.dtype) -> str:
        return "int8" if self.model.in_int8 else super().arithmetic(dtype)

    def rate_scales(self) -> dict[str, float]:
        """The heads start at zero, and until they have grown, a change in the encoder hardly moves the answer."""
        return {name: self.recipe.head_rate for name, _ in self.model.heads.named_parameters("heads")}

    def order(self, generator: random.Random, per_step: int) -> list[int]:
        shuffled = super().order(generator, per_step)
        whole, pool = len(shuffled) - len(shuffled) % per_step, per_step * _BATCHES_PER_POOL
        batches = []
        for start in range(0, whole, pool):
            members = sorted(
                shuffled[start : min(start + pool, whole)], key=lambda n: len(self._tokens[n]["input_ids"])
            )
            batches += [members[n : n + per_step] for n in range(0, len(members), per_step)]
        generator.shuffle(batches)
        return [n for batch in batches for n in batch] + shuffled[whole:]

    def example(self, number: int, generator: random.Random) -> _Example:
        return _Example(self._tokens[number], number)

    def length(self, example: _Example) -> int:
        return len(example.tokens["input_ids"])

    def loss_divisors(self, batch: Sequence[_Example]) -> list[int]:
        return [len(batch)] * len(self.loss_names)

    def losses(self, examples: Sequence[_Example], dtype: torch.dtype) -> list[Tensor]:
        logits = self.model([example.tokens for example in examples], dtype).logits
        numbers = [example.number for example in examples]
        return [head.weight * self._loss(name, logits[name], numbers) for name, head in self._lesson.heads.items()]

    def _loss(self, head: str, logits: Tensor, numbers: list[int]) -> Tensor:
        if self.verdicts:
            return distance(logits, self.verdicts[head][numbers].to(logits.device))
        classes, known = self._lesson.heads[head].classes, (self._lesson.train[n].targets for n in numbers)
        wanted = [classes.index(targets[head]) if head in targets else -1 for targets in known]
        targets = torch.tensor(wanted, device=logits.device)
        return functional.cross_entropy(logits, targets, ignore_index=-1, reduction="sum")

    def validate(self, dtype: torch.dtype) -> dict[str, Any] | None:
        rows, name = self._lesson.dev, self.loss_names[0]
        if not rows:
            return None
        classes = self._lesson.heads[name].classes
        found = self.model.read([row.texts for row in rows], dtype, "Validating").logits[name].argmax(1).tolist()
        gold = [row.targets[name] for row in rows]
        return classification_scores(gold, [classes[n] for n in found], classes, [row.article for row in rows])

    def merit(self, scores: dict[str, Any]) -> list[float]:
        return [scores["macro"]["f1"]]

    def export(self, folder: Path) -> None:
        self.model.save(folder)
