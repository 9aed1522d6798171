"""Draw from QAM train the single sentences and pairs that the `reduced` runs and the shipped models learn from.

Those were trained on other people's samples of it. These have the same kinds of rows, and as many of each.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from qam.corpus.iam.files import read_stances
from qam.corpus.overlap import text_key
from qam.corpus.splits import load_split
from qam.schema import Argument, Document

Row = dict[str, Any]

CLAIMS, EVIDENCE, TYPES = (
    f"train-fragments/{name}.jsonl" for name in ("claim-sentences", "evidence-pairs", "typed-pairs")
)
PAIRS = "train-pairs/supporting-pairs.jsonl"
DRAWN_FILES = (CLAIMS, EVIDENCE, TYPES, PAIRS)
TRAIN, STANCES = "qam/train.json", "iam/stance/train.txt"
# For each file that is a sample: its label's key, and the most rows with each value.
_SAMPLES: dict[str, tuple[str, dict[object, int]]] = {
    CLAIMS: ("is_claim", {True: 2722, False: 4122}),
    EVIDENCE: ("is_evidence", {True: 1517, False: 1998}),
    TYPES: ("type", {"Explanation": 737, "Expert": 417, "Research": 396, "Case": 342, "Others": 226}),
}


def _rows(passage: Document, claims_in_iam: set[str]) -> Iterator[tuple[str, Row]]:
    """Each row that a passage could give, with its file. Pairs come in the order of their evidence."""
    about: Row = {"topic": passage.topic, "article_id": passage.id}
    argument = passage.argument or Argument()
    stances, types = argument.claims, argument.links
    for number, sentence in enumerate(passage.plain):
        # QAM does not mark a claim that has no evidence.
        is_claim = number in stances or text_key(sentence) in claims_in_iam
        yield CLAIMS, about | {"sentence": sentence, "is_claim": is_claim}
        for claim, stance in stances.items():
            pair, is_evidence = about | {"claim": passage.plain[claim]}, (claim, number) in types
            yield EVIDENCE, pair | {"sentence": sentence, "is_evidence": is_evidence}
            if is_evidence:
                pair |= {"evidence": sentence, "stance": stance}
                yield TYPES, pair | {"type": types[claim, number]}
                if claim != number:
                    yield PAIRS, pair


def _sample(rows: list[Row], key: str, most: Mapping[object, int]) -> Iterator[Row]:
    generator = random.Random(key)
    for value, count in most.items():
        alike = [row for row in rows if row[key] == value]
        yield from generator.sample(alike, min(count, len(alike)))


def drawn_rows(data: Path) -> dict[str, bytes]:
    """The content of each of the `DRAWN_FILES`."""
    claims_in_iam = {text_key(sentence) for _, sentence in read_stances(data / STANCES)}
    found: dict[str, list[Row]] = defaultdict(list)
    for passage in load_split(data / TRAIN).passages:
        for name, row in _rows(passage, claims_in_iam):
            found[name].append(row)
    chosen = {name: _sample(found[name], *_SAMPLES[name]) if name in _SAMPLES else found[name] for name in DRAWN_FILES}
    return {name: "".join(f"{json.dumps(row)}\n" for row in rows).encode() for name, rows in chosen.items()}
