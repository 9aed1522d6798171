"""Training and decoding of QuadTAG on QAM dev, on the CPU, each beside its baseline."""

import json
import shutil
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import Finished, run_module
from qam.models.base.recipes import load_recipe

T5_SMALL = "google-t5/t5-small"
BACKBONES = (T5_SMALL, "google/flan-t5-small")
_PARTS = 4


class ModelBenchmarks:
    def __init__(self, data: Path, scratch: Path, repeats: int) -> None:
        self._scratch = scratch
        self._dev_file = data / "qam" / "dev.json"
        self._dev = qam.read_split(self._dev_file)
        self._by_length = sorted(self._dev, key=lambda window: sum(map(len, window.sentences)))
        self._repeats = repeats
        # Each pair of processes gets a quarter of dev: a spread for no more than the price of one epoch.
        self._parts = [self._write(f"part-{n}", self._dev[n % _PARTS :: _PARTS]) for n in range(repeats)]
        self.machine = run_module("benchmarks.workers", "machine").printed
        self._precisions: list[str] = list(self.machine["rates"])

    def _write(self, name: str, windows: list[qam.Window]) -> Path:
        qam.write_split(self._scratch / f"{name}.json", windows)
        return self._scratch / f"{name}.json"

    def _train(self, split: Path, name: str, *options: object) -> Finished:
        return run_module("qam", "train", "quadtag", "--train", split, "-o", self._scratch / name, "--json", *options)

    def _recipe(self, backbone: str, precision: str) -> Path:
        """The recipe that the backbone is usually trained with. None of these freezes a layer."""
        recipe = load_recipe("plain" if backbone == T5_SMALL else "t5", backbone=backbone, precision=precision)
        path = self._scratch / "recipe.toml"
        path.write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in recipe.model_dump().items()))
        return path

    def epoch(self, backbone: str) -> list[Line]:
        baselines: list[Finished] = []
        runs: dict[str, list[Finished]] = {precision: [] for precision in self._precisions}
        for part in self._parts:
            baselines.append(run_module("benchmarks.workers", "plain_epoch", part, self._scratch / "plain", backbone))
            for precision, finished in runs.items():
                finished.append(
                    self._train(part, "epoch", "--recipe", self._recipe(backbone, precision), "--epochs", 1)
                )
                shutil.rmtree(self._scratch / "epoch")
        operations = run_module("benchmarks.workers", "operations", self._parts[0], backbone).printed
        lines = []
        for precision, finished in runs.items():
            record, best = finished[0].printed, self.machine["rates"][precision]
            note = (
                f"{record['windows_seen']} windows; training reaches {operations / record['seconds'] / best:.0%} of "
                f"the measured matrix-multiply rate of {best / 1e9:.0f} GFLOP/s, counting sparse products as dense"
            )
            title = f"an epoch of {backbone} in {precision}, whole process"
            lines.append(Line.of(title, "plain transformers loop in fp32", baselines, finished, note))
        return lines

    def step(self) -> list[Line]:
        middle = self._write("median", [self._by_length[len(self._dev) // 2]])
        theirs, ours = (
            run_module("benchmarks.workers", w, middle, self._repeats) for w in ("padded_steps", "fast_steps")
        )
        share = ours.peak_gib / theirs.peak_gib
        note = f"the window of median length; {share:.0%} of the memory"
        memory = theirs.peak_gib, ours.peak_gib
        baseline = "fp32, input and target padded to 2,496 tokens"
        return [Line("a training step", baseline, theirs.printed, ours.printed, memory, note)]

    def trained(self, backbone: str) -> Path:
        name = f"trained-{Path(backbone).name}"
        self._train(self._dev_file, name, "--recipe", self._recipe(backbone, "auto"), "--epochs", 3)
        return self._scratch / name

    def predict(self, model: Path) -> list[Line]:
        output = self._scratch / "predictions.json"
        baselines: list[Finished] = []
        runs: dict[tuple[str, str], list[Finished]] = defaultdict(list)
        characters: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            baselines.append(run_module("benchmarks.workers", "plain_predict", part, model))
            for precision, flag in product(self._precisions, ("--constrain", "--no-constrain")):
                options = ("--precision", precision, flag, "--force", "--strings", "--json")
                runs[precision, flag].append(
                    run_module("qam", "predict", part, "--model", model, "-o", output, *options)
                )
                characters[precision, flag] += sum(map(len, json.loads(output.read_text())))
        theirs = sum(len(text) for run in baselines for text in run.printed)
        backbone = json.loads((model / "run.json").read_text())["recipe"]["backbone"]
        return [
            Line.of(
                f"predict {flag} with {backbone} in {precision}, whole process",
                "generate in fp32, a window at a time",
                baselines,
                finished,
                f"its output is {characters[precision, flag] / theirs:.2f} times as long as the baseline's",
            )
            for (precision, flag), finished in runs.items()
        ]

    def base_memory(self) -> list[str]:
        """The longest windows, through training, validation and a checkpoint."""
        longest, lines = self._write("longest", self._by_length[-4:]), []
        for recipe in ("plain", "paper"):
            options = ("--recipe", recipe, "--backbone", "google-t5/t5-base", "--epochs", 1, "--dev", longest)
            peak = self._train(longest, f"base-{recipe}", *options).peak_gib
            lines.append(f"T5-base, {recipe} recipe: {peak:.1f} GiB at most")
        return lines
