"""The paper's Figure 2: evidence sentences by type, in two dimensions."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qam.corpus.fragments import Pair, fragments_of
from qam.corpus.overlap import text_key
from qam.corpus.schemes import scheme_for
from qam.corpus.splits import pooled, read_corpus
from qam.errors import QamError, suggest
from qam.files.atomic import refuse_existing
from qam.files.text import PathLike
from qam.reports.base.figures import check_image_path, save_figure, tsne_figure

_PAPERS_TOPICS = (
    "Should we support family education?",
    "Should alcohol be forbidden?",
    "Should intellectual property rights be abolished?",
    "Should we fight for the Olympics?",
)
_ENOUGH = 25
_FEWEST = 3


def _topic_key(topic: str) -> str:
    return text_key(re.sub(r"^\s*shouldn.t", "should", topic, flags=re.IGNORECASE))


def _chosen(evidence: Mapping[str, list[Pair]], topics: Sequence[str]) -> list[list[Pair]]:
    for topic in topics:
        if _topic_key(topic) not in evidence:
            remedy = suggest(topic, (pairs[0].topic for pairs in evidence.values()))[:400]
            raise QamError(f"No typed evidence has the topic {topic!r}. {remedy}")
        if len(evidence[_topic_key(topic)]) < _FEWEST:
            raise QamError(f"The topic {topic!r} has under {_FEWEST} evidence sentences. Choose another.")
    keys = list(map(_topic_key, topics))
    if not keys:
        papers = [key for key in map(_topic_key, _PAPERS_TOPICS) if len(evidence.get(key, ())) >= _ENOUGH]
        largest = sorted(
            (key for key in evidence if len(evidence[key]) >= _FEWEST), key=lambda key: -len(evidence[key])
        )
        keys = list(dict.fromkeys(papers + largest))[: len(_PAPERS_TOPICS)]
    if not keys:
        raise QamError(f"No topic has {_FEWEST} typed evidence sentences. Annotate the corpus first (`qam annotate`).")
    return [evidence[key] for key in dict.fromkeys(keys)]


def tsne_panels(
    corpus_or_file: PathLike,
    model: PathLike | None = None,
    topics: Sequence[str] = (),
    seed: int = 0,
    device: str | None = None,
) -> dict[str, Any]:
    """Coordinates and types, without the sentences."""
    texts = pooled(read_corpus(corpus_or_file).values()).texts
    evidence: dict[str, dict[str, Pair]] = defaultdict(dict)
    for pair in fragments_of(texts).pairs:
        if pair.type:
            evidence[_topic_key(pair.topic)].setdefault(pair.sentence, pair)
    chosen = _chosen({key: list(pairs.values()) for key, pairs in evidence.items()}, topics)

    from sklearn.manifold import TSNE

    from qam.models.base.loading import load_predictor, open_run

    run = open_run(model, device=device)
    predictor, panels = load_predictor(run), []
    for pairs in chosen:
        perplexity = min(30, max(1, (len(pairs) - 1) / 3))
        points = TSNE(perplexity=perplexity, metric="cosine", random_state=seed).fit_transform(
            predictor.vectors(pairs).numpy()
        )
        rows = [[round(x, 3), round(y, 3), pair.type] for (x, y), pair in zip(points.tolist(), pairs, strict=True)]
        panels.append({"topic": pairs[0].topic, "points": rows})
    types = dict.fromkeys([*scheme_for(corpus_or_file).names, *(pair.type for pairs in chosen for pair in pairs)])
    return {
        "system": run.system.name,
        "run": model and run.folder.resolve().name,
        "seed": seed,
        "types": list(types),
        "panels": panels,
    }


def plot_tsne(
    corpus_or_file: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    topics: Sequence[str] = (),
    seed: int = 0,
    device: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Draw evidence sentences by type, a panel per topic, as a run's encoder sees them. Returns the coordinates.

    The default topics are the paper's four, where the corpus has enough of them, and otherwise its largest.

    >>> topic = qam.read_split("data/qam/dev.json")[0].topic
    >>> len(qam.plot_tsne("data/qam", "types.png", topics=[topic])["panels"])
    1
    """
    check_image_path(Path(output))
    refuse_existing(Path(output), force)
    projection = tsne_panels(corpus_or_file, model, [topics] if isinstance(topics, str) else topics, seed, device)
    save_figure(tsne_figure(projection), Path(output))
    return projection
