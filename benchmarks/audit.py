"""How many changed labels an audit finds, and how long it takes beside `qam predict`."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.lines import Line
from benchmarks.processes import run_module
from qam.corpus.decisions import Decision, decisions_in
from qam.corpus.splits import load_split
from qam.labels import Layer
from qam.metrics.suspects import folds_of, ranked

SEEDS = range(5)


def with_a_tenth_changed(decisions: Sequence[Decision], seed: int) -> tuple[list[Decision], set[tuple[str, ...]]]:
    """All decisions, and the items of those whose label was changed to another at random."""
    generator, labels = random.Random(seed), sorted({decision.label for decision in decisions})
    chosen, noisy = generator.sample(range(len(decisions)), len(decisions) // 10), list(decisions)
    for number in chosen:
        others = [label for label in labels if label != noisy[number].label]
        noisy[number] = replace(noisy[number], label=generator.choice(others))
    return noisy, {noisy[number].items for number in chosen}


def _precision(dev: Path, layer: Layer) -> str:
    from qam.models.label_checking import doubts, read_inputs

    decisions = decisions_in({"dev": load_split(dev)}, layer)
    inputs, shares = read_inputs(decisions, layer), []
    for seed in SEEDS:
        noisy, changed = with_a_tenth_changed(decisions, seed)
        top = ranked(doubts(noisy, inputs, folds_of(noisy, seed=0)))[: len(changed)]
        shares.append(mean(doubt.decision.items in changed for doubt in top))
    return (
        f"audit of {len(decisions):,} {layer} labels, a tenth of them changed: {mean(shares):.0%} of the top tenth "
        f"are the changed ones ({min(shares):.0%} to {max(shares):.0%} over {len(shares)} draws)"
    )


def measure(data: Path, scratch: Path) -> list[object]:
    dev = data / "qam" / "dev.json"
    predicting = run_module("qam", "predict", dev, "-o", scratch / "audit-baseline.json", "--json").seconds
    times = {layer: run_module("qam", "audit", dev, "--layer", layer, "--json").seconds for layer in Layer}
    return [
        *(Line(f"audit of QAM dev, {layer}", "qam predict", [predicting], [times[layer]]) for layer in Layer),
        *(_precision(dev, layer) for layer in Layer),
    ]
