"""Compare sentence splitters on QAM dev's passages, each joined into one line.

Run `python -m benchmarks.sentences DATA`. Splitters that are not installed are left out.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any

from qam.corpus.splits import load_split

Splitter = Callable[[str], list[str]]

_HARD_CASES = Path(__file__).parent.parent / "tests" / "corpus" / "sentences.jsonl"
# The module, and how to make a splitter of it.
_SPLITTERS: dict[str, Callable[[Any], Splitter]] = {
    "qam.text.sentences": lambda module: (
        lambda text: [sentence.plain for sentence in module.split_sentences(text, is_markdown=True)]
    ),
    "nupunkt": lambda module: module.sent_tokenize,
    "sentence_splitter": lambda module: module.SentenceSplitter("en").split,
    "pysbd": lambda module: module.Segmenter().segment,
    "syntok.segmenter": lambda module: (
        lambda text: [
            "".join(token.spacing + token.value for token in tokens)
            for block in module.analyze(text)
            for tokens in block
        ]
    ),
    "blingfire": lambda module: lambda text: module.text_to_sentences(text).split("\n"),
    "sentencex": lambda module: lambda text: module.segment("en", text),
}


def measure(data: Path) -> list[str]:
    documents = load_split(data / "qam" / "dev.json").passages
    passages = [[sentence.text for sentence in document.sentences] for document in documents]
    cases = [json.loads(line) for line in _HARD_CASES.read_text("utf-8").splitlines()]
    lines = []
    for name, make in _SPLITTERS.items():
        try:
            split = make(import_module(name))
        except ImportError:
            continue
        passed = sum([piece.strip() for piece in split(case["text"])] == case["sentences"] for case in cases)
        lines.append(f"{name}: {_scores(split, passages)}; {passed} of {len(cases)} hard cases")
    return lines


def _scores(split: Splitter, passages: Sequence[Sequence[str]]) -> str:
    started = time.process_time()
    results = [split(" ".join(passage)) for passage in passages]
    seconds = time.process_time() - started
    gold = {(number, place) for number, passage in enumerate(passages) for place in _boundaries(passage)}
    found = {(number, place) for number, result in enumerate(results) for place in _boundaries(result)}
    right = len(gold & found)
    return (
        f"precision {right / len(found):.1%}, recall {right / len(gold):.1%}, "
        f"F1 {2 * right / (len(gold) + len(found)):.1%} of {len(gold):,} boundaries in {seconds:.2f} s"
    )


def _boundaries(sentences: Iterable[str]) -> list[int]:
    """Counted in letters and digits, since splitters differ in the spaces and marks that they keep."""
    lengths = (sum(map(str.isalnum, sentence)) for sentence in sentences)
    return list(accumulate(filter(None, lengths)))[:-1]


if __name__ == "__main__":
    print("\n".join(measure(Path(sys.argv[1]))))
