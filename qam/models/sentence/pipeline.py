"""The paper's pipelines: a sentence classifier for each of claim (C), evidence (E), stance (S) and type (T).

Each stage reads what the earlier ones gave: the gold labels in training, and their predictions afterwards.
"""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from safetensors.torch import save
from torch import Tensor

from qam.corpus.fragments import Fragments, Pair
from qam.files.atomic import write_bytes
from qam.labels import Scheme
from qam.models.base import runs
from qam.models.base.excerpts import ExcerptPredictor, Found
from qam.models.base.reading import Parts
from qam.models.base.recipes import Recipe
from qam.models.base.trained import Trained
from qam.models.sentence.batches import Texts
from qam.models.sentence.model import SentenceModel
from qam.models.sentence.stages import train_stage
from qam.models.sentence.task import Exercise, Head, Lesson
from qam.models.training.data import TrainingData
from qam.models.training.gold import Gold
from qam.models.training.job import Job
from qam.schema import Argument, Document, Quadruplet, Stance

_HEAD = "answer"
_NO, _YES = "no", "yes"


class _Partial(NamedTuple):
    """A quadruplet under way in the excerpt with this number."""

    excerpt: int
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

    def candidates(self, partial: _Partial, excerpt: Document, reach: int) -> list[_Partial]:
        """What the stage is asked about, for one thing that the earlier stages gave."""
        sentences = range(len(excerpt.sentences))
        if self.letter == "C":
            return [partial._replace(claim=n) for n in sentences]
        if self.letter == "E":
            return [partial._replace(evidence=n) for n in sentences if not reach or abs(n - partial.claim) <= reach]
        return [partial]

    def texts(self, partial: _Partial, topic: str, sentences: Sequence[str]) -> Texts:
        claim = sentences[partial.claim]
        if partial.evidence < 0:
            return topic, claim
        claim = f"Claim ({partial.stance}): {claim}" if partial.stance else f"Claim: {claim}"
        evidence = f"Evidence ({partial.type}): " if partial.type else "Evidence: "
        return f"{topic} {claim}" if self.letter == "S" else claim, evidence + sentences[partial.evidence]


def stages_of(order: str, parts: Parts) -> list[Stage]:
    """There is no stage for a part that the training data lacks."""
    lacking = {letter for letter, present in (("S", parts.stance), ("T", parts.type)) if not present}
    letters = [letter for letter in order.split("-") if letter not in lacking]
    return [Stage(letter, "".join(sorted(letters[:n]))) for n, letter in enumerate(letters)]


def _known(number: int, label: Quadruplet, letters: str) -> _Partial:
    whole = _Partial(number, label.claim, label.evidence, label.stance or "", label.type or "")
    fields = {"C": "claim", "E": "evidence", "S": "stance", "T": "type"}
    return _Partial(number, **{fields[letter]: getattr(whole, fields[letter]) for letter in letters})


def _gold_answers(stage: Stage, excerpts: Sequence[Document], reach: int) -> Iterator[tuple[Texts, str, str]]:
    for number, excerpt in enumerate(excerpts):
        if stage.letter in "ST":
            for label in excerpt.labels:
                answer = label.stance if stage.letter == "S" else label.type
                if answer:
                    yield (
                        stage.texts(_known(number, label, stage.earlier), excerpt.topic, excerpt.plain),
                        str(answer),
                        excerpt.id,
                    )
            continue
        right = {_known(number, label, stage.earlier + stage.letter) for label in excerpt.labels}
        if stage.letter == "C":  # A claim needs no link.
            right = {_Partial(number, claim) for claim in (excerpt.argument or Argument()).claims}
        given = (
            {_known(number, label, stage.earlier) for label in excerpt.labels} if stage.earlier else {_Partial(number)}
        )
        for candidate in (c for partial in sorted(given) for c in stage.candidates(partial, excerpt, reach)):
            yield stage.texts(candidate, excerpt.topic, excerpt.plain), _YES if candidate in right else _NO, excerpt.id


def _extra_answers(stage: Stage, extra: Fragments) -> Iterator[tuple[Texts, str, str]]:
    """A row teaches a stage only if it gives all that the stage reads."""
    if stage.letter == "C":
        yield from (((row.topic, row.text), _YES if row.is_claim else _NO, row.article) for row in extra.sentences)
        return
    if stage.name == "S-after-C":
        yield from (((row.topic, row.text), str(row.stance), row.article) for row in extra.sentences if row.stance)
    for pair in extra.pairs:
        known = {"C": _YES, "E": _YES if pair.is_evidence else _NO, "S": pair.stance, "T": pair.type}
        if not all(known[letter] for letter in stage.earlier + stage.letter):
            continue
        if stage.letter != "E" and not pair.is_evidence:
            continue
        if stage.letter == "S" and not pair.topic:
            continue
        given = stage.earlier + "E" if stage.letter == "E" else stage.earlier
        partial = _known(0, Quadruplet(0, 1, pair.stance, pair.type), given)
        yield stage.texts(partial, pair.topic, (pair.claim, pair.sentence)), str(known[stage.letter]), pair.article


