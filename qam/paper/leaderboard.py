"""A table of baselines on a user's own corpus: train each system over seeds, and score it on the test split."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qam.corpus.folders import split_files
from qam.corpus.splits import Corpus, read_corpus
from qam.errors import QamError
from qam.files.atomic import exclusive
from qam.files.own_files import write_unless_edited
from qam.files.text import PathLike, read_bytes
from qam.metrics.scoring.files import read_matching
from qam.models.llm.settings import LanguageModel, Model
from qam.models.predict import predict
from qam.models.predictors import open_predictor
from qam.paper.entrants import Entrant, read_entrants
from qam.paper.schedule import Item, perform_all
from qam.paper.standings import standings, standings_files
from qam.version import __version__

log = logging.getLogger(__name__)


def _hash(*deciding: object) -> str:
    return hashlib.sha256(json.dumps(deciding, default=str).encode()).hexdigest()[:10]


class _Contest:
    """Each file's name has a hash of all that decides it. So nothing stale is taken, and nothing is replaced."""

    def __init__(
        self, corpus: Path, splits: Corpus, folder: Path, training: Mapping[str, Any], device: str | None
    ) -> None:
        self._corpus, self._folder, self._training, self._device = corpus, folder, training, device
        self.test, self._suffix = split_files(corpus)["test"], "jsonl" if splits["test"].is_whole else "json"
        self._sizes = [
            sum(len(text.sentences) for text in splits[name].passages) if name in splits else 0
            for name in ("train", "test")
        ]
        files = [*split_files(corpus).values(), *filter(Path.is_file, [corpus / "scheme.json"])]
        self._data = [hashlib.sha256(read_bytes(path)).hexdigest() for path in files]

    def _weights(self, model: Model | None) -> str | None:
        if model is None or isinstance(model, LanguageModel):
            return None
        from qam.models.base import runs
        from qam.models.base.loading import open_run

        return runs.fingerprint(open_run(model, device=self._device).folder)

    def item(self, entrant: Entrant, seed: int) -> Item:
        training = entrant.training(self._training) if entrant.system else {}
        recipe = Path(training.get("recipe", ""))
        settings = training | {"start_from": None, "text": read_bytes(recipe) if recipe.is_file() else None}
        name = f"{entrant.file_name}-seed{seed}" if entrant.system else entrant.file_name
        name += f"-{_hash(self._data, settings, self._weights(entrant.model))}"
        result = self._folder / "predictions" / f"{name}-{_hash(__version__)[:4]}.{self._suffix}"
        work = partial(self._predict, entrant, seed, self._folder / "runs" / name, result)
        return Item(name, entrant.minutes(*self._sizes), result, work)

    def _predict(self, entrant: Entrant, seed: int, run: Path, result: Path) -> None:
        if entrant.system:
            from qam.models.base.runs import CHECKPOINT_FILE
            from qam.models.train import train

            train(
                entrant.system,
                run,
                data=self._corpus,
                seed=seed,
                device=self._device,
                **entrant.training(self._training),
            )
            for checkpoint in run.rglob(CHECKPOINT_FILE):
                checkpoint.unlink()
        predict(self.test, result, model=run if entrant.system else entrant.model, device=self._device)


def leaderboard(
    corpus: PathLike,
    output: PathLike,
    *,
    systems: str | Sequence[Model],
    seeds: int = 3,
    recipe: PathLike = "default",
    backbone: str | None = None,
    epochs: int | None = None,
    llm_url: str | None = None,
    llm_parallel: int | None = None,
    examples: PathLike | None = None,
    dry_run: bool = False,
    force: bool = False,
    device: str | None = None,
) -> dict[str, Any]:
    """Train each system on the corpus, score it on its test split, and write results.md, .tex and .csv.

    A system is one of `train`, or a model, which is only scored. "extractor:fast" is trained from that model. `recipe`,
    `backbone` and `epochs` are for those that are trained anew, and the next three for language models. Called again,
    it resumes. With `dry_run`, it returns only what is `to_do`, and a guess at the `minutes_left`.

    >>> _ = qam.split_corpus("sample/qam", "corpus", ratio=(2, 0, 1))
    >>> qam.leaderboard("corpus", "board", systems="fast")["systems"]["fast"]["seeds"]
    1
    """
    language_settings = {"url": llm_url, "parallel": llm_parallel, "examples": examples}
    entrants = read_entrants(systems, {key: value for key, value in language_settings.items() if value})
    folder, splits = Path(output), read_corpus(corpus)
    needed = ("train", "test") if any(entrant.system for entrant in entrants) else ("test",)
    for name in needed:
        if name not in splits or not any(text.argument for text in splits[name].texts):
            raise QamError(f"{corpus} has no annotated {name} split. Make one with `qam split {corpus} -o DIR`.")
    if seeds < 1:
        raise QamError("A system needs at least one seed.")
    training = {"recipe": recipe, "backbone": backbone, "epochs": epochs}
    contest = _Contest(Path(corpus), splits, folder, training, device)
    items = {its: [contest.item(its, seed) for seed in range(seeds if its.system else 1)] for its in entrants}
    # A language model's cache decides what is asked anew, and that includes each answer that failed.
    asked = {item for entrant in entrants if isinstance(entrant.model, LanguageModel) for item in items[entrant]}
    everything = [item for its in items.values() for item in its]
    to_do = sorted(
        (item for item in everything if item in asked or not item.result.exists()), key=lambda its: its.minutes
    )
    if dry_run:
        return {"to_do": [item.name for item in to_do], "minutes_left": sum(item.minutes for item in to_do)}
    for entrant in entrants:
        if isinstance(entrant.model, LanguageModel):
            open_predictor(entrant.model).check_ready()
    with exclusive(folder, f"Another process is writing to {folder}. Wait for it."):
        for item in asked:
            item.result.unlink(missing_ok=True)
        perform_all(to_do, len(everything), folder / "runs")
        matchings = {
            its.name: read_matching(contest.test, [item.result for item in items[its]], "default", None)
            for its in entrants
        }
        report = standings(matchings, trained=[entrant.name for entrant in entrants if entrant.system])
        write_unless_edited(folder, standings_files(report), force)
    return report
