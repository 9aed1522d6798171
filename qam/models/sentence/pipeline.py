"""The paper's pipelines: a sentence classifier for each of claim (C), evidence (E), stance (S) and type (T).

Each stage reads what the earlier ones gave: the gold labels in training, and their predictions afterwards.
"""

import json
import random
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import save
from torch import Tensor

from qam.corpus.fragments import Pair
from qam.files.atomic import write_bytes
from qam.models.hardware import best_device
from qam.models.predictor import Found, Predictor, Trained
from qam.models.sentence.model import SentenceModel, Texts
from qam.models.sentence.task import Head, Lesson, Row
from qam.models.training import runs
from qam.models.training.data import TrainingData
from qam.models.training.job import Job
from qam.models.training.recipes import Recipe
from qam.schema import Quadruplet, Scheme, Stance, Window

_HEAD = "answer"
_NO, _YES = "no", "yes"


class _Partial(NamedTuple):
    """A quadruplet under way in the window with this number."""

    window: int
    claim: int = -1
    evidence: int = -1
    stance: str = ""
    type: str = ""


class Stage(NamedTuple):
    letter: str
    earlier: str

    @property
    def name(self) -> str:
        """The same in every order that gives the stage the same inputs, so that orders can share it."""
        return f"{self.letter}-after-{self.earlier}" if self.earlier else self.letter

    def classes(self, scheme: Scheme) -> tuple[str, ...]:
        return {"S": tuple(Stance), "T": scheme.names}.get(self.letter, (_NO, _YES))

    def candidates(self, partial: _Partial, window: Window, reach: int) -> list[_Partial]:
        """What the stage is asked about, for one thing that the earlier stages gave."""
        sentences = range(len(window.sentences))
        if self.letter == "C":
            return [partial._replace(claim=n) for n in sentences]
        if self.letter == "E":
            return [partial._replace(evidence=n) for n in sentences if not reach or abs(n - partial.claim) <= reach]
        return [partial]

    def texts(self, partial: _Partial, window: Window) -> Texts:
        claim = window.sentences[partial.claim]
        if partial.evidence < 0:
            return window.topic, claim
        claim = f"Claim ({partial.stance}): {claim}" if partial.stance else f"Claim: {claim}"
        evidence = f"Evidence ({partial.type}): " if partial.type else "Evidence: "
        return f"{window.topic} {claim}" if self.letter == "S" else claim, evidence + window.sentences[partial.evidence]


def stages_of(order: str) -> list[Stage]:
    letters = order.split("-")
    return [Stage(letter, "".join(sorted(letters[:n]))) for n, letter in enumerate(letters)]


def _known(number: int, label: Quadruplet, letters: str) -> _Partial:
    parts = {"C": "claim", "E": "evidence", "S": "stance", "T": "type"}
    return _Partial(number, **{parts[letter]: getattr(label, parts[letter]) for letter in letters})


def _gold_answers(stage: Stage, windows: Sequence[Window], reach: int) -> Iterator[tuple[Texts, str, str]]:
    for number, window in enumerate(windows):
        if stage.letter in "ST":
            for label in window.labels:
                answer = label.stance if stage.letter == "S" else label.type
                yield stage.texts(_known(number, label, stage.earlier), window), str(answer), window.doc_id
            continue
        right = {_known(number, label, stage.earlier + stage.letter) for label in window.labels}
        given = (
            {_known(number, label, stage.earlier) for label in window.labels} if stage.earlier else {_Partial(number)}
        )
        for candidate in (c for partial in sorted(given) for c in stage.candidates(partial, window, reach)):
            yield stage.texts(candidate, window), _YES if candidate in right else _NO, window.doc_id


