"""Corpus statistics, counted as in the paper's Table 2."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from qam.corpus.schemes import scheme_for
from qam.corpus.splits import read_corpus
from qam.files.text import PathLike
from qam.schema import Scheme, Window


def _split_stats(windows: Sequence[Window], scheme: Scheme) -> dict[str, Any]:
    quadruplets = {(w.sentences[q.claim], w.sentences[q.evidence], q.stance, q.type) for w in windows for q in w.labels}
    types = Counter(kind for _, kind in {(evidence, kind) for _, evidence, _, kind in quadruplets})
    untyped = types.pop(None, 0)
    return {
        "topics": len({window.topic for window in windows}),
        "documents": len({window.doc_id for window in windows}),
        "paragraphs": len(windows),
        "claims": len({quadruplet[0] for quadruplet in quadruplets}),
        "evidence": len({quadruplet[1] for quadruplet in quadruplets}),
        "quadruplets": len(quadruplets),
        "types": {name: types[name] for name in (*scheme.names, *sorted(map(str, types)))},
        "untyped": untyped,
    }


def corpus_stats(corpus_or_file: PathLike) -> dict[str, dict[str, Any]]:
    """Counts for each split. Claims, evidence and quadruplets are distinct texts, whichever windows hold them."""
    scheme = scheme_for(corpus_or_file)
    return {split: _split_stats(windows, scheme) for split, windows in read_corpus(corpus_or_file).items()}
