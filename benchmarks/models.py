"""Training and decoding on QAM dev with t5-small, on the CPU, each beside its baseline."""

import json
from pathlib import Path

import qam
from benchmarks.lines import Line
from benchmarks.processes import Finished, run_module

_PARTS = 4


def _line(title: str, baseline: str, pairs: list[tuple[Finished, Finished]], note: str) -> Line:
    theirs, ours = zip(*pairs, strict=True)
    return Line.of(title, baseline, theirs, ours, note)


class ModelBenchmarks:
    def __init__(self, data: Path, scratch: Path, repeats: int) -> None:
        self._scratch = scratch
        self._dev_file = data / "qam" / "dev.json"
        self._dev = qam.read_split(self._dev_file)
        self._by_length = sorted(self._dev, key=lambda window: sum(map(len, window.sentences)))
        self._repeats = repeats
        # Each pair of processes gets a quarter of dev: a spread for no more than the price of one epoch.
        self._parts = [self._write(f"part-{n}", self._dev[n % _PARTS :: _PARTS]) for n in range(repeats)]
        self.machine = run_module("benchmarks.workers", "machine", self._parts[0]).printed

    def _write(self, name: str, windows: list[qam.Window]) -> Path:
        qam.write_split(self._scratch / f"{name}.json", windows)
        return self._scratch / f"{name}.json"

    def _train(self, split: Path, name: str, *options: object) -> Finished:
        return run_module("qam", "train", "quadtag", "--train", split, "-o", self._scratch / name, "--json", *options)

    def epoch(self) -> list[Line]:
        pairs = [
            (
                run_module("benchmarks.workers", "plain_epoch", part, self._scratch / "plain"),
                self._train(part, f"epoch-{part.stem}", "--recipe", "plain", "--epochs", 1),
            )
            for part in self._parts
        ]
        record = pairs[0][1].printed
        best = self.machine["rate"]
        dense, nominal = (self.machine[key] / record["seconds"] / best for key in ("dense_operations", "operations"))
        note = (
            f"{record['windows_seen']} windows; training reaches {dense:.0%} of the measured matrix-multiply rate of "
            f"{best / 1e9:.0f} GFLOP/s, or {nominal:.0%} if its sparse products are counted as dense"
        )
        return [_line("an epoch, whole process", "plain transformers loop in fp32", pairs, note)]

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

    def predict(self, model: Path | None) -> list[Line]:
        if model is None:
            self._train(self._dev_file, "trained", "--recipe", "plain", "--epochs", 3)
            model = self._scratch / "trained"
        output = self._scratch / "predictions.json"
        baselines = [run_module("benchmarks.workers", "plain_predict", part, model) for part in self._parts]
        theirs = sum(len(text) for run in baselines for text in run.printed)
        lines = []
        for title, flag in (("predict", "--constrain"), ("predict --no-constrain", "--no-constrain")):
            runs, ours = [], 0
            for part in self._parts:
                runs.append(
                    run_module(
                        "qam", "predict", part, "--model", model, "-o", output, "--force", "--strings", "--json", flag
                    )
                )
                ours += sum(map(len, json.loads(output.read_text())))
            pairs = list(zip(baselines, runs, strict=True))
            note = f"its output is {ours / theirs:.2f} times as long as the baseline's"
            lines.append(_line(f"{title}, whole process", "generate, a window at a time", pairs, note))
        return lines

    def base_memory(self) -> list[str]:
        """The longest windows, through training, validation and a checkpoint."""
        longest, lines = self._write("longest", self._by_length[-4:]), []
        for recipe in ("plain", "paper"):
            options = ("--recipe", recipe, "--backbone", "google-t5/t5-base", "--epochs", 1, "--dev", longest)
            peak = self._train(longest, f"base-{recipe}", *options).peak_gib
            lines.append(f"T5-base, {recipe} recipe: {peak:.1f} GiB at most")
        return lines
