"""`qam iaa` on many annotators, where the pairs of annotators far outnumber the people."""

import random
from pathlib import Path

from benchmarks.processes import run_module
from qam.files.csv_output import write_csv

_ANNOTATORS = [f"annotator{number:02}" for number in range(50)]
_ITEMS = 5000
_LABELS = ("Case", "Expert", "Research", "Explanation", "Others")


def _answers(share_answered: float) -> list[list[str]]:
    """A row for each item. Seven answers in ten are the item's true label, and the rest are random."""
    generator = random.Random(0)

    def answer(truth: str) -> str:
        label = truth if generator.random() < 0.7 else generator.choice(_LABELS)
        return label if generator.random() < share_answered else ""

    return [[answer(truth) for _ in _ANNOTATORS] for truth in generator.choices(_LABELS, k=_ITEMS)]


def measure(scratch: Path) -> list[str]:
    complete, with_gaps = _answers(1), _answers(0.5)
    files = {name: scratch / "agreement" / f"{n}.csv" for n, name in enumerate(("wide", "long", "wide, half empty"))}
    for name, rows in (("wide", complete), ("wide, half empty", with_gaps)):
        write_csv(files[name], ("item", *_ANNOTATORS), ((item, *row) for item, row in enumerate(rows)))
    ratings = ((item, *given) for item, row in enumerate(complete) for given in zip(_ANNOTATORS, row, strict=True))
    write_csv(files["long"], ("item", "annotator", "label"), ratings)
    lines = [f"qam iaa on {len(_ANNOTATORS)} annotators and {_ITEMS:,} items, whole process"]
    for name, path in files.items():
        run = run_module("qam", "iaa", path, "--json")
        kappa = run.printed["cohen_kappa"]["value"]
        lines.append(f"    {name:18}{run.seconds:6.1f} s {run.peak_gib * 1024:5.0f} MiB  kappa {kappa:.3f}")
    return ["\n".join(lines)]