def stage_rows(stage: Stage, windows: Sequence[Window], recipe: Recipe, seed: int) -> list[Row]:
    """Distinct examples. Of those that say no, `negative_ratio` are drawn for each that says yes."""
    rows: dict[Texts, Row] = {}
    for texts, answer, article in _gold_answers(stage, windows, recipe.reach):
        # A claim near a window's edge may have its evidence, and so its label, only in another window.
        if answer != _NO or texts not in rows:
            rows[texts] = Row(texts, {_HEAD: answer}, article)
    if stage.letter in "ST":
        return list(rows.values())
    yes, no = ([row for row in rows.values() if row.targets[_HEAD] == answer] for answer in (_YES, _NO))
    return yes + random.Random(f"{stage.name} {seed}").sample(no, min(len(no), recipe.negative_ratio * len(yes)))


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    parts = {}
    for stage in stages_of(job.recipe.order):
        rows, dev = (stage_rows(stage, windows, job.recipe, job.seed) for windows in (corpus.train, corpus.dev))
        parts[stage.name] = job.stage(stage.name, Lesson({_HEAD: Head(stage.classes(corpus.scheme))}, rows, dev))
    return runs.Progress.total(parts)


class Pipeline(Predictor):
    def __init__(self, run: Trained, memory: Path | None = None) -> None:
        """In the folder `memory`, pipelines that share a stage share its answers too, and a kill loses one stage."""
        self._run = run
        self._memory = memory
        self._model = cache(lambda name: SentenceModel.load(run.folder / name, run.recipe, best_device()))

    def vectors(self, pairs: Sequence[Pair]) -> Tensor:
        stage = next(stage for stage in stages_of(self._run.recipe.order) if stage.letter == "T")
        texts = [
            stage.texts(
                _Partial(0, 0, 1, str(pair.stance) if "S" in stage.earlier else ""), Window("", pair.topic, pair[1:3])
            )
            for pair in pairs
        ]
        return self._model(stage.name).read(texts, self._run.dtype).vectors

    def _logits(self, stage: Stage, texts: list[Texts]) -> Tensor:
        def read() -> Tensor:
            return self._model(stage.name).read(texts, self._run.dtype, f"Stage {stage.name}").logits[_HEAD]

        if self._memory is None:
            return read()
        recipe = self._run.recipe
        question = json.dumps([recipe.backbone, recipe.max_tokens, str(self._run.dtype), texts]).encode()
        path = self._memory / f"{runs.hash_with_weights(question, self._run.folder / stage.name)}.safetensors"
        if not path.exists():
            write_bytes(path, save({_HEAD: read()}))
        return runs.read_tensors(path)[_HEAD]

    def find(self, windows: Sequence[Window]) -> list[Found]:
        """A score is the product of the four stages' probabilities."""
        scores = {_Partial(number): 1.0 for number in range(len(windows))}
        for stage in stages_of(self._run.recipe.order):
            asked = {
                candidate: score
                for partial, score in scores.items()
                for candidate in stage.candidates(partial, windows[partial.window], self._run.recipe.reach)
            }
            texts = [stage.texts(candidate, windows[candidate.window]) for candidate in asked]
            threshold = self._run.recipe.evidence_threshold if stage.letter == "E" else 0.5
            classes, scores = stage.classes(self._run.scheme), {}
            rows = self._logits(stage, texts).softmax(1).tolist()
            for (candidate, score), row in zip(asked.items(), rows, strict=True):
                chances = dict(zip(classes, row, strict=True))
                likeliest = max(classes, key=chances.__getitem__)
                if stage.letter == "S":
                    scores[candidate._replace(stance=likeliest)] = score * chances[likeliest]
                elif stage.letter == "T":
                    scores[candidate._replace(type=likeliest)] = score * chances[likeliest]
                elif chances[_YES] > threshold:
                    scores[candidate] = score * chances[_YES]
        found: list[Found] = [{} for _ in windows]
        for (number, claim, evidence, stance, kind), score in scores.items():
            found[number][Quadruplet(claim, evidence, Stance(stance), kind)] = score
        return found