def _distinct(answers: Iterable[tuple[Texts, str, str]]) -> dict[Texts, Exercise]:
    rows: dict[Texts, Exercise] = {}
    for texts, answer, article in answers:
        # A claim near an excerpt's edge may have its evidence, and so its label, only in another excerpt.
        if answer != _NO or texts not in rows:
            rows[texts] = Exercise(texts, {_HEAD: answer}, article)
    return rows


def stage_rows(stage: Stage, gold: Gold, recipe: Recipe, seed: int, extra: Fragments | None = None) -> list[Exercise]:
    """Distinct examples. Of those that say no, `negative_ratio` are drawn for each that says yes."""
    own = _distinct(_gold_answers(stage, gold.read.excerpts, recipe.reach))
    added = [row for texts, row in _distinct(_extra_answers(stage, extra or Fragments())).items() if texts not in own]
    if stage.letter in "ST":
        return [*own.values(), *added]
    generator, ratio = random.Random(f"{stage.name} {seed}"), recipe.negative_ratio
    no = [row for row in (*own.values(), *added) if row.targets[_HEAD] == _NO]
    yes, added_yes = ([row for row in rows if row.targets[_HEAD] == _YES] for rows in (own.values(), added))
    # Extra files mostly list what is right, and all of that would teach the stage to say yes to everything.
    room = max(0, len(no) // max(ratio, 1) - len(yes))
    yes += generator.sample(added_yes, min(len(added_yes), room))
    return yes + generator.sample(no, min(len(no), ratio * len(yes)))


def train(job: Job, corpus: TrainingData) -> runs.Progress:
    parts = {}
    for stage in stages_of(job.recipe.order, corpus.parts):
        rows = stage_rows(stage, corpus.train, job.recipe, job.seed, corpus.extra)
        dev = stage_rows(stage, corpus.dev, job.recipe, job.seed)
        parts[stage.name] = train_stage(job, stage.name, Lesson({_HEAD: Head(stage.classes(corpus.scheme))}, rows, dev))
    return runs.Progress.total(parts)


class Pipeline(ExcerptPredictor):
    def __init__(self, run: Trained) -> None:
        super().__init__(run)
        self._stages = stages_of(run.recipe.order, run.parts)
        self._model = cache(lambda name: SentenceModel.load(run.folder / name, run))

    def vectors(self, pairs: Sequence[Pair]) -> Tensor:
        stage = next(stage for stage in self._stages if stage.letter == ("T" if self.run.parts.type else "E"))
        texts = []
        for pair in pairs:
            stance = (pair.stance or "") if "S" in stage.earlier else ""
            texts.append(stage.texts(_Partial(0, 0, 1, stance), pair.topic, (pair.claim, pair.sentence)))
        return self._model(stage.name).read(texts, self.run.dtype).vectors

    def _logits(self, stage: Stage, texts: list[Texts]) -> Tensor:
        def read() -> Tensor:
            return self._model(stage.name).read(texts, self.run.dtype, f"Stage {stage.name}").logits[_HEAD]

        if self.run.memory is None:
            return read()
        recipe = self.run.recipe
        question = json.dumps([recipe.backbone, recipe.max_tokens, str(self.run.dtype), texts]).encode()
        path = self.run.memory / f"{runs.hash_with_weights(question, self.run.folder / stage.name)}.safetensors"
        if not path.exists():
            write_bytes(path, save({_HEAD: read()}))
        return runs.read_tensors(path)[_HEAD]

    def find(self, excerpts: Sequence[Document]) -> list[Found]:
        """A score is the product of the stages' probabilities."""
        scores = {_Partial(number): 1.0 for number in range(len(excerpts))}
        for stage in self._stages:
            asked = {
                candidate: score
                for partial, score in scores.items()
                for candidate in stage.candidates(partial, excerpts[partial.excerpt], self.run.recipe.reach)
            }
            texts = [stage.texts(its, excerpts[its.excerpt].topic, excerpts[its.excerpt].plain) for its in asked]
            threshold = self.run.recipe.evidence_threshold if stage.letter == "E" else 0.5
            classes, scores = stage.classes(self.run.scheme), {}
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
        found: list[Found] = [{} for _ in excerpts]
        for (number, claim, evidence, stance, kind), score in scores.items():
            found[number][Quadruplet(claim, evidence, Stance(stance) if stance else None, kind or None)] = score
        return found


load = Pipeline
