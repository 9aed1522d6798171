from collections import defaultdict

import numpy as np
import pytest

import qam
from benchmarks.coverage import COMMON, RARE, Design, simulate
from tests.helpers import cli


@pytest.mark.parametrize("documents", [10, 40])
def test_every_kind_of_interval_covers_the_truth_as_often_as_it_says(documents):
    designs = [
        Design(documents, "long", 0.8, 0.8, COMMON),
        Design(documents, "uneven", 0.8, 0.5, COMMON, (3, 3)),
        Design(documents, "long", 0, 0.8, RARE, (4, 2)),
    ]
    by_kind = defaultdict(list)
    for outcome in simulate(designs, corpora=600):
        if outcome.given >= 0.5:
            by_kind[outcome.kind].append(outcome.covered)
    assert len(by_kind) == 16
    assert {kind: np.mean(its) for kind, its in by_kind.items() if not 0.93 <= np.mean(its) <= 0.97} == {}


@pytest.mark.parametrize(
    ("header", "rows", "reason"),
    [
        ("id,doc_id,ana,ben", [f"{n},d{n // 60},{n % 2},{n % 2 if n % 5 else 0}" for n in range(120)], "2 documents"),
        ("id,ana,ben", [f"i{n},{n % 2},{n % 2}" for n in range(6)], "6 items"),
    ],
)
def test_too_little_gives_no_interval_and_says_why(tmp_path, header, rows, reason):
    table = tmp_path / "ratings.csv"
    table.write_text("\n".join([header, *rows]))
    kappa = qam.agreement(table)["cohen_kappa"]
    assert (kappa["interval"], kappa["interval_reason"]) == (None, f"only {reason}")
    assert kappa["value"] > 0.5
    assert f"only {reason}" in cli("iaa", table).stdout


def test_perfect_agreement_has_a_width(tmp_path):
    table = tmp_path / "ratings.csv"
    table.write_text("\n".join(["id,ana,ben", *(f"i{n},{n % 2},{n % 2}" for n in range(40))]))
    low, high = qam.agreement(table)["cohen_kappa"]["interval"]
    assert 0.7 < low < 0.9 < high == 1
