"""Filter IAM into a corpus of QAM's shape. docs/corpus.md lists the rules."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qam.corpus.folders import SPLITS, split_files
from qam.corpus.iam.files import Block, Sentence, read_blocks, read_stances
from qam.corpus.schemes import default_scheme, scheme_for
from qam.corpus.splits import Corpus, WindowSplit, read_corpus, write_corpus
from qam.errors import QamError
from qam.files.text import PathLike, read_bytes
from qam.schema import Quadruplet, Stance, Window

log = logging.getLogger(__name__)

_Stances = Mapping[tuple[str, str], Stance]


@dataclass
class _Account:
    """What became of one split's blocks."""

    blocks: int
    windows: int = 0
    labels: int = 0
    untyped_labels: int = 0
    dropped_sentences: Counter[str] = field(default_factory=Counter)
    dropped_blocks: list[dict[str, Any]] = field(default_factory=list)
    claims_without_stance: list[dict[str, str]] = field(default_factory=list)


def _clean(sentences: Iterable[Sentence], dropped: Counter[str]) -> list[Sentence]:
    kept: dict[str, Sentence] = {}
    for sentence in sentences:
        if len(sentence.text.split()) <= 1:
            dropped["one word"] += 1
        elif sentence.text == "[citation needed]":
            dropped["citation needed"] += 1
        elif first := kept.get(sentence.text):
            first.is_claim |= sentence.is_claim
            first.is_evidence_for |= sentence.is_evidence_for
            dropped["repeated in its block"] += 1
        else:
            kept[sentence.text] = sentence
    return list(kept.values())


def _window(block: Block, stances: _Stances, account: _Account) -> Window:
    sentences = _clean(block.sentences, account.dropped_sentences)
    # Where two sentences carry one number, the later is the claim.
    claim_at = {number: index for index, sentence in enumerate(sentences) for number in sentence.is_claim}
    pairs = {(claim_at[n], index) for index, s in enumerate(sentences) for n in s.is_evidence_for if n in claim_at}
    labels = tuple(
        Quadruplet(claim, evidence, stances.get((block.doc_id, sentences[claim].text), Stance.SUPPORT), None)
        for claim, evidence in sorted(pairs)
    )
    return Window(block.doc_id, block.topic, tuple(sentence.text for sentence in sentences), labels)


def _build_split(
    blocks: list[Block], stances: _Stances, seen: set[tuple[str, ...]], train_claims: set[str]
) -> tuple[list[Window], _Account]:
    account = _Account(len(blocks))
    windows = []
    for block in blocks:
        window = _window(block, stances, account)
        if not window.labels:
            reason = "no claim with evidence"
        elif window.sentences in seen:
            reason = "same sentences as an earlier window"
        elif block.anchor in train_claims:
            reason = "anchor is in stance/train.txt"
        else:
            seen.add(window.sentences)
            windows.append(window)
            continue
        account.dropped_blocks.append({"line": block.line, "doc_id": block.doc_id, "reason": reason})
    claims = dict.fromkeys((w.doc_id, w.sentences[label.claim]) for w in windows for label in w.labels)
    account.claims_without_stance = [{"doc_id": key[0], "claim": key[1]} for key in claims if key not in stances]
    return windows, account


def evidence_types(corpus: Corpus) -> dict[tuple[str, str], str]:
    """The type of each (article id, evidence sentence) that has one."""
    texts = (text for split in corpus.values() for text in split.texts)
    return {(text.id, text.plain[q.evidence]): q.type for text in texts for q in text.labels if q.type}


def _with_types(window: Window, types: Mapping[tuple[str, str], str]) -> Window:
    labels = (q._replace(type=types.get((window.doc_id, window.sentences[q.evidence]))) for q in window.labels)
    return replace(window, labels=tuple(labels))


def _present(iam: Path, part: str) -> dict[str, Path]:
    files = {split: path for split in SPLITS if (path := iam / part / f"{split}.txt").exists()}
    if not files:
        hint = f"Did you mean {iam / 'iam'}?" if (iam / "iam").is_dir() else "Get IAM with `qam data fetch`."
        raise QamError(f"{iam} has no {part}/train.txt, {part}/dev.txt or {part}/test.txt. {hint}")
    return files


def _describe(path: Path) -> dict[str, str]:
    return {"file": f"{path.parent.name}/{path.name}", "sha256": hashlib.sha256(read_bytes(path)).hexdigest()}


def build_from_iam(
    iam: PathLike, output: PathLike, *, types_from: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Build each split that has a CEPE file, and return the manifest. Types are null unless `types_from` has them.

    >>> import qam
    >>> manifest = qam.build_from_iam("sample/iam", "built", types_from="sample/qam")
    >>> manifest["splits"]["dev"]["untyped_labels"]
    0
    """
    cepe_files, stance_files = _present(Path(iam), "CEPE"), _present(Path(iam), "stance")
    stances_by_file = {split: read_stances(path) for split, path in stance_files.items()}
    # IAM splits its stance files differently from CEPE, so a claim may be in any of them.
    stances = {key: stance for found in stances_by_file.values() for key, stance in found.items()}
    train_claims = set() if "train" in cepe_files else {claim for _, claim in stances_by_file.get("train", {})}
    types = evidence_types(read_corpus(types_from)) if types_from else {}

    corpus = {}
    accounts = {}
    seen: set[tuple[str, ...]] = set()
    for split, path in cepe_files.items():
        windows, account = _build_split(read_blocks(path), stances, seen, train_claims)
        corpus[split] = WindowSplit([_with_types(window, types) for window in windows])
        account.windows = len(windows)
        account.labels = sum(len(window.labels) for window in windows)
        account.untyped_labels = sum(label.type is None for window in corpus[split].entries for label in window.labels)
        accounts[split] = vars(account)
        _warn(path, account, typed=bool(types_from))
    if not any(corpus.values()):
        raise QamError(f"{iam}: every block was dropped, so there is no corpus to write. Check the CEPE files.")

    inputs = [*cepe_files.values(), *stance_files.values(), *(split_files(types_from).values() if types_from else ())]
    origin = {"made_by": "build-from-iam", "inputs": [_describe(path) for path in inputs], "splits": accounts}
    return write_corpus(output, corpus, scheme_for(types_from) if types_from else default_scheme(), origin, force=force)


def _warn(path: Path, account: _Account, *, typed: bool) -> None:
    if not account.windows:
        log.warning("%s yields no window: %s.", path, ", ".join({block["reason"] for block in account.dropped_blocks}))
    if account.claims_without_stance:
        log.warning(
            "%s: %d claim(s) are in no stance file and were given Support, the first in article %s. "
            "manifest.json lists them.",
            path,
            len(account.claims_without_stance),
            account.claims_without_stance[0]["doc_id"],
        )
    if typed and account.untyped_labels:
        log.warning("%s: %d label(s) have no type in --types-from, and stay null.", path, account.untyped_labels)
