"""Train one run of a profile, score it on dev and test, and write its record."""

import hashlib
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from qam.corpus.schemes import scheme_for
from qam.corpus.splits import Corpus, Split, WindowSplit
from qam.corpus.window_files import labels_to_json, parse_labels
from qam.errors import QamError
from qam.files.atomic import json_bytes, write_bytes
from qam.files.text import read_json
from qam.metrics.scoring.classification import type_scores
from qam.metrics.scoring.scores import score
from qam.models.base.recipes import load_recipe
from qam.models.base.registry import SYSTEMS
from qam.paper import records
from qam.paper.grid import Grid, Run


class Recorder:
    def __init__(self, grid: Grid, data: Path, results: Path, work: Path, device: str | None) -> None:
        self._device = device
        self._grid, self._data, self._results, self._work = grid, data, results, work
        self._scheme = scheme_for(data / "qam")

    @cached_property
    def _corpus(self) -> tuple[Corpus, list[str]]:
        return self._grid.corpus(self._data)

    def _train(self, run: Run, learning_rate: float | None) -> dict[str, Any] | None:
        from qam.models.train import train_on
        from qam.models.training.data import TrainingData, read_extra
        from qam.models.training.gold import Gold

        corpus, system = self._corpus[0], SYSTEMS[run.system]
        train, dev = (corpus["all"], Split()) if run.cross_validated else (corpus["train"], corpus["dev"])
        if not train or not (dev or run.cross_validated):
            raise QamError(f"Every article of train or of dev overlaps test in {self._data}. Check the data.")
        extra = read_extra([self._data / path for path in run.extra], self._scheme, [*corpus["test"].texts, *dev.texts])
        alike = [other for other in self._grid.runs if (other.system, other.seed) == (run.system, run.seed)]
        folders = [self._work / other.name for other in alike if other.name != run.name and system.has_stages]
        return train_on(
            TrainingData(Gold(train), Gold(dev), self._scheme, extra=extra),
            system,
            self._work / run.name,
            load_recipe(run.recipe, learning_rate=learning_rate),
            seed=run.seed,
            reuse=[folder for folder in folders if folder.exists()],
            device=self._device,
        )

    def record(self, run: Run, learning_rate: float | None) -> None:
        """`learning_rate` replaces the recipe's."""
        from qam.models.base.runs import CHECKPOINT_FILE

        folder, (corpus, left_out) = self._work / run.name, self._corpus
        record = self._train(run, learning_rate)
        if record is None:
            raise QamError("Experiments do not run under `accelerate launch`. Start one command for each GPU.")
        started, counts = time.monotonic(), {}
        for split in ("dev", "test"):
            gold, predicted, record[split] = self._scored(run, folder, split, record)
            counts[split] = records.stored_counts(gold, predicted)
            if records.only_types(run.system):
                counts[split] = {"articles": counts[split]["articles"]}
            labels = [labels_to_json(window.labels) for window in predicted.entries]
            path = self._results / run.name / records.predictions_file(run.system, split)
            write_bytes(path, json_bytes(labels, indent=None))
        record.pop("cross_validation", None)
        test_hash = hashlib.sha256(corpus["test"].to_bytes()).hexdigest()
        records.write_stored(
            self._results / run.name / records.RECORD_FILE,
            {
                "experiment": run.experiment,
                "protocol": self._grid.settings.protocol,
                **record,
                "data": record["data"] | {"test": {"windows": len(corpus["test"]), "sha256": test_hash}},
                "left_out": left_out,
                "extra": run.extra,
                "cross_validated": run.cross_validated,
                "constrain": self._grid.settings.constrain,
                "scoring_seconds": time.monotonic() - started,
                "counts": counts,
            },
        )
        for checkpoint in folder.rglob(CHECKPOINT_FILE):
            checkpoint.unlink()

    def _scored(
        self, run: Run, folder: Path, split: str, record: dict[str, Any]
    ) -> tuple[Split, Split, dict[str, Any]]:
        """The gold windows, the same with predicted labels, and the scores."""
        from qam.models.base.loading import load_predictor, open_run
        from qam.models.base.runs import CROSS_VALIDATION_FILE
        from qam.models.seq2seq.system import WindowPredictor

        if split == "dev" and run.cross_validated:
            if not record.get("cross_validation"):
                raise QamError(f"{run.name} has too few articles to cross-validate. Leave out cross_validated.")
            held_out = read_json(folder / CROSS_VALIDATION_FILE)
            gold = WindowSplit([self._corpus[0]["all"].entries[number] for number in held_out["windows"]])
            stored = gold.with_labels(
                parse_labels(labels, len(window.sentences), self._scheme, run.name)
                for window, labels in zip(gold.entries, held_out["labels"], strict=True)
            )
            return gold, stored, score(gold, stored)
        gold = WindowSplit(self._corpus[0][split].entries)
        trained = open_run(folder, device=self._device)
        trained = replace(trained, constrain=self._grid.settings.constrain, memory=self._work / ".answers")
        predictor, malformed = load_predictor(trained), 0
        if trained.system.generates:
            generations = cast(WindowPredictor, predictor).generate(gold.entries)
            predicted: Split = gold.with_labels(generation.quadruplets for generation in generations)
            malformed = sum(generation.malformed for generation in generations)
        else:
            predicted = predictor.predict(gold)
        if trained.system.only_types:
            return gold, predicted, type_scores(gold, predicted, self._scheme.names)
        return gold, predicted, score(gold, predicted) | {"malformed": malformed}
